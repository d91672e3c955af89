"""Settling a cube's units from the user's options, the file's words and the physics.

`typical` gives a spectrum of the stored values, and is called only if the units are in doubt.
What is inferred is added to `notes`.
"""

import re
from collections.abc import Callable

import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats import unit_inference as inference
from plumelab.formats.raster import Raster
from plumelab.formats.units import (
    NOT_RADIANCE,
    RADIANCE_UNITS,
    WAVELENGTH_UNITS,
    RadianceUnit,
    axis_unit_in,
    radiance_unit_in,
)
from plumelab.model.cube import RADIANCE_UNIT, OpenOptions

_SHORTEST_MICRONS = 0.1
_NOT_RADIANCE = re.compile(r"^(none|1|%)$|unitless|reflect|emissiv|absorb|transmitt", re.IGNORECASE)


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
    span = f"{centres.min():g} to {centres.max():g}"
    lit = (spectrum := typical()) > 0
    if small:
        unit, reason = "um", "their size"
    elif centres.min() > 4500:
        unit, reason = "nm", "their size"
    elif inference.follows_planck(1e4 / centres[lit], spectrum[lit], True):
        unit, reason = "cm-1", "the Planck curve that the values follow"
    elif centres.min() < 550 and centres.max() < 2600:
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
        if best and not 170 < as_stated.kelvin < 700 and best.cost < as_stated.cost:
            raise ChoiceNeeded(
                f"{raster.name} says it is in {stated.name}, which makes the scene "
                f"{as_stated.kelvin:.0f} K; {best.unit.name} would make it {best.kelvin:.0f} K.",
                "radiance_unit",
                (best.unit.name, stated.name),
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
