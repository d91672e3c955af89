"""A position from each pixel's longitude and latitude, kept on as few of them as will do."""

import zlib
from functools import lru_cache

import numpy as np

from plumelab.model.cube import Geolocation, Georeference, Transform

_TOLERANCE = 0.3  # pixels, on each axis
_FEW_POINTS = 4096


def from_lonlat(
    longitude: np.ndarray,
    latitude: np.ndarray,
    notes: list[str],
    at: tuple[np.ndarray, np.ndarray] | None = None,
) -> Georeference:
    """From the degrees of the pixel centres, or of those `at` these rows and columns."""
    rows, cols = at or (np.arange(latitude.shape[0]), np.arange(latitude.shape[1]))
    known = (abs(latitude) <= 90) & (abs(longitude) <= 360) & ((latitude != 0) | (longitude != 0))
    if min(known.shape) < 2 or known.sum() < max(3, known.size / 10):
        raise ValueError("too few of its latitudes and longitudes are known")
    degrees = np.array([longitude, latitude], float)
    degrees[0] = continuous(degrees[0], degrees[0].flat[known.argmax()])
    some = np.flatnonzero(known)
    down, across = np.divmod(
        some[np.linspace(0, len(some) - 1, _FEW_POINTS).astype(int)], len(cols)
    )
    transform = nearest_affine(rows[down] + 0.5, cols[across] + 0.5, *degrees[:, down, across])
    matrix = np.reshape(transform, (2, 3))
    for plane, (per_col, per_row, origin) in zip(degrees, matrix, strict=True):
        plane -= per_col * (cols + 0.5) + origin
        plane -= per_row * (rows[:, None] + 0.5)
    offsets = degrees.astype("<f4")
    if not known.all():
        notes.append(f"{(~known).sum():,} missing latitudes and longitudes are interpolated.")
        _fill(offsets, known)
    # A winding line's nearest affine says little of the spacing, so that is measured.
    squeeze = np.cos(np.radians(np.median(latitude[down, across])))
    spacing = min(
        _spacing(offsets, matrix[:, 1], rows, squeeze),
        _spacing(offsets.swapaxes(1, 2), matrix[:, 0], cols, squeeze),
    )
    limits = _TOLERANCE * spacing * np.array([1 / max(squeeze, 1e-3), 1])
    kept_cols = _needed(offsets.swapaxes(1, 2), cols, limits)
    kept_rows = _needed(offsets := offsets[:, :, kept_cols], rows, limits)
    grid = Geolocation(
        tuple(rows[kept_rows].tolist()),
        tuple(cols[kept_cols].tolist()),
        zlib.compress(offsets[:, kept_rows].tobytes(), 1),
    )
    return Georeference(transform, "EPSG:4326", geolocation=grid)


def continuous(longitude: np.ndarray, near: float | np.ndarray) -> np.ndarray:
    """Without the jump at the antimeridian."""
    return longitude - 360 * np.round((longitude - near) / 360)


def nearest_affine(rows: np.ndarray, cols: np.ndarray, x: np.ndarray, y: np.ndarray) -> Transform:
    """By least squares. Rows and columns count from the image's corner."""
    design, targets = np.column_stack([cols, rows, np.ones(len(x))]), np.column_stack([x, y])
    if not (np.isfinite(design).all() and np.isfinite(targets).all()):
        raise ValueError("its points are not all numbers")
    fitted, _, rank, _ = np.linalg.lstsq(design, targets - targets[0])
    if rank < 3 or not np.linalg.det(fitted[:2]):
        raise ValueError("it needs three points that are not in line")
    fitted[2] += targets[0]
    a, b, c, d, e, f = fitted.T.ravel().tolist()
    return a, b, c, d, e, f


def _fill(offsets: np.ndarray, known: np.ndarray) -> None:
    seen = np.asarray(known.any(1))
    for plane in offsets:
        for row in np.flatnonzero(seen & ~known.all(1)):
            _interpolate(plane[row], known[row])
        for column in plane.T if not seen.all() else ():
            _interpolate(column, seen)


def _interpolate(line: np.ndarray, known: np.ndarray) -> None:
    line[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), line[known])


def _spacing(offsets: np.ndarray, slope: np.ndarray, at: np.ndarray, squeeze: float) -> float:
    """The usual degrees of arc from one pixel to the next, along the first image axis."""
    steps = np.diff(offsets[:, :, :: max(1, offsets.shape[2] // 16)], axis=1) / np.diff(at)[:, None]
    return float(np.median(np.hypot((steps[0] + slope[0]) * squeeze, steps[1] + slope[1])))


def _needed(offsets: np.ndarray, at: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Lines along the first image axis, between which the rest are straight within `limits`."""
    kept, spans = {0, len(at) - 1}, [(0, len(at) - 1)]
    while spans:
        first, last = spans.pop()
        middle = (first + last) // 2
        # The middle line alone shows most bends, at a fraction of the cost.
        for lines in (slice(middle, middle + 1), slice(first, last)) if middle > first else ():
            share = ((at[lines] - at[first]) / (at[last] - at[first])).astype("f4")[:, None]
            line = offsets[:, first, None] * (1 - share) + offsets[:, last, None] * share
            if (abs(line - offsets[:, lines]).max((1, 2)) > limits).any():
                kept.add(middle)
                spans += [(first, middle), (middle, last)]
                break
    return np.array(sorted(kept))


@lru_cache(maxsize=2)
def _unpacked(packed: bytes, rows: int, cols: int) -> np.ndarray:
    data = zlib.decompressobj().decompress(packed, 8 * rows * cols)
    return np.frombuffer(data, "<f4").reshape(2, rows, cols)


def departures(grid: Geolocation, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Of x and y from the affine transform: bilinear, and straight on beyond the edges."""
    offsets = _unpacked(grid.offsets, len(grid.rows), len(grid.cols))

    def cell(nodes: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        index = np.clip(np.searchsorted(nodes, wanted) - 1, 0, len(nodes) - 2)
        return index, (wanted - nodes[index]) / (nodes[index + 1] - nodes[index])

    (top, down), (left, across) = cell(np.array(grid.rows), rows), cell(np.array(grid.cols), cols)
    upper, lower = (
        offsets[:, row, left] * (1 - across) + offsets[:, row, left + 1] * across
        for row in (top, top + 1)
    )
    return upper * (1 - down) + lower * down
