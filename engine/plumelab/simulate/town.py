"""Untidy ground: the simulated landscape with a town, ponds and outcrops laid over it."""

from typing import NamedTuple

import numpy as np

from plumelab.simulate import terrain
from plumelab.simulate.field_effects import Effect
from plumelab.simulate.terrain import Material, lay_out, patchiness, quartz, slab

_ROOFS = {
    "bare metal": Material(0.16, 0.0, ((700, 700, 0.04),)),
    "acrylic paint": Material(0.945, 9.0, ((1150, 60, 0.04), (1245, 40, 0.025), (985, 45, 0.02))),
    "bitumen felt": Material(0.955, 14.0, ((1030, 110, 0.035),)),
}
_ROCKS = {
    # The sulphate ion's stretch, at 8.6 to 8.7 µm, lies under sulfur dioxide's band.
    "gypsum": Material(0.975, 0.0, ((1156, 48, 0.13), (1122, 40, 0.05))),
    "quartzite": Material(0.97, 2.0, quartz(0.42)),
    "limestone": Material(0.965, 1.0, ((884, 17, 0.12), (1480, 190, 0.3))),
}
_WATER = Material(0.992, -9.0, ((690, 230, 0.05), (1300, 420, 0.009)))
_MATERIALS = terrain.MATERIALS | _ROOFS | _ROCKS | {"water": _WATER}
_BLOCK = 44  # pixels between streets
_NIGHT_COOLING = 18.0  # kelvin


class Ground(NamedTuple):
    materials: list[Material]
    shares: np.ndarray  # (rows, cols, materials)
    kelvin: np.ndarray  # (rows, cols), about the nominal ground temperature

    def cover(self, name: str, where: np.ndarray, warmer: np.ndarray | float = 0.0) -> None:
        """Lay a material over the share `where`, (rows, cols), of each pixel."""
        touched = np.nonzero(where)
        self.shares[touched] *= 1 - where[touched][:, None]
        self.shares[..., list(_MATERIALS).index(name)] += where
        self.kelvin[...] += where * (_MATERIALS[name].warmth + warmer - self.kelvin)


def field_ground(
    seed: int, shape: tuple[int, int], built: bool, effects: frozenset[Effect]
) -> Ground:
    if "horizon" in effects:
        # Seen from the side, each row spans more ground than the one below it.
        rows = shape[0]
        materials, shares, kelvin = field_ground(
            seed, (2 * rows, shape[1]), built, effects - {"horizon"}
        )
        height = np.linspace(1, 0, rows)
        seen = (rows * (1.5 * height + 3 * height**2)).astype(int) % (2 * rows)
        return Ground(materials, shares[seen], kelvin[seen])
    random = np.random.default_rng(seed)
    shares, kelvin = lay_out(random, shape, built)
    rocks, town, variety = random.spawn(3)
    shares = np.pad(shares, ((0, 0), (0, 0), (0, len(_MATERIALS) - shares.shape[2])))
    ground = Ground(list(_MATERIALS.values()), shares, kelvin)
    if "outcrops" in effects:
        for name in _ROCKS:
            ground.cover(name, _patches(rocks, shape, 1.7, 0.02), patchiness(rocks, shape))
    if "town" in effects:
        # Damp ground is cooler, and its features are shallower.
        ground.cover("water", np.clip(0.1 * patchiness(town, shape), 0, 1))
        if built:
            _build_streets(town, ground)
        ground.cover("water", np.minimum(4 * _patches(town, shape, 4, 0.025), 1))
    if "cold_ground" in effects:
        # Open water keeps the day's heat.
        kelvin[...] = 0.3 * kelvin - _NIGHT_COOLING + 8 * shares[..., -1] ** 2
    used = np.flatnonzero(shares.any((0, 1)))
    ground = Ground([ground.materials[index] for index in used], shares[..., used], kelvin)
    return _varied(variety, ground) if effects & {"town", "outcrops"} else ground


def _patches(
    random: np.random.Generator, shape: tuple[int, int], steepness: float, area: float
) -> np.ndarray:
    """Shares that rise from 0 to 1 inside patches. A steeper spectrum gives fewer and smoother."""
    height = patchiness(random, shape, steepness)
    return np.clip(3 * (height - np.quantile(height, 1 - area)), 0, 1)


def _build_streets(random: np.random.Generator, ground: Ground) -> None:
    """A turned grid of streets, with buildings and their shadows in its blocks."""
    shape = ground.kelvin.shape
    angle, texture = random.uniform(-40, 40), 0.6 * patchiness(random, shape, 1)
    turn = np.exp(1j * np.radians(angle))  # places are row + column·i
    corner = complex(*random.uniform(0, _BLOCK, 2))
    on_grid = (np.arange(shape[0])[:, None] + 1j * np.arange(shape[1]) - corner) / turn
    for name, distance in zip(terrain.ROADS, (on_grid.real, on_grid.imag), strict=True):
        ground.cover(name, np.clip(2 - np.abs(distance % _BLOCK - 2), 0, 1), texture)

    names = [*terrain.ROOFS, *_ROOFS]
    roofs, heat = np.full(shape, -1), np.zeros(shape, np.float32)
    for number, place in enumerate(random.choice(on_grid.ravel(), on_grid.size // 550)):
        # Buildings stand back from the streets.
        setback = np.clip(np.array([place.real, place.imag]) % _BLOCK, 11, _BLOCK - 7)
        block = np.array([place.real, place.imag]) // _BLOCK * _BLOCK
        site = complex(*(block + setback)) * turn + corner
        window, covered = slab((site.real, site.imag), random.uniform(4, 13, 2), angle, shape)
        roofs[window][covered > 0] = number % len(names)
        heat[window][covered > 0] = random.normal(0, 3)
    shade = np.pad(roofs >= 0, ((2, 0), (1, 0)))[:-2, :-1]
    ground.kelvin[shade] = 0.3 * ground.kelvin[shade] - 8
    for index, name in enumerate(names):
        ground.cover(name, (roofs == index).astype(np.float32), heat + texture)


def _varied(random: np.random.Generator, ground: Ground) -> Ground:
    """Each material as a changing blend of two forms, as grain size and weathering make it."""

    def form(material: Material) -> Material:
        dips = tuple(
            (centre + random.normal(0, 0.06 * width), width * wider, depth * deeper)
            for centre, width, depth in material.dips
            for wider, deeper in [random.uniform((0.85, 0.7), (1.15, 1.3))]
        )
        return Material(material.level - random.uniform(0, 0.006), material.warmth, dips)

    fields = np.stack([patchiness(random, ground.kelvin.shape) for _ in range(4)], -1)
    mixing = random.normal(0, 0.5, (4, len(ground.materials)))
    first = ground.shares * (1 + np.tanh(fields @ mixing, dtype=np.float32)) / 2
    forms = [form(material) for material in 2 * ground.materials]
    return Ground(forms, np.concatenate([first, ground.shares - first], -1), ground.kelvin)
