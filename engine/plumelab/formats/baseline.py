"""The loss in a gas cell that is not the gas: its windows, and the drift of a chart's pen."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_STEP = 8.0  # cm⁻¹; a median over this much is free of noise
_WIDEST_BAND = 240.0  # cm⁻¹; only what is wider than this is baseline


def baseline(wavenumber: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The optical depth's morphological opening, which follows the steps between two charts."""
    if wavenumber[-1] - wavenumber[0] < _WIDEST_BAND:
        return np.zeros_like(depth)  # it may all be one band
    step = max(_STEP, float(wavenumber[-1] - wavenumber[0]) / 4096)
    starts = np.unique((wavenumber - wavenumber[0]) // step, return_index=True)[1]
    levels = np.array([np.median(part) for part in np.split(depth, starts[1:])])
    places = np.add.reduceat(wavenumber, starts) / np.diff(starts, append=len(wavenumber))
    spacing = max(step, float(np.median(np.diff(wavenumber))))
    width = min(len(levels), max(5, round(_WIDEST_BAND / spacing)))
    floors = np.pad(sliding_window_view(levels, width).min(1), width - 1, constant_values=-np.inf)
    return np.interp(wavenumber, places, sliding_window_view(floors, width).max(1))
