"""Moves that lift or sink a whole neighbourhood of the field at once.

A pixel or a roof with middling evidence has two stable states, because the field around it holds
it where it is; single-site updates take hundreds of sweeps to cross between them. Here the field
moves along a smooth bump, by a Gibbs draw of the bump's height that counts every change of sign.
Bumps are placed from the evidence alone, never from the field, so the posterior is unchanged.
"""

from typing import Any

import numpy as np

from plumelab.compiled import kernel, parallel_kernel, prange
from plumelab.compiled.scalar import exp32, f32, uniform32

_CORES = (0, 1, 2, 4)  # pixels from a bump's centre to the edge of its flat top
_REACHES = (4, 6, 8, 12)
_HEIGHTS = 64
_RANGE = 14.0  # of heights, in the field's own units
_AREA_SHARE = 0.5  # of the image, covered by the bumps of each size in one sweep


def bump_shapes() -> np.ndarray:
    """(sizes, side, side), each from the top-left corner: flat, then falling as a logarithm, which
    is the shape that costs the field least energy."""
    side = 2 * _REACHES[-1] + 1
    shapes = np.zeros((len(_CORES), side, side), np.float32)
    for shape, core, reach in zip(shapes, _CORES, _REACHES, strict=True):
        top = core * 1.2 + 0.2
        distance = np.maximum(np.hypot(*np.indices(shape.shape) - reach), top)
        shape[:] = np.maximum(np.log((reach + 0.5) / distance), 0) / np.log((reach + 0.5) / top)
    return shapes


@kernel
def _lift(
    field: np.ndarray,
    log_odds: np.ndarray,
    bump: np.ndarray,
    top: int,
    left: int,
    side: int,
    rho: float,
    level: float,
    key: Any,
    counter: int,
    scores: np.ndarray,
) -> None:
    """Redraw the height of the part of `bump` that lies in the image; its corner is (top, left)."""
    rows, cols = log_odds.shape
    first_row, last_row = max(0, -top), min(side, rows - top)
    first_col, last_col = max(0, -left), min(side, cols - left)
    # With Q = D − ρW: the bump's precision b'Qb and its slope b'Q(field − level), edge by edge.
    precision = slope = 0.0
    for i in range(first_row, last_row):
        for j in range(first_col, last_col):
            row, col, here = top + i, left + j, bump[i, j]
            degree = (row > 0) + (row < rows - 1) + (col > 0) + (col < cols - 1)
            around = field[row + 1, col] + field[row + 3, col] + field[row + 2, col + 1]
            around += field[row + 2, col - 1]
            slope += here * (degree * (field[row + 2, col] - (1 - rho) * level) - rho * around)
            ahead = (bump[i + 1, j] if i + 1 < last_row else 0) + (
                bump[i, j + 1] if j + 1 < last_col else 0
            )
            precision += here * (degree * here - 2 * rho * ahead)
    if precision <= 0:
        return
    # The heights form a lattice through the present one, over a range that does not depend on it.
    step = _RANGE / _HEIGHTS * (0.9 + 0.2 * uniform32(key, counter))
    now = int(np.floor(slope / precision / step)) + _HEIGHTS // 2
    if now < 0 or now >= _HEIGHTS:
        return
    scores[:] = 0
    for i in range(first_row, last_row):
        for j in range(first_col, last_col):
            if bump[i, j] > 0:
                crossing = now + 1 - field[top + i + 2, left + j] / (bump[i, j] * step)
                scores[int(min(max(crossing, 0), _HEIGHTS))] += log_odds[top + i, left + j]
    peak, gained = -np.inf, 0.0
    for index in range(_HEIGHTS):
        height = (index - now) * step
        gained += scores[index] if index else 0.0
        scores[index] = gained - height * (slope + precision * height / 2)
        peak = max(peak, scores[index])
    total = 0.0
    for index in range(_HEIGHTS):
        scores[index] = exp32(f32(scores[index] - peak))
        total += scores[index]
    total *= uniform32(key, counter + 1)
    chosen = now
    for index in range(_HEIGHTS):
        total -= scores[index]
        if total <= 0:
            chosen = index
            break
    for i in range(first_row, last_row):
        for j in range(first_col, last_col):
            field[top + i + 2, left + j] += (chosen - now) * step * bump[i, j]


@kernel
def _lift_chain(
    field: np.ndarray, log_odds: np.ndarray, shapes: np.ndarray, rho: float, level: float, key: Any
) -> None:
    """`field` is framed as `Checkerboard` describes."""
    rows, cols = log_odds.shape
    scores = np.empty(_HEIGHTS + 1)
    places = np.empty((rows * cols, 2), np.int32)
    columns = np.empty(cols, np.float32)
    counter = 0
    for size in range(len(shapes)):
        core = _CORES[size]
        span, reach, found = 2 * core + 1, _REACHES[size], 0
        row_offset = int(uniform32(key, counter) * span)
        col_offset = int(uniform32(key, counter + 1) * span)
        counter += 2
        # Evidence that is worth about what raising this bump costs the field.
        least, most = 2.0 + 1.5 * core, 30.0 + 25.0 * core
        for top in range(-row_offset, rows, span):
            columns[:] = 0
            for row in range(max(top, 0), min(top + span, rows)):
                line = log_odds[row]
                for col in range(cols):
                    columns[col] += max(line[col], f32(-0.7))
            for left in range(-col_offset, cols, span):
                total = f32(0)
                for col in range(max(left, 0), min(left + span, cols)):
                    total += columns[col]
                if least < total < most:
                    places[found, 0], places[found, 1] = top + core, left + core
                    found += 1
        share = (_AREA_SHARE * rows * cols + 2000) / ((2 * reach + 1) ** 2 * max(found, 1))
        for place in range(found):
            counter += 3
            if uniform32(key, counter) < share:
                top, left = places[place, 0] - reach, places[place, 1] - reach
                _lift(
                    field,
                    log_odds,
                    shapes[size],
                    top,
                    left,
                    2 * reach + 1,
                    rho,
                    level,
                    key,
                    counter + 1,
                    scores,
                )
        counter += 3


@parallel_kernel
def lift_chains(
    fields: np.ndarray,
    log_odds: np.ndarray,
    shapes: np.ndarray,
    rho: np.ndarray,
    level: np.ndarray,
    keys: np.ndarray,
) -> None:
    for chain in prange(len(fields)):
        _lift_chain(fields[chain], log_odds[chain], shapes, rho[chain], level[chain], keys[chain])
