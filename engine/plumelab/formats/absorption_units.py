"""What the words above a spectrum say of its scale."""

import re
from typing import NamedTuple

import numpy as np

# Molecules per cm² in 1 ppm·m: a millionth of 100 cm of ideal gas at 296 K and 1 atm, the state
# to which the PNNL and NIST libraries are normalised.
MOLECULES_PER_PPM_M = 101325 / (1.380649e-23 * 296) * 1e-10
_MOLES_PER_PPM_M = MOLECULES_PER_PPM_M / 6.02214076e23  # per cm²
_STRONGEST = 1.0  # per ppm·m; SF6, the strongest absorber in common use, peaks near 0.1
_LARGEST_SECTION = 1e-12  # cm²/molecule; far above any gas's, and far below any absorbance
_METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
_ATMOSPHERES = {"atm": 1.0, "bar": 1 / 1.01325, "torr": 1 / 760, "amagat": 296 / 273.15}
_SYMBOLS = str.maketrans("_⁻−¹²³", " --123", "^{}")

# A label includes the titles above a table, which are free text.
_NATURAL = re.compile(r"natural(?! (gas|abund|isot))|napier|base.?e\b|\bln\b|optical depth")
_DECADIC = re.compile(r"base.?10|log.?10|decadic")
_PER_PPM = re.compile(
    r"(per|/) ?\(?pp[mb]|(?<![\d.])1(\.0*)?[ -]?pp[mb]|pp[mb][^,;\n]{0,5}-1(?!\d)|micromol/mol"
)
# Arbitrary units, one sample's absorbance, cross-sections times a power of ten, or per mass or
# per cent.
_OTHER_SCALE = re.compile(
    r"\barb|a\.u\.|(?<![\w.-])(?<!base )(?<!log )\d[\d.]{0,12} ?pp[mb]|"
    r"(per|/) ?molec|molec(ule)?\W?-1|cross.?section|xsec|"
    r"m2 ?(/|per) ?[kmuµ]?g\b|m2\W{1,2}[kmuµ]?g-1|[muµ]g\W{1,2}m-?[23]|"
    r"% ?-1|(per|/) ?\(?(vol.?)?%"
)
_LENGTH = r"(?<![a-z])([ckm]?m)(?![a-z])"
_PER_LENGTH = re.compile(rf"(?:/|per) ?{_LENGTH}(?!\d)|(?<!\d)(?<!\d ){_LENGTH} ?-1")
# The unit of the values, where a title gives it. Other lengths there belong to the axis.
_STATED = re.compile(r"(?:coeff\w*|absorptivity|y.?units?)(?:\W{1,4}|\W+in )([^,;\n]{1,24})")


class UnitConversion(NamedTuple):
    factor: float  # to natural log, per ppm·m
    remark: str = ""  # what was assumed
    quantitative: bool = True


def is_transmittance(words: str) -> bool:
    measure = re.search(r"(transmi|% ?t\b)|absorbance|\babs\b", _plain(words))
    return bool(measure and measure[1])


def is_cross_section(top: float) -> bool:
    return bool(0 < top < _LARGEST_SECTION)


def absorption_scale(label: str, titles: str, top: float) -> UnitConversion:
    """From a column's own `label`, the `titles` above its table, and its largest value."""
    label, titles = _plain(label), _plain(titles)
    words = f"{label} {titles}"
    if is_cross_section(top):
        square_metres = re.search(r"(?<![a-z])m2", words)
        factor = MOLECULES_PER_PPM_M * (1e4 if square_metres else 1)
        return UnitConversion(factor, "" if "molec" in words else "cm²/molecule assumed")
    natural = _NATURAL.search(words)
    base = 1 if natural else np.log(10)
    if _PER_PPM.search(words):
        return _per_mixing_ratio(words, base)
    if _OTHER_SCALE.search(words):
        return UnitConversion(base, quantitative=False)
    for unit in (label, *_STATED.findall(titles)):
        if stated := _coefficient(unit, words):
            return stated
    if re.search("pp[mb]", words):
        return _per_mixing_ratio(words, base)
    if top < _STRONGEST / np.log(10):
        return UnitConversion(base, f"{'' if natural else 'base 10 '}per ppm·m assumed")
    return UnitConversion(base, quantitative=False)


def _plain(text: str) -> str:
    return text.lower().translate(_SYMBOLS)


def _per_mixing_ratio(words: str, base: float) -> UnitConversion:
    unit = re.search(r"pp([mb])v?(?:[^a-z,;\n]{0,5}(?:per )?([ckm]m)\b)?", words)
    factor = base * (1e3 if unit and unit[1] == "b" else 1) / _METRES[(unit and unit[2]) or "m"]
    return UnitConversion(factor, "" if base == 1 or "10" in words else "base 10 assumed")


def _coefficient(unit: str, words: str) -> UnitConversion | None:
    """Per mole, per pressure and length, or per length alone."""
    natural, decadic = _NATURAL.search(words), _DECADIC.search(words)
    if re.search(r"(/|per) ?\(?mol\b|mol ?-1|mol cm|\bm-1\W{0,2}cm-1", unit):
        # A chemist's molar absorptivity, which is decadic by definition.
        area = re.search(r"(?<![a-z])(c?m)2", unit)
        litres = re.search(r"\b(l|dm3|lit(re|er)s?)\b|\bm-1", unit) and "cm" in unit
        if not (area or litres):
            return UnitConversion(1, quantitative=False)
        square_cm = (_METRES[area[1]] * 100) ** 2 if area else 1e3
        factor = square_cm * _MOLES_PER_PPM_M * (1 if natural else np.log(10))
        return UnitConversion(factor, "" if natural or decadic else "base 10 assumed")
    base = np.log(10) if decadic else 1
    pressure = re.search(r"(/|per )?\(?(?<![a-z])(atm|bar|torr|amagat)\b([^,;]{0,5}-1)?", unit)
    length = re.search(_LENGTH, unit)
    if pressure and length and (pressure[1] or pressure[3] or re.search(r"/\(|\)-1", unit)):
        factor = base * 1e-6 / _METRES[length[1]] / _ATMOSPHERES[pressure[2]]
        return UnitConversion(factor, "" if natural or decadic else "natural log assumed")
    if per := _PER_LENGTH.search(unit):
        # How much gas was in that length is not stated, so it cannot measure an amount.
        return UnitConversion(
            base * 1e-6 / _METRES[per[1] or per[2]], "pure gas at 1 atm assumed", False
        )
    return None
