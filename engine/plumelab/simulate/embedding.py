"""Putting simulated plumes into a cube (thesis sections 1.2 to 1.4), and keeping the truth."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Unpack

import msgspec
import numpy as np

from plumelab.background.atmosphere import ChosenAtmosphere, require_thermal, resolve_atmosphere
from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.keywords import keywords_from
from plumelab.formats.arrays import CubeLike, CubeOptions, as_cube, as_library
from plumelab.formats.cube_units import check_units
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.model.layers import Layers, Window
from plumelab.model.library import Library
from plumelab.model.plume import MOST_BLUR, Plume
from plumelab.model.signature import Signature
from plumelab.model.truth import Truth
from plumelab.physics.beer import fine_grid, gas_column
from plumelab.physics.planck import planck
from plumelab.physics.response import covered_bands
from plumelab.simulate.embedded_source import EmbeddedSource, PlumeLayer
from plumelab.simulate.leaks import check_leak, leaked_amounts
from plumelab.simulate.regions import check_region, plume_profile

DEFAULT_EXCESS = 5.0  # kelvin above the air, for a plume without a temperature
MOST_AMOUNT = 1e9  # ppm·m: a kilometre of pure gas

_covered_bands = lru_cache(maxsize=64)(
    lambda signature, bands: covered_bands(signature.wavenumber, bands)
)


@keywords_from(CubeOptions)
def embed(
    cube: CubeLike,
    library: Library | StrPath,
    plumes: Iterable[Plume],
    atmosphere: Atmosphere | None = None,
    seed: int = 0,
    **reading: Unpack[CubeOptions],
) -> tuple[Cube, Truth]:
    """A cube that reads as `cube` would with the plumes in front of the ground, and its truth.

    Nothing is copied: plumes are applied to whatever is read. Without `atmosphere` it is
    estimated from the scene. `seed` fixes the sensor noise that is put back under the plumes.
    Plumes that `cube` already holds from an earlier call stay, and are part of the truth.
    A gas absorbs nothing in the bands that its signature does not cover.
    """
    cube, library = as_cube(cube, **reading), as_library(library)
    require_thermal(cube, "Plumes can be embedded only in")
    clean = without_plumes(cube)
    plumes = (*(() if clean is cube else cube.plumes), *plumes)
    atmosphere = atmosphere or resolve_atmosphere(clean)
    settled, layers = plume_layers(clean, library, plumes, atmosphere)
    seen = survey(clean)
    # Gas would make a dead or dependent band vary, and an analysis would then trust it.
    unusable = np.setdiff1d(np.arange(len(clean.bands)), seen.good, assume_unique=True)
    choices = _choices(clean, library, settled, atmosphere, int(seed))
    embedded = replace(
        clean,
        source=EmbeddedSource(clean, tuple(layers), seen.noise, choices.seed, choices),
        bad_bands=tuple(unusable.tolist()),
        notes=(*clean.notes, *_coverage_notes(settled, library, clean)),
        plumes=tuple(settled),
        synthetic=True,
    )
    profiles = [(layer.window, layer.weights) for layer in layers]
    return embedded if settled else clean, plume_truth(settled, profiles, clean.shape[:2])


def _choices(
    cube: Cube, library: Library, plumes: Sequence[Plume], atmosphere: Atmosphere, seed: int
) -> EmbeddingChoices:
    choice, kelvin = "", None
    if isinstance(atmosphere, ChosenAtmosphere) and atmosphere.cube_files == cube.files:
        choice, kelvin = atmosphere.choice, atmosphere.given_temperature
    return EmbeddingChoices(
        seed=seed,
        atmosphere=choice,
        air_temperature=kelvin,
        libraries=tuple(map(str, library.paths)),
        signatures={name: library[name].source for plume in plumes for name in plume.chemicals},
    )


def plume_layers(
    cube: Cube, library: Library, plumes: Sequence[Plume], atmosphere: Atmosphere
) -> tuple[list[Plume], list[PlumeLayer]]:
    """The plumes checked and made definite, and what each does to the light."""
    check_units(cube)
    if len(atmosphere.transmittance) != len(cube.bands):
        raise PlumelabError(
            f"The atmosphere has {len(atmosphere.transmittance)} bands and {cube.name} has "
            f"{len(cube.bands)}."
        )
    settled, profiles = place_plumes(plumes, library, atmosphere.air_temperature, cube)
    grid = fine_grid(
        cube.bands, [library[name] for plume in settled for name in plume.chemicals], atmosphere
    )

    layers = []
    for number, (plume, (window, weights)) in enumerate(zip(settled, profiles, strict=True), 1):
        with naming_plume(number, plume.name):
            for name in plume.chemicals:
                _check_coverage(library[name], cube)
        amounts = tuple((library[name], amount) for name, amount in plume.chemicals.items())
        glow = planck(cube.bands.wavelength, plume.temperature or 0)
        emission = atmosphere.transmittance * glow + atmosphere.path_radiance
        cooling = (plume, atmosphere) if plume.source_temperature else None
        layers.append(PlumeLayer(window, weights, gas_column(grid, amounts), emission, cooling))

    return settled, layers


def place_plumes(
    plumes: Iterable[Plume], library: Library, air_temperature: float, cube: Cube
) -> tuple[list[Plume], list[tuple[Window, np.ndarray]]]:
    """The plumes checked and made definite, and their profiles. No pixel is read."""
    settled, profiles = [], []
    for number, plume in enumerate(plumes, 1):
        with naming_plume(number, plume.name):
            settled.append(_settle(plume, library, air_temperature))
            profiles.append(plume_profile(plume, cube.shape))
            if not profiles[-1][1].any():
                raise PlumelabError(_why_no_pixels(cube))
    return settled, profiles


def without_plumes(cube: Cube) -> Cube:
    """The cube that `embed` was given."""
    if not isinstance(cube.source, EmbeddedSource):
        return cube
    original = cube.source.original
    marked_since = set(cube.bad_bands) & set(survey(original).good.tolist())
    return replace(original, bad_bands=cube.bad_bands) if marked_since else original


def check_plume(plume: Plume) -> None:
    """Raise `PlumelabError` for what is wrong with a plume whatever the cube and library."""
    check_region(plume)
    check_leak(plume)
    for which, kelvin in (("", plume.temperature), ("source ", plume.source_temperature)):
        if kelvin is not None and not 100 <= kelvin <= 2000:
            raise PlumelabError(
                f"its {which}temperature is in kelvin, from 100 to 2000, and cannot be {kelvin:g}"
            )
    if not 0 <= plume.blur <= MOST_BLUR:
        raise PlumelabError(f"its blur must be from 0 to {MOST_BLUR:g} pixels, not {plume.blur:g}")
    if plume.seed < 0:
        raise PlumelabError("its seed cannot be negative")
    for name, amount in plume.chemicals.items():
        if not 0 <= amount <= MOST_AMOUNT:
            raise PlumelabError(
                f"the amount of {name} must be from 0 to {MOST_AMOUNT:g} ppm·m, not {amount:g}"
            )


@contextmanager
def naming_plume(number: int, name: str) -> Iterator[None]:
    """Say which plume an error is about."""
    try:
        yield
    except PlumelabError as error:
        known_as = f" ({name})" if name else ""
        raise PlumelabError(f"Plume {number}{known_as}: {str(error).rstrip('.')}.") from error


def _settle(plume: Plume, library: Library, air_temperature: float) -> Plume:
    """The plume with the library's own names and a definite temperature."""
    check_plume(plume)
    amounts: dict[str, float] = {}
    for name, amount in (*plume.chemicals.items(), *leaked_amounts(plume, library)):
        signature = library[name]
        if signature.name in amounts:
            raise PlumelabError(f"it lists {signature.name} twice")
        if not signature.quantitative:
            raise PlumelabError(
                f"{_spectrum_of(signature)} has no absolute scale, so an amount in ppm·m means "
                "nothing for it. Use a quantitative spectrum"
            )
        amounts[signature.name] = float(amount)
    kelvin = plume.temperature or air_temperature + DEFAULT_EXCESS
    settled = msgspec.structs.replace(
        plume, chemicals=amounts, temperature=float(kelvin), leak=None
    )
    check_plume(settled)
    return settled


def _spectrum_of(signature: Signature) -> str:
    return f"the spectrum of {signature.name}" + (f" in {signature.path}" if signature.path else "")


def _missed_bands(signature: Signature, cube: Cube) -> np.ndarray:
    """The wavelengths of the usable bands that a signature does not cover."""
    good = survey(cube).good
    return cube.bands.wavelength[good][~_covered_bands(signature, cube.bands)[good]]


def _check_coverage(signature: Signature, cube: Cube) -> None:
    if (missed := _missed_bands(signature, cube)).size == len(survey(cube).good):
        raise PlumelabError(
            f"{_spectrum_of(signature)} covers none of the bands of {cube.name}, which run from "
            f"{missed[0]:.2f} to {missed[-1]:.2f} µm"
        )


def _coverage_notes(plumes: Sequence[Plume], library: Library, cube: Cube) -> Iterator[str]:
    for name in dict.fromkeys(name for plume in plumes for name in plume.chemicals):
        if (missed := _missed_bands(library[name], cube)).size:
            yield (
                f"The embedded {name} absorbs only where its spectrum was measured, which misses "
                f"{missed.size} of the bands, between {missed[0]:.2f} and {missed[-1]:.2f} µm."
            )


def _why_no_pixels(cube: Cube) -> str:
    rows, cols, _ = cube.shape
    return (
        f"it covers no pixel of {cube.name}, which has {rows} rows and {cols} columns: it lies "
        "outside the image or between pixel centres. Positions are (row, column)"
    )


def plume_truth(
    plumes: Sequence[Plume], profiles: Sequence[tuple[Window, np.ndarray]], shape: tuple[int, int]
) -> Truth:
    chemicals = tuple(dict.fromkeys(name for plume in plumes for name in plume.chemicals))
    size = (*shape, len(chemicals))
    present, column_density = Layers(size, bool), Layers(size, np.float32)
    plume_id = np.zeros(shape, np.int32)
    for number, (plume, (window, weights)) in enumerate(zip(plumes, profiles, strict=True), 1):
        origin, inside = (window[0].start, window[1].start), weights > 0
        for name, amount in plume.chemicals.items():
            if amount > 0:
                plume_id[window][inside] = number
                present.add(chemicals.index(name), inside, origin)
                column_density.add(chemicals.index(name), amount * weights, origin)
    return Truth(chemicals, present, plume_id, column_density)
