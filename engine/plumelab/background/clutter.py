"""The background of an average of pixels. Averaging removes noise, but not the ground's variety.

Comparing the scatter within cells with the scatter between them separates the two. In the basis
that makes both diagonal, a mean of n neighbouring pixels has variance `lasting + fading / n`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plumelab.background.cells import Cells
from plumelab.background.statistics import Background, background_of
from plumelab.errors import PlumelabError

_MOST_CELLS = 30_000
_FEWEST_DEVIATIONS = 16
_FAR_SHARE = 0.1  # of the whole scene's variety, that is allowed for under any plume
_GROUND_MODE = 0.2  # a mode whose lasting variance is this share of the noise shapes the ground


@dataclass(frozen=True, eq=False)
class Clutter:
    mean: np.ndarray
    transform: np.ndarray  # (bands, modes): (radiance − mean) @ transform
    lasting: np.ndarray  # per mode
    fading: float  # above 1 where neighbouring pixels share noise
    denoising: np.ndarray  # (radiance − mean) @ denoising is what the ground could have made
    pixels: int

    def variance(self, pixels: float) -> np.ndarray:
        return self.lasting + min(1.0, self.fading / pixels)

    def whitening(self, pixels: float = 1) -> np.ndarray:
        """(radiance − mean) @ whitening has unit covariance, for a mean of so many pixels."""
        return self.transform / np.sqrt(self.variance(pixels))

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.transform)

    @cached_property
    def main_variations(self) -> np.ndarray:
        """(k, bands): one standard deviation along each of the modes that move radiance most."""
        variations = self.inverse * np.sqrt(self.lasting)[:, None]
        return variations[np.argsort(-np.square(variations).sum(1))[:4]]

    def favouring(self, means: np.ndarray, pixels: float) -> "Clutter":
        """The model for a place whose surroundings have these (n, bands) means of `pixels` each.

        A few materials lie around any one plume. Trusting those to continue under it frees the
        directions of all the others, and a material that is rare elsewhere stops looking like gas.
        """
        modes = np.flatnonzero(self.lasting > 1.5 * self.lasting.min())
        if len(means) < 2 * len(modes) or not len(modes):
            return self
        near = (means - self.mean) @ self.transform[:, modes]
        variances, axes = np.linalg.eigh(near.T @ near / len(near))
        noise = self.fading / pixels
        variances = (variances - noise) * (
            variances > noise * (1 + np.sqrt(len(modes) / len(near))) ** 2
        )
        blend = (axes * variances) @ axes.T + np.diag(_FAR_SHARE * self.lasting[modes])
        variances, axes = np.linalg.eigh(blend)
        transform, lasting = self.transform.copy(), self.lasting.copy()
        transform[:, modes], lasting[modes] = (
            transform[:, modes] @ axes,
            variances + self.lasting.min(),
        )
        return replace(self, transform=transform, lasting=lasting)

    def covariance(self, variances: np.ndarray) -> np.ndarray:
        """(bands, bands), from a variance for each mode."""
        return (self.inverse.T * variances) @ self.inverse

    def background(self) -> Background:
        """The same model, for single pixels."""
        return Background.from_covariance(self.mean, self.covariance(self.variance(1)), self.pixels)


def estimate_clutter(cells: Cells, clean: np.ndarray) -> Clutter:
    """From the cells in the (rows, cols) mask `clean`."""
    typical = cells.typical_count
    members = np.flatnonzero(clean & (cells.counts >= 0.7 * typical))
    deviations = cells.deviations[clean.ravel()[cells.homes]]
    if len(deviations) < _FEWEST_DEVIATIONS or len(members) < 2:
        raise PlumelabError(
            f"Method auto needs at least {_FEWEST_DEVIATIONS} background pixels, side by side, "
            f"and there are {int(cells.counts[clean].sum())}."
        )
    if (
        np.abs(deviations).max()
        <= 1e-6 * np.abs(cells.means.reshape(clean.size, -1)[members[0]]).max()
    ):
        raise PlumelabError("Neighbouring pixels have the same spectrum, so noise is unknown.")
    whitening = _noise_whitening(deviations)
    bands = len(whitening)
    means = cells.means.reshape(-1, bands)[members[:: -(-len(members) // _MOST_CELLS)]]
    mean = means.mean(0, dtype=float)
    centred = (means - mean) @ whitening
    variances, modes = np.linalg.eigh(centred.T @ centred / (len(means) - 1))

    # Noise alone spreads the eigenvalues between the edges of Marchenko and Pastur's law.
    ratio = np.sqrt(bands / len(means) + bands / len(deviations))
    floor = 1 / typical
    if ratio < 0.6:
        floor = max(floor, np.quantile(variances, 0.2) / (1 - 0.9 * ratio))
    strong = variances > floor * (1 + ratio) ** 2
    # Below the edge, clutter cannot be told from noise mode by mode: allow some in all of them.
    lasting = np.where(strong, variances - floor, 0) + floor * min(0.15 * ratio + ratio**2, 4)
    pixels = int(cells.counts[clean].sum())
    transform, ground = whitening @ modes, strong & (lasting > _GROUND_MODE)
    denoising = transform[:, ground] @ np.linalg.inv(transform)[ground]
    return Clutter(mean, transform, lasting, floor * typical, denoising, pixels)


def _noise_whitening(deviations: np.ndarray) -> np.ndarray:
    count, bands = deviations.shape
    if count < 40 * bands:
        return background_of(deviations).whitening
    pixels = deviations.astype(float)
    variances, modes = np.linalg.eigh(pixels.T @ pixels / (count - bands))
    # The floor keeps a noise-free cube invertible.
    return modes / np.sqrt(np.maximum(variances, 1e-9 * variances[-1]))
