"""Signatures in columns of text, and in ENVI spectral libraries."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumelab.formats import envi
from plumelab.formats.jcamp import parse_jcamp
from plumelab.formats.reading import MOST_POINTS, read_text
from plumelab.formats.spectrum import Facts, Spectrum, labelled_spectrum
from plumelab.formats.text_table import TextTable, is_axis, parse_table, rows_as_columns
from plumelab.formats.units import axis_unit_in, other_axis_unit
from plumelab.model.cube import ALL

MOST_SPECTRA = 2**14  # in one file
_AXIS = re.compile(r"(?i)wave|lambda|λ|ν|freq|^\W*(nu|wn|wl|x|cm.{0,3}1|1/cm|.m|microns?)\b")
_UNCERTAINTY = re.compile(r"(?i)uncert|\berr|sigma|\bstd|\bsd\b|noise|±")
_QUANTITY = re.compile(
    r"(?i)\b(absor\w*|abs|transmi\w*|coeff\w*|cross.?section|xsec|intensity|signal|values?|"
    r"optical depth|natural|napierian|decadic|log(10)?|ln|base.?(10|e)|per|ppm.?m?|cm\^?2|"
    r"molec\w*|wave(number|length)s?|x|k|y|a|alpha|t)\b(?![-,]\w)"
)


class Column(NamedTuple):
    label: str
    values: np.ndarray
    axis: np.ndarray
    unit: str | None  # of the axis, if stated
    axis_label: str


def read_signature_table(path: Path) -> list[Spectrum]:
    text = read_text(path)
    if text.lstrip().startswith("##TITLE"):
        return parse_jcamp(text)
    try:
        return spectra_in(parse_table(rows_as_columns(text) or text))
    except csv.Error as error:
        raise ValueError(error) from error


def columns_in(table: TextTable) -> list[Column]:
    """Each column of values, with the axis that it belongs to."""
    if len(table.labels) > 2:
        table = table.without_row_numbers()
    labels, axes = table.labels, _axes(table)
    # Axes side by side are one axis in several units.
    leading = {at: _axis(table, at) for at in axes if at - 1 not in axes}
    columns = []
    for at, label in enumerate(labels):
        # A lone "sigma" is a cross-section, not the uncertainty of another column.
        paired = len(labels) == 2 * len(leading)
        if at not in axes and (paired or not _UNCERTAINTY.search(label.replace("_", " "))):
            before, after = [a for a in leading if a < at], [a for a in leading if a > at]
            own = before[-1] if before and (0 in leading or not after) else after[0]
            columns.append(Column(label, table.values[:, at], *leading[own], labels[own]))
    if not columns:
        raise ValueError("it has no column of values beside its wavelengths")
    return columns


def _axes(table: TextTable) -> list[int]:
    labels, values = table.labels, table.values
    if len(labels) > 3 and (found := [at for at, c in enumerate(values.T) if is_axis(c)]):
        # Pairs or triples of columns, whatever they are headed.
        every = found[1] - found[0] if len(found) > 1 else 0
        if every > 1 and found == list(range(found[0] % every, len(labels), every)):
            return found
    axes = [at for at, label in enumerate(labels) if _AXIS.search(label.replace("_", " "))]
    if axes and len(axes) < len(labels):
        return axes
    # Of two unlabelled columns, the axis is the one that keeps its direction.
    steady = [abs(np.nansum(np.sign(np.diff(column)))) for column in values.T[:2]]
    return [int(len(labels) == 2 and steady[1] == len(values) - 1 > 2 * steady[0] + 2)]


def _axis(table: TextTable, at: int) -> tuple[np.ndarray, str | None]:
    axis, label = table.values[:, at], table.labels[at]
    if other := other_axis_unit(label, axis):
        return axis * other[0], other[1]
    stated = axis_unit_in(label)
    if not stated and (line := re.search(r"(?im)^.{0,8}(x.?units?|wave\w+).*", table.heading)):
        stated = axis_unit_in(line[0])
    if stated and (stated == "um") != (np.fmax.reduce(axis) < 100) and np.fmin.reduce(axis) > 100:
        stated = None
    return axis, stated


def spectra_in(table: TextTable) -> list[Spectrum]:
    columns = columns_in(table)
    if len(columns) > MOST_SPECTRA:
        raise ValueError(f"it has {len(columns):,} columns, and the limit is {MOST_SPECTRA:,}")
    names = [_chemical_in(each.label) for each in columns]
    if len(columns) == 1:
        names = [""]
    elif len({id(each.axis) for each in columns}) == len(columns):
        # A spectrum's name may stand over its axis.
        over_axes = [_chemical_in(each.axis_label) for each in columns]
        if len(set(names)) < len(set(over_axes)):
            names = over_axes
    elif not any(names) and (absorbing := [c for c in columns if "abs" in c.label.lower()]):
        if len({each.label for each in absorbing}) == len(absorbing):
            # One gas in several measures, such as transmittance beside absorbance.
            columns = [c for c in absorbing if "ppm" in c.label.lower()][:1] or absorbing[:1]
            names = [""]
    else:
        names = [name or each.label for name, each in zip(names, columns, strict=True)]
    if len(columns) > 1 and not all(names):
        raise ValueError(
            f"it has {len(columns)} columns of values; name each one's chemical in a heading row"
        )
    titles = table.heading.rpartition("\n")[0] if any(table.labels) else table.heading
    return [
        labelled_spectrum(
            Facts(origin="table", name=name, aliases=tuple(filter(None, [_chemical_in(label)]))),
            axis,
            unit,
            values,
            label,
            "" if re.search(r"(?i)transmi|ppm|molec", label) else titles,
        )
        for name, (label, values, axis, unit, _) in zip(names, columns, strict=True)
    ]


def _chemical_in(label: str) -> str:
    """A heading without its quantity and unit: "Ammonia absorbance (per ppm m)" is "Ammonia"."""
    bare = re.sub(r"\s[(\[].*[)\]]$", "", label[:200])
    spaced = bare.replace("_", " ")
    return (
        " ".join(_QUANTITY.sub("", spaced).split()).strip("%/: ")
        if _QUANTITY.search(spaced)
        else bare
    )


def read_envi_library(path: Path) -> list[Spectrum]:
    header, source, _, _ = envi.open_parts(path)
    count, points, planes = source.shape
    if not envi.is_library(header) and (planes > 1 or "spectra names" not in header):
        raise ValueError("it is an image, not a spectral library")
    if planes != 1 or not 0 < count <= MOST_SPECTRA or not 0 < count * points <= 8 * MOST_POINTS:
        raise ValueError(f"it claims {count:,} spectra of {points:,} points in {planes} planes")
    axis, names = header.numbers("wavelength"), header.items_of("spectra names")
    if axis is None or len(axis) != points:
        listed = 0 if axis is None else len(axis)
        raise ValueError(f"its spectra have {points} points, but {listed} wavelengths are listed")
    if len(names) != count:
        if names or count > 1:
            raise ValueError(f"it has {count} spectra, but {len(names)} names")
        names = [""]
    label = " ".join([*header.items_of("z plot titles")[1:], header.get("data units", "")])
    if "reflect" in label.lower():
        raise ValueError("it holds reflectances, not the absorption of gases")
    values = source.read(ALL, ALL, ALL)[..., 0].astype(float)
    if (good := header.numbers("bbl")) is not None and len(good) == points:
        values[:, good == 0] = np.nan
    stated = envi.stated_axis_unit(header)
    factor, unit = other_axis_unit(stated, axis) or (1.0, axis_unit_in(stated))
    axis = factor * axis
    return [
        labelled_spectrum(Facts(origin="ENVI library", name=name), axis, unit, row, label)
        for name, row in zip(names, values, strict=True)
    ]
