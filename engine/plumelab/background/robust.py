"""Medians and spreads of many columns at once."""

import numpy as np

_SPREAD_PER_MEDIAN = 1.4826  # for a normal distribution


def column_medians(values: np.ndarray) -> np.ndarray:
    """Of finite (n, k) values. Sorting contiguous lines is vectorised, and `np.median` is not."""
    lines = np.array(values.T, order="C")
    lines.sort()
    return (lines[..., (len(values) - 1) // 2] + lines[..., len(values) // 2]) / 2


def column_spreads(deviations: np.ndarray) -> np.ndarray:
    """Standard deviations about zero, which outliers cannot bend."""
    return _SPREAD_PER_MEDIAN * column_medians(np.abs(deviations))


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most so many, evenly spaced along the first axis."""
    return values[:: max(1, -(-len(values) // most))]
