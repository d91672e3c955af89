"""Wavelengths that the user supplies for a cube that has none, or the wrong ones."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.formats.raster import Raster
from plumelab.formats.text_table import read_table
from plumelab.model.cube import OpenOptions

_SPAN = re.compile(r"\s*(\d+\.?\d*)\s*:\s*(\d+\.?\d*)([^:]*)")


def _read(path: Path) -> tuple[np.ndarray, np.ndarray | None, str]:
    """Centres, widths and the heading: one line of centres, or a row for each band.

    Of two columns, the one with the larger numbers holds the centres.
    """
    table = read_table(path, fewest_columns=1)
    if len(table.values) == 1:
        return table.values[0], None, table.heading
    columns = sorted(
        table.without_row_numbers().values.T[:2], key=lambda each: -np.fmax.reduce(each)
    )
    return columns[0], columns[1] if len(columns) > 1 else None, table.heading


def listed_count(options: OpenOptions) -> int | None:
    """How many bands there are, if the user's wavelengths say."""
    given = options.wavelengths
    return len(_read(Path(given))[0]) if given and not _SPAN.fullmatch(given) else None


def with_given_wavelengths(raster: Raster, options: OpenOptions) -> tuple[Raster, OpenOptions]:
    """Also the options with any file's path made absolute, so that they work from anywhere."""
    given, bands = str(options.wavelengths), raster.shape[2]
    if span := _SPAN.fullmatch(given):
        centres = np.linspace(float(span[1]), float(span[2]), bands)
        return replace(raster, centres=centres, widths=None, axis_unit=span[3]), options
    path = Path(given).absolute()
    centres, widths, heading = _read(path)
    if len(centres) != bands:
        raise PlumelabError(
            f"{path} lists {len(centres)} wavelengths, but {raster.name} has {bands} bands."
        )
    files = (*raster.files, path)
    raster = replace(raster, centres=centres, widths=widths, axis_unit=heading, files=files)
    return raster, msgspec.structs.replace(options, wavelengths=str(path))
