"""Moves that lift or sink a whole neighbourhood of the field at once.

A pixel or a roof with middling evidence has two stable states, because the field around it holds
it where it is; single-site updates take hundreds of sweeps to cross between them. Here the field
moves along a smooth bump, by a Gibbs draw of the bump's height that counts every change of sign.
Bumps are placed from the evidence alone, never from the field, so the posterior is unchanged.
"""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.flags import flagged
from plumelab.core.compiled.scalar import exp32, f32, uniform32

CORES = (0, 1, 2, 4)  # pixels from a bump's centre to the edge of its flat top
REACHES = (4, 6, 8, 12)  # and to where it falls to nothing
WIDE_CORES, WIDE_REACHES = (0, 2), (20, 24)  # as far as the field is correlated, at ρ = 0.999
_HEIGHTS = 40
_RANGE = 11.0  # of heights, in the field's own units
_SHIFT_STEP = 0.02
_AREA_SHARE = 0.2  # of the image, covered by the bumps of each size in one sweep
_index = np.uint64


def bump_shapes(cores: tuple[int, ...], reaches: tuple[int, ...]) -> np.ndarray:
    """(sizes, side, side), each from the top-left corner: flat, then falling as a logarithm, which
    is the shape that costs the field least energy."""
    side = 2 * reaches[-1] + 2
    shapes = np.zeros((len(cores), side, side), np.float32)
    for shape, core, reach in zip(shapes, cores, reaches, strict=True):
        top = core * 1.2 + 0.2
        distance = np.maximum(np.hypot(*np.indices(shape.shape) - reach), top)
        shape[:] = np.maximum(np.log((reach + 0.5) / distance), 0) / np.log((reach + 0.5) / top)
    return shapes


@kernel
def _lift(
    field: np.ndarray,
    log_odds: np.ndarray,
    shape: np.ndarray,
    reach: int,
    centre: Any,
    band: Any,
    rho: Any,
    level: Any,
    draws: Any,
    scores: np.ndarray,
) -> None:
    """Redraw the height of the part of a bump that lies in a `band` of rows (top, bottom), given
    two uniform `draws`. Indices are unsigned because rows are too short to repay slicing."""
    (rows, cols), one = log_odds.shape, _index(1)
    flat, stride = field.ravel(), _index(field.shape[1])
    top, bottom = max(centre[0] - reach, band[0]), min(centre[0] + reach + 1, band[1])
    left, right = max(centre[1] - reach, 0), min(centre[1] + reach + 1, cols)
    if top >= bottom or left >= right:
        return
    down, across, width = reach - centre[0], _index(left + reach - centre[1]), _index(right - left)
    # With Q = D − ρW, the bump's precision b'Qb and the field's slope b'Q(field − level).
    precision, slope, drift = f32(0), f32(0), (f32(1) - rho) * level
    for row in range(top, bottom):
        i, below = _index(row + down), f32(row + 1 < bottom)
        start = _index(row + 2) * stride + _index(left)
        degree = f32(2 + (row > 0) + (row < rows - 1))
        for j in range(width):
            height, at = shape[i, across + j], start + j
            around = flat[at - one] + flat[at + one] + flat[at - stride] + flat[at + stride]
            slope += height * (degree * (flat[at] - drift) - rho * around)
            ahead = shape[i, across + j + one] + below * shape[i + one, across + j]
            precision += height * (degree * height - f32(2) * rho * ahead)
        first, last = shape[i, across], shape[i, across + width - one]
        precision += f32(2) * rho * last * shape[i, across + width]  # where the image cuts it
        if left == 0:
            slope -= first * (flat[start] - drift)
            precision -= first * first
        if right == cols:
            slope -= last * (flat[start + width - one] - drift)
            precision -= last * last
    if precision <= 0:
        return
    # The heights form a lattice through the present one, over a range that does not depend on it.
    step = f32(_RANGE / _HEIGHTS * (0.9 + 0.2 * draws[0]))
    now = int(np.floor(slope / precision / step)) + _HEIGHTS // 2
    if now < 0 or now >= _HEIGHTS:
        return
    scores.fill(0)
    lowest, highest = f32(-now) * step, f32(_HEIGHTS - 1 - now) * step
    for row in range(top, bottom):
        i, at = _index(row + down), _index(row + 2)
        for j in range(width):
            height, value = shape[i, across + j], field[at, _index(left) + j]
            if (value + highest * height > 0) & (value + lowest * height <= 0):
                odds = log_odds[_index(row), _index(left) + j]
                scores[_turns_on(value, height * step, now)] += odds
    lift = _draw_lift(scores, now, step, slope, precision, draws[1])
    for row in range(top, bottom):
        for j in range(width):
            field[_index(row + 2), _index(left) + j] += lift * shape[_index(row + down), across + j]


@kernel
def _turns_on(value: Any, rise: Any, now: int) -> Any:
    """The first of the heights at which a pixel is positive."""
    return np.uint32(min(max(f32(now + 1) - value / rise, f32(1)), f32(_HEIGHTS - 1)))


@kernel
def lift_all(field: np.ndarray, log_odds: np.ndarray, slope: Any, precision: Any, key: Any) -> Any:
    """Redraw a shift of the whole field together with its mean, which only the mean's prior
    resists. Nothing else lets an absent chemical's mean move."""
    rows, cols = log_odds.shape
    step, now = f32(_SHIFT_STEP * (0.5 + uniform32(key, 0))), int(uniform32(key, 1) * _HEIGHTS)
    lowest, highest = f32(-now) * step, f32(_HEIGHTS - 1 - now) * step
    scores, crosses = np.zeros(_HEIGHTS), np.empty(cols, np.bool_)
    for row in range(rows):
        values, odds = field[row + 2], log_odds[row]
        for col in range(cols):
            crosses[col] = (values[col] + highest > 0) & (values[col] + lowest <= 0)
        for col in flagged(crosses):
            scores[_turns_on(values[col], step, now)] += odds[col]
    lift = _draw_lift(scores, now, step, slope, precision, uniform32(key, 2))
    for row in range(rows):
        values = field[row + 2]
        for col in range(cols):
            values[col] += lift
    return lift


@kernel
def _draw_lift(
    scores: np.ndarray, now: int, step: Any, slope: Any, precision: Any, uniform: Any
) -> Any:
    """Choose among the heights, given the evidence that turns on at each; `now` is the present."""
    peak, gained = -np.inf, 0.0
    for index in range(_HEIGHTS):
        lift = f32(index - now) * step
        gained += scores[index]
        scores[index] = gained - lift * (slope + precision * lift * f32(0.5))
        peak = max(peak, scores[index])
    total = 0.0
    for index in range(len(scores)):
        scores[index] = exp32(f32(scores[index] - peak))
        total += scores[index]
    total *= uniform
    for index in range(_HEIGHTS):
        total -= scores[index]
        if total <= 0:
            return f32(index - now) * step
    return f32(0)


@kernel
def _find_places(log_odds: np.ndarray, band: Any, core: int, offsets: Any) -> np.ndarray:
    """The centres of tiles whose evidence is worth about what raising a bump there costs."""
    cols, span, found = log_odds.shape[1], 2 * core + 1, 0
    least, most = f32(3.5 + 2.0 * core), f32(25.0 + 25.0 * core)
    columns, tiles = np.zeros(cols + 2 * span, f32), (cols + offsets[1] - 1) // span + 1
    inside, totals, worthy = columns[offsets[1] :], np.empty(tiles, f32), np.empty(tiles, np.bool_)
    places = np.empty((((band[1] - band[0]) // span + 2) * tiles, 2), np.int32)
    for top in range(band[0] - offsets[0], band[1], span):
        columns.fill(0)
        for row in range(max(top, band[0]), min(top + span, band[1])):
            line = log_odds[row]
            for col in range(cols):
                inside[col] += max(line[col], f32(-0.7))
        if core:
            for tile in range(tiles):
                totals[tile] = 0
                for col in range(span):
                    totals[tile] += columns[_index(tile * span + col)]
        sums = totals if core else columns
        for tile in range(tiles):
            worthy[tile] = (sums[tile] > least) & (sums[tile] < most)
        for tile in flagged(worthy):
            centre_row, centre_col = top + core, tile * span - offsets[1] + core
            if not _is_surrounded(log_odds, centre_row, centre_col, core + 2):
                places[found, 0], places[found, 1] = centre_row, centre_col
                found += 1
    return places[:found]


@kernel
def _is_surrounded(log_odds: np.ndarray, row: int, col: int, distance: int) -> bool:
    """Deep inside a plume the field is high anyway."""
    (rows, cols), votes = log_odds.shape, 0
    for near_row in (row - distance, row, row + distance):
        for near_col in (col - distance, col, col + distance):
            votes += log_odds[min(max(near_row, 0), rows - 1), min(max(near_col, 0), cols - 1)] > 1
    return votes >= 7


@kernel
def lift_places(
    field: np.ndarray,
    log_odds: np.ndarray,
    shapes: np.ndarray,
    band: Any,
    rho: Any,
    level: Any,
    key: Any,
) -> None:
    """In a `band` of rows (top, bottom) of a framed `field`."""
    area, scores, counter = (band[1] - band[0]) * log_odds.shape[1], np.empty(_HEIGHTS), np.int64(0)
    for size in range(len(shapes)):
        shape, core, reach = shapes[size], CORES[size], REACHES[size]
        span = 2 * core + 1
        offsets = int(uniform32(key, counter) * span), int(uniform32(key, counter + 1) * span)
        places = _find_places(log_odds, band, core, offsets)
        share = (_AREA_SHARE * area + 2000) / ((2 * reach + 1) ** 2 * max(len(places), 1))
        for place in range(len(places)):
            counter += 3
            if uniform32(key, counter + 2) >= share:
                continue
            centre = np.int64(places[place, 0]), np.int64(places[place, 1])
            draws = uniform32(key, counter), uniform32(key, counter + 1)
            _lift(field, log_odds, shape, reach, centre, band, rho, level, draws, scores)
        counter += 3


@kernel
def lift_peak(
    field: np.ndarray,
    log_odds: np.ndarray,
    shapes: np.ndarray,
    box: Any,
    rho: Any,
    level: Any,
    key: Any,
) -> None:
    """Redraw each wide bump, at the best evidence in `box` (top, left, bottom, right)."""
    rows, cols = log_odds.shape
    scores, band = np.empty(_HEIGHTS), (np.int64(0), rows)
    for size in range(len(shapes)):
        core, best, centre = WIDE_CORES[size], -np.inf, (box[0], box[1])
        for row in range(box[0], min(box[2], rows)):
            for col in range(box[1], min(box[3], cols)):
                # The noise varies the choice among peaks of about the same height.
                total = f32(4) * uniform32(key, 8 + size + 2 * (row * cols + col))
                for near_row in range(max(row - core, 0), min(row + core + 1, rows)):
                    for near_col in range(max(col - core, 0), min(col + core + 1, cols)):
                        total += min(max(log_odds[near_row, near_col], f32(-0.7)), f32(12))
                if total > best:
                    best, centre = total, (row, col)
        draws = uniform32(key, 2 * size), uniform32(key, 2 * size + 1)
        shape, reach = shapes[size], WIDE_REACHES[size]
        _lift(field, log_odds, shape, reach, centre, band, rho, level, draws, scores)
