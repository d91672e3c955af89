"""Means under Gaussian windows, over the pixels that have data."""

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import f32

Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns

u64 = np.uint64


@kernel
def _read_line(
    plane: np.ndarray,
    row: int,
    first: int | np.int64,
    last: int,
    centre: float,
    texture: bool,
    out: np.ndarray,
) -> int:
    """What is averaged, and then its weight, from column `first` to `last`. Returns the gaps."""
    start, count, gaps = u64(first), u64(last - first), 0
    below, before_edge = min(row + 1, len(plane) - 1), u64(min(last, plane.shape[1] - 1) - first)
    if texture:
        for at in range(count):
            out[0, at] = abs(plane[below, start + at] - plane[row, start + at])
        for at in range(before_edge):
            out[0, at] += abs(plane[row, start + at + u64(1)] - plane[row, start + at])
    else:
        for at in range(count):
            out[0, at] = plane[row, start + at] - f32(centre)
    for at in range(count):
        gap = np.isnan(plane[row, start + at])
        out[0, at] = f32(0) if np.isnan(out[0, at]) else out[0, at]
        out[1, at] = f32(0) if gap else f32(1)
        gaps += gap
    return gaps


@kernel
def _filter(
    lines: np.ndarray, taps: np.ndarray, row: int, rows: int, padded: np.ndarray, out: np.ndarray
) -> None:
    """One row of a separable filter with zeros beyond the edges; `lines` is a ring of rows."""
    reach, cols = len(taps) // 2, u64(len(out))
    padded[:] = 0
    for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
        weight, line = taps[other - row + reach], other % len(taps)
        for col in range(cols):
            padded[u64(reach) + col] += weight * lines[line, col]
    out[:] = 0
    for tap in range(u64(len(taps))):
        weight = taps[tap]
        for col in range(cols):
            out[col] += weight * padded[tap + col]


@kernel
def _means(plane: np.ndarray, taps: np.ndarray, centre: float, texture: bool) -> np.ndarray:
    """SciPy's filter does not vectorise, and would need a second pass for the weights."""
    (rows, cols), size, reach = plane.shape, len(taps), len(taps) // 2
    means, line = np.empty((rows, cols), f32), np.empty((2, cols), f32)
    values, known = np.empty((size, cols), f32), np.empty((size, cols), f32)
    padded, weights = np.empty(cols + size, f32), np.empty(cols, f32)
    whole_rows = 0  # the latest run of rows with no gap
    for newest in range(rows + reach):
        if newest < rows and not _read_line(
            plane, newest, np.int64(0), cols, centre, texture, line
        ):
            whole_rows += 1
        else:
            whole_rows = 0
        for col in range(cols):
            values[newest % size, col], known[newest % size, col] = line[0, col], line[1, col]
        row = newest - reach
        if row < 0:
            continue
        if whole_rows <= size:  # otherwise the weights are those of the row before
            _filter(known, taps, row, rows, padded, weights)
        _filter(values, taps, row, rows, padded, means[row])
        for col in range(cols):
            means[row, col] /= max(weights[col], f32(1e-9))
    return means


@kernel
def _means_at(
    plane: np.ndarray, taps: np.ndarray, centre: float, texture: bool, at: Pixels
) -> np.ndarray:
    (rows, cols), reach = plane.shape, len(taps) // 2
    means, line = np.empty(len(at[0]), f32), np.empty((2, len(taps)), f32)
    for index in range(len(means)):
        row, col = at[0][index], at[1][index]
        first, last = max(col - reach, 0), min(col + reach + 1, cols)
        total = weights = f32(0)
        for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
            _read_line(plane, other, first, last, centre, texture, line)
            for place in range(u64(last - first)):
                weight = taps[other - row + reach] * taps[u64(first - col + reach) + place]
                total += weight * line[0, place]
                weights += weight * line[1, place]
        means[index] = total / max(weights, f32(1e-9))
    return means


def window_means(
    plane: np.ndarray, width: float, centre: float, texture: bool, at: slice | Pixels
) -> np.ndarray:
    """Means of a float32 `plane` less `centre`, in some rows or at some pixels.

    The window has standard deviation `width` and is cut off at twice that. With `texture`, the
    mean is of each pixel's absolute differences from the next across and the next down, summed.
    """
    taps = np.exp(-0.5 * (np.arange(-2 * width, 2 * width + 1) / width) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    if isinstance(at, slice):
        return _means(plane, taps, centre, texture)[at]
    # A pixel taken alone costs about as much as this many in a pass over the whole plane.
    if len(at[0]) * 8 * len(taps) > plane.size:
        return _means(plane, taps, centre, texture)[at]
    return _means_at(plane, taps, centre, texture, at)
