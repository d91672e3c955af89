"""Finding an image's place on the map among a container's arrays and attributes."""

import re

import msgspec
import numpy as np

from plumelab.formats.geolocation import from_lonlat
from plumelab.formats.map_info import parse_map_info
from plumelab.formats.reading import text_of
from plumelab.formats.variables import Container, Variable
from plumelab.model.cube import Georeference

COORDINATE = re.compile(r"(?i)^(lat|lon|latitude|longitude|x|y)$")


def find_position(
    container: Container, image: Variable, axis: int, shape: tuple[int, int, int], notes: list[str]
) -> Georeference | None:
    attributes = container.attributes

    def text(name: str) -> str:
        found = [each for each in container.named(name) if each.small]
        return text_of(found[0].load()) if found else ""

    try:
        if stored := container.named("plumelab_position"):
            return msgspec.msgpack.decode(stored[0].load().tobytes(), type=Georeference)
        if "plumelab_version" in attributes and "transform" in attributes:
            a, b, c, d, e, f = map(float, attributes["transform"])
            words = text_of(attributes.get("envi_map_info", ""))
            crs = text_of(attributes.get("crs", ""))
            return Georeference((a, b, c, d, e, f), crs, tuple(filter(None, words.split(", "))))
        if words := text("Map_Info"):
            code = text("EPSG Code")
            items = [item.strip() for item in words.split(",")]
            return parse_map_info(items, f"EPSG:{int(code)}" if code else "", notes)
        regular = _from_coordinates(container, image, axis, shape)
        if regular and regular.crs:
            return regular
        return _from_swath(container, shape, notes) or regular
    except (ValueError, TypeError) as error:
        notes.append(f"The file's map information cannot be used ({error}).")
        return None


def _from_swath(
    container: Container, shape: tuple[int, int, int], notes: list[str]
) -> Georeference | None:
    """From a longitude and a latitude for each pixel, as in EMIT's `location` group."""
    planes = []
    for name, unit in ((r"lon(g|gitude)?", "east"), (r"lat(itude)?", "north")):
        found = [
            each
            for each in container.images(2)
            if min(each.shape) > 1
            and (
                re.fullmatch(rf"(?i)(pixel_)?{name}s?", each.short_name)
                or re.fullmatch(rf"degrees?_{unit}", each.text("units"))
            )
        ]
        if not found:
            return None
        if not (fitting := [each for each in found if each.shape == shape[:2]]):
            raise ValueError(f"{found[0].name} has shape {found[0].shape}, not {shape[:2]}")
        planes.append(fitting[0])
    return from_lonlat(planes[0].values(), planes[1].values(), notes)


def _from_coordinates(
    container: Container, image: Variable, axis: int, shape: tuple[int, int, int]
) -> Georeference | None:
    """From evenly spaced coordinates of the pixel centres, as in CF netCDF."""
    names = [image.dimensions[at] for at in image.kept_axes] if image.dimensions else []
    names = [name for at, name in enumerate(names) if at != axis]
    if len(names) != 2 or not all(map(COORDINATE.match, names)):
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
