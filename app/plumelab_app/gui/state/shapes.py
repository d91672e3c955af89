"""The geometry of editing a region or plume with the mouse. Points are (row, column)."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from plumelab.model.plume import Region, Shape
from plumelab.simulate.regions import outline

Point = tuple[float, float]
Shaped = TypeVar("Shaped", bound=Region)

_SMALLEST = 2.0  # pixels; anything less could fall between pixel centres
_REACH = 16.0  # screen points between a shape and the grips that stand off from it
_MOST_VERTEX_GRIPS = 16


class Grip(NamedTuple, Generic[Shaped]):
    verb: str  # "Resize", "Rotate" or "Reshape"
    point: Point
    pull: Callable[[Point], Shaped]  # the shape with this grip pulled to a point


def centre_of(region: Region) -> Point:
    if region.shape != "polygon":
        return region.centre
    corners = outline(region)
    return _point((corners.min(0) + corners.max(0)) / 2)


def size_of(region: Region) -> Point:
    return _point(np.ptp(outline(region), axis=0)) if region.shape == "polygon" else region.size


def contains(region: Region, point: Point) -> bool:
    """By the even-odd rule."""
    (rows, cols), (row, col) = outline(region).T, point
    next_rows, next_cols = np.roll(rows, -1), np.roll(cols, -1)
    crossing = (rows <= row) != (next_rows <= row)
    share = (row - rows[crossing]) / (next_rows - rows)[crossing]
    return bool((cols[crossing] + share * (next_cols - cols)[crossing] > col).sum() % 2)


def moved(region: Shaped, by: Point, within: tuple[int, int]) -> Shaped:
    """Its centre stays inside the image, so that it cannot be lost off the edge."""
    centre = np.array(centre_of(region))
    shift = np.clip(centre + by, 0, np.subtract(within, 1)) - centre
    if region.shape == "polygon":
        return _with_vertices(region, outline(region) + shift)
    return replace(region, centre=_point(centre + shift))


def resized(region: Shaped, size: Point) -> Shaped:
    size = max(size[0], _SMALLEST), max(size[1], _SMALLEST)
    if region.shape != "polygon":
        return replace(region, size=size)
    centre, factor = centre_of(region), np.divide(size, np.maximum(size_of(region), 1e-6))
    return _with_vertices(region, (outline(region) - centre) * factor + centre)


def turned(region: Shaped, degrees: float) -> Shaped:
    """Anticlockwise on screen."""
    if region.shape != "polygon":
        return replace(region, angle=round((region.angle + degrees + 180) % 360 - 180, 1))
    centre = centre_of(region)
    return _with_vertices(region, (outline(region) - centre) @ _rotation(degrees).T + centre)


def as_shape(region: Shaped, shape: Shape) -> Shaped:
    """Another kind of shape in the same place."""
    if shape != "polygon":
        return replace(
            region, shape=shape, centre=centre_of(region), size=size_of(region), vertices=()
        )
    corners = outline(region)
    corners = corners[:: math.ceil(len(corners) / 12)]
    return _with_vertices(replace(region, shape=shape, angle=0.0), corners)


def spanning(shape: Shape, start: Point, end: Point) -> Region:
    """The shape that a drag draws. Wind blows along the drag; other shapes fill its box."""
    centre, (down, along) = _point(np.add(start, end) / 2), np.subtract(end, start)
    if shape != "wind":
        return resized(Region(shape=shape, centre=centre), _point(np.abs([down, along])))
    length = math.hypot(down, along)
    region = resized(Region(shape=shape, centre=centre), _point((0.4 * length, length)))
    return turned(region, math.degrees(math.atan2(-down, along)))


def polygon(points: Sequence[Point]) -> Region:
    return _with_vertices(Region(shape="polygon"), np.array(points))


def grips(region: Shaped, zoom: float) -> list[Grip[Shaped]]:
    """`zoom` is in screen points per pixel."""
    centre, half, reach = np.array(centre_of(region)), np.divide(size_of(region), 2), _REACH / zoom
    rotation = _rotation(0 if region.shape == "polygon" else region.angle)
    arm = rotation @ (0, half[1] + reach)

    def turn(point: Point) -> Shaped:
        return turned(region, _bearing(point - centre) - _bearing(arm))

    found = [Grip("Rotate", _point(centre + arm), turn)]
    if region.shape != "polygon":
        corners = (np.array([down, along]) for down in (-1, 1) for along in (-1, 1))
        return found + [_corner_grip(region, signs) for signs in corners]

    def scale(point: Point) -> Shaped:
        return resized(region, _point(2 * (point - centre - reach / 2)))

    found.append(Grip("Resize", _point(centre + half + reach / 2), scale))
    if len(region.vertices) <= _MOST_VERTEX_GRIPS:
        found += [_vertex_grip(region, index) for index in range(len(region.vertices))]
    return found


def _corner_grip(region: Shaped, signs: np.ndarray) -> Grip[Shaped]:
    rotation = _rotation(region.angle)
    to_corner = rotation @ (signs * region.size) / 2
    anchor = region.centre - to_corner

    def pull(point: Point) -> Shaped:
        size = np.maximum(signs * (rotation.T @ (point - anchor)), _SMALLEST)
        centre = anchor + rotation @ (signs * size) / 2
        return replace(region, centre=_point(centre), size=_point(size))

    return Grip("Resize", _point(region.centre + to_corner), pull)


def _vertex_grip(region: Shaped, index: int) -> Grip[Shaped]:
    def pull(point: Point) -> Shaped:
        corners = outline(region)
        corners[index] = point
        return _with_vertices(region, corners)

    return Grip("Reshape", region.vertices[index], pull)


def _rotation(degrees: float) -> np.ndarray:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cosine, -sine], [sine, cosine]])


def _bearing(offset: np.ndarray) -> float:
    return math.degrees(math.atan2(-offset[0], offset[1]))


def _point(values: Sequence[float] | np.ndarray) -> Point:
    return round(float(values[0]), 2), round(float(values[1]), 2)


def _with_vertices(region: Shaped, corners: np.ndarray) -> Shaped:
    return replace(region, vertices=tuple(map(_point, corners)))
