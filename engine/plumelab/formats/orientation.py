"""Showing a photograph upright, as its EXIF orientation says and as labelling tools do."""

import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from plumelab.formats.raster import Raster
from plumelab.model.cube import PixelSource

# By orientation: whether the stored rows and the stored columns are reversed, and then transposed.
_TURNS = {
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}
_HEADERS = {b"\xff\xd8": JpegImagePlugin.JpegImageFile, b"\x89P": PngImagePlugin.PngImageFile}


@dataclass(frozen=True, eq=False)
class _Upright:
    stored: PixelSource
    reverse_rows: bool
    reverse_cols: bool
    transpose: bool

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, cols, bands = self.stored.shape
        return (cols, rows, bands) if self.transpose else (rows, cols, bands)

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        if self.transpose:
            rows, cols = cols, rows
        height, width, _ = self.stored.shape
        rows = _from_the_end(rows, height) if self.reverse_rows else rows
        cols = _from_the_end(cols, width) if self.reverse_cols else cols
        values = self.stored.read(rows, cols, bands)
        return np.ascontiguousarray(values.swapaxes(0, 1) if self.transpose else values)


def _from_the_end(span: slice, size: int) -> slice:
    wanted = range(size)[::-1][span]
    if not wanted:
        return slice(0, 0)
    return slice(wanted.start, None if wanted.stop < 0 else wanted.stop, wanted.step)


def upright(raster: Raster) -> Raster:
    """A georeferenced image is left as stored, since its transform refers to the stored pixels."""
    if raster.georeference or not (turn := _TURNS.get(exif_orientation(raster.files[0]))):
        return raster
    return replace(
        raster,
        source=_Upright(raster.source, *turn),
        palette_indices=raster.palette_indices and _Upright(raster.palette_indices, *turn),
        notes=(*raster.notes, "Turned upright, as its EXIF orientation says."),
    )


def exif_orientation(path: Path) -> int:
    """1 to 8, from the header alone. 1 is as stored, which is how viewers treat damaged data."""
    exif = Image.Exif()
    with (
        suppress(OSError, SyntaxError, ValueError, struct.error),
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as file,
    ):
        if (start := file.peek()[:2]) in (b"II", b"MM"):
            exif.load_from_fp(file)
        elif start in _HEADERS:
            exif.load(_HEADERS[start](file).info.get("exif", b""))
        return int(exif.get(ExifTags.Base.Orientation, 1))
    return 1
