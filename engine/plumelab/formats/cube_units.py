"""Settling a cube's units from the user's options, the file's words and the physics.

`typical` gives a spectrum of the stored values, and is called only if the units are in doubt.
What is inferred is added to `notes`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.wording import number
from plumelab.formats import unit_inference as inference
from plumelab.formats.raster import Raster
from plumelab.formats.sources import CalibratedSource
from plumelab.formats.units import (
    NOT_RADIANCE,
    RADIANCE_UNITS,
    WAVELENGTH_UNITS,
    RadianceUnit,
    axis_unit_in,
    radiance_unit_in,
)
from plumelab.model.cube import RADIANCE_UNIT, Cube, OpenOptions

_SHORTEST_MICRONS = 0.1
_LIKELY_KELVIN = (170.0, 700.0)  # of a scene's typical pixel
_COLDEST_KELVIN = 100.0
# Spreads of brightness temperature across the bands, relative to that temperature.
_FLAT, _UNEVEN = 0.015, 0.025
_SLIGHT_MARGIN, _CLEAR_MARGIN = 0.5, 1.5  # in `Reading.cost`
_NOT_RADIANCE = re.compile(r"^(none|1|%)$|unitless|reflect|emissiv|absorb|transmitt", re.IGNORECASE)

# The window embeds in the same cube at every step of a drag.
_doubts: WeakKeyDictionary[Cube, str] = WeakKeyDictionary()


class _Objection(NamedTuple):
    text: str = ""
    certain: bool = False


def check_units(cube: Cube) -> str:
    """Refuse to analyse radiance in a unit that its values contradict, however it was chosen.

    Such a cube still opens, with a note, so that it can be looked at and its unit put right.
    Where another unit is only likelier, that doubt is returned; otherwise the text is empty.
    """
    if not cube.thermal or cube in _doubts:
        return _doubts.get(cube, "")
    source, wavelength = cube.source, cube.bands.wavelength
    if not inference.thermal_bands(wavelength).any():
        raise PlumelabError(
            f"Cannot analyse {cube.name} as thermal radiance: its bands run from "
            f"{wavelength[0]:.4g} to {wavelength[-1]:.4g} µm. Check the wavelength unit, or give "
            f"the radiance unit as “{NOT_RADIANCE}”."
        )
    if isinstance(source, CalibratedSource) and (unit := radiance_unit_in(cube.stored_unit)):
        spectrum = inference.typical_spectrum(source.stored)[source.order]
    else:
        unit, spectrum = RADIANCE_UNITS[RADIANCE_UNIT], inference.typical_spectrum(source)
    spectrum[list(cube.bad_bands)] = np.nan
    objection = _objection(unit, wavelength, spectrum)
    if objection.certain:
        raise PlumelabError(f"Cannot analyse {cube.name}. {objection.text}")
    return _doubts.setdefault(cube, objection.text)


def _objection(unit: RadianceUnit, wavelength: np.ndarray, spectrum: np.ndarray) -> _Objection:
    """Why a typical spectrum cannot be in `unit`, or may well not be."""
    lit = spectrum > 0
    judged = inference.thermal_bands(wavelength[lit])
    if not judged.any():
        return _Objection()
    wavelength, spectrum = wavelength[lit][judged], spectrum[lit][judged]
    taken = inference.read_as(unit, wavelength, spectrum)
    best = next(iter(inference.ranked_readings(wavelength, spectrum, unit.per_wavenumber)), None)
    if best and _clearly_better(best, taken):
        advice = f"{best.unit.name} gives {_temperature(best)}: choose that as the radiance unit."
    elif not best and not _likely(taken) and _misshapen(taken, _UNEVEN):
        advice = f"No known unit fits: if they are not radiance, give the unit as “{NOT_RADIANCE}”."
    elif best and best.unevenness < _FLAT and best.cost + _SLIGHT_MARGIN < taken.cost:
        # Planck curves at 200 K per wavelength and 300 K per wavenumber have nearly one shape.
        return _Objection(
            f"Check the radiance unit: {unit.name} gives a brightness temperature of "
            f"{_temperature(taken)}, and {best.unit.name} a likelier {_temperature(best)}."
        )
    else:
        return _Objection()
    return _Objection(
        f"The values cannot be in {unit.name}, which gives a brightness temperature of "
        f"{_temperature(taken)} across the bands. {advice}",
        certain=True,
    )


def _likely(reading: inference.Reading) -> bool:
    return _LIKELY_KELVIN[0] < reading.kelvin < _LIKELY_KELVIN[1]


def _misshapen(reading: inference.Reading, unevenness: float) -> bool:
    return reading.unevenness >= unevenness or reading.kelvin < _COLDEST_KELVIN


def _clearly_better(best: inference.Reading, taken: inference.Reading) -> bool:
    """A furnace or a cold sky is unusual too, but no other unit makes its temperature flat."""
    if not _likely(taken):
        return best.cost < taken.cost and _misshapen(taken, best.unevenness)
    flatter = best.unevenness < min(_FLAT, taken.unevenness / 2)
    return flatter and best.cost + _CLEAR_MARGIN < taken.cost


def _temperature(reading: inference.Reading) -> str:
    return f"{number(reading.kelvin)} ± {number(reading.kelvin * reading.unevenness, 2)} K"


def settle_axis_unit(
    raster: Raster,
    centres: np.ndarray,
    typical: Callable[[], np.ndarray],
    options: OpenOptions,
    notes: list[str],
) -> str:
    if options.wavelength_unit:
        if given := axis_unit_in(options.wavelength_unit):
            return given
        raise PlumelabError(
            f"{options.wavelength_unit!r} is not a wavelength unit; use um, nm or cm-1."
        )
    if centres.max() < _SHORTEST_MICRONS:
        raise ChoiceNeeded(
            f"The wavelengths of {raster.name}, {centres.min():g} to {centres.max():g}, "
            "are too small to be in µm, nm or cm⁻¹.",
            "wavelengths",
        )
    stated, small = axis_unit_in(raster.axis_unit), centres.max() < 100
    if stated and (raster.settled or (stated == "um") == small):
        return stated
    if len(centres) > 2 and np.array_equal(centres, np.arange(1, len(centres) + 1)):
        raise ChoiceNeeded(
            f"{raster.name} lists the numbers of its bands, 1 to {len(centres)}, as wavelengths.",
            "wavelengths",
        )
    span = f"{centres.min():g} to {centres.max():g}"
    lit = (spectrum := typical()) > 0
    if small:
        unit, reason = "um", "their size"
    elif centres.min() > 4500:
        unit, reason = "nm", "their size"
    elif (thermal := inference.follows_planck(1e4 / centres[lit], spectrum[lit], True)) and not (
        # Sunlight by nanometres has much the shape of the ground's glow by wavenumbers.
        centres.max() < 2600
        and (centres.min() < 550 or (centres.min() < 1100 and centres.max() > 1600))
    ):
        unit, reason = "cm-1", "the Planck curve that the values follow"
    elif centres.min() < 550 and centres.max() < 2600 and not thermal:
        unit, reason = "nm", "their range"
    elif inference.follows_planck(centres[lit] / 1000, spectrum[lit], False):
        unit, reason = "nm", "the Planck curve that the values follow"
    else:
        raise ChoiceNeeded(
            f"The wavelengths of {raster.name}, {span}, could be in nm or in cm⁻¹.",
            "wavelength_unit",
            ("nm", "cm-1"),
        )
    despite = f", though the file says {WAVELENGTH_UNITS[stated]}" if stated else ""
    notes.append(
        f"Wavelengths {span} are taken to be in {WAVELENGTH_UNITS[unit]} from {reason}{despite}."
    )
    return unit


def settle_radiance_unit(
    raster: Raster,
    wavelength: np.ndarray,
    typical: Callable[[], np.ndarray],
    axis_unit: str,
    options: OpenOptions,
    notes: list[str],
) -> RadianceUnit | None:
    """The unit of the stored values, or None if they are not thermal radiance."""
    if options.radiance_unit:
        given = radiance_unit_in(options.radiance_unit)
        if given and (cause := _objection(given, wavelength, typical()).text):
            notes.append(cause)
        if given or options.radiance_unit.lower() == NOT_RADIANCE:
            return given
        raise PlumelabError(
            f"{options.radiance_unit!r} is not a radiance unit. Use one such as "
            f"{', '.join(RADIANCE_UNITS)}, or {NOT_RADIANCE}."
        )
    stated = radiance_unit_in(raster.value_unit)
    if not inference.thermal_bands(wavelength).any():
        notes.append("Not thermal radiance: there is no band in the thermal infrared.")
        return None
    if not stated and _NOT_RADIANCE.search(raster.value_unit):
        notes.append(f"Not thermal radiance: the file gives its unit as “{raster.value_unit}”.")
        return None
    if stated and raster.settled:
        return stated
    lit = (spectrum := typical()) > 0
    wavelength, spectrum = wavelength[lit], spectrum[lit]
    judged = inference.thermal_bands(wavelength)
    if not judged.any():
        if not stated:
            notes.append(f"No positive values were found to tell the unit by: {RADIANCE_UNIT}.")
        return stated or RADIANCE_UNITS[RADIANCE_UNIT]
    wavelength, spectrum = wavelength[judged], spectrum[judged]
    readings = inference.ranked_readings(wavelength, spectrum, axis_unit == "cm-1")
    best = readings[0] if readings else None
    if stated:
        as_stated = inference.read_as(stated, wavelength, spectrum)
        refused = best and _clearly_better(best, as_stated)
        doubtful = best and not _likely(as_stated) and best.cost < as_stated.cost
        if best and (doubtful or refused):
            raise ChoiceNeeded(
                f"{raster.name} says it is in {stated.name}, which makes the scene "
                f"{as_stated.kelvin:.0f} K; {best.unit.name} would make it {best.kelvin:.0f} K.",
                "radiance_unit",
                (best.unit.name, NOT_RADIANCE if refused else stated.name),
            )
        return stated
    if not best:
        notes.append(
            "Not thermal radiance: no known unit gives a plausible brightness temperature. "
            "If it is radiance, name the unit with --radiance-unit."
        )
        return None
    notes.append(
        f"The unit is taken to be {best.unit.name}, which gives a brightness temperature of "
        f"{best.kelvin:.0f} ± {best.kelvin * best.unevenness:.1f} K across the bands."
    )
    notes += [
        f"{other.unit.name} fits nearly as well, at {other.kelvin:.0f} K: check the unit."
        for other in readings[1:]
    ]
    return best.unit
