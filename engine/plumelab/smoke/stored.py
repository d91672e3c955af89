"""What the model file, the workspace and exported masks share."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec
import numpy as np

from plumelab.core.files import StrPath
from plumelab.formats.rasters import Raster
from plumelab.formats.reading import check_version
from plumelab.smoke.labels import UNKNOWN


class _Header(msgspec.Struct, frozen=True):
    format: str = ""
    version: int = 0


def check_header(text: bytes, expected: str, newest: int) -> None:
    """Refuse JSON of another format or a later version. Call it inside `reading`."""
    header = msgspec.json.decode(text, type=_Header)
    if header.format != expected:
        raise ValueError("it is some other kind of file")
    check_version(header.version, newest)


def write_map(
    path: StrPath,
    values: np.ndarray,
    names: tuple[str, ...],
    like: Raster,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
) -> None:
    """A GeoTIFF on the grid of `like`. Its no-data value is 255 for bytes and NaN otherwise."""
    from plumelab.formats.geotiff import write_geotiff

    raster = replace(Raster.from_array(values, names, like.georeference), synthetic=like.synthetic)
    nodata = UNKNOWN if values.dtype == np.uint8 else np.nan
    write_geotiff(
        path, raster, dtype=values.dtype, nodata=nodata, overwrite=overwrite, inputs=inputs
    )
