"""How much the optics blur, judged by the sharpest edges in the ground, and undoing that."""

import numpy as np

from plumelab.background.robust import thinned

_SHARPEST = 0.005  # of the steps between neighbours
_MOST_SPILL = 0.25


def spill(brightness: np.ndarray) -> float:
    """The share of a pixel's light that falls on each neighbour in a line. NaN marks no data."""
    shares = []
    for lines in (thinned(brightness, 400), thinned(brightness.T, 400)):
        step, across = lines[:, 2:-1] - lines[:, 1:-2], lines[:, 3:] - lines[:, :-3]
        known = np.isfinite(step) & (np.abs(across) > 0)
        if known.any():
            sharpest = known & (np.abs(step) >= np.quantile(np.abs(step[known]), 1 - _SHARPEST))
            shares.append(np.quantile(step[sharpest] / across[sharpest], 0.6))
    return float(np.clip((1 - max(shares, default=1)) / 2, 0, _MOST_SPILL))


def sharpened(maps: np.ndarray, mask: np.ndarray, spill: float) -> np.ndarray:
    """(k, rows, cols) amounts with that light moved back, within a mask. Totals are kept."""
    for _ in range(2):
        flow = spill * np.diff(maps, axis=1) * (mask[1:] & mask[:-1])
        flow = np.clip(flow, -maps[:, 1:] / 2, maps[:, :-1] / 2)
        maps = maps.copy()
        maps[:, :-1] -= flow
        maps[:, 1:] += flow
        maps, mask = maps.swapaxes(1, 2), mask.T
    return maps
