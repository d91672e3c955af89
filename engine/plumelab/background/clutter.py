"""The background of an average of pixels. Averaging removes noise, but not the clutter.

Comparing the scatter within cells with the scatter between them separates the two. In the basis
that makes both diagonal, a mean of n neighbouring pixels has variance
`clutter_variance + noise_variance / n`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.cells import Cells
from plumelab.background.statistics import Background, background_of
from plumelab.core.errors import PlumelabError

_FEWEST_DEVIATIONS = 16
_OVERLAP = 1.4  # cells to one independent cell
_GROUND_MODE = 0.2  # a mode whose clutter variance is this share of the noise shapes the ground


class TooFewNeighbours(PlumelabError):
    """The noise cannot be estimated."""


class GroundModes(NamedTuple):
    """A centred pixel's plume-free radiance, centred too, is `pixel @ filters @ spectra`."""

    filters: np.ndarray  # (bands, k)
    spectra: np.ndarray  # (k, bands)


@dataclass(frozen=True, eq=False)
class Clutter:
    mean: np.ndarray
    transform: np.ndarray  # (bands, modes): (radiance − mean) @ transform
    clutter_variance: np.ndarray  # per mode
    noise_variance: float  # above 1 where neighbouring pixels share noise
    ground: GroundModes
    pixels: int

    def denoised(self, centred: np.ndarray) -> np.ndarray:
        """The part of (..., bands) radiance minus the mean that the ground could have made."""
        return centred @ self.ground.filters @ self.ground.spectra

    def variance(self, pixels: float) -> np.ndarray:
        return self.clutter_variance + min(1.0, self.noise_variance / pixels)

    def whitening(self, pixels: float = 1) -> np.ndarray:
        """(radiance − mean) @ whitening has unit covariance, for a mean of so many pixels."""
        return self.transform / np.sqrt(self.variance(pixels))

    def spread(self, filters: np.ndarray, pixels: float) -> np.ndarray:
        """The standard deviation of (..., bands) filters' scores, for a mean of so many pixels."""
        return np.sqrt(np.square(filters @ self.inverse.T) @ self.variance(pixels))

    @property
    def varied(self) -> np.ndarray:
        """The modes in which the scene varies by more than noise."""
        return np.flatnonzero(self.clutter_variance > 1.5 * self.clutter_variance.min())

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.transform)

    @cached_property
    def main_variations(self) -> np.ndarray:
        """(k, bands): one standard deviation along each of the modes that move radiance most."""
        variations = self.inverse * np.sqrt(self.clutter_variance)[:, None]
        return variations[np.argsort(-np.square(variations).sum(1))[:4]]

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance that averaging leaves, above the allowance that is made in every mode."""
        return (
            self.inverse.T * (self.clutter_variance - self.clutter_variance.min())
        ) @ self.inverse

    def noise(self, pixels: float) -> np.ndarray:
        """The rest of the covariance of a mean of so many pixels."""
        return self.variance(pixels).min() * self._unit_noise

    @cached_property
    def _unit_noise(self) -> np.ndarray:
        return self.inverse.T @ self.inverse

    def background(self) -> Background:
        """The same model, for single pixels."""
        return Background.from_covariance(self.mean, self.covariance + self.noise(1), self.pixels)


def estimate_clutter(cells: Cells, clean: np.ndarray) -> Clutter:
    """From the cells in the (rows, cols) mask `clean`."""
    whitening, typical = noise_whitening(cells, clean), cells.scale.pixels * cells.typical_coverage
    members, mean, covariance = cells.between.among(clean.ravel())
    variances, modes = np.linalg.eigh(whitening.T @ covariance @ whitening)

    # Noise alone spreads the eigenvalues between the edges of Marchenko and Pastur's law.
    bands, deviations = len(mean), np.count_nonzero(clean.ravel()[cells.homes])
    ratio = np.sqrt(_OVERLAP * bands / members + bands / deviations)
    floor = 1 / typical
    if ratio < 0.6:
        floor = max(floor, np.quantile(variances, 0.2) / (1 - 0.9 * ratio))
    strong = variances > floor * (1 + ratio) ** 2
    # Below the edge, clutter cannot be told from noise mode by mode: allow some in all of them.
    clutter_variance = np.where(strong, variances - floor, 0) + floor * min(
        0.15 * ratio + ratio**2, 4
    )
    pixels = _pixels(cells, clean)
    transform, shaping = whitening @ modes, strong & (clutter_variance > _GROUND_MODE)
    ground = GroundModes(transform[:, shaping], np.linalg.inv(transform)[shaping])
    return Clutter(mean, transform, clutter_variance, floor * typical, ground, pixels)


def noise_whitening(cells: Cells, clean: np.ndarray) -> np.ndarray:
    """(bands, bands), for the scatter within the cells in the (rows, cols) mask `clean`."""
    chosen, members = clean.ravel()[cells.homes], np.flatnonzero(clean & cells.full)
    count, bands = np.count_nonzero(chosen), cells.deviations.shape[1]
    if count < _FEWEST_DEVIATIONS or len(members) < 2:
        raise TooFewNeighbours(
            f"Method auto needs at least {_FEWEST_DEVIATIONS} pairs of nearby background pixels to "
            f"measure the noise, and there are {count}."
        )
    covariance = cells.within.among(chosen).covariance
    if covariance.diagonal().max() <= np.square(1e-6 * cells.between.spectra[members[0]]).max():
        raise TooFewNeighbours("Neighbouring pixels have the same spectrum, so noise is unknown.")
    if count < 40 * bands:
        return background_of(cells.deviations[chosen]).whitening
    variances, modes = np.linalg.eigh(covariance * count / (count - bands))
    # The floor keeps a noise-free cube invertible.
    return modes / np.sqrt(np.maximum(variances, 1e-9 * variances[-1]))


def _pixels(cells: Cells, chosen: np.ndarray) -> int:
    return round(float(cells.scale.coverage[chosen].sum()) * cells.side**2)
