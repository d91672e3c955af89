"""Plume-free scenes: ground, a layer of air and a noisy sensor."""

import numpy as np

from plumelab.errors import PlumelabError
from plumelab.physics.air import air_depth, sky_emissivity
from plumelab.physics.planck import planck
from plumelab.physics.response import Response
from plumelab.physics.terrain import MATERIALS, lay_out
from plumelab.scene.bands import Bands
from plumelab.scene.cube import ArraySource, Cube, row_blocks

AIR_TEMPERATURE = 290.0
_MOST_VALUES = 2**29  # a simulated scene is held in memory: 2 GiB
_TEMPERATURE_NODES = 4  # a cubic follows Planck's law over 40 K to a few parts in a million


def even_bands(count: int = 85, first: float = 8.08, last: float = 12.5) -> Bands:
    """Evenly spaced bands, in µm, that overlap a little as a grating spectrometer's do."""
    return Bands.from_centres(
        np.linspace(first, last, count), 1.1 * (last - first) / max(count - 1, 10)
    )


def simulate_scene(
    rows: int = 128,
    cols: int = 700,
    bands: int | Bands = 85,
    seed: int = 0,
    *,
    ground_temperature: float = 304.0,
    air_temperature: float = AIR_TEMPERATURE,
    path_km: float = 1.0,
    noise: float = 0.01,
    built: bool = True,
) -> Cube:
    """A sunlit landscape in W/m²/sr/µm, with roads and roofs if `built`.

    Radiance is τ·(ε·B(ground) + (1 − ε)·sky) + (1 − τ)·B(air), formed at fine resolution and then
    averaged over each band. `noise` is the sensor's standard deviation at 10 µm; it grows towards
    longer wavelengths.
    """
    count = len(bands) if isinstance(bands, Bands) else bands
    if min(rows, cols, count) < 1 or rows * cols * count > _MOST_VALUES:
        raise PlumelabError(
            f"Cannot simulate {rows} × {cols} × {count} values: each size must be at least 1, "
            f"and their product at most {_MOST_VALUES:,}."
        )
    if min(ground_temperature, air_temperature) < 100 or min(path_km, noise, seed) < 0:
        raise PlumelabError(
            "Temperatures are in kelvin, and the path, noise and seed cannot be negative."
        )
    sensor = bands if isinstance(bands, Bands) else even_bands(bands)
    random = np.random.default_rng(seed)
    shares, kelvin = lay_out(random, (rows, cols), built)

    # Radiance is linear in the materials' shares and nearly polynomial in temperature, so the
    # fine-resolution work is done once per material and power, not once per pixel.
    reach = max(float(np.abs(kelvin).max()), 1.0)
    nodes = np.polynomial.chebyshev.chebpts1(_TEMPERATURE_NODES)
    at_nodes = _at_sensor(sensor, ground_temperature + reach * nodes, air_temperature, path_km)
    by_power = np.linalg.solve(np.vander(nodes, increasing=True), at_nodes.reshape(len(nodes), -1))
    basis = by_power.reshape(-1, count).astype(np.float32)
    deviation = (noise * np.sqrt(sensor.wavelength / 10) ** 3).astype(np.float32)

    radiance = np.empty((rows, cols, count), np.float32)
    for block in row_blocks(rows, cols * count, 2**18):
        powers = np.vander(kelvin[block].ravel() / reach, len(nodes), increasing=True)
        terms = powers.astype(np.float32)[..., None] * shares[block].reshape(len(powers), 1, -1)
        values = radiance[block].reshape(-1, count)
        random.standard_normal(dtype=np.float32, out=values)
        values *= deviation
        values += terms.reshape(len(powers), -1) @ basis
    note = f"Simulated scene, seed {seed}: air at {air_temperature:g} K over {path_km:g} km."
    return Cube(ArraySource(radiance), sensor, notes=(note,), synthetic=True)


def _at_sensor(bands: Bands, ground: np.ndarray, air: float, path_km: float) -> np.ndarray:
    """(temperatures, materials, bands) radiance of pure materials."""
    response = Response.of(bands, step=1.0)
    wavenumber, microns = response.wavenumber, 1e4 / response.wavenumber
    emissivity = np.array([material.emissivity(wavenumber) for material in MATERIALS.values()])
    air_glow = planck(microns, air)
    reflected = (1 - emissivity) * sky_emissivity(wavenumber) * air_glow
    leaving = emissivity * planck(microns, ground[:, None, None]) + reflected
    passed = np.exp(-path_km * air_depth(wavenumber))
    return (passed * leaving + (1 - passed) * air_glow) @ response.weights
