"""Simulated ground: farmland, scrub and a few roads with buildings along them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from plumelab.model.layers import Window
from plumelab.model.plume import Plume
from plumelab.physics.starter import bell
from plumelab.simulate.regions import plume_profile


@dataclass(frozen=True)
class Material:
    """Emissivity is `level` less each dip, given as (centre, width, depth) with cm⁻¹ positions."""

    level: float
    warmth: float  # kelvin above the mean ground temperature, in sunshine
    dips: tuple[tuple[float, float, float], ...]

    def emissivity(self, wavenumber: np.ndarray) -> np.ndarray:
        dips = [depth * bell(wavenumber, centre, width) for centre, width, depth in self.dips]
        return self.level - np.sum(dips, axis=0)


def quartz(depth: float) -> tuple[tuple[float, float, float], ...]:
    """The reststrahlen doublet either side of 8.6 µm, and the small pair near 12.6 µm."""
    return (
        (1205, 62, 0.85 * depth),
        (1105, 72, depth),
        (799, 12, 0.22 * depth),
        (779, 11, 0.18 * depth),
    )


SOILS = {
    "quartz sand": Material(0.972, 2.5, quartz(0.21)),
    "sandy loam": Material(0.974, 1.5, (*quartz(0.07), (1035, 90, 0.03))),
    "clay": Material(0.976, 0.5, ((1040, 95, 0.05), (1112, 30, 0.02), (912, 32, 0.018))),
    "chalky soil": Material(0.968, 0.0, (*quartz(0.025), (880, 22, 0.035), (1450, 180, 0.1))),
}
PLANTS = {
    "green crop": Material(0.984, -3.5, ((900, 260, 0.006),)),
    "scrub": Material(0.977, -1.5, ((1010, 170, 0.012), (790, 90, 0.008))),
    "stubble": Material(0.962, 1.0, ((860, 190, 0.04), (1130, 50, 0.012))),
}
ROADS = {
    "asphalt": Material(0.964, 7.0, (*quartz(0.045), (1010, 120, 0.02))),
    "concrete": Material(0.966, 3.5, (*quartz(0.08), (877, 24, 0.025))),
}
ROOFS = {
    "clay tile": Material(0.955, 5.0, ((1085, 150, 0.11), (790, 40, 0.015))),
    "painted steel": Material(0.93, 7.0, ((1020, 34, 0.05), (1165, 48, 0.025), (760, 130, 0.06))),
    "weathered zinc": Material(0.62, 4.0, ((800, 500, 0.1), (1120, 110, -0.07))),
}
MATERIALS = SOILS | PLANTS | ROADS | ROOFS
_FIRST_ROAD = len(SOILS) + len(PLANTS)
_FIRST_ROOF = _FIRST_ROAD + len(ROADS)


def lay_out(
    random: np.random.Generator, shape: tuple[int, int], built: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each material's share (rows, cols, materials), and kelvin about the mean (rows, cols)."""
    parcel = _parcels(random, shape)
    count = parcel.max() + 1
    cover = np.clip(random.beta(1.6, 1.2, count)[parcel] + 0.1 * patchiness(random, shape), 0, 1)
    soil_mix = random.dirichlet(np.full(len(SOILS), 0.6), count).astype(np.float32)
    plant_mix = random.dirichlet(np.full(len(PLANTS), 0.4), count).astype(np.float32)
    shares = np.zeros((*shape, len(MATERIALS)), np.float32)
    shares[..., : len(SOILS)] = soil_mix[parcel] * (1 - cover[..., None])
    shares[..., len(SOILS) : _FIRST_ROAD] = plant_mix[parcel] * cover[..., None]
    kelvin = random.normal(0, 1.2, count)[parcel] + 0.7 * patchiness(random, shape)
    if built:
        _build(random, shares, kelvin)
    warmth = np.array([material.warmth for material in MATERIALS.values()], np.float32)
    return shares, (kelvin + shares @ warmth).astype(np.float32)


def _parcels(random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Number the fields of a skewed, uneven grid."""
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    skew = random.uniform(-0.25, 0.25)
    strips = []
    for distance, usual in ((rows + skew * cols, 36), (cols - skew * rows, 55)):
        distance = distance - distance.min()
        hedges = np.cumsum(random.uniform(0.5, 1.5, int(2 * distance.max() / usual) + 2) * usual)
        strips.append(np.searchsorted(hedges - usual / 2, distance))
    return strips[0] * (strips[1].max() + 1) + strips[1]


def patchiness(
    random: np.random.Generator, shape: tuple[int, ...], steepness: float = 1.6
) -> np.ndarray:
    """Unit-variance noise with a power-law spectrum, as natural ground has."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    white = np.fft.rfft2(random.standard_normal(shape, np.float32))
    field = np.fft.irfft2(white * (frequency + 0.04).astype(np.float32) ** -steepness, shape)
    return (field - field.mean()) / (field.std() or 1)


def slab(
    centre: Iterable[float], size: Iterable[float], angle: float, shape: tuple[int, ...]
) -> tuple[Window, np.ndarray]:
    """The part of the image around a turned rectangle, and there 1 inside it and 0 outside."""
    (row, col), (height, width) = centre, size
    outline = Plume(centre=(row, col), size=(height, width), angle=angle, chemicals={})
    return plume_profile(outline, shape)


def _build(random: np.random.Generator, shares: np.ndarray, kelvin: np.ndarray) -> None:
    """Lay straight roads across the longer side, and put buildings beside them."""
    rows, cols = kelvin.shape

    def pave(material: int, centre: np.ndarray, size: tuple[float, float], angle: float) -> None:
        window, covered = slab(centre, size, angle, (rows, cols))
        shares[window] *= 1 - 0.95 * covered[..., None]
        shares[(*window, material)] += 0.95 * covered
        kelvin[window] += covered * random.normal(0, 1.5)

    roads = 1 + max(rows, cols) // 300
    for index in range(roads):
        position = random.uniform(0.1, 0.9, 2)
        position[int(cols >= rows)] = (index + random.uniform(0.2, 0.8)) / roads
        middle, length = position * (rows, cols), 1.6 * min(rows, cols)
        angle = random.uniform(-30, 30) + 90 * (cols >= rows)
        heading = np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
        pave(int(random.integers(_FIRST_ROAD, _FIRST_ROOF)), middle, (3, length), angle)
        for _ in range(min(rows, cols) // 16):
            setback = random.choice([-1, 1]) * random.uniform(7, 14) * heading[::-1] * (1, -1)
            site = middle + random.uniform(-0.35, 0.35) * length * heading + setback
            footprint = (random.uniform(4, 8), random.uniform(5, 12))
            pave(int(random.integers(_FIRST_ROOF, len(MATERIALS))), site, footprint, angle)
