"""Checkerboard sweeps of a Gaussian field whose sign is weighed by evidence (sections 3.3, 5.2.2).

A sweep first draws, for each pixel, whether the evidence lets its sign change (a slice variable).
What is left is a Gaussian field with walls at some pixels. That gets one Gibbs pass, then several
passes that reflect each value about its conditional mean. Reflections need no random numbers, and
they carry large shapes across the image as waves where Gibbs passes only diffuse them.
"""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import f32, log32, uniform32


class Checkerboard:
    """The image, framed in zeros to an odd width and flattened, so that colours alternate all
    along it. A sweep holds the colours apart, which makes each half one contiguous loop."""

    def __init__(self, rows: int, cols: int) -> None:
        # A lone pixel gets an unobserved neighbour, without which its prior is undefined.
        self.shape = rows, (cols if rows * cols > 1 else 2)
        self.width = (self.shape[1] + 1) | 1
        degree = np.full(self.shape, 4.0)
        for edge in (degree[0], degree[-1], degree[:, 0], degree[:, -1]):
            edge -= 1
        self.total_degree = degree.sum()
        self.inverse_degree = np.ascontiguousarray(self.framed(1 / degree).reshape(-1, 2).T)

    def framed(self, values: np.ndarray) -> np.ndarray:
        """(rows, cols) values with two rows of zeros above, and zeros below and to the right."""
        rows, cols = self.shape
        framed = np.zeros((rows + 4 + rows % 2, self.width), np.float32)
        framed[2 : rows + 2, :cols] = values
        return framed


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
def _excess_over(bound: float, key: Any, site: int) -> float:
    """How far a standard normal draw beyond `bound` exceeds it (Robert, 1995)."""
    rate = (bound + np.sqrt(bound * bound + 4)) / 2
    while True:
        key += np.uint64(0x9E3779B97F4A7C15)
        excess = -np.log(uniform32(key, 2 * site)) / rate
        if -np.log(uniform32(key, 2 * site + 1)) > (bound + excess - rate) ** 2 / 2:
            return excess


@kernel
def _wall(value: Any, log_odds: Any, key: Any, site: Any) -> Any:
    """+1 if the field must stay positive, −1 negative, 0 if it is free."""
    sign = f32(1) if value > 0 else f32(-1)
    return np.int8(sign) if log32(uniform32(key, site)) > -sign * log_odds else np.int8(0)


@kernel
def _next_key(key: Any) -> Any:
    """A step of Knuth's linear congruential generator."""
    return key * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _draw_walls(log_odds: np.ndarray, image: np.ndarray, key: Any, walls: np.ndarray) -> None:
    (rows, cols), width = log_odds.shape, image.shape[1]
    framed = np.zeros(walls.size, np.int8)
    for row in range(rows):
        odds, here, line = log_odds[row], image[row + 2], framed[(row + 2) * width :]
        for col in range(cols):
            line[col] = _wall(here[col], odds[col], key, row * cols + col)
    red, black = walls[0], walls[1]
    for site in range(len(red)):
        red[site], black[site] = framed[2 * site], framed[2 * site + 1]


@kernel
def _gibbs(
    field: np.ndarray,
    inverse_degree: np.ndarray,
    walls: np.ndarray,
    colour: int,
    width: int,
    rho: Any,
    drift: Any,
    key: Any,
) -> None:
    left, right, up, down = _neighbours(field, colour, width)
    values, variance, wall = (
        field[colour, width:],
        inverse_degree[colour, width:],
        walls[colour, width:],
    )
    count = len(values) - width
    for site in range(count):
        mean = drift + rho * variance[site] * (left[site] + right[site] + up[site] + down[site])
        draw = mean + np.sqrt(variance[site]) * _normal(key, site)
        # Sites of no variance keep their values. Written as a choice, this would not vectorise.
        free = f32(variance[site] > 0)
        values[site] = free * draw + (f32(1) - free) * values[site]
    # The few draws that went through a wall are made again, from the truncated normal.
    for site in range(count):
        if f32(wall[site]) * values[site] < 0:
            mean = drift + rho * variance[site] * (left[site] + right[site] + up[site] + down[site])
            spread = np.sqrt(variance[site])
            values[site] = (
                wall[site] * spread * _excess_over(-wall[site] * mean / spread, key, site)
            )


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
def _sums(field: np.ndarray, inverse_degree: np.ndarray, width: int, out: np.ndarray) -> None:
    """Σ degree·value, Σ degree·value², and Σ over edges of the product."""
    total = squares = products = 0.0
    for colour in range(2):
        left, right, up, down = _neighbours(field, colour, width)
        values, variance = field[colour, width:], inverse_degree[colour, width:]
        for site in range(len(values) - width):
            weighted = values[site] * np.rint(f32(1) / max(variance[site], f32(0.25)))
            total += weighted
            squares += weighted * values[site]
            products += values[site] * (left[site] + right[site] + up[site] + down[site])
    out[0], out[1], out[2] = total, squares, products / 2


@kernel
def sweep_field(
    image: np.ndarray,
    inverse_degree: np.ndarray,
    log_odds: np.ndarray,
    present: np.ndarray,
    rho: Any,
    drift: Any,
    keys: np.ndarray,
    reflections: int,
    sums: np.ndarray,
) -> None:
    """Sweep a framed `image`; `drift` is (1 − ρ) × its mean. Fills `present` and `sums`."""
    width, flat = image.shape[1], image.reshape(-1)
    field, walls = np.empty(inverse_degree.shape, f32), np.empty(inverse_degree.shape, np.int8)
    red, black = field[0], field[1]
    for site in range(len(red)):
        red[site], black[site] = flat[2 * site], flat[2 * site + 1]
    _draw_walls(log_odds, image, keys[2], walls)
    for colour in range(2):
        _gibbs(field, inverse_degree, walls, colour, width, rho, drift, keys[colour])
    for half_pass in range(2 * reflections):
        _reflect(field, inverse_degree, walls, half_pass % 2, width, rho, drift)
    _sums(field, inverse_degree, width, sums)
    for site in range(len(red)):
        flat[2 * site], flat[2 * site + 1] = red[site], black[site]
    for row in range(len(present)):
        here, line = present[row], image[row + 2]
        for col in range(len(here)):
            here[col] = line[col] > 0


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
    """Sweep only a `window` (top, left, bottom, right) of a framed `image`, given the rest."""
    rows, cols = log_odds.shape
    # One more pixel on each side, which stays as it is.
    top, left = max(window[0] - 1, 0), max(window[1] - 1, 0)
    height, span = min(window[2] + 1, rows) - top, min(window[3] + 1, cols) - left
    width = (span + 1) | 1
    shape = 2, (height + 4 + height % 2) * width // 2
    field, inverse_degree, odds = np.zeros(shape, f32), np.zeros(shape, f32), np.zeros(shape, f32)
    for row in range(top, top + height):
        for col in range(left, left + span):
            site = (row - top + 2) * width + col - left
            field[site & 1, site >> 1] = image[row + 2, col]
            if window[0] <= row < window[2] and window[1] <= col < window[3]:
                degree = (row > 0) + (row < rows - 1) + (col > 0) + (col < cols - 1)
                inverse_degree[site & 1, site >> 1] = 1 / degree
                odds[site & 1, site >> 1] = log_odds[row, col]
    walls = np.empty(shape, np.int8)
    values, flat_odds, flat_walls = field.reshape(-1), odds.reshape(-1), walls.reshape(-1)
    for _ in range(sweeps):
        key = _next_key(key)
        for site in range(len(values)):
            flat_walls[site] = _wall(values[site], flat_odds[site], key, site)
        for colour in range(2):
            key = _next_key(key)
            _gibbs(field, inverse_degree, walls, colour, width, rho, drift, key)
        for half_pass in range(2 * reflections):
            _reflect(field, inverse_degree, walls, half_pass % 2, width, rho, drift)
    for row in range(top, top + height):
        for col in range(left, left + span):
            site = (row - top + 2) * width + col - left
            image[row + 2, col] = field[site & 1, site >> 1]
