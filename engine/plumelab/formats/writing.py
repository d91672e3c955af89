"""What the image writers share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.formats.raster import Raster
from plumelab.formats.units import NOT_RADIANCE, radiance_unit_in
from plumelab.model.cube import Cube, row_blocks

FORMAT_VERSION = 3  # of cubes and maps


def version_needed(raster: Raster) -> int:
    """The lowest, so that older releases can read it: 2 adds the line shape, and 3 swaths."""
    if raster.georeference and not raster.georeference.is_affine:
        return 3
    return 2 if raster.line_shape else 1


def remove_sidecars(image: Path, *more: Path) -> None:
    """What a GIS left beside a replaced image would overrule the new one's position and pixels."""
    for stale in (*(Path(f"{image}.{suffix}") for suffix in ("aux.xml", "ovr", "msk")), *more):
        try:
            stale.unlink(missing_ok=True)
        except OSError as error:
            raise PlumelabError(
                f"Cannot remove {stale}, which describes the replaced file: {error.strerror}."
            ) from error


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
