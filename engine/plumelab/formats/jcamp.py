"""JCAMP-DX spectra, as from NIST.

The jcamp package misreads some compressed tables, and returns what it has of a truncated file.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from plumelab.formats.reading import MOST_POINTS, read_text
from plumelab.formats.spectrum import (
    Facts,
    Spectrum,
    cell_spectrum,
    guess_axis_unit,
    labelled_spectrum,
    optical_depth,
    valid_cas,
    without_fill,
)
from plumelab.formats.units import axis_unit_in
from plumelab.model.signature import CALIBRATED_UNCERTAINTY, CHART_UNCERTAINTY

_DECIMAL = r"(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})"
# An exponent needs its sign here, since a bare E is also the compressed digit 5.
_PLAIN = rf"[-+]?{_DECIMAL}(?:[eE][-+]\d{{1,3}})?"
_TOKEN = re.compile(rf"{_PLAIN}|[@%A-Za-s]\d{{0,40}}(?:\.\d{{0,40}})?|[^\s,;]")
_SQUEEZED = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCE = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_REPEAT = dict(zip("STUVWXYZs", range(1, 10), strict=True))
_ATMOSPHERES = {
    **dict.fromkeys(("mmhg", "torr"), 1 / 760),
    **{"atm": 1, "kpa": 1 / 101.325, "hpa": 1 / 1013.25, "pa": 1 / 101325},
    **{"mbar": 1 / 1013.25, "bar": 1 / 1.01325, "ppm": 1e-6},
}
_METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1}

COBLENTZ = "Coblentz chart"

Block = dict[str, str]


def read_jcamp(path: Path) -> list[Spectrum]:
    return parse_jcamp(read_text(path))


def parse_jcamp(text: str) -> list[Spectrum]:
    """Every infrared block. A compound file may hold other kinds of spectra beside them."""
    blocks = [block for block in _blocks(text) if _has_table(block)]
    if not blocks:
        raise ValueError("it has no ##XYDATA or ##XYPOINTS table")
    kinds = [block.get("DATATYPE", "") for block in blocks]
    spectra, points = [], 0
    for block, kind in zip(blocks, kinds, strict=True):
        if re.search(r"(?i)infra|ir\b|^$|link", kind) and "interferogram" not in kind.lower():
            spectra.append(_spectrum(block))
            if (points := points + len(spectra[-1].wavenumber)) > MOST_POINTS:
                raise ValueError(f"it holds more than {MOST_POINTS:,} points")
    if not spectra:
        raise ValueError(f"it holds a {kinds[0][:40].lower()}, not an infrared spectrum")
    return spectra


def _has_table(block: Block) -> bool:
    return "XYDATA" in block or "XYPOINTS" in block


def _blocks(text: str) -> Iterator[Block]:
    text = re.sub(r"\$\$.*", "", "\n" + "\n".join(text.splitlines()))
    block: Block = {}
    for record in re.split(r"\n[ \t]*##", f"{text}\n##TITLE=")[1:]:
        label, _, value = record.partition("=")
        label = re.sub(r"[\s/_-]", "", label.upper())
        if label == "END" or (label == "TITLE" and _has_table(block)):
            if label != "END" and "NPOINTS" not in block:
                raise ValueError("it ends without ##END, so it is cut short")
            yield block
            block = {}
        if label in ("XYDATA", "XYPOINTS") and label in block:
            raise ValueError("it has several tables in one block; give each its own ##TITLE")
        block[label] = value.strip()


def _number(block: Block, label: str, default: float | None = None) -> float:
    try:
        return float(block[label].split()[0].replace(",", "."))
    except (LookupError, ValueError):
        if default is None or block.get(label):
            raise ValueError(f"##{label} is missing or is not a number") from None
        return default


def _points(block: Block) -> tuple[np.ndarray, np.ndarray]:
    form, _, table = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    if "++" in form:
        count = _number(block, "NPOINTS")
        if not 0 < count <= MOST_POINTS:
            raise ValueError(f"it claims {count:g} points, and the limit is {MOST_POINTS:,}")
        values = _ordinates(table, int(count))
        # DELTAX is often rounded or wrong; the two ends are not.
        axis = np.linspace(_number(block, "FIRSTX"), _number(block, "LASTX"), len(values))
    else:
        numbers = np.array(re.sub("[,;]", " ", table).replace("?", "nan").split(), float)
        axis, values = numbers[:-1:2] * _number(block, "XFACTOR", 1), numbers[1::2]
        count = _number(block, "NPOINTS", len(axis))
    if len(values) != count:
        raise ValueError(f"it has {len(values)} points, but ##NPOINTS is {count:.0f}")
    return axis, values * _number(block, "YFACTOR", 1)


def _ordinates(table: str, count: int) -> np.ndarray:
    """The Y values of an (X++(Y..Y)) table, whose lines each begin with an X."""
    if not re.search(r"[^-+.,\d\seE]|[eE](?![-+]\d)", table):
        spaced = (
            re.sub(r"(?<![eE])(?=[-+])|,", " ", table)
            if "e" in table.lower()
            else (table.replace("-", " -").replace("+", " +").replace(",", " "))
        )
        return np.array([word for line in spaced.split("\n") for word in line.split()[1:]], float)
    values: list[float] = []
    step: float | None = None
    for line in table.split("\n"):
        tokens = _TOKEN.findall(line)[1:]
        if tokens == ["@"] and len(values) == count:
            continue  # some writers close the table with a zero where the check value belongs
        # After a difference, the next line opens by repeating the last value as a check.
        expected = values.pop() if tokens and step is not None else None
        opening = len(values)
        for token in tokens:
            mark, digits = token[0], token[1:]
            if mark in _REPEAT:
                repeats = int(f"{_REPEAT[mark]}{digits}") - 1
                if len(values) + repeats > count + 1:
                    raise ValueError(f"it has more points than ##NPOINTS, {count}")
                values.extend(values[-1] + (step or 0) * np.arange(1, repeats + 1))
            elif mark in _DIFFERENCE:
                step = float(f"{_DIFFERENCE[mark]}{digits}")
                values.append(values[-1] + step)
            else:
                step = None
                plain = f"{_SQUEEZED[mark]}{digits}" if mark in _SQUEEZED else token
                values.append(np.nan if token == "?" else float(plain))
        if expected is not None and abs(values[opening] - expected) > 0.5:
            raise ValueError(f"the check value of line {line[:30]!r} is wrong, so it is damaged")
    return np.array(values)


def _quantity(text: str, units: dict[str, float]) -> float | None:
    words = re.sub(r"(?<=mm) (?=hg)", "", text.lower())
    words = re.sub(r"(?<=\d),(?=\d)", ".", re.sub("meter|metre", "m", words))
    words = words.replace("centim", "cm").replace("millim", "mm")
    for number, unit in re.findall(rf"({_DECIMAL}(?:e[-+]?\d\d?)?) ?([a-z]+)", words):
        if scale := units.get(unit.removesuffix("s")):
            return float(number) * scale
    return None


def _column_density(block: Block) -> float | None:
    """ppm·m in the cell, from its length and the gas's own pressure."""
    pressure = _quantity(block.get("PARTIALPRESSURE", ""), _ATMOSPHERES)
    if not pressure and (
        own := re.match(r"(?is)(?:gas|vapou?r) *\((\d.*)", block.get("STATE", ""))
    ):
        pressure = _quantity(own[1], _ATMOSPHERES)
    if not pressure and "dilut" not in block.get("STATE", "").lower():
        # A pressure near one atmosphere is that of the mixture, not of the gas.
        total = _quantity(block.get("PRESSURE", ""), _ATMOSPHERES)
        pressure = total if total and total < 0.7 else None
    length = _quantity(block.get("PATHLENGTH", ""), _METRES)
    return pressure * length * 1e6 if pressure and length else None


def _origin(block: Block) -> str:
    """NIST's WebBook serves three collections of very different worth."""
    words = " ".join(block.get(key, "") for key in ("$NISTSOURCE", "CLASS", "OWNER")).upper()
    if "COBLENTZ" in words:
        return COBLENTZ
    if "MSDC" in words:
        return "NIST/EPA"
    return "NIST" if "$NISTSOURCE" in block or "NIST" in block.get("ORIGIN", "") else "JCAMP-DX"


def _spectrum(block: Block) -> Spectrum:
    axis, values = _points(block)
    unit = axis_unit_in(block.get("XUNITS", "")) or guess_axis_unit(axis)
    label = block.get("YUNITS", "").lower()
    degrees = re.match(r"(-?\d{1,4}(?:\.\d{0,6})?)\W{0,3}([CK])", block.get("TEMPERATURE", ""))
    origin = _origin(block)
    phase = re.match(r"(?i)liquid|solid|solution|film", block.get("STATE", ""))
    facts = Facts(
        origin=origin,
        name=" ".join(block.get("TITLE", "").split()),
        formula="".join(block.get("MOLFORM", "").split()),
        cas=valid_cas(block.get("CASREGISTRYNO", "")),
        aliases=tuple(filter(None, [block.get("CASNAME", "")])),
        celsius=float(degrees[1]) - 273.15 * (degrees[2] == "K") if degrees else None,
        remark=f"{phase[0].lower()}, not vapour" if phase else "",
        uncertainty=CHART_UNCERTAINTY if origin == COBLENTZ or phase else CALIBRATED_UNCERTAINTY,
    )
    if re.search(r"pp[mb]|mol|atm|m\^?-1|/c?m", label):
        return labelled_spectrum(facts, axis, unit, values, label)
    values = without_fill(values)
    if "transmi" in label:
        depth = optical_depth(values)
    elif "absorb" in label:
        depth = values * np.log(10)
    else:
        raise ValueError(f"its ##YUNITS, {label[:40]!r}, are not absorbance or transmittance")
    return cell_spectrum(facts, axis, unit, depth, None if phase else _column_density(block))
