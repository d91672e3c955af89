"""Moves that lift or sink a whole neighbourhood of the field at once.

A pixel or a roof with middling evidence has two stable states, because the field around it holds
it where it is; single-site updates take hundreds of sweeps to cross between them. Here the field
moves along a smooth bump, by a Gibbs draw of the bump's height that counts every change of sign.
Bumps are placed from the evidence alone, never from the field, so the posterior is unchanged.
"""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import exp32, f32, uniform32

CORES = (0, 1, 2, 4)  # pixels from a bump's centre to the edge of its flat top
REACHES = (4, 6, 8, 12)  # and to where it falls to nothing
WIDE_CORES, WIDE_REACHES = (0, 2), (20, 24)  # as far as the field is correlated, at ρ = 0.999
_HEIGHTS = 40
_RANGE = 11.0  # of heights, in the field's own units
_SHIFT_STEP = 0.02
_AREA_SHARE = 0.4  # of the image, covered by the bumps of each size in one sweep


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
def _quadratic(
    field: np.ndarray, bump: np.ndarray, corner: Any, shape: Any, rho: Any, level: Any
) -> tuple[Any, Any]:
    """With Q = D − ρW, the bump's precision b'Qb and the field's slope b'Q(field − level)."""
    (top, left), (height, width), (rows, cols) = corner, bump.shape, shape
    flat, stride, drift = field.reshape(-1), field.shape[1], (f32(1) - rho) * level
    precision = slope = f32(0)
    for i in range(height):
        start = (top + i + 2) * stride + left
        west, here, east = flat[start - 1 :], flat[start:], flat[start + 1 :]
        north, south, line = flat[start - stride :], flat[start + stride :], bump[i]
        vertical = (top + i > 0) + (top + i < rows - 1)
        for j in range(width):
            degree = f32(vertical + (left + j > 0) + (left + j < cols - 1))
            around = west[j] + east[j] + north[j] + south[j]
            slope += line[j] * (degree * (here[j] - drift) - rho * around)
            precision += degree * line[j] * line[j]
    edges, values = f32(0), bump.reshape(-1)
    for lag, skip in ((1, width), (width, 0)):
        ahead = values[lag:]
        for site in range(len(ahead)):
            edges += values[site] * ahead[site]
        if skip:  # the end of one row does not touch the start of the next
            for i in range(1, height):
                edges -= bump[i - 1, width - 1] * bump[i, 0]
    return precision - 2 * rho * edges, slope


@kernel
def _lift(
    field: np.ndarray,
    log_odds: np.ndarray,
    bump: np.ndarray,
    corner: Any,
    rho: Any,
    level: Any,
    draws: Any,
    scores: np.ndarray,
) -> None:
    """Redraw the height of a bump that lies inside the image, given two uniform `draws`."""
    (top, left), (height, width) = corner, bump.shape
    precision, slope = _quadratic(field, bump, corner, log_odds.shape, rho, level)
    # The heights form a lattice through the present one, over a range that does not depend on it.
    step = f32(_RANGE / _HEIGHTS * (0.9 + 0.2 * draws[0]))
    now = int(np.floor(slope / precision / step)) + _HEIGHTS // 2
    if now < 0 or now >= _HEIGHTS:
        return
    scores.fill(0)
    lowest, highest = f32(-now) * step, f32(_HEIGHTS - 1 - now) * step
    for i in range(height):
        values, odds, line = field[top + i + 2, left:], log_odds[top + i, left:], bump[i]
        for j in range(width):
            if values[j] + highest * line[j] > 0 and values[j] + lowest * line[j] <= 0:
                turns_on = now + 1 - values[j] / (line[j] * step)
                scores[np.uint32(min(max(turns_on, 1), _HEIGHTS - 1))] += odds[j]
    lift = _draw_lift(scores, now, step, slope, precision, draws[1])
    for i in range(height):
        values, line = field[top + i + 2, left:], bump[i]
        for j in range(width):
            values[j] += lift * line[j]


@kernel
def lift_all(field: np.ndarray, log_odds: np.ndarray, slope: Any, precision: Any, key: Any) -> Any:
    """Redraw a shift of the whole field together with its mean, which only the mean's prior
    resists. Nothing else lets an absent chemical's mean move."""
    rows, cols = log_odds.shape
    last = -rows  # counters that no bump uses
    step, now = (
        f32(_SHIFT_STEP * (0.5 + uniform32(key, last))),
        int(uniform32(key, last - 1) * _HEIGHTS),
    )
    lowest, highest = f32(-now) * step, f32(_HEIGHTS - 1 - now) * step
    scores = np.zeros(_HEIGHTS, np.float64)
    for row in range(rows):
        values, odds = field[row + 2], log_odds[row]
        for col in range(cols):
            if (values[col] + highest > 0) & (values[col] + lowest <= 0):
                turns_on = now + 1 - values[col] / step
                scores[np.uint32(min(max(turns_on, 1), _HEIGHTS - 1))] += odds[col]
    lift = _draw_lift(scores, now, step, slope, precision, uniform32(key, last - 2))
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
        lift = (index - now) * step
        gained += scores[index]
        scores[index] = gained - lift * (slope + precision * lift / 2)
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
def _find_places(log_odds: np.ndarray, core: int, offsets: Any, places: np.ndarray) -> int:
    """The centres of tiles whose evidence is worth about what raising a bump there costs."""
    (rows, cols), span, found = log_odds.shape, 2 * core + 1, 0
    least, most = f32(3.5 + 2.0 * core), f32(25.0 + 25.0 * core)
    columns = np.zeros(cols + 2 * span, f32)
    inside = columns[offsets[1] :]
    for top in range(-offsets[0], rows, span):
        columns.fill(0)
        for row in range(max(top, 0), min(top + span, rows)):
            line = log_odds[row]
            for col in range(cols):
                inside[col] += max(line[col], f32(-0.7))
        for left in range(0, cols + offsets[1], span):
            total = columns[np.uint32(left)]
            for col in range(1, span):
                total += columns[np.uint32(left + col)]
            if total > least and total < most:
                centre_row, centre_col = top + core, left - offsets[1] + core
                if not _is_surrounded(log_odds, centre_row, centre_col, core + 2):
                    places[found, 0], places[found, 1] = centre_row, centre_col
                    found += 1
    return found


@kernel
def _is_surrounded(log_odds: np.ndarray, row: int, col: int, distance: int) -> bool:
    """Deep inside a plume the field is high anyway."""
    (rows, cols), votes = log_odds.shape, 0
    for near_row in (row - distance, row, row + distance):
        for near_col in (col - distance, col, col + distance):
            votes += log_odds[min(max(near_row, 0), rows - 1), min(max(near_col, 0), cols - 1)] > 1
    return votes >= 7


@kernel
def _place(shape: np.ndarray, reach: int, centre: Any, image: Any, room: np.ndarray) -> Any:
    """The part of a bump that lies inside the image, copied into `room`, and its corner."""
    row, col = centre[0] - reach, centre[1] - reach
    top, left = max(row, 0), max(col, 0)
    height = min(row + 2 * reach + 1, image[0]) - top
    width = min(col + 2 * reach + 1, image[1]) - left
    bump = room[: height * width].reshape((height, width))
    for i in range(height):
        line, source = bump[i], shape[top - row + i, left - col :]
        for j in range(width):
            line[j] = source[j]
    return bump, (top, left)


@kernel
def lift_places(
    field: np.ndarray, log_odds: np.ndarray, shapes: np.ndarray, rho: Any, level: Any, key: Any
) -> None:
    """`field` is framed as `Checkerboard` describes."""
    rows, cols = log_odds.shape
    scores, places = np.empty(_HEIGHTS), np.empty((rows * cols + rows + cols + 1, 2), np.int32)
    room, counter = np.empty(shapes[0].size, f32), np.int64(0)
    for size in range(len(shapes)):
        core, reach = CORES[size], REACHES[size]
        span = 2 * core + 1
        offsets = int(uniform32(key, counter) * span), int(uniform32(key, counter + 1) * span)
        found = _find_places(log_odds, core, offsets, places)
        share = (_AREA_SHARE * rows * cols + 2000) / ((2 * reach + 1) ** 2 * max(found, 1))
        for place in range(found):
            counter += 3
            if uniform32(key, counter + 2) >= share:
                continue
            centre = np.int64(places[place, 0]), np.int64(places[place, 1])
            bump, corner = _place(shapes[size], reach, centre, log_odds.shape, room)
            draws = uniform32(key, counter), uniform32(key, counter + 1)
            _lift(field, log_odds, bump, corner, rho, level, draws, scores)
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
    scores, room = np.empty(_HEIGHTS), np.empty(shapes[0].size, f32)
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
        bump, corner = _place(shapes[size], WIDE_REACHES[size], centre, log_odds.shape, room)
        _lift(field, log_odds, bump, corner, rho, level, draws, scores)
