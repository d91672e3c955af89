"""A plume's speed, from how its puffs move between frames.

A plume's outline stands still while its gas moves, so its maps match best with no shift at all.
The changes between its maps hold only what moves, and those are what is correlated.
"""

import numpy as np
from scipy import fft, ndimage

from plumelab.model.layers import bounding_window

FARTHEST = 40  # pixels a frame
_SMOOTHING = 1.0  # pixels
_LEAST_CHANGE = 0.15  # of the map: less may be the shake of a plume that stands still
_LEAST_MATCH = 0.15  # the mean correlation, below which no speed is claimed
_LEAST_EVIDENCE = 4.0  # the peak, over the scatter that chance gives


class Motion:
    def __init__(self) -> None:
        self._frame = -2
        self._last: np.ndarray | None = None
        self._change: np.ndarray | None = None
        self._matches = np.zeros((2 * FARTHEST + 1,) * 2)
        self._pairs = 0

    def add(self, frame: int, amounts: np.ndarray) -> None:
        """`amounts` is an image-sized map in any unit."""
        # The root keeps the dense source, which only flickers, from outweighing the puffs.
        now = ndimage.gaussian_filter(np.sqrt(amounts, dtype=np.float32), _SMOOTHING)
        change = now - self._last if self._last is not None and frame == self._frame + 1 else None
        if change is not None and np.linalg.norm(change) <= _LEAST_CHANGE * np.linalg.norm(now):
            change = None
        if change is not None and self._change is not None:
            self._matches += _correlation(self._change, change)
            self._pairs += 1
        self._frame, self._last, self._change = frame, now, change

    def rest(self) -> None:
        """The plume is not in this frame, so its maps are of no more use."""
        self._last = self._change = None

    @property
    def step(self) -> complex | None:
        """Pixels a frame, as rows + columns × 1j; None until the motion is plain."""
        matches = self._matches
        row, col = np.unravel_index(matches.argmax(), matches.shape)
        peak, inside = matches[row, col], min(row, col) > 0 and max(row, col) < 2 * FARTHEST
        if not inside or peak < _LEAST_MATCH * self._pairs:
            return None
        if peak < _LEAST_EVIDENCE * matches.std():
            return None
        down, right = (
            (line[0] - line[2]) / (2 * (line[0] - 2 * peak + line[2]) - 1e-12)
            for line in (matches[row - 1 : row + 2, col], matches[row, col - 1 : col + 2])
        )
        return complex(row + down - FARTHEST, col + right - FARTHEST)


def _correlation(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """At each shift up to `FARTHEST` either way."""
    window = bounding_window((earlier != 0) | (later != 0))
    shape = [fft.next_fast_len(length + 2 * FARTHEST) for length in earlier[window].shape]
    first, second = (
        fft.rfft2(each[window] / np.linalg.norm(each), shape) for each in (earlier, later)
    )
    shifts = np.arange(-FARTHEST, FARTHEST + 1)
    return fft.irfft2(second * first.conj(), shape)[np.ix_(shifts, shifts)]
