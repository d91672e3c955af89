"""Finding the image among a container's arrays, and which of its axes is the bands."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plumelab.core.errors import ChoiceNeeded
from plumelab.formats.band_response import line_shape_in
from plumelab.formats.container_bands import CENTRES, GOOD, WIDTHS, band_list
from plumelab.formats.container_position import COORDINATE, find_position
from plumelab.formats.given_wavelengths import listed_count
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_shape, check_version, text_of
from plumelab.formats.sources import StackedSource
from plumelab.formats.variables import Container, Variable
from plumelab.formats.writing import FORMAT_VERSION
from plumelab.model.cube import OpenOptions

# HyTES, EMIT, NEON and Plumelab's own files, all of which put the bands last.
_PRODUCTS = ("radiance_data", "radiance", "reflectance_data", "reflectance")
_SPECTRA = re.compile(r"(?i)radian|reflectan|^(rad|rdn|rfl)$")
_AUXILIARY = re.compile(
    r"(?i)mask|truth|label|uncert|error|noise|qual|flag|ancillary|geom|rgb|preview|quicklook|"
    r"(?<![a-z])(gt|obs|loc|glt|igm|qa|qc|nesr|std)(?![a-z])"
)
_MASK = re.compile(r"(?i)mask|truth|label|plume|map|gt")
_BAND_DIMENSION = re.compile(r"(?i)band|wave|channel|spectr|lambda")
_FEW_BANDS = 16


def raster_in(container: Container, options: OpenOptions, mask: bool = False) -> Raster:
    """Call it inside `reading`. With `mask`, one two-dimensional array is preferred to a cube."""
    check_version(int(container.attributes.get("plumelab_version", 0)), FORMAT_VERSION)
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
    centres = band_list(container, first, CENTRES, bands)
    widths, good = (band_list(container, first, kind, bands) for kind in (WIDTHS, GOOD))
    if centres and centres.rivals and not (mask or options.wavelengths):
        raise ChoiceNeeded(
            f"{container.path} does not say whether the wavelengths of {first.name} are "
            f"{' or '.join((centres.name, *centres.rivals))}. "
            "Give them as FIRST:LAST, or as a text file with one centre per band.",
            "wavelengths",
        )
    if centres and centres.variation:
        notes.append(
            f"The band centres in {centres.name} vary across the columns by up to "
            f"{centres.variation:.2f} of a band; their median is used."
        )
    if (names := container.named("band_names")) and names[0].shape == (bands,):
        raster = replace(raster, band_names=tuple(map(text_of, names[0].load())))
    bad = np.flatnonzero(good.values == 0) if good and len(good.values) == bands else np.array([])
    unit = first.text("units", "Units", "unit", "radiance_units")
    line_shape = line_shape_in({**container.attributes, **first.attributes}, notes)
    return replace(
        raster,
        georeference=find_position(container, first, axis, raster.shape, notes),
        files=(container.path,),
        notes=tuple(notes),
        centres=centres.values if centres else None,
        widths=widths.values if widths else None,
        axis_unit=centres.unit if centres else "",
        value_unit=unit or ("reflectance" if "reflectance" in first.short_name.lower() else ""),
        bad_bands=tuple(bad.tolist()),
        synthetic=bool(np.any(container.attributes.get("synthetic", 0))),
        settled="plumelab_version" in container.attributes,
        line_shape=line_shape,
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
        if not (COORDINATE.match(each.short_name) or CENTRES.search(each.short_name))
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
    centres = band_list(container, cube, CENTRES, *cube.shape)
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
