"""A snapshot of a leak in turbulent wind: it meanders, widens and thins downwind, in puffs."""

from functools import lru_cache

import numpy as np

_LATTICE = (129, 257)  # across and along the wind
_SOURCE = 0.03  # how far along its box the leak is
_SPREAD = (0.06, 0.27)  # standard deviation at the source and the far end, in half-widths of a box
_EDDIES = 48


def leak_column(seed: int, down: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Column density relative to the peak, in a box whose coordinates run from −1 to 1.

    The pattern belongs to the box, so it moves, turns and stretches with it.
    """
    lattice = _lattice(seed)
    (row, below), (col, beyond) = (
        np.divmod(np.clip((at + 1) / 2, 0, 1 - 1e-9) * (count - 1), 1)
        for at, count in zip((down, along), _LATTICE, strict=True)
    )
    row, col = row.astype(int), col.astype(int)
    near, far = (
        lattice[at, col] * (1 - beyond) + lattice[at, col + 1] * beyond for at in (row, row + 1)
    )
    return near * (1 - below) + far * below


@lru_cache(maxsize=32)
def _lattice(seed: int) -> np.ndarray:
    """A Gaussian plume, displaced by large eddies and made patchy by small ones."""
    random = np.random.default_rng(seed)
    across = np.linspace(-1, 1, _LATTICE[0])[:, None]
    downwind = (np.linspace(0, 1, _LATTICE[1]) - _SOURCE) / (1 - _SOURCE)
    travelled = np.maximum(downwind, 0)
    spread = _SPREAD[0] + (_SPREAD[1] - _SPREAD[0]) * travelled
    # Eddies grow with the plume, so they are drawn in units of its local width.
    age = np.log(spread / _SPREAD[0])
    stirred = -np.expm1(-4 * age)
    meander = 1.3 * np.tanh(0.8 * _eddies(random, np.zeros(1), age, 4, 9))
    offset = across / spread - stirred * meander
    offset = offset + 0.4 * stirred * _eddies(random, offset / 7, age, 12, 70)
    puffs = 0.3 * _eddies(random, np.zeros(1), age, 12, 30)
    puffs = puffs + 0.28 * _eddies(random, offset / 7, age, 14, 90)
    # On average the same mass crosses every section, until the far end fades away.
    column = np.exp(stirred * puffs - offset**2 / 2) * _SPREAD[0] / spread
    column /= (1 + column**4 * np.exp(2 * age)) ** 0.25  # no puff is as dense as the source
    column *= np.exp(-((3 * np.minimum(downwind, 0) / _SOURCE) ** 2) / 2) * (1 - travelled**6)
    return column / column.max()


def _eddies(
    random: np.random.Generator, across: np.ndarray, along: np.ndarray, low: float, high: float
) -> np.ndarray:
    """Unit-variance waves with Kolmogorov's spectrum, from `low` to `high` radians per unit."""
    frequency = np.geomspace(low, high, _EDDIES)
    heading, phase = random.uniform(0, 2 * np.pi, (2, _EDDIES))
    amplitude = frequency ** (-1 / 3)
    waves = np.array([frequency * np.sin(heading), frequency * np.cos(heading), phase], np.float32)
    places = np.stack(np.broadcast_arrays(across, along, 1), -1, dtype=np.float32)
    return np.cos(places @ waves) @ (amplitude / np.sqrt(amplitude @ amplitude / 2)).astype("f4")
