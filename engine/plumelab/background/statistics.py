"""The background's mean and covariance, by dominant-mode rejection (section 2.2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plumelab.background.moments import Gaussian, moments, origin_of
from plumelab.background.usable import UsableData
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map

FEWEST_PIXELS = 4
_ENOUGH_PIXELS = 2**20  # a filter on 256 bands then loses 0.01% of its signal-to-noise


@dataclass(frozen=True, eq=False)
class Background:
    """A Gaussian model. The modes past `rank` share one variance, the mean of their own."""

    mean: np.ndarray
    modes: np.ndarray  # (bands, bands): eigenvectors in columns, strongest first
    variances: np.ndarray
    rank: int
    pixels: int

    @classmethod
    def from_covariance(cls, mean: np.ndarray, covariance: np.ndarray, pixels: int) -> "Background":
        """The model with exactly this covariance, such as a saved result's."""
        variances, modes = _eigen(covariance)
        return cls(mean, modes, variances, len(mean), pixels)

    @cached_property
    def covariance(self) -> np.ndarray:
        return (self.modes * self.variances) @ self.modes.T

    @cached_property
    def whitening(self) -> np.ndarray:
        """The symmetric Σ^(-1/2)."""
        return (self.modes / np.sqrt(self.variances)) @ self.modes.T

    def whiten(self, pixels: np.ndarray) -> np.ndarray:
        """Σ^(-1/2)(x − μ) along the last axis, in the precision of `pixels`."""
        centred = (pixels - self.mean.astype(pixels.dtype)).reshape(-1, len(self.mean))
        return (centred @ self.whitening.astype(pixels.dtype)).reshape(pixels.shape)


def estimate_background(
    data: UsableData, mask: np.ndarray, rank: int | None = None, monitor: Monitor = SILENT
) -> Background:
    """From the pixels in `mask`, which must be valid; past two million, from evenly spaced rows."""
    origin, step = origin_of(data.survey), np.count_nonzero(mask) // _ENOUGH_PIXELS
    blocks = data.row_blocks()
    if step > 1:
        blocks = (slice(row, row + 1) for row in np.flatnonzero(mask.any(1))[::step].tolist())

    def block_moments(rows: slice) -> tuple[int, np.ndarray]:
        pixels, chosen = data.read(rows).reshape(-1, len(origin)), np.flatnonzero(mask[rows])
        return rows.stop, _halves(pixels, chosen, origin, rows.start % 2)

    total = np.zeros((2, len(origin) + 1, len(origin) + 1))
    for done, halves in thread_map(block_moments, blocks):
        total += halves
        monitor.step("Estimating the background", done / data.shape[0])
    return _from_moments(total, origin, rank)


def background_of(pixels: np.ndarray, rank: int | None = None) -> Background:
    """From (n, bands) spectra in memory."""
    origin = origin_of(pixels)
    return _from_moments(_halves(pixels, np.arange(len(pixels)), origin), origin, rank)


def _halves(
    pixels: np.ndarray, chosen: np.ndarray, origin: np.ndarray, parity: int = 0
) -> np.ndarray:
    """The moments of alternate pixels apart: (2, bands + 1, bands + 1)."""
    return np.array([moments(pixels, chosen[first::2], origin) for first in (parity, 1 - parity)])


def _from_moments(halves: np.ndarray, origin: np.ndarray, rank: int | None) -> Background:
    if (pixels := round(halves[:, 0, 0].sum())) < FEWEST_PIXELS:
        raise PlumelabError(
            f"The background needs at least {FEWEST_PIXELS} valid pixels, and there are {pixels}."
        )
    _, mean, covariance = Gaussian.from_moments(halves.sum(0), origin)
    variances, modes = _eigen(covariance)
    if variances[0] <= 1e-14 * np.mean(mean**2):
        raise PlumelabError("Every background pixel has the same spectrum, so noise is unknown.")
    if rank is None:
        rank = _held_out_rank(halves, mean - origin)
    rank = min(rank, len(variances) - 1, pixels - 2)
    variances[rank:] = variances[rank:].mean()
    return Background(mean, modes, variances, rank, pixels)


def _eigen(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, modes = np.linalg.eigh(covariance)
    # The floor keeps a noise-free cube invertible.
    floor = max(variances[-1] * 1e-12, np.finfo(float).tiny)
    return np.maximum(variances[::-1], floor), modes[:, ::-1]


def _held_out_rank(halves: np.ndarray, centre: np.ndarray) -> int:
    """The rank at which a model of half the pixels best predicts the other half."""
    shift = np.column_stack([-centre, np.eye(len(centre))])
    fitted, held_out = (shift @ half @ shift.T / max(half[0, 0], 1) for half in halves)
    variances, modes = _eigen(fitted)
    observed = ((held_out @ modes) * modes).sum(0)
    tail_size = np.arange(len(variances), 0, -1)
    tail_variance = np.cumsum(variances[::-1])[::-1] / tail_size
    tail = tail_size * np.log(tail_variance) + np.cumsum(observed[::-1])[::-1] / tail_variance
    kept = np.append(0, np.cumsum(np.log(variances) + observed / variances)[:-1])
    return int(np.argmin(kept + tail))
