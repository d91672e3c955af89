"""What a signature file holds, and the conversions that its readers share."""

import re

import msgspec
import numpy as np

from plumelab.formats.absorption_units import absorption_scale, is_cross_section, is_transmittance
from plumelab.formats.baseline import baseline
from plumelab.formats.reading import MOST_POINTS
from plumelab.formats.units import WAVELENGTH_UNITS, to_wavenumber
from plumelab.model.signature import CALIBRATED_UNCERTAINTY, SINGLE_CELL_UNCERTAINTY

_DARKEST = 1e-4
_HUGE = 1e30
_LEAST_HUGE_FILL = 1e10
_FILL = re.compile(r"-\d+|-?9{2,}(\.(9+|25))?|32767|65535")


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
    if max(top := absorption.max(), -absorption.min()) > _HUGE:
        raise ValueError("its values are impossibly large")
    if -absorption.min() > 20 * max(top, 0):
        raise ValueError(
            "its values are negative where it should absorb; if they are a change in radiance, "
            "as a unit absorption spectrum's are, reverse their sign"
        )
    if not top > 0:
        raise ValueError("it absorbs nowhere")
    span = float(wavenumber[0]), float(wavenumber[-1])
    return Spectrum(msgspec.structs.replace(facts, span=span), wavenumber, absorption)


def cell_spectrum(
    facts: Facts, axis: np.ndarray, unit: str, depth: np.ndarray, column: float | None
) -> Spectrum:
    """From one sample's optical depth, and the ppm·m in its cell if that is known."""
    wavenumber, depth = ascending_curve(axis, unit, depth)
    floor = baseline(wavenumber, depth)
    if np.median(abs(floor)) > 0.005 * np.ptp(depth):
        facts, depth = _remarked(facts, "baseline removed"), depth - floor
    uncertainty = max(facts.uncertainty, SINGLE_CELL_UNCERTAINTY)
    facts = msgspec.structs.replace(facts, quantitative=bool(column), uncertainty=uncertainty)
    return make_spectrum(facts, wavenumber, "cm-1", depth, 1 / (column or 1))


def _remarked(facts: Facts, *remarks: str) -> Facts:
    return msgspec.structs.replace(facts, remark=", ".join(filter(None, (facts.remark, *remarks))))


def without_fill(values: np.ndarray) -> np.ndarray:
    """NaN for a mark such as −9999 or the USGS's −1.23e34, which lies far beyond the rest."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if abs(extreme) >= _LEAST_HUGE_FILL or _FILL.fullmatch(f"{extreme:.7g}"):
            rest = np.where(values == extreme, np.nan, values)
            if 0 < 5 * np.fmax.reduce(abs(rest)) < abs(extreme):
                values = rest
    return values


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
        if turns_back and abs(np.diff(np.log10(wavenumber))).max() > 2.7:
            raise ValueError("its axis jumps a thousandfold; remove any thousands separators")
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
    if 200 <= low < 550 and (700 <= high <= 1100 or 2350 <= high <= 2600):
        return "nm"  # the ranges of silicon and of short-wave spectrometers
    return "nm" if low >= 5000 or (low >= 1500 and high > 7600) else "cm-1"


def optical_depth(transmittance: np.ndarray) -> np.ndarray:
    """From fractions or percentages. Saturated points are held at the darkest measurable value."""
    percent = np.fmax.reduce(transmittance) > 2
    return -np.log(np.maximum(transmittance / (100 if percent else 1), _DARKEST))


def labelled_spectrum(
    facts: Facts,
    axis: np.ndarray,
    unit: str | None,
    values: np.ndarray,
    label: str,
    titles: str = "",
) -> Spectrum:
    """A spectrum whose `label` or `titles` may say what its values are; if not, as PNNL's."""
    known, guess = without_fill(values), guess_axis_unit(axis)
    either = not unit and np.fmin.reduce(axis) >= 200 and np.fmax.reduce(axis) <= 2600
    remarks = (
        f"axis in {WAVELENGTH_UNITS[guess]} assumed" if either else "",
        "" if known is values else "fill left out",
    )
    top, unit = np.fmax.reduce(known), unit or guess
    if is_transmittance(f"{label} {titles}") and not is_cross_section(top):
        return cell_spectrum(_remarked(facts, *remarks), axis, unit, optical_depth(known), None)
    scale = absorption_scale(label, titles, top)
    facts = msgspec.structs.replace(
        _remarked(facts, scale.remark, *remarks),
        quantitative=scale.quantitative,
        uncertainty=facts.uncertainty if scale.quantitative else SINGLE_CELL_UNCERTAINTY,
    )
    return make_spectrum(facts, axis, unit, known, scale.factor)


def valid_cas(text: str) -> str:
    """`text` if it is a CAS number with the right check digit, or else nothing."""
    if not re.fullmatch(r"[0-9]{2,7}-[0-9]{2}-[0-9]", text := text.strip().lstrip("0")):
        return ""
    *digits, check = map(int, text.replace("-", ""))
    total = sum(place * digit for place, digit in enumerate(reversed(digits), 1))
    return text if total % 10 == check else ""
