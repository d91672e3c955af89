"""A script's inputs: paths, NumPy arrays, xarray objects and Spectral Python images.

An array is described as a file would be, so that it meets the same inference and the same checks.
Neither library is imported here: whoever holds one of its objects has imported it already.
"""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Protocol, TypedDict, Unpack

import msgspec
import numpy as np

from plumelab.core.errors import ChoiceNeeded, KeywordNeeded, PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.keywords import keywords_from
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.cube_units import check_units
from plumelab.formats.cubes import cube_of, open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.formats.sources import Decoding, Layout, MappedSource
from plumelab.model.bands import LineShape
from plumelab.model.cube import IN_MEMORY, Cube, Georeference, OpenOptions
from plumelab.model.library import Library

_COLUMN_DIMENSION = re.compile(r"(?i)^(x|lon\w*|east\w*|col\w*|samples?|cross_?track)$")
_ROW_DIMENSION = re.compile(r"(?i)^(y|lat\w*|north\w*|rows?|lines?|(down|along)_?track)$")
_MOST_LOADED_BYTES = 2**29  # a larger xarray array stays lazy, and is read in blocks


class Shaped(Protocol):
    """A NumPy array, an xarray object or a Spectral Python image."""

    def __getitem__(self, key: Any, /) -> Any: ...


CubeLike = Cube | StrPath | Shaped
Numbers = Sequence[float] | np.ndarray


class CubeOptions(TypedDict, total=False):
    """What an array or a file does not say about itself, or says wrongly."""

    wavelengths: Annotated[Numbers | str | None, 'Band centres, "FIRST:LAST", or a text file']
    fwhm: Annotated[Numbers | float | None, "Band widths, in the unit of the wavelengths"]
    wavelength_unit: Annotated[str | None, '"um", "nm" or "cm-1"; inferred unless given']
    radiance_unit: Annotated[str | None, 'Such as "microflick", or "none"; inferred unless given']
    band_axis: Annotated[int | None, "Needed only where names and lengths do not settle it"]
    line_shape: Annotated[LineShape | None, "The bands' response; Gaussian unless given"]
    array: Annotated[str | None, "The variable that holds the spectra, where there are several"]
    georeference: Annotated[Georeference | None, "The affine transform and coordinate system"]


@keywords_from(CubeOptions)
def as_cube(cube: CubeLike, **options: Unpack[CubeOptions]) -> Cube:
    """A cube from a path, a NumPy array, an xarray object or a Spectral Python image.

    Axes may be in any order, and the values are not copied. Units are inferred as for a file, and
    one that the values contradict is refused. A `Cube` is only checked.
    """
    if unknown := options.keys() - CubeOptions.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {unknown.pop()!r}")
    given = {name: value for name, value in options.items() if value is not None}
    if not isinstance(cube, Cube):
        try:
            cube = _opened(cube, given)
        except ChoiceNeeded as error:
            raise KeywordNeeded(*error.args) from None
    elif given:
        raise PlumelabError(
            f"`{next(iter(given))}` says how to read an array or a file, and this is already a "
            "Cube. Give it where the cube is made, to `as_cube` or `open_cube`."
        )
    cube.require_unchanged()
    check_units(cube)
    return cube


def cube_options_in(keywords: dict[str, Any]) -> Any:
    """Take the `CubeOptions` out of `keywords`, and return them."""
    return {name: keywords.pop(name) for name in CubeOptions.__annotations__ if name in keywords}


def as_library(library: Library | StrPath, monitor: Monitor = SILENT) -> Library:
    return library if isinstance(library, Library) else load_library(library, monitor=monitor)


def as_mask(mask: Any) -> Any:
    """An xarray mask gets its rows first, as its cube does. Anything else is returned as it is."""
    return _rows_first(mask).values if _is(mask, "xarray", "DataArray") else mask


def _opened(image: Any, given: dict[str, Any]) -> Cube:
    place, widths = given.pop("georeference", None), given.pop("fwhm", None)
    centres = given.pop("wavelengths", None)
    if isinstance(centres, str | os.PathLike):
        given["wavelengths"], centres = os.fspath(centres), None
    options = OpenOptions(**given)
    if isinstance(image, str | os.PathLike):
        if centres is not None or widths is not None or place:
            raise PlumelabError(
                "A result must be repeatable from its files, so a file takes its wavelengths as "
                '"FIRST:LAST" or a text file of centres and widths, and keeps its own position.'
            )
        return open_cube(image, options)
    try:
        raster = _raster_of(image, centres, options)
        if widths is not None:
            raster = replace(raster, widths=np.asarray(widths, float).ravel(), files=())
    except (ValueError, TypeError) as error:
        raise PlumelabError(
            f"Cannot use this {type(image).__name__} as a cube: {error}."
        ) from error
    if raster.centres is None and not options.wavelengths:
        raise _no_wavelengths()
    raster = replace(raster, georeference=place, files=()) if place else raster
    cube = cube_of(raster, options, "The array")
    if raster.files:
        return cube
    notes = (re.sub(r"\b([Tt]he) file\b", r"\1 array", note) for note in cube.notes)
    return replace(cube, notes=tuple(notes), files=())


def _no_wavelengths() -> ChoiceNeeded:
    return ChoiceNeeded("The array does not give the wavelengths of its bands.", "wavelengths")


def _is(value: Any, package: str, *kinds: str) -> bool:
    module = sys.modules.get(package)
    return bool(module) and isinstance(value, tuple(getattr(module, kind) for kind in kinds))


def _raster_of(image: Any, centres: Any, options: OpenOptions) -> Raster:
    if _is(image, "spectral.image", "Image") and hasattr(image, "bands"):
        return _from_spectral(image, centres)
    if _is(image, "xarray", "DataArray", "Dataset"):
        return _from_xarray(image, centres, options)
    if centres is None and not options.wavelengths:
        raise _no_wavelengths()
    if np.ma.isMaskedArray(image):  # as netCDF4 and rasterio give
        image = np.ma.asarray(image, np.float32).filled(np.nan)
    return _from_variables({"values": (np.asarray(image), {}, ())}, {}, centres, options)


@dataclass(frozen=True, eq=False)
class _HeldSource:
    values: Any  # three-dimensional, in the order that `layout` describes
    layout: Layout

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layout.shape

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        axes = self.layout.axes
        key = tuple((rows, cols, bands)[axes.index(axis)] for axis in range(3))
        return self.layout.decoding.apply(np.asarray(self.values[key]).transpose(axes), bands)


def _from_variables(
    arrays: dict[str, tuple[Any, Mapping[str, Any], tuple[str, ...]]],
    attributes: Mapping[str, Any],
    centres: Any,
    options: OpenOptions,
) -> Raster:
    """`arrays` holds each one's values, attributes and dimension names, as a netCDF file would."""
    # Imported here, because a command that reads an ENVI file has no use for them.
    from plumelab.formats.container import raster_in
    from plumelab.formats.variables import Container, Variable

    variables = []
    for name, (values, about, dimensions) in arrays.items():
        if values.ndim > 3:  # axes of length one, such as time
            dropped = [axis for axis, size in enumerate(values.shape) if size == 1]
            kept = [axis for axis in range(values.ndim) if axis not in dropped[: values.ndim - 3]]
            values = values[tuple(slice(None) if at in kept else 0 for at in range(values.ndim))]
            dimensions = dimensions and tuple(dimensions[axis] for axis in kept)
        load, source = partial(np.asarray, values), partial(_HeldSource, values)
        variables.append(
            Variable(name, values.shape, values.dtype, load, source, about, dimensions)
        )
    if not (cubes := Container(Path(), variables).images(3)):
        held = ", ".join(f"{each.dtype} of shape {each.shape}" for each in variables[:3])
        raise ValueError(f"it must hold real numbers on three axes, not {held}")
    if centres is not None and options.band_axis is None:
        options = msgspec.structs.replace(options, band_axis=_band_axis(cubes, np.size(centres)))
    raster = raster_in(Container(Path(IN_MEMORY), variables, attributes), options)
    return _with_centres(replace(raster, files=(), settled=False), centres)


def _band_axis(cubes: Sequence[Any], bands: int) -> int | None:
    """The axis as long as the given wavelengths. None leaves it to the dimensions' names."""
    shape = cubes[0].shape
    fitting = {axis for each in cubes for axis, size in enumerate(each.shape) if size == bands}
    if not fitting:
        raise ValueError(f"{bands} wavelengths fit no axis of its shape, {shape}")
    if len(fitting) > 1 and not cubes[0].dimensions:
        question = f"Which axis of {shape} is the bands? The {bands} wavelengths fit more than one."
        raise ChoiceNeeded(question, "band_axis", [str(axis) for axis in sorted(fitting)])
    return fitting.pop() if len(fitting) == 1 else None


def _numbers(centres: Any) -> np.ndarray:
    return np.asarray(centres, float).ravel()


def _same(centres: Any, known: np.ndarray | None) -> bool:
    return known is not None and np.array_equal(_numbers(centres), known)


def _with_centres(raster: Raster, centres: Any) -> Raster:
    """Wavelengths that the caller gives replace the image's own, with their widths and unit."""
    if centres is None or _same(centres, raster.centres):
        return raster
    unit = getattr(centres, "attrs", {}).get("units", "")
    return replace(raster, centres=_numbers(centres), widths=None, axis_unit=unit, files=())


def _rows_first(array: Any) -> Any:
    """Exchange the two spatial dimensions if their names say that the columns come first."""
    names = list(array.dims)
    across, down = (
        next((at for at, name in enumerate(names) if kind.match(str(name))), None)
        for kind in (_COLUMN_DIMENSION, _ROW_DIMENSION)
    )
    if across is not None and down is not None and across < down:
        names[across], names[down] = names[down], names[across]
    return array.transpose(*names)


def _from_xarray(image: Any, centres: Any, options: OpenOptions) -> Raster:
    if _is(image, "xarray", "DataArray"):
        held = {image.name or "values": image.variable, **image.coords.variables}
    else:
        held = dict(image.variables)
    # rioxarray keeps the coordinate system in a scalar coordinate.
    mappings = [name for name, each in held.items() if {"crs_wkt", "spatial_ref"} & {*each.attrs}]
    arrays = {}
    for name, each in held.items():
        each = _rows_first(each)
        about = {"grid_mapping": mappings[0], **each.attrs} if mappings else each.attrs
        values = each.values if each.nbytes <= _MOST_LOADED_BYTES else each
        arrays[str(name)] = values, about, tuple(map(str, each.dims))
    # Attributes outlive slicing, so a transform among them may no longer be this array's.
    attributes = {key: value for key, value in image.attrs.items() if key != "transform"}
    raster = _from_variables(arrays, attributes, centres, options)
    place = _rotated_position(held, raster.shape) or raster.georeference
    stated = held[mappings[0]].attrs if mappings else attributes
    crs = next((stated[key] for key in ("crs_wkt", "spatial_ref", "crs") if key in stated), "")
    if place and not place.crs:
        place = msgspec.structs.replace(place, crs=str(crs))
    return replace(raster, georeference=place)


def _rotated_position(held: Mapping[Any, Any], shape: tuple[int, ...]) -> Georeference | None:
    """From `xc` and `yc`, in which rioxarray gives the pixel centres of a rotated grid."""
    if not all(name in held and held[name].ndim == 2 for name in ("xc", "yc")) or 1 in shape[:2]:
        return None
    terms = []
    for name in ("xc", "yc"):
        centres = _rows_first(held[name]).values.astype(float)
        first, rows, cols = centres[0, 0], *(np.arange(size) for size in centres.shape)
        down, across = (centres[-1, 0] - first) / rows[-1], (centres[0, -1] - first) / cols[-1]
        strays = np.abs(centres - first - down * rows[:, None] - across * cols).max()
        if not strays <= 0.1 * np.hypot(down, across):
            return None
        terms += [across, down, first - (across + down) / 2]
    a, b, c, d, e, f = map(float, terms)
    return Georeference((a, b, c, d, e, f))


def _from_spectral(image: Any, centres: Any) -> Raster:
    """The header is read again from the file: Spectral Python ignores gains, fill and position."""
    whole, top, left = image, 0, 0
    while hasattr(whole, "parent"):  # a `SubImage`
        whole, top, left = whole.parent, top + whole.row_offset, left + whole.col_offset
    try:
        raster = open_raster(whole.filename)
    except (PlumelabError, AttributeError):
        raster = None
    if raster and raster.shape != tuple(whole.shape):
        raster = None
    if not (raster and image is whole and _is(image, "spectral.io.spyfile", "SpyFile")):
        raster = _loaded_spectral(image, raster, top, left)
    own = image.bands
    if own.centers is not None and not _same(own.centers, raster.centres):
        widths = None if own.bandwidths is None else _numbers(own.bandwidths)
        raster = replace(_with_centres(raster, own.centers), widths=widths)
        raster = replace(raster, axis_unit=own.band_unit or "")
    return _with_centres(raster, centres)


def _loaded_spectral(image: Any, described: Raster | None, top: int, left: int) -> Raster:
    """The image's own values, which may be a part of its file's or have been changed since."""
    rows, cols, _ = image.shape
    held = isinstance(image, np.ndarray)
    values = np.asarray(image if held else image.read_subregion((0, rows), (0, cols)))
    decoding = Decoding()
    # Spectral Python has applied that one factor itself.
    unscaled = "reflectance scale factor" not in image.metadata
    if described and isinstance(described.source, MappedSource) and unscaled:
        decoding = described.source.layout.decoding
    source = _HeldSource(values, Layout(values.shape, (0, 1, 2), values.dtype, decoding))
    if not described:
        return Raster(source, notes=("No header was found: only the image's bands are known.",))
    if (place := described.georeference) and (top or left):
        place = place.cropped(top, left)
    return replace(described, source=source, georeference=place, files=(), settled=False)
