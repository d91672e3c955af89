"""The units of spectral axes and of radiance, and the ways files spell them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from plumelab.model.cube import RADIANCE_UNIT
from plumelab.physics.planck import brightness_temperature

WAVELENGTH_UNITS = {"um": "µm", "nm": "nm", "cm-1": "cm⁻¹"}
KELVIN = "K"
NOT_RADIANCE = "none"


@dataclass(frozen=True)
class RadianceUnit:
    """A value in this unit × `scale`, and × ν² if it is per wavenumber, is in W/m²/sr/µm."""

    name: str
    scale: float = 1.0
    per_wavenumber: bool = False

    def factor(self, wavelength: np.ndarray) -> np.ndarray:
        return self.scale * (1e4 / wavelength) ** (2 if self.per_wavenumber else 0)

    def temperature(self, wavelength: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.name == KELVIN:
            return values
        return brightness_temperature(wavelength, values * self.factor(wavelength))


RADIANCE_UNITS = {
    unit.name: unit
    for unit in (
        RadianceUnit(RADIANCE_UNIT),
        RadianceUnit("microflick", 0.01),
        RadianceUnit("mW/m²/sr/µm", 0.001),
        RadianceUnit("W/m²/sr/cm⁻¹", 1e-4, True),
        RadianceUnit("W/cm²/sr/cm⁻¹", 1.0, True),
        RadianceUnit("µW/cm²/sr/cm⁻¹", 1e-6, True),
        RadianceUnit("mW/m²/sr/cm⁻¹", 1e-7, True),
        RadianceUnit("W/cm²/sr/µm", 1e4),
        RadianceUnit(KELVIN),
    )
}

_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9}
# Other units of an axis, each with its factor to one of the usual three.
_OTHER_AXES = {
    r"[aå]ngstr|å": (0.1, "nm"),
    r"(^|[(\[])mm($|[)\]])": (1e3, "um"),
    r"(^|[(\[])cm($|[)\]])": (1e4, "um"),
    r"\bthz\b": (33.35641, "cm-1"),
    r"\bghz\b": (33.35641e-3, "cm-1"),
    r"\bmhz\b": (33.35641e-6, "cm-1"),
    r"\bev\b": (8065.544, "cm-1"),
    r"\bmev\b": (8.065544, "cm-1"),
    r"(^|[(\[])(m-1|1/m)($|[)\]])": (0.01, "cm-1"),
}
_LONGEST_MICRONS = 1e3  # where the infrared ends
_SPELLINGS = (
    (r"micro-?(meter|metre)s?|microns?", "um"),
    (r"nano-?(meter|metre)s?", "nm"),
    (r"wave ?numbers?|1/cm", "cm-1"),
    (r"centi(meter|metre)s?", "cm"),
    (r"(meter|metre)s?", "m"),
    (r"steradians?|ster\b|str\b", "sr"),
    (r"watts?", "w"),
    (r"micro-?", "u"),
    (r"milli-?", "m"),
    (r"nano-?", "n"),
)


def _plain(text: str) -> str:
    """Lower-case ASCII symbols."""
    text = unicodedata.normalize("NFKC", text).lower()
    text = text.translate(str.maketrans("μ−–_", "u-- ", "^{}*"))
    for spelling, symbol in _SPELLINGS:
        text = re.sub(spelling, symbol, text)
    return text


def axis_unit_in(text: str) -> str | None:
    """The key of `WAVELENGTH_UNITS` that a label such as "Wavelength (nm)" names first."""
    found = re.search(r"(?<![a-z])(um|nm|cm ?-1)(?![a-z])", _plain(text))
    return found[1].replace(" ", "") if found else None


def other_axis_unit(text: str, axis: np.ndarray) -> tuple[float, str] | None:
    """For a label such as "Angstroms", a factor and the key of `WAVELENGTH_UNITS` that it gives.

    A unit that would put all of `axis` beyond the infrared is a slip, such as cm for cm⁻¹.
    """
    plain = _plain(text).strip()
    for pattern, (factor, unit) in _OTHER_AXES.items():
        if re.search(pattern, plain) and (
            (to_microns(factor * axis[axis > 0], unit) < _LONGEST_MICRONS).any()
        ):
            return factor, unit
    return None


def radiance_unit_in(text: str) -> RadianceUnit | None:
    """The unit that a label such as "Radiance, W/(m^2 sr um)" names, if any."""
    plain = _plain(text).strip()
    if re.fullmatch(r"k|kelvins?|.*temperature.*\b(k|kelvin)\b.*", plain):
        return RADIANCE_UNITS[KELVIN]
    if flick := re.search(r"\b(u?) ?flicks?\b|^uf$", plain):
        return RADIANCE_UNITS["W/cm²/sr/µm" if flick[1] == "" else "microflick"]
    power = re.search(r"(?<![a-z])([mun]?)w(?![a-z])(.*)", plain)
    area = power and re.search(r"(?<![a-z])(c?m) ?-?2", power[2])
    if not (power and area):
        return None
    per = re.search(r"(?<![a-z])(um|nm|cm)", power[2].replace(area[0], " ", 1))
    if not per:
        return None
    scale = _PREFIXES[power[1]] * (1e4 if area[1] == "cm" else 1)
    scale *= {"um": 1, "nm": 1e3, "cm": 1e-4}[per[1]]
    for known in RADIANCE_UNITS.values():
        if known.per_wavenumber == (per[1] == "cm") and abs(known.scale / scale - 1) < 1e-9:
            return known
    interval = WAVELENGTH_UNITS.get(per[1], "cm⁻¹")
    name = f"{power[1].replace('u', 'µ')}W/{area[1]}²/sr/{interval}"
    return RadianceUnit(name, scale, per[1] == "cm")


def to_microns(values: np.ndarray, unit: str) -> np.ndarray:
    return 1e4 / values if unit == "cm-1" else values / (1000 if unit == "nm" else 1)


def to_wavenumber(values: np.ndarray, unit: str) -> np.ndarray:
    return values if unit == "cm-1" else 1e4 / to_microns(values, unit)
