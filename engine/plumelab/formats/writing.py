"""What the image writers share."""

from collections.abc import Iterator

import numpy as np

from plumelab.core.monitor import Monitor
from plumelab.formats.raster import Raster
from plumelab.formats.units import NOT_RADIANCE, radiance_unit_in
from plumelab.model.cube import Cube, row_blocks

FORMAT_VERSION = 2  # of cubes and maps


def version_needed(raster: Raster) -> int:
    """Version 2 adds only the line shape, so older releases can still read a file without one."""
    return FORMAT_VERSION if raster.line_shape else 1


def as_raster(image: Cube | Raster) -> Raster:
    if isinstance(image, Raster):
        return image
    if image.thermal:
        unit = "W/m2/sr/um"
    else:
        unit = image.stored_unit if radiance_unit_in(image.stored_unit) else NOT_RADIANCE
        unit = NOT_RADIANCE if image.bands.wavelength[-1] > 3 else unit
    return Raster(
        image.source,
        georeference=image.georeference,
        files=image.files,
        centres=image.bands.wavelength,
        widths=image.bands.fwhm,
        axis_unit="um",
        value_unit=unit,
        bad_bands=image.bad_bands,
        synthetic=image.synthetic or bool(image.plumes),
        line_shape=image.bands.line_shape,
    )


def blocks_of(
    raster: Raster, dtype: np.dtype, nodata: float | None, monitor: Monitor
) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows as `dtype`, with `nodata` for what is missing."""
    rows, cols, bands = raster.shape
    if nodata is None and dtype.kind != "f":
        nodata = 0
    for block in row_blocks(rows, cols * bands):
        monitor.step("Writing", block.start / rows)
        values = raster.read(block)
        if nodata is not None:
            values = np.where(np.isnan(values), np.float64(nodata), values)
        yield block, values.astype(dtype, copy=False)
    monitor.progress("Writing", 1.0)
