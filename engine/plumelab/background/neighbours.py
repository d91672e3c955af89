"""How neighbouring pixels differ: the scale for sensor artefacts, which they cannot bias."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plumelab.background.moments import moments
from plumelab.background.robust import column_spreads, thinned
from plumelab.background.usable import UsableData
from plumelab.core.threads import thread_map

_PAIRS = 3000
_FEWEST_PAIRS_PER_BAND = 4
_OUTLIER = 6.0  # robust standard deviations


@dataclass(frozen=True, eq=False)
class NeighbourNoise:
    """The covariance of a difference between neighbours, as noise and a few modes of the ground."""

    alone: np.ndarray  # per band, a pixel's noise: what the other bands cannot predict
    modes: np.ndarray  # (bands, k), orthonormal in units of a difference's noise
    powers: np.ndarray  # (k,) their variances in those units
    usual_step: np.ndarray  # per band, the robust spread of a difference

    @cached_property
    def _weights(self) -> np.ndarray:
        return (1 / (np.sqrt(2) * self.alone)).astype(np.float32)

    @cached_property
    def _discounts(self) -> np.ndarray:
        return (self.modes * np.sqrt(1 - 1 / self.powers)).astype(np.float32)

    @cached_property
    def whitening(self) -> np.ndarray:
        """(bands, bands), for a difference."""
        shrunk = (self.modes * (1 - self.powers**-0.5)) @ self.modes.T
        return self._weights[:, None] * (np.eye(len(self.alone)) - shrunk)

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distance along the last axis; about the number of bands."""
        scaled = first - second
        scaled *= self._weights
        flat = scaled.reshape(-1, len(self.alone))
        ground = flat @ self._discounts
        return (np.vecdot(flat, flat) - np.vecdot(ground, ground)).reshape(scaled.shape[:-1])

    def band_scores(self, differences: np.ndarray) -> np.ndarray:
        """How far each band is from what the others predict, in units of a difference's noise."""
        scaled = differences * self._weights
        unexplained = scaled - scaled @ self._discounts @ self._discounts.T
        return unexplained / np.maximum(1 - np.square(self._discounts).sum(1), 0.05)


def neighbour_noise(data: UsableData) -> NeighbourNoise | None:
    """From pairs of rows spread over the image. None if there are too few, or they are equal."""
    rows, cols, bands = data.shape
    wanted = max(_PAIRS, 30 * bands)
    down, across = [], []
    for top in np.unique(np.linspace(0, rows - 2, max(12, wanted // cols)).astype(int)).tolist():
        pair, valid = data.read(slice(top, top + 2)), data.valid[top : top + 2]
        down.append((pair[1] - pair[0])[valid[0] & valid[1]])
        across.append((pair[0, 1:] - pair[0, :-1])[valid[0, 1:] & valid[0, :-1]])
    # Differences along the stripes, whichever way they run, are free of them.
    estimates = thread_map(lambda parts: _estimate(np.concatenate(parts), wanted), (down, across))
    return min(filter(None, estimates), key=lambda each: np.log(each.alone).sum(), default=None)


def _estimate(differences: np.ndarray, most: int) -> NeighbourNoise | None:
    bands = differences.shape[1]
    if len(differences) < _FEWEST_PAIRS_PER_BAND * bands:
        return None
    differences = differences[:: max(1, len(differences) // most)]
    usual = column_spreads(thinned(differences, 400))
    if not (usual > 0).all():
        return None
    kept = np.flatnonzero((np.abs(differences) < _OUTLIER * usual).all(1))
    if (count := len(kept)) < 2 * bands:
        return None
    covariance = moments(differences, kept, np.zeros(bands))[1:, 1:] / count
    covariance += np.diag(1e-8 * usual**2)
    variance = count / (count - bands) / np.diag(np.linalg.inv(covariance))
    powers, modes = np.linalg.eigh(covariance / np.sqrt(np.outer(variance, variance)))
    strong = powers > 1.1 * (1 + np.sqrt(bands / count)) ** 2
    return NeighbourNoise(np.sqrt(variance / 2), modes[:, strong], powers[strong], usual)
