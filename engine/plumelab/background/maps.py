"""Blurring, dilating and labelling maps.

`scipy.ndimage` does the same, but takes a fifth of a whole `identify` command to import, and its
filters are ten times slower than matrix products on small windows.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from plumelab.model.layers import Window

_CHUNK = 48  # pixels along an axis that one matrix product blurs


def blurred(maps: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of the last two axes, with zeros beyond the edges."""
    maps = np.asarray(maps, np.float32)
    rows, cols = maps.shape[-2:]
    down, across = np.empty(maps.shape, np.float32), np.empty(maps.shape, np.float32)
    for own, near, weights in _chunks(rows, sigma):
        np.matmul(weights, maps[..., near, :], out=down[..., own, :])
    for own, near, weights in _chunks(cols, sigma):
        np.matmul(down.reshape(-1, cols)[:, near], weights.T, out=across.reshape(-1, cols)[:, own])
    return across


@lru_cache(maxsize=512)
def _chunks(length: int, sigma: float) -> list[tuple[slice, slice, np.ndarray]]:
    """Stretches of an axis, the pixels that reach into each, and their weights."""
    matrix = _blurring_matrix(sigma)
    reach = (matrix.shape[1] - _CHUNK) // 2
    chunks = []
    for start in range(0, length, _CHUNK):
        low, high = max(start - reach, 0), min(start + _CHUNK + reach, length)
        weights = matrix[: length - start, low - start + reach : high - start + reach]
        chunks.append((slice(start, start + _CHUNK), slice(low, high), weights))
    return chunks


@cache
def _blurring_matrix(sigma: float) -> np.ndarray:
    reach = int(3 * sigma + 0.5)
    offsets = np.arange(_CHUNK + 2 * reach) - reach - np.arange(_CHUNK)[:, None]
    weights = np.exp(-((offsets / sigma) ** 2) / 2) * (np.abs(offsets) <= reach)
    return (weights / weights[0].sum()).astype(np.float32)


def dilated(values: np.ndarray, reach: int = 1) -> np.ndarray:
    """The maximum over a square that reaches so far from each pixel."""
    for _ in range(2):
        covered = 0
        while covered < reach:
            step = min(covered + 1, reach - covered)
            wider = values.copy(order="K")
            np.maximum(wider[step:], values[:-step], out=wider[step:])
            np.maximum(wider[:-step], values[step:], out=wider[:-step])
            values, covered = wider, covered + step
        values = values.T
    return values


def labelled(mask: np.ndarray) -> np.ndarray:
    """Numbers, from 1, for the parts of a mask whose pixels touch by a side or a corner."""
    width = mask.shape[1] + 1
    flat = np.zeros(len(mask) * width + 1, np.int8)
    flat[1:].reshape(-1, width)[:, :-1] = mask
    starts, stops = np.flatnonzero(np.diff(flat)).reshape(-1, 2).T
    # Each run of pixels touches a range of the runs in the row above.
    first = np.searchsorted(stops, starts - width)
    counts = np.searchsorted(starts, stops - width, "right") - first
    lower = np.repeat(np.arange(len(starts)), counts)
    upper = np.arange(counts.sum()) + np.repeat(first + counts - np.cumsum(counts), counts)
    root = np.arange(len(starts))
    while (root[lower] != root[upper]).any():
        ends = root[lower], root[upper]
        np.minimum.at(root, np.maximum(*ends), np.minimum(*ends))
        while (root != root[root]).any():
            root = root[root]
    labels = np.zeros(mask.shape, np.int32)
    labels[mask] = np.repeat(np.unique(root, return_inverse=True)[1] + 1, stops - starts)
    return labels


def connected(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of a mask that hold any of the `seeds`."""
    labels = labelled(mask)
    kept = np.zeros(labels.max() + 1, bool)
    kept[labels[seeds & mask]] = True
    return kept[labels]


def parts(mask: np.ndarray) -> Iterator[np.ndarray]:
    """Each part of a mask, as a mask; the largest first."""
    labels = labelled(mask)
    for label in np.argsort(-np.bincount(labels[mask])[1:], kind="stable"):
        yield labels == label + 1


def offset(window: Window, origin: tuple[int, int]) -> Window:
    rows, cols = (slice(s.start + at, s.stop + at) for s, at in zip(window, origin, strict=True))
    return rows, cols


def widened(window: Window, margin: int, shape: tuple[int, ...]) -> Window:
    rows, cols = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(window, shape, strict=False)
    )
    return rows, cols


def moved(values: np.ndarray, source: Window, target: Window) -> np.ndarray:
    """Maps on one window, as maps on another; zero where the first does not reach."""
    size = [span.stop - span.start for span in target]
    result = np.zeros((*values.shape[:-2], *size), values.dtype)
    rows, cols = (
        slice(max(old.start, new.start), min(old.stop, new.stop))
        for old, new in zip(source, target, strict=True)
    )
    if rows.start < rows.stop and cols.start < cols.stop:
        new, old = (offset((rows, cols), (-w[0].start, -w[1].start)) for w in (target, source))
        result[..., *new] = values[..., *old]
    return result


def reaches_edge(mask: np.ndarray, window: Window, shape: tuple[int, ...]) -> bool:
    """Whether a mask on a window of an image may carry on beyond the window."""
    return any(
        (span.start > 0 and side[:2].any()) or (span.stop < length and side[-2:].any())
        for span, length, side in zip(window, shape, (mask.max(1), mask.max(0)), strict=False)
    )
