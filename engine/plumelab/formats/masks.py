"""Masks from pictures, rasters, arrays and grids of text."""

import os
from pathlib import Path

import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.core.files import StrPath
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.formats.reading import check_loadable, first_bytes, reading
from plumelab.formats.text_table import read_table
from plumelab.model.cube import OpenOptions

_MOST_CLASSES = 16  # more grey levels than this come from soft edges, not from labels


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
    return raster


def marked(raster: Raster) -> np.ndarray:
    """(rows, cols, bands): where each band of a mask is set."""
    values = raster.read()
    start = first_bytes(raster.files[0], 4) if raster.files else b""
    if start.startswith(b"\xff\xd8"):
        return values > 127  # JPEG rings around every edge
    if start == b"\x89PNG":
        if np.isnan(values).any() and not (values > 0).any():
            return ~np.isnan(values)  # black paint on a transparent layer
        if np.fmax.reduce(values, None) == 255 and len(np.unique(values)) > _MOST_CLASSES:
            return values > 127
    return values > 0


def read_mask(path: StrPath, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """(rows, cols), true where any band is above zero. `shape` is that of the image it is for."""
    raster = open_mask(path)
    if shape is not None and raster.shape[:2] != tuple(shape[:2]):
        raise PlumelabError(
            f"The mask {path} has {raster.shape[0]} rows and {raster.shape[1]} columns, "
            f"but the image has {shape[0]} and {shape[1]}."
        )
    return marked(raster).max(2)
