"""Masks from pictures, rasters, arrays and grids of text."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.files import StrPath
from plumelab.formats.alignment import aligned
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.formats.reading import check_loadable, first_bytes, reading
from plumelab.formats.text_table import read_table
from plumelab.model.cube import Georeference, OpenOptions

_MOST_CLASSES = 16  # more grey levels than this come from soft edges, not from labels
_VOID = 255  # the index that labelling tools give to pixels of no class


def open_mask(path: StrPath) -> Raster:
    """`FILE:NAME` picks one array from a file that holds several."""
    file, array = str(path), None
    if not os.path.lexists(file) and os.path.lexists(file.rpartition(":")[0]):
        file, _, array = file.rpartition(":")
    if Path(file).suffix.lower() in (".csv", ".tsv", ".txt"):
        return Raster.from_array(np.sign(read_table(file, fewest_columns=1).values))
    try:
        raster = open_raster(file, OpenOptions(array=array), mask=True)
    except ChoiceNeeded as choice:
        if choice.option != "array":
            raise PlumelabError(f"{file} is a cube, not a mask.") from choice
        raise PlumelabError(
            f"{choice.question} Name the mask as {file}:NAME, with NAME one of "
            f"{', '.join(choice.choices)}."
        ) from choice
    with reading(file, "a mask"):
        check_loadable(4 * int(np.prod(raster.shape)))
    return by_index(raster)


def by_index(raster: Raster) -> Raster:
    """An indexed picture's classes are its indices, whatever colours they are shown in.

    The exception is a grey picture with soft edges, whose palette only saves space.
    """
    if raster.palette_indices is None:
        return raster
    if raster.shape[2] == 1 and len(np.unique(raster.read())) > _MOST_CLASSES:
        return replace(raster, palette_indices=None)
    return replace(raster, source=raster.palette_indices)


def marked(raster: Raster) -> np.ndarray:
    """(rows, cols, bands): where each band of a mask is set."""
    values = raster.read()
    if raster.palette_indices and (values == 1).any():
        return (values > 0) & (values != _VOID)
    start = first_bytes(raster.files[0], 4) if raster.files else b""
    if start.startswith(b"\xff\xd8"):
        return values > 127  # JPEG rings around every edge
    if start == b"\x89PNG":
        if np.isnan(values).any() and not (values > 0).any():
            return ~np.isnan(values)  # black paint on a transparent layer
        if np.fmax.reduce(values, None) == 255 and len(np.unique(values)) > _MOST_CLASSES:
            return values > 127
    return values > 0


def read_mask(
    path: StrPath, shape: tuple[int, ...] | None = None, georeference: Georeference | None = None
) -> np.ndarray:
    """(rows, cols), true where any band is above zero.

    Given the `shape` and `georeference` of the image it is for, it is put on that grid or refused.
    """
    return marked(aligned(open_mask(path), shape, georeference)).max(2)
