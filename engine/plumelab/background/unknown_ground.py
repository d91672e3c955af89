"""What a spectrum may hold besides gas and the ground that the background has learned.

Each is a covariance of radiance. A solid's emissivity changes smoothly with wavelength. Other air
(a longer path, more humidity, cloud, or sky in a mirror) changes the depth of the air's lines.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plumelab.background.cells import Cells
from plumelab.background.clutter import Clutter
from plumelab.background.robust import column_medians, thinned
from plumelab.model.bands import Bands
from plumelab.physics.planck import planck

USUAL_NOVELTY = 1e-5  # variance of emissivity, as among a scene's common materials
_PEAK = 1.05  # the most that a band's transmittance exceeds those around it
_PATHS = (1, 3, 10)  # as multiples of the path to the ground
_OZONE = 0.1  # the lines of its band at 9.6 µm, which the sky has and a low path lacks
_SMOOTHNESS = 0.03  # a solid's correlation length, as a share of the wavelength
# cm⁻¹, where common minerals are sharper than that: quartz, carbonates, and sulphates or quartz.
_MINERAL_BANDS, _MINERAL_REACH, _SHARPER = (790.0, 885.0, 1155.0), 20.0, 3.0
_LINE_SHARE = 0.5  # of a change in emissivity, that shows again in reflected lines


@dataclass(frozen=True, eq=False)
class UnknownGround:
    surface: np.ndarray  # (bands, bands), for a change of emissivity of about 1
    air: np.ndarray
    bands: np.ndarray  # (k, bands): single absorption bands of every place and width

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.surface + self.air

    def beyond(self, clutter: Clutter) -> np.ndarray:
        """All that rare ground may add. It may also be an extreme of the ground that is known."""
        return self.covariance + clutter.covariance / USUAL_NOVELTY

    @classmethod
    def of(cls, cells: Cells, bands: Bands, clean: np.ndarray) -> "UnknownGround":
        """Seen through the air of the cells in the mask `clean`."""
        # Nearby pixels differ most in temperature, which shows the air's transmittance. Each
        # counts by its direction alone, or a brilliant plume would outweigh all the ground.
        steps = cells.deviations[thinned(np.flatnonzero(clean.ravel()[cells.homes]), 2000)]
        steps = steps / (np.linalg.norm(steps, axis=1)[:, None] + 1e-30)
        seen = np.ones(len(bands), np.float32)
        for _ in range(4):
            seen = steps @ seen @ steps
            seen = np.abs(seen) / (np.abs(seen).mean() + 1e-30)
        # Air has dips and no peaks. Those are a wide plume's, which must not pass for the ground's.
        reach = max(len(bands) // 10, 1)
        around = sliding_window_view(np.pad(seen, reach, "symmetric"), 2 * reach + 1)
        seen = np.minimum(seen, _PEAK * np.maximum(np.median(around, 1), np.median(seen)))
        sample = cells.between.spectra[thinned(np.flatnonzero(clean), 200)]
        level = float(np.abs(column_medians(sample)).mean())
        smooth, minerals, nearby, single = _shapes_on(bands)
        surface = (np.outer(seen, seen) + 0.1) * (smooth + minerals)
        # A long path, such as the sky's, deepens the weak lines and closes up the strong ones.
        passed = seen / planck(bands.wavelength, 300.0) * planck(bands.wavelength, 300.0).mean()
        paths = (passed / np.quantile(passed, 0.95)).clip(max=1.02) ** np.array(_PATHS)[:, None]
        lines = (paths - paths @ nearby.T) * _LINE_SHARE
        ozone = _OZONE * np.exp(-(((bands.wavelength - 9.6) / 0.3) ** 2))
        air = lines.T @ lines * (smooth + 0.3 * np.eye(len(bands))) + np.diag(ozone**2)
        return cls(level**2 * surface, level**2 * air, single * seen)


@lru_cache(maxsize=2)
def _shapes_on(bands: Bands) -> tuple[np.ndarray, ...]:
    """A solid's covariance between bands and a mineral's, weights for a local mean, and single
    bands."""
    gaps = np.abs(np.log(bands.wavelength[:, None] / bands.wavelength)) / _SMOOTHNESS
    nearby = np.exp(-np.minimum((4 * gaps) ** 2, 30))
    smooth = _matern(gaps) + 10 * _matern(gaps / 5)
    sharp = np.exp(-(((bands.wavenumber[:, None] - _MINERAL_BANDS) / _MINERAL_REACH) ** 2) / 2)
    minerals = sharp @ sharp.T * _matern(_SHARPER * gaps)
    return smooth, minerals, nearby / nearby.sum(1, keepdims=True), _single_bands(len(bands))


def _matern(gaps: np.ndarray) -> np.ndarray:
    return (1 + np.sqrt(3) * gaps) * np.exp(-np.sqrt(3) * gaps)


def _single_bands(count: int) -> np.ndarray:
    index = np.arange(count)
    offsets = [
        (index - index[:: max(1, int(width)), None]) / width
        for width in np.geomspace(0.7, max(count / 20, 1), 4)
    ]
    return np.exp(-np.minimum(np.vstack(offsets) ** 2 / 2, 30))
