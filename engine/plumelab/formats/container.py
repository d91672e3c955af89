"""Finding the image among a container's arrays, with its wavelengths and its position."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from plumelab.errors import ChoiceNeeded
from plumelab.formats.given_wavelengths import listed_count
from plumelab.formats.map_info import parse_map_info
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_shape, text_of
from plumelab.formats.sources import StackedSource
from plumelab.formats.units import axis_unit_in
from plumelab.formats.variables import Variable, numbers_in
from plumelab.formats.writing import check_version
from plumelab.scene.cube import Georeference, OpenOptions

# HyTES, EMIT, NEON and Plumelab's own files, all of which put the bands last.
_PRODUCTS = ("radiance_data", "radiance", "reflectance_data", "reflectance")
_SPECTRA = re.compile(r"(?i)radian|reflectan|^(rad|rdn|rfl)$")
_AUXILIARY = re.compile(
    r"(?i)mask|truth|label|uncert|error|noise|qual|flag|ancillary|geom|rgb|preview|quicklook|"
    r"(?<![a-z])(gt|obs|loc|glt|igm|qa|qc|nesr|std)(?![a-z])"
)
_MASK = re.compile(r"(?i)mask|truth|label|plume|map|gt")
_COORDINATE = re.compile(r"(?i)^(lat|lon|latitude|longitude|x|y)$")
_CENTRES = re.compile(
    r"(?i)wave|lambda|micron|cent(re|er)|^(wl|wvl|wv|wav|wn|nu|freq\w*|bands?)(_|s?$)"
)
_WIDTHS = re.compile(r"(?i)fwhm|width")
_GOOD = re.compile(r"(?i)^(good_(wavelengths|bands)|bbl)$")
_BAND_DIMENSION = re.compile(r"(?i)band|wave|channel|spectr|lambda")
_FEW_BANDS = 16


@dataclass(frozen=True, eq=False)
class Container:
    path: Path
    variables: Sequence[Variable]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    bands_last: bool = False  # by the format's convention

    def named(self, name: str) -> list[Variable]:
        wanted = name.strip().strip("/")
        exact = [each for each in self.variables if each.name == wanted]
        return exact or [each for each in self.variables if each.short_name == wanted]

    def images(self, dimensions: int) -> list[Variable]:
        return [each for each in self.variables if each.numeric and len(each.shape) == dimensions]


@dataclass(frozen=True, eq=False)
class _PerBand:
    name: str
    values: np.ndarray
    unit: str = ""
    variation: float = 0.0  # across the detector's columns, in band spacings


def raster_in(container: Container, options: OpenOptions, mask: bool = False) -> Raster:
    """Call it inside `reading`. With `mask`, one two-dimensional array is preferred to a cube."""
    check_version(int(container.attributes.get("plumelab_version", 0)))
    notes: list[str] = []
    chosen = _named(container, options.array) if options.array else _choose(container, mask, notes)
    if len(chosen[0].shape) == 2:
        parts = tuple(each.source() for each in chosen)
        raster = Raster(StackedSource(parts), tuple(each.short_name for each in chosen))
        axis = 2
    else:
        axis = _band_axis(container, chosen[0], options, notes)
        raster = Raster(chosen[0].source(axis))
    check_shape(raster.shape)
    bands, first = raster.shape[2], chosen[0]
    centres = _per_band(container, first, _CENTRES, bands)
    widths, good = (_per_band(container, first, kind, bands) for kind in (_WIDTHS, _GOOD))
    if centres and centres.variation:
        notes.append(
            f"The band centres in {centres.name} vary across the columns by up to "
            f"{centres.variation:.2f} of a band; their median is used."
        )
    if (names := container.named("band_names")) and names[0].shape == (bands,):
        raster = replace(raster, band_names=tuple(map(text_of, names[0].load())))
    bad = np.flatnonzero(good.values == 0) if good and len(good.values) == bands else np.array([])
    unit = first.text("units", "Units", "unit", "radiance_units")
    return replace(
        raster,
        georeference=_georeference(container, first, axis, raster.shape, notes),
        files=(container.path,),
        notes=tuple(notes),
        centres=centres.values if centres else None,
        widths=widths.values if widths else None,
        axis_unit=centres.unit if centres else "",
        value_unit=unit or ("reflectance" if "reflectance" in first.short_name.lower() else ""),
        bad_bands=tuple(bad.tolist()),
        synthetic=bool(np.any(container.attributes.get("synthetic", 0))),
        settled="plumelab_version" in container.attributes,
    )


def _ask_array(container: Container, question: str, among: Sequence[Variable]) -> ChoiceNeeded:
    return ChoiceNeeded(f"{container.path} {question}", "array", [each.name for each in among])


def _named(container: Container, names: str) -> list[Variable]:
    images, chosen = [*container.images(3), *container.images(2)], []
    for name in [names] if container.named(names) else names.split(","):
        found = [each for each in container.named(name) if each in images]
        if len(found) != 1:
            raise _ask_array(container, f"has no one image called “{name}”.", found or images)
        chosen += found
    if len(chosen) > 1 and {each.shape for each in chosen} != {chosen[0].shape[:2]}:
        raise ValueError("arrays that are to be bands must be two-dimensional and of one size")
    return chosen


def _choose(container: Container, mask: bool, notes: list[str]) -> list[Variable]:
    cubes = container.images(3)
    planes = [
        each
        for each in container.images(2)
        if not (_COORDINATE.match(each.short_name) or _CENTRES.search(each.short_name))
    ]
    planes = [each for each in planes if min(each.shape) > 1] or planes
    if mask and planes:
        planes = [each for each in planes if _MASK.search(each.short_name)] or planes
        if len(planes) > 1:
            raise _ask_array(container, "holds several images.", planes)
        return planes
    if not cubes:
        if not planes:
            held = ", ".join(f"{each.name} {each.shape}" for each in container.variables[:8])
            raise ValueError(f"it holds no image, only {held}" if held else "it holds no arrays")
        sizes = Counter(each.shape for each in planes)
        usual = max(sizes, key=lambda shape: sizes[shape] * shape[0] * shape[1])
        return [each for each in planes if each.shape == usual]
    likely = cubes
    for test in (
        lambda each: not _AUXILIARY.search(each.name),
        lambda each: _listed_length(container, each) in each.shape,
        lambda each: _SPECTRA.search(each.short_name),
    ):
        likely = [each for each in likely if test(each)] or likely
    if len(likely) > 1:
        shapes = ", ".join(f"{each.name} {each.shape}" for each in likely[:8])
        raise _ask_array(container, f"holds several cubes: {shapes}.", cubes)
    if len(cubes) > 1:
        notes.append(f"Of {len(cubes)} three-dimensional arrays, {likely[0].name} is read.")
    return likely


def _listed_length(container: Container, cube: Variable) -> int | None:
    centres = _per_band(container, cube, _CENTRES, *cube.shape)
    return len(centres.values) if centres else None


def _band_axis(container: Container, cube: Variable, options: OpenOptions, notes: list[str]) -> int:
    shape = cube.shape
    if options.band_axis is not None:
        if not -3 <= options.band_axis < 3:
            raise ValueError(f"the band axis must be 0, 1 or 2, not {options.band_axis}")
        return options.band_axis % 3
    names = [cube.dimensions[axis] for axis in cube.kept_axes] if cube.dimensions else []
    named = [axis for axis, name in enumerate(names) if _BAND_DIMENSION.search(name)]
    length = listed_count(options) or _listed_length(container, cube)
    fitting = [axis for axis in range(3) if shape[axis] == length]
    for axes in (named, fitting):
        if len(axes) == 1:
            return axes[0]
    usual = container.bands_last or cube.short_name.lower() in _PRODUCTS
    if usual and length and (2 in fitting or not fitting):
        return 2
    if length and not fitting:
        raise ChoiceNeeded(
            f"{container.path} lists {length} wavelengths, but {cube.name} has shape {shape}.",
            "wavelengths",
        )
    for axis in (2, 0, 1) if not fitting else ():
        others = [size for other, size in enumerate(shape) if other != axis]
        few = axis != 1 and shape[axis] <= _FEW_BANDS and 2 * shape[axis] <= min(others)
        if few or others[0] == others[1] != shape[axis]:
            notes.append(f"Axis {axis} of {shape} is taken to be the bands.")
            return axis
    if container.bands_last and not fitting:
        notes.append(f"Axis 2 of {shape} is taken to be the bands, as is usual in MATLAB.")
        return 2
    why = f"its {length} wavelengths fit more than one" if fitting else "it has no wavelengths"
    raise ChoiceNeeded(
        f"Which axis of {cube.name} {shape} in {container.path} is the bands? It does not say, "
        f"and {why}.",
        "band_axis",
        [str(axis) for axis in fitting or range(3)],
    )


def _per_band(
    container: Container, image: Variable, kind: re.Pattern[str], *lengths: int
) -> _PerBand | None:
    """The list of this kind nearest to `image`, and of one of these lengths if any is."""

    def is_kind(name: str) -> bool:
        other = kind is _CENTRES and re.search(r"(?i)fwhm|width|good|unit|lat|lon|freq.*unit", name)
        return bool(kind.search(name)) and not other

    found = []
    for attributes in (image.attributes, container.attributes):
        stated = " ".join(
            text_of(attributes[key]) for key in attributes if re.match(r"(?i)wave\w*.units?$", key)
        )
        for key in filter(is_kind, attributes):
            if (values := numbers_in(attributes[key])) is not None and len(values) in lengths:
                found.append(_PerBand(key, values, f"{stated} {key}"))
    nearest_first = sorted(
        (each for each in container.variables if each.numeric and is_kind(each.short_name)),
        key=lambda each: (
            -len(set(PurePosixPath(each.name).parents) & set(PurePosixPath(image.name).parents)),
            "wavel" not in each.short_name.lower(),
        ),
    )
    for variable in nearest_first[:16]:
        if variable.small and len(variable.shape) <= 2 and (listed := _as_list(variable)):
            found.append(listed)
    if kind is _CENTRES:
        found = [each for each in found if not _is_counting(each)]
    fitting = [each for each in found if len(each.values) in lengths]
    longer = [each for each in found if len(each.values) > 1 or kind is _WIDTHS]
    return next(iter(fitting or longer), None)


def _is_counting(listed: _PerBand) -> bool:
    """Band numbers, or a netCDF dimension without values, rather than wavelengths."""
    values = listed.values
    whole = not listed.name.lower().rpartition("/")[2].startswith("wave") and not (values % 1).any()
    return not values.any() or (whole and values.max() < 300) or np.isnan(values).all()


def _as_list(variable: Variable) -> _PerBand | None:
    """A vector, or the median of a matrix with one spectral axis for each detector column."""
    if "not a netCDF variable" in variable.text("NAME"):
        return None
    values = np.atleast_1d(variable.values().squeeze())
    unit = axis_unit_in(variable.text("units", "Units", "unit")) or variable.short_name
    if values.ndim == 1:
        return _PerBand(variable.name, values, unit)
    values = np.where(values > 0, values, np.nan)
    if np.isnan(values).all():
        return None
    changes = [np.nansum(abs(np.diff(values, axis=axis))) for axis in range(2)]
    values = values if changes[1] >= changes[0] else values.T
    values = values[np.isfinite(values).all(1)]
    if not len(values):
        return None
    middle = np.median(values, axis=0)
    spacing = np.median(abs(np.diff(middle))) or np.inf
    return _PerBand(variable.name, middle, unit, float(abs(values - middle).max() / spacing))


def _georeference(
    container: Container, image: Variable, axis: int, shape: tuple[int, int, int], notes: list[str]
) -> Georeference | None:
    attributes = container.attributes

    def text(name: str) -> str:
        found = [each for each in container.named(name) if each.small]
        return text_of(found[0].load()) if found else ""

    try:
        if "plumelab_version" in attributes and "transform" in attributes:
            a, b, c, d, e, f = map(float, attributes["transform"])
            words = text_of(attributes.get("envi_map_info", ""))
            crs = text_of(attributes.get("crs", ""))
            return Georeference((a, b, c, d, e, f), crs, tuple(filter(None, words.split(", "))))
        if words := text("Map_Info"):
            code = text("EPSG Code")
            items = [item.strip() for item in words.split(",")]
            return parse_map_info(items, f"EPSG:{int(code)}" if code else "")
        return _from_coordinates(container, image, axis, shape)
    except (ValueError, TypeError) as error:
        notes.append(f"The file's map information cannot be used ({error}).")
        return None


def _from_coordinates(
    container: Container, image: Variable, axis: int, shape: tuple[int, int, int]
) -> Georeference | None:
    """From evenly spaced coordinates of the pixel centres, as in CF netCDF."""
    names = [image.dimensions[at] for at in image.kept_axes] if image.dimensions else []
    names = [name for at, name in enumerate(names) if at != axis]
    if len(names) != 2 or not all(map(_COORDINATE.match, names)):
        return None
    edges = []
    for name, size in zip(names, shape, strict=False):
        found = [each for each in container.named(name) if each.shape == (size,) and each.small]
        if not found or size < 2:
            return None
        centres = found[0].values()
        step = float(centres[-1] - centres[0]) / (size - 1)
        if not step or not np.allclose(np.diff(centres), step, rtol=0.02, atol=0):
            return None
        edges.append((step, float(centres[0]) - step / 2))
    (down, top), (across, left) = edges
    mapping = container.named(image.text("grid_mapping"))
    crs = mapping[0].text("crs_wkt", "spatial_ref") if mapping else ""
    crs = crs or ("EPSG:4326" if names[0].lower().startswith(("lat", "lon")) else "")
    if names[0].lower().startswith(("x", "lon")):
        return Georeference((0.0, down, top, across, 0.0, left), crs)
    return Georeference((across, 0.0, left, 0.0, down, top), crs)
