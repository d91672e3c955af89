"""GeoTIFF, PNG, JPEG and BMP, through GDAL held to the one driver and the one file."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import DTypeLike
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats import sidecars
from plumelab.formats.band_response import line_shape_in
from plumelab.formats.control_points import control_points, exact_text, from_control_points
from plumelab.formats.envi import centres_in_names
from plumelab.formats.orientation import upright
from plumelab.formats.position import coordinate_system, crs_text
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_loadable, check_shape, check_version, reading
from plumelab.formats.sources import Decoding, forwards
from plumelab.formats.spectrum import guess_axis_unit
from plumelab.formats.units import axis_unit_in, to_microns
from plumelab.formats.variables import numbers_in
from plumelab.formats.writing import (
    FORMAT_VERSION,
    as_raster,
    blocks_of,
    remove_sidecars,
    version_needed,
)
from plumelab.model.cube import BLOCK_VALUES, Cube, Georeference, row_blocks

# GDAL would otherwise open files beside the image, which can be virtual ones pointing anywhere.
_ALONE = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # which passes over a truncated file in silence
    "GDAL_CACHEMAX": 2**28,
    "GTIFF_VIRTUAL_MEM_IO": "YES",  # uncompressed pixels bypass that cache, at a third of the time
}
_SMALL_BANDS = 16


@contextmanager
def _gdal(path: Path, mode: str, **profile: Any) -> Iterator[Any]:
    """GDAL's failures come out as `OSError`, with its own account of the cause."""
    try:
        with warnings.catch_warnings(), rasterio.Env(**_ALONE):
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path, mode, **profile) as dataset:
                yield dataset
    except RasterioError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise OSError(str(cause)) from error


@contextmanager
def _open(path: Path, driver: str) -> Iterator[Any]:
    kind = f"a {'TIFF' if driver == 'GTiff' else driver} image"
    with reading(path, kind), _gdal(path, "r", driver=driver) as dataset:
        yield dataset


@dataclass(frozen=True, eq=False)
class PictureSource:
    path: Path
    driver: str
    shape: tuple[int, int, int]
    decoding: Decoding
    masked: bool  # by an alpha band or a mask of its own
    palette: np.ndarray | None = None  # (256, bands) colours, NaN where transparent

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        spans, turns = forwards((rows, cols), self.shape[:2])
        wanted, across = (range(span.start, span.stop, span.step) for span in spans)
        indexes = list(range(1, self.shape[2] + 1)[bands])
        values = np.empty((len(wanted), len(across), len(indexes)), np.float32)
        if not values.size:
            return values
        with _open(self.path, self.driver) as dataset:
            # Rows further apart than the file's blocks are tall are read one by one.
            apart = wanted.step > dataset.block_shapes[0][0]
            width = (across.stop - across.start) * len(indexes) * wanted.step
            for block in row_blocks(len(wanted), BLOCK_VALUES if apart else width):
                part = wanted[block]
                window = (part[0], part[-1] + 1), (across.start, across.stop)
                steps = slice(None, None, wanted.step), slice(None, None, across.step)
                if self.palette is not None:
                    values[block] = self.palette[:, bands][dataset.read(1, window=window)[steps]]
                else:
                    stored = _read_window(dataset, indexes, window, values[block])
                    self.decoding.apply(stored[steps], bands, values[block])
                if self.masked:
                    values[block][dataset.read_masks(1, window=window)[steps] == 0] = np.nan
        return values[turns]


def _read_window(dataset: Any, indexes: list[int], window: Any, spare: np.ndarray) -> np.ndarray:
    """(rows, cols, bands), in the file's memory order, since GDAL is slow to change it.

    The values go straight into `spare` if it suits them.
    """
    if dataset.interleaving != Interleaving.pixel:
        return dataset.read(indexes, window=window).transpose(1, 2, 0)
    shape, dtype = (*(stop - start for start, stop in window), len(indexes)), dataset.dtypes[0]
    stored = spare if (spare.shape, spare.dtype.name) == (shape, dtype) else np.empty(shape, dtype)
    dataset.read(indexes, stored.transpose(2, 0, 1), window)
    return stored


def _has_alpha(dataset: Any) -> bool:
    if dataset.count not in (2, 4) or dataset.colorinterp[-1] != ColorInterp.alpha:
        return False
    if dataset.driver != "GTiff":
        return True
    # GDAL calls the fourth of four 8-bit bands alpha unless told not to, even if it is infrared.
    middle = dataset.height // 2
    row = dataset.read(dataset.count, window=((middle, middle + 1), (0, dataset.width)))
    return bool(np.isin(row, (0, 255, 65535)).all())


def _palette(dataset: Any) -> np.ndarray | None:
    """A picture's colours. A GeoTIFF's palette only tints its classes, which are the values."""
    if dataset.driver == "GTiff" or dataset.colorinterp[0] != ColorInterp.palette:
        return None
    colours = np.zeros((256, 4), np.float32)
    for index, colour in dataset.colormap(1).items():
        colours[index] = colour if colour[3] else np.nan
    grey = not np.any(np.diff(colours[:, :3]) > 0) and not np.any(np.diff(colours[:, :3]) < 0)
    return colours[:, : 1 if grey else 3]


def _palette_indices(source: PictureSource) -> PictureSource | None:
    if source.palette is None:
        return None
    indices = np.where(np.isnan(source.palette[:, :1]), np.nan, np.arange(256)[:, None])
    return replace(source, shape=(*source.shape[:2], 1), palette=indices.astype(np.float32))


def _source(path: Path, dataset: Any) -> PictureSource:
    check_shape((dataset.height, dataset.width, dataset.count))
    if "complex" in dataset.dtypes[0]:
        raise ValueError("it holds complex numbers")
    (tall, wide), itemsize = dataset.block_shapes[0], np.dtype(dataset.dtypes[0]).itemsize
    interleaved = dataset.interleaving == Interleaving.pixel
    check_loadable(tall * wide * itemsize * (dataset.count if interleaved else 1))
    alpha, palette = _has_alpha(dataset), _palette(dataset)
    bands = dataset.count - alpha if palette is None else palette.shape[1]
    gain, offset = np.array(dataset.scales[:bands]), np.array(dataset.offsets[:bands])
    decoding = Decoding(
        () if dataset.nodata is None else (dataset.nodata,),
        gain if (gain != 1).any() else None,
        offset if offset.any() else None,
    )
    masked = alpha or dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
    shape = dataset.height, dataset.width, bands
    return PictureSource(path, dataset.driver, shape, decoding, masked, palette)


def _per_band(tags: list[dict[str, str]], *keys: str) -> np.ndarray | None:
    for key in keys:
        values = numbers_in([each.get(key, "").partition(" ")[0] for each in tags])
        if values is not None and len(values) == len(tags):
            return values
    return None


def _gdal_widths(tags: list[dict[str, str]], centres: np.ndarray, unit: str) -> np.ndarray | None:
    """In the unit of `centres`. GDAL keeps an ENVI header's centres, but its widths only in µm."""
    widths = _per_band(tags, "fwhm_um")
    if widths is None or len(widths) != len(centres) or not (centres > 0).all():
        return None
    return widths * centres / to_microns(centres, axis_unit_in(unit) or guess_axis_unit(centres))


def _position(dataset: Any, tags: dict[str, str], notes: list[str]) -> Georeference | None:
    points, system = dataset.gcps
    if points and dataset.transform.is_identity:
        listed = [(each.row, each.col, each.x, each.y) for each in points]
        try:
            return from_control_points(listed, crs_text(system), tags.get("plumelab_position", ""))
        except ValueError as error:
            notes.append(f"Its control points cannot be used ({error}), so it has no position.")
    elif not dataset.transform.is_identity or dataset.crs:
        words = tuple(filter(None, tags.get("envi_map_info", "").split(", ")))
        return Georeference(tuple(dataset.transform)[:6], crs_text(dataset.crs), words)
    elif dataset.tags(ns="RPC"):
        notes.append("Its position is a sensor model (RPC), which is neither used nor carried.")
    return None


def open_picture(path: Path, driver: str) -> Raster:
    with _open(path, driver) as dataset:
        source = _source(path, dataset)
        count = source.shape[2] if source.palette is None else 1
        shared = {key.lower(): value for key, value in dataset.tags().items()}
        tags = [
            {
                key.lower(): value
                for key, value in (dataset.tags(band) | dataset.tags(band, ns="IMAGERY")).items()
            }
            for band in range(1, count + 1)
        ]
        names = dataset.descriptions[:count]
        check_version(int(shared.get("plumelab_version", 0)), FORMAT_VERSION)
        notes: list[str] = []
        place = _position(dataset, shared, notes)
        value_unit = dataset.units[0] or tags[0].get("units") or shared.get("units", "")
    unit = tags[0].get("wavelength_units") or shared.get("wavelength_units", "")
    centres, widths = _per_band(tags, "wavelength"), _per_band(tags, "fwhm")
    if centres is None and (centres := _per_band(tags, "central_wavelength_um")) is not None:
        unit, widths = "um", None
    if centres is None:
        centres = numbers_in(shared.get("wavelength") or shared.get("wavelengths", ""))
        widths = numbers_in(shared.get("fwhm", ""))
    if centres is None and all(names):
        centres, unit = centres_in_names(list(names)), unit or axis_unit_in(names[0]) or ""
    if widths is None and centres is not None:
        widths = _gdal_widths(tags, centres, unit)
    good = _per_band(tags, "bbl")
    line_shape = line_shape_in(shared, notes)
    raster = Raster(
        source,
        tuple(name or f"Band {band}" for band, name in enumerate(names, 1)) if any(names) else (),
        place,
        (path,),
        notes=tuple(notes),
        centres=centres,
        widths=widths,
        axis_unit=unit,
        value_unit=value_unit,
        bad_bands=() if good is None else tuple(np.flatnonzero(good == 0).tolist()),
        synthetic=shared.get("synthetic") == "1",
        settled="plumelab_version" in shared,
        line_shape=line_shape,
        palette_indices=_palette_indices(source),
    )
    if len(raster.band_names) != source.shape[2]:
        raster = replace(raster, band_names=())
    return upright(sidecars.completed(raster))


def write_geotiff(
    path: StrPath,
    image: Cube | Raster,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    dtype: DTypeLike = np.float32,
    nodata: float | None = None,
    tags: dict[str, str] | None = None,
    monitor: Monitor = SILENT,
) -> tuple[Path]:
    """Write a block at a time. `nodata` stands for missing values, which are otherwise NaN."""
    raster, stored = as_raster(image), np.dtype(dtype)
    path = check_output(path, overwrite=overwrite, inputs=[*raster.files, *inputs])
    rows, cols, bands = raster.shape
    profile: dict[str, Any] = {
        "driver": "GTiff",
        "height": rows,
        "width": cols,
        "count": bands,
        "dtype": stored.name,
        "nodata": np.nan if nodata is None and stored.kind == "f" else nodata,
        "interleave": "band",
        "photometric": "minisblack",
        "bigtiff": "if_safer",
    }
    # Maps are mostly empty and shrink a hundredfold; radiance is noisy and hardly shrinks.
    if bands <= _SMALL_BANDS or raster.centres is None:
        profile["compress"] = "deflate"
    if place := raster.georeference:
        profile["crs"] = coordinate_system(place) if place.crs else rasterio.CRS()
        if place.is_affine:
            profile["transform"] = rasterio.Affine(*place.transform)
        else:
            points = control_points(place, raster.shape, place.crs).tolist()
            profile["gcps"] = [GroundControlPoint(*point) for point in points]
    with atomic_output(path.absolute()) as partial:
        with _gdal(partial, "w", **profile) as dataset:
            _describe(dataset, raster, tags or {})
            for block, values in blocks_of(raster, stored, nodata, monitor):
                dataset.write(
                    values.transpose(2, 0, 1), window=((block.start, block.stop), (0, cols))
                )
        # GDAL finishes the file as it closes, and a failure then, such as a full disk, is silent.
        with _gdal(partial, "r", driver="GTiff") as dataset:
            dataset.read(window=((rows - 1, rows), (0, cols)))
    if overwrite:
        remove_sidecars(path, path.with_suffix(".tfw"))
    return (path,)


def _describe(dataset: Any, raster: Raster, tags: dict[str, str]) -> None:
    version = version_needed(raster)
    shared = {"plumelab_version": version, "synthetic": int(raster.synthetic), **tags}
    if raster.line_shape:
        shared["line_shape"] = raster.line_shape
    if raster.georeference and raster.georeference.envi_map_info:
        shared["envi_map_info"] = ", ".join(raster.georeference.envi_map_info)
    if raster.georeference and raster.georeference.geolocation:
        shared["plumelab_position"] = exact_text(raster.georeference)
    dataset.update_tags(**shared)
    if raster.value_unit:
        dataset.units = [raster.value_unit] * dataset.count
    for band in range(dataset.count):
        own: dict[str, object] = (
            {"bbl": int(band not in raster.bad_bands)} if raster.bad_bands else {}
        )
        if raster.centres is not None:
            own |= {"wavelength": float(raster.centres[band]), "wavelength_units": raster.axis_unit}
        if raster.widths is not None:
            own["fwhm"] = float(raster.widths[band])
        dataset.update_tags(band + 1, **own)
        if raster.band_names:
            dataset.set_band_description(band + 1, raster.band_names[band])
