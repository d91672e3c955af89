"""Simulated scenes: ground, a layer of air and a noisy sensor."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.threads import use_threads
from plumelab.model.bands import SINC_WIDTH, Bands
from plumelab.model.cube import ArraySource, Cube, row_blocks
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.model.truth import Truth
from plumelab.physics.air import air_depth, sky_emissivity
from plumelab.physics.planck import planck
from plumelab.physics.response import Response
from plumelab.simulate.embedding import place_plumes, plume_truth
from plumelab.simulate.field_effects import Effects, single_effects
from plumelab.simulate.instrument import noise_deviation, on_map, recorded
from plumelab.simulate.terrain import MATERIALS, lay_out
from plumelab.simulate.town import field_ground
from plumelab.simulate.view import view_of

AIR_TEMPERATURE = 290.0
_MOST_VALUES = 2**29  # a simulated scene is held in memory: 2 GiB
_MOST_FIELD_VALUES = 2**26  # field effects need several times the cube's memory
_TEMPERATURE_NODES = 4  # a cubic follows Planck's law over 40 K to a few parts in a million


def even_bands(count: int = 85, first: float = 8.08, last: float = 12.5) -> Bands:
    """Evenly spaced bands, in µm, that overlap a little as a grating spectrometer's do."""
    return Bands.from_centres(
        np.linspace(first, last, count), 1.1 * (last - first) / max(count - 1, 10)
    )


class Conditions(TypedDict, total=False):
    """The keywords of `simulate_scene` and `simulate_plumes`."""

    effects: Effects
    ground_temperature: float
    air_temperature: float
    path_km: float
    noise: float  # the sensor's standard deviation at 10 µm; it grows towards longer wavelengths
    built: bool  # with roads and roofs


_USUAL = Conditions(
    effects=(),
    ground_temperature=304.0,
    air_temperature=AIR_TEMPERATURE,
    path_km=1.0,
    noise=0.01,
    built=True,
)


def simulate_scene(
    rows: int = 128,
    cols: int = 700,
    bands: int | Bands = 85,
    seed: int = 0,
    **conditions: Unpack[Conditions],
) -> Cube:
    """A landscape in W/m²/sr/µm: sunlit and tidy, unless `effects` make it like field data.

    Radiance is τ·(ε·B(ground) + (1 − ε)·sky) + (1 − τ)·B(air), formed at fine resolution and then
    averaged over each band.
    """
    sensor, given = _checked(rows, cols, bands, seed, conditions)
    if given["effects"]:
        return simulate_plumes(Library.from_signatures(()), (), rows, cols, bands, seed, **given)[0]
    return _as_cube(_tidy_radiance(rows, cols, sensor, seed, given), sensor, seed, given)


@use_threads(1)
def simulate_plumes(
    library: Library,
    plumes: Iterable[Plume],
    rows: int = 128,
    cols: int = 700,
    bands: int | Bands = 85,
    seed: int = 0,
    **conditions: Unpack[Conditions],
) -> tuple[Cube, Truth]:
    """A scene whose plumes are put in line by line, before the air, the optics and the noise.

    Only the plumes depend on `plumes`: the ground and the noise stay the same without them. The
    truth is the gas in each pixel before the optics blur it.
    """
    sensor, given = _checked(rows, cols, bands, seed, conditions)
    effects, air, shape = single_effects(given["effects"]), given["air_temperature"], (rows, cols)
    ground = field_ground(seed, shape, given["built"], effects)
    # One stream for each part, so that an effect leaves the rest of the scene as it was.
    weather, detector = (np.random.default_rng([seed, part]) for part in (1, 2))
    view = view_of(
        weather, ground, sensor, effects, given["ground_temperature"], air, given["path_km"]
    )
    radiance = view.radiance().reshape(rows, cols, -1)
    plumes, profiles = place_plumes(plumes, library, air, _as_cube(radiance, sensor, seed, given))
    if plumes:
        weights = np.zeros((len(plumes), *shape), np.float32)
        for plane, (window, profile) in zip(weights, profiles, strict=True):
            plane[window] = profile
        flat = radiance.reshape(rows * cols, -1)
        view.add_plumes(flat, library, plumes, weights.reshape(len(plumes), -1))
    radiance = recorded(detector, radiance, sensor, given["noise"], effects)
    if effects & {"map_grid", "blended_map_grid"}:
        blend = "blended_map_grid" in effects
        radiance = on_map(radiance, 0 if blend else np.nan, blend)
        whole = slice(0, rows), slice(0, cols)
        if plumes:
            profiles = [(whole, on_map(plane[..., None], 0)[..., 0]) for plane in weights]
    return _as_cube(radiance, sensor, seed, given), plume_truth(plumes, profiles, shape)


def _checked(
    rows: int, cols: int, bands: int | Bands, seed: int, conditions: Conditions
) -> tuple[Bands, Conditions]:
    """The sensor's bands, and every condition."""
    if unknown := conditions.keys() - _USUAL.keys():
        raise TypeError(f"Unexpected keyword argument {unknown.pop()!r}")
    given = _USUAL | conditions
    count = len(bands) if isinstance(bands, Bands) else bands
    effects = single_effects(given["effects"])
    most = _MOST_FIELD_VALUES if effects else _MOST_VALUES
    if min(rows, cols, count) < 1 or rows * cols * count > most:
        raise PlumelabError(
            f"Cannot simulate {rows} × {cols} × {count} values: each size must be at least 1, "
            f"and their product at most {most:,}."
        )
    coldest = min(given["ground_temperature"], given["air_temperature"])
    if coldest < 100 or min(given["path_km"], given["noise"], seed) < 0:
        raise PlumelabError(
            "Temperatures are in kelvin, and the path, noise and seed cannot be negative."
        )
    if isinstance(bands, Bands):
        return replace(bands, line_shape="sinc") if "sinc" in effects else bands, given
    sensor = even_bands(count, 7.5, 12.0) if "wide_range" in effects else even_bands(count)
    if "sinc" in effects and count > 1:
        first, last = sensor.wavenumber[[0, -1]]
        wavenumber, spacing = np.linspace(first, last, count, retstep=True)
        widths = SINC_WIDTH * min(-spacing, 20) * 1e4 / wavenumber**2
        sensor = Bands.from_centres(1e4 / wavenumber, widths, "sinc")
    return sensor, given


def _as_cube(radiance: np.ndarray, sensor: Bands, seed: int, given: Conditions) -> Cube:
    air = f"air at {given['air_temperature']:g} K over {given['path_km']:g} km"
    notes = [f"Simulated scene, seed {seed}: {air}."]
    if effects := single_effects(given["effects"]):
        notes.append(f"Field effects: {', '.join(sorted(effects))}.")
    return Cube(ArraySource(radiance), sensor, notes=tuple(notes), synthetic=True)


def _tidy_radiance(rows: int, cols: int, sensor: Bands, seed: int, given: Conditions) -> np.ndarray:
    """Projects name an example and do not store it, so these values must never change."""
    count = len(sensor)
    random = np.random.default_rng(seed)
    shares, kelvin = lay_out(random, (rows, cols), given["built"])

    # Radiance is linear in the materials' shares and nearly polynomial in temperature, so the
    # fine-resolution work is done once per material and power, not once per pixel.
    reach = max(float(np.abs(kelvin).max()), 1.0)
    nodes = np.polynomial.chebyshev.chebpts1(_TEMPERATURE_NODES)
    ground = given["ground_temperature"] + reach * nodes
    at_nodes = _at_sensor(sensor, ground, given["air_temperature"], given["path_km"])
    by_power = np.linalg.solve(np.vander(nodes, increasing=True), at_nodes.reshape(len(nodes), -1))
    basis = by_power.reshape(-1, count).astype(np.float32)
    deviation = noise_deviation(sensor, given["noise"])

    radiance = np.empty((rows, cols, count), np.float32)
    for block in row_blocks(rows, cols * count, 2**18):
        powers = np.vander(kelvin[block].ravel() / reach, len(nodes), increasing=True)
        terms = powers.astype(np.float32)[..., None] * shares[block].reshape(len(powers), 1, -1)
        values = radiance[block].reshape(-1, count)
        random.standard_normal(dtype=np.float32, out=values)
        values *= deviation
        values += terms.reshape(len(powers), -1) @ basis
    return radiance


def _at_sensor(bands: Bands, ground: np.ndarray, air: float, path_km: float) -> np.ndarray:
    """(temperatures, materials, bands) radiance of pure materials."""
    response = Response.of(bands, step=1.0)
    wavenumber, microns = response.wavenumber, 1e4 / response.wavenumber
    emissivity = np.array([material.emissivity(wavenumber) for material in MATERIALS.values()])
    air_glow = planck(microns, air)
    reflected = (1 - emissivity) * sky_emissivity(wavenumber, methane_lines=False) * air_glow
    leaving = emissivity * planck(microns, ground[:, None, None]) + reflected
    passed = np.exp(-path_km * air_depth(wavenumber, methane_lines=False))
    return (passed * leaving + (1 - passed) * air_glow) @ response.weights
