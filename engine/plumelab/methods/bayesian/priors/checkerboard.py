"""Checkerboard sweeps of a Gaussian field whose sign is weighed by evidence (sections 3.3, 5.2.2).

A sweep is one Gibbs pass, and then several passes that reflect each value about its conditional
mean. Reflections need no random numbers, and they carry large shapes across the image as waves
where Gibbs passes only diffuse them. Before them, each pixel draws whether the evidence lets its
sign change (a slice variable), which leaves a Gaussian field with walls at some pixels.
"""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.flags import flagged
from plumelab.core.compiled.scalar import exp32, f32, log32, uniform32

_LANES = 64  # sites in one turn of a vectorised loop; any left over are done singly
_ERFC = np.array(
    [
        *(0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807),
        *(-0.18628806, 0.09678418, 0.37409196, 1.00002368, -1.26551223),
    ],
    f32,
)


def framed(values: np.ndarray) -> np.ndarray:
    """(rows, cols) values with two rows of zeros above, and zeros below and to the right."""
    rows, cols = values.shape
    image = np.zeros((rows + 4 + rows % 2, (cols + 1) | 1), np.float32)
    image[2 : rows + 2, :cols] = values
    return image


@kernel
def _neighbours(field: np.ndarray, colour: int, width: int) -> tuple[Any, Any, Any, Any]:
    """The other colour, shifted to line up with this one's sites from `width` (two rows) on."""
    other, first, half = field[1 - colour], width + colour, width // 2
    return other[first - 1 :], other[first:], other[first - half - 1 :], other[first + half :]


@kernel
def _normal(key: Any, site: Any) -> Any:
    """Box and Muller's draw, with the sine as a series so that the loop vectorises."""
    angle = f32(np.pi) * (uniform32(key, 2 * site + 1) - f32(0.5))
    square = angle * angle
    series = f32(1 / 120) + square * (f32(-1 / 5040) + square * f32(1 / 362880))
    sine = angle * (f32(1) + square * (f32(-1 / 6) + square * series))
    return np.sqrt(f32(-2) * log32(uniform32(key, 2 * site))) * sine


@kernel
def _excess_over(bound: Any, key: Any, site: int) -> Any:
    """How far a standard normal draw beyond `bound` exceeds it (Robert, 1995)."""
    rate = (bound + np.sqrt(bound * bound + f32(4))) * f32(0.5)
    while True:
        key += np.uint64(0x9E3779B97F4A7C15)
        excess = -log32(uniform32(key, 2 * site)) / rate
        if f32(-2) * log32(uniform32(key, 2 * site + 1)) > (bound + excess - rate) ** 2:
            return excess


@kernel
def _next_key(key: Any) -> Any:
    """A step of Knuth's linear congruential generator."""
    return key * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _draw_walls(values: np.ndarray, log_odds: np.ndarray, key: Any, walls: np.ndarray) -> None:
    """+1 where the field must stay positive, −1 negative, 0 where it is free."""
    for site in range(len(values)):
        sign = f32(1) if values[site] > 0 else f32(-1)
        holds = log32(uniform32(key, site)) > -sign * log_odds[site]
        walls[site] = np.int8(sign) if holds else np.int8(0)


@kernel
def _sign(score: Any, log_odds: Any, uniform: Any) -> Any:
    """Draw the sign of a normal whose mean is `score` deviations, with `log_odds` for positive.

    With the sign left to the walls, a pixel of log odds 3 would keep it for twenty sweeps.
    The normal's tail is the Chebyshev fit to erfc of Press et al., good to a relative 1e-7.
    """
    likely = f32(1) if score > 0 else f32(-1)
    t, series = f32(1) / (f32(1) + abs(score) * f32(0.125**0.5)), f32(0)
    for term in range(len(_ERFC)):
        series = series * t + _ERFC[term]
    exponent = series - score * score * f32(0.5)
    other = t * f32(0.5) * exp32(exponent - likely * log_odds)
    whole = other + (f32(1) - t * f32(0.5) * exp32(exponent))
    return -likely if uniform * whole < other else likely


@kernel
def _gibbs(
    field: np.ndarray,
    inverse_degree: np.ndarray,
    log_odds: np.ndarray,
    colour: int,
    width: int,
    rho: Any,
    drift: Any,
    key: Any,
) -> None:
    left, right, up, down = _neighbours(field, colour, width)
    values, variance, odds = (
        field[colour, width:],
        inverse_degree[colour, width:],
        log_odds[colour, width:],
    )
    count, sign_key = len(values) - width, _next_key(key)
    means, crossed = np.empty(count, f32), np.empty(count, np.bool_)
    for site in range(count):
        around = (left[site] + right[site]) + (up[site] + down[site])
        means[site] = drift + rho * variance[site] * around
    for site in range(count):
        score = means[site] / np.sqrt(max(variance[site], f32(0.25)))
        crossed[site] = _sign(score, odds[site], uniform32(sign_key, site)) > 0
    for site in range(count):
        draw, free = means[site] + np.sqrt(variance[site]) * _normal(key, site), variance[site] > 0
        crossed[site] = free & (crossed[site] != (draw > 0))
        # Sites of no variance keep their values. Written as a choice, this would not vectorise.
        values[site] = f32(free) * draw + (f32(1) - f32(free)) * values[site]
    # The few draws of the wrong sign are made again, from the truncated normal.
    for site in flagged(crossed):
        spread = np.sqrt(variance[site]) * (f32(-1) if values[site] > 0 else f32(1))
        values[site] = spread * _excess_over(-means[site] / spread, key, site)


@kernel
def _reflect(
    field: np.ndarray,
    inverse_degree: np.ndarray,
    walls: np.ndarray,
    colour: int,
    width: int,
    rho: Any,
    drift: Any,
) -> None:
    left, right, up, down = _neighbours(field, colour, width)
    values, variance, wall = (
        field[colour, width:],
        inverse_degree[colour, width:],
        walls[colour, width:],
    )
    twice_rho, twice_drift = f32(2) * rho, f32(2) * drift
    for site in range(len(values) - width):
        around = (left[site] + right[site]) + (up[site] + down[site])
        mirrored = twice_drift + twice_rho * variance[site] * around - values[site]
        inside = variance[site] > 0
        values[site] = mirrored if inside & (f32(wall[site]) * mirrored >= 0) else values[site]


@kernel
def _split(line: np.ndarray, colours: np.ndarray, site: int) -> None:
    """Deal a `line` out to the two colours, from a `site` of the flattened board on."""
    even, odd = colours[site & 1, site >> 1 :], colours[~site & 1, (site + 1) >> 1 :]
    for pair in range(len(line) // 2):
        even[pair], odd[pair] = line[2 * pair], line[2 * pair + 1]
    if len(line) & 1:
        even[len(line) // 2] = line[-1]


@kernel
def _join(line: np.ndarray, colours: np.ndarray, site: int) -> None:
    """The reverse of `_split`."""
    even, odd = colours[site & 1, site >> 1 :], colours[~site & 1, (site + 1) >> 1 :]
    for pair in range(len(line) // 2):
        line[2 * pair], line[2 * pair + 1] = even[pair], odd[pair]
    if len(line) & 1:
        line[-1] = even[len(line) // 2]


@kernel
def sweep_window(
    image: np.ndarray,
    log_odds: np.ndarray,
    window: Any,
    rho: Any,
    drift: Any,
    key: Any,
    sweeps: int,
    reflections: int,
) -> None:
    """Sweep a `window` (top, left, bottom, right) of a framed `image`, given the pixels around it.

    `drift` is (1 − ρ) × the field's mean. The window is flattened at an odd width, so that colours
    alternate all along it, and they are held apart, which makes each half one contiguous loop.
    """
    rows, cols = log_odds.shape
    top, left = max(window[0], 0), max(window[1], 0)
    bottom, right = min(window[2], rows), min(window[3], cols)
    first, last = max(left - 1, 0), min(right + 1, cols)  # with the pixels around it
    width = (last - first + 1) | 1
    count = -(-(bottom - top) * width // (2 * _LANES)) * _LANES
    shape = 2, count + 2 * width
    field, inverse_degree, odds = np.zeros(shape, f32), np.zeros(shape, f32), np.zeros(shape, f32)
    inverses = np.empty((3, right - left), f32)  # by the number of neighbours above and below
    for vertical in range(3):
        for col in range(left, right):
            inverses[vertical, col - left] = f32(1) / f32(vertical + (col > 0) + (col < cols - 1))
    for row in range(top - 1, bottom + 1):
        site = (row - top + 2) * width
        _split(image[row + 2, first:last], field, site)
        if top <= row < bottom:
            _split(log_odds[row, left:right], odds, site + left - first)
            _split(inverses[(row > 0) + (row < rows - 1)], inverse_degree, site + left - first)
    walls = np.empty(shape, np.int8)
    for _ in range(sweeps):
        for colour in range(2):
            _gibbs(field, inverse_degree, odds, colour, width, rho, drift, key)
            key = _next_key(_next_key(key))  # that pass used two
            values = field[colour, width : width + count]
            _draw_walls(values, odds[colour, width:], key, walls[colour, width:])
            key = _next_key(key)
        for half_pass in range(2 * reflections):
            _reflect(field, inverse_degree, walls, half_pass % 2, width, rho, drift)
    for row in range(top, bottom):
        _join(image[row + 2, left:right], field, (row - top + 2) * width + left - first)


@kernel
def summarise(
    image: np.ndarray, top: int, bottom: int, present: np.ndarray, sums: np.ndarray
) -> None:
    """Fill some rows of `present`, and `sums` with their part of Σ degree·value, Σ degree·value²
    and Σ over edges of the product. An edge belongs to the pixel above it or to its left."""
    rows, cols = present.shape
    sums[:] = 0
    for row in range(top, bottom):
        line, east, south, here = image[row + 2], image[row + 2, 1:], image[row + 3], present[row]
        total = squares = products = 0.0
        for col in range(cols):
            value = np.float64(line[col])
            total += value
            squares += value * value
            products += value * (east[col] + south[col])
        for col in range(cols):
            here[col] = line[col] > 0
        degree, first, last = 2 + (row > 0) + (row < rows - 1), line[0], line[cols - 1]
        sums[0] += degree * total - first - last
        sums[1] += degree * squares - first * first - last * last
        sums[2] += products
