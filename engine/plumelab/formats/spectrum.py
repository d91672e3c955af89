"""What a signature file holds, and the conversions that its readers share."""

import re

import msgspec
import numpy as np

from plumelab.formats.reading import MOST_POINTS
from plumelab.formats.units import to_wavenumber
from plumelab.model.signature import CALIBRATED_UNCERTAINTY

# Molecules per cm² in 1 ppm·m: a millionth of 100 cm of ideal gas at 296 K and 1 atm, the state
# to which the PNNL and NIST libraries are normalised.
MOLECULES_PER_PPM_M = 101325 / (1.380649e-23 * 296) * 1e-10
_STRONGEST = 1.0  # per ppm·m; SF6, the strongest absorber in common use, peaks near 0.1
_LARGEST_SECTION = 1e-12  # cm²/molecule; far above any gas's, and far below any absorbance
_DARKEST = 1e-4
# A label includes the titles above a table, which are free text.
_NATURAL = re.compile(r"natural(?! (gas|abund|isot))|napier|base.?e\b|\bln\b|optical depth")
_PER_PPM = re.compile(
    r"(per|/) ?\(?ppm|(?<![\d.])1(\.0*)?[ -]?ppm|ppm[^,;\n]{0,5}[-⁻][1¹](?!\d)|micromol/mol"
)
# Arbitrary units, one sample's absorbance, or cross-sections times some power of ten.
_OTHER_SCALE = re.compile(
    r"\barb|a\.u\.|(?<![\w.-])(?<!base )(?<!log )\d[\d.]{0,12} ?ppm|"
    r"(per|/) ?molec|molec(ule)?\W?[-⁻][1¹]|cross.?section|xsec"
)


class Facts(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a file says of one spectrum."""

    origin: str  # the library it comes from, or the kind of file
    name: str = ""  # empty where only the file's name tells
    formula: str = ""
    cas: str = ""
    aliases: tuple[str, ...] = ()
    celsius: float | None = None
    torr: float | None = None
    remark: str = ""  # what was assumed
    quantitative: bool = True
    uncertainty: float = CALIBRATED_UNCERTAINTY
    span: tuple[float, float] = (0.0, 0.0)  # cm⁻¹


class Spectrum(msgspec.Struct, frozen=True):
    facts: Facts
    wavenumber: np.ndarray  # cm⁻¹, ascending
    absorption: np.ndarray  # natural log, per ppm·m


def make_spectrum(
    facts: Facts, axis: np.ndarray, unit: str, values: np.ndarray, scale: float
) -> Spectrum:
    """`values` × `scale` is the natural-log absorption per ppm·m."""
    wavenumber, values = ascending_curve(axis, unit, values)
    absorption = np.multiply(values, scale, out=np.empty(len(values), np.float32))
    if not (top := absorption.max()) > 0:
        raise ValueError("it absorbs nowhere")
    if max(top, -absorption.min()) > 1e30:
        raise ValueError("its values are impossibly large")
    span = float(wavenumber[0]), float(wavenumber[-1])
    return Spectrum(msgspec.structs.replace(facts, span=span), wavenumber, absorption)


def ascending_curve(
    axis: np.ndarray, unit: str, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The known points by rising wavenumber. Neighbours that rounding has merged are averaged."""
    if len(axis) > MOST_POINTS:
        raise ValueError(f"it has {len(axis):,} points, and the limit is {MOST_POINTS:,}")
    if not (known := np.isfinite(axis) & np.isfinite(values)).all():
        axis, values = axis[known], values[known]
    if len(axis) and not (axis.min() > 1e-6 and axis.max() < 1e9):
        raise ValueError(f"its axis, {axis.min():g} to {axis.max():g}, is not of wavelengths")
    wavenumber = to_wavenumber(np.asarray(axis, float), unit)
    if len(axis) and wavenumber[0] > wavenumber[-1]:
        wavenumber, values = wavenumber[::-1], values[::-1]
    if not (wavenumber[1:] > wavenumber[:-1]).all():
        turns_back = (wavenumber[1:] < wavenumber[:-1]).any()
        wavenumber, first, where = np.unique(wavenumber, return_index=True, return_inverse=True)
        if turns_back and (values != values[first][where]).any():
            raise ValueError("it runs over the same wavelengths twice, with different values")
        values = np.bincount(where, values) / np.bincount(where)
    if len(wavenumber) < 2:
        raise ValueError("it has fewer than two points")
    return np.ascontiguousarray(wavenumber), values


def guess_axis_unit(axis: np.ndarray) -> str:
    """For infrared gas spectra, whose wavenumbers start below 1500 or end by 7600."""
    low, high = np.fmin.reduce(axis), np.fmax.reduce(axis)
    if high < 100:
        return "um"
    return "nm" if low >= 5000 or (low >= 1500 and high > 7600) else "cm-1"


def optical_depth(transmittance: np.ndarray) -> np.ndarray:
    """From fractions or percentages. Saturated points are held at the darkest measurable value."""
    percent = np.fmax.reduce(transmittance) > 2
    return -np.log(np.maximum(transmittance / (100 if percent else 1), _DARKEST))


def labelled_spectrum(
    facts: Facts, axis: np.ndarray, unit: str | None, values: np.ndarray, label: str
) -> Spectrum:
    """A spectrum whose `label` may say what its values are; if not, they are as PNNL's."""
    label, top = label.lower().replace("_", " "), np.fmax.reduce(values)
    measure = re.search(r"(transmi|% ?t\b)|absorbance|\babs\b", label)
    if 0 < top < _LARGEST_SECTION:
        square_metres = re.search(r"(?<![a-z])m\^?[2²]", label)
        scale = MOLECULES_PER_PPM_M * (1e4 if square_metres else 1)
        remark, quantitative = "" if "molec" in label else "cm²/molecule assumed", True
    elif measure and measure[1]:
        values, scale, remark, quantitative = optical_depth(values), 1, "", False
    else:
        scale, remark, quantitative = _absorbance_scale(label, top)
    facts = msgspec.structs.replace(facts, remark=remark, quantitative=quantitative)
    return make_spectrum(facts, axis, unit or guess_axis_unit(axis), values, scale)


def _absorbance_scale(label: str, top: float) -> tuple[float, str, bool]:
    """The factor to natural log per ppm·m, what is assumed, and whether the scale is absolute."""
    natural = _NATURAL.search(label)
    scale = 1 if natural else np.log(10)
    if not _PER_PPM.search(label):
        if _OTHER_SCALE.search(label):
            return scale, "", False
        if "ppm" not in label:
            if top < _STRONGEST / np.log(10):
                return scale, f"{'' if natural else 'base 10 '}per ppm·m assumed", True
            return scale, "", False
    if re.search(r"ppmv?[^a-z,;\n]{0,5}cm", label):
        scale *= 100
    return scale, "" if natural or "10" in label else "base 10 assumed", True


def valid_cas(text: str) -> str:
    """`text` if it is a CAS number with the right check digit, or else nothing."""
    if not re.fullmatch(r"[0-9]{2,7}-[0-9]{2}-[0-9]", text := text.strip().lstrip("0")):
        return ""
    *digits, check = map(int, text.replace("-", ""))
    total = sum(place * digit for place, digit in enumerate(reversed(digits), 1))
    return text if total % 10 == check else ""
