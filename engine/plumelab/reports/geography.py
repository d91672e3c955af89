"""Places, distances and directions on an image, as figures, tables and the window give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import number
from plumelab.formats import position
from plumelab.model.cube import Georeference
from plumelab.model.settings import Settings
from plumelab.results.result import Result

Point = tuple[float, float]  # row, column
_EQUATOR, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669438  # WGS 84
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
_IMAGE = ("top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left")


class Bearings(NamedTuple):
    """What a scale bar and a north arrow need, at one place."""

    metres: tuple[float, float] | None  # from row to row, and from column to column
    north: Point | None  # a unit step towards true north


@dataclass(frozen=True)
class Geography:
    place: Georeference | None = None
    pixel_size: float | None = None  # metres, for an image whose position gives none

    @classmethod
    def given(cls, place: Georeference | None, settings: Settings) -> "Geography":
        reach, angle = settings.plume_range, settings.ifov
        return cls(place, settings.pixel_size or (reach and angle and reach * angle / 1000))

    @classmethod
    def of(cls, result: Result) -> "Geography":
        return cls.given(result.provenance.georeference, result.settings)

    @cached_property
    def on_earth(self) -> bool:
        """A system that cannot be used costs the degrees, and not the whole report."""
        try:
            return bool(self.place and np.isfinite(position.to_lonlat(self.place, 0, 0)).all())
        except PlumelabError:
            return False

    @cached_property
    def has_grid(self) -> bool:
        """Whether its map coordinates are something other than degrees."""
        if not (self.place and self.on_earth):
            return self.place is not None
        return not position.coordinate_system(self.place).is_geographic

    @cached_property
    def system(self) -> str:
        """The coordinate system's name; empty without a position."""
        if not (place := self.place):
            return ""
        name = position.system_name(place) if self.on_earth else "a map of unknown system"
        if place.geolocation:
            return f"{name}, from each pixel's own position"
        return name + ", from ground control points" * bool(place.control_points)

    def degrees(self, rows: ArrayLike, cols: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude on WGS 84, if it is `on_earth`."""
        assert self.place
        return position.to_lonlat(self.place, rows, cols)

    def coordinates(self, points: Sequence[Point | None]) -> dict[str, list[float | None]]:
        """Columns for a table, by their headings."""
        rows, cols = np.reshape([point or (0, 0) for point in points], (-1, 2)).T
        found: dict[str, np.ndarray] = {}
        if self.on_earth:
            found["Latitude"], found["Longitude"] = self.degrees(rows, cols)[::-1]
        if self.place and self.has_grid:
            found["Map x"], found["Map y"] = position.to_map(self.place, rows, cols)
        return {
            name: [
                value if point else None for point, value in zip(points, each.tolist(), strict=True)
            ]
            for name, each in found.items()
        }

    def degrees_text(self, point: Point) -> str:
        if not self.on_earth:
            return ""
        longitude, latitude = map(float, self.degrees(*point))
        return f"{angle_text(latitude, 'NS')}, {angle_text(longitude, 'EW')}"

    def grid_text(self, point: Point) -> str:
        if not (self.place and self.has_grid):
            return ""
        x, y = map(float, position.to_map(self.place, *point))
        return f"x {x:,.1f}, y {y:,.1f}".replace("-", "−")

    def text(self, point: Point) -> str:
        """The best description that there is."""
        return self.degrees_text(point) or self.grid_text(point) or pixel_text(point)

    def ground(self, point: Point) -> Bearings:
        size = None
        if self.place and (self.on_earth or not self.place.crs):
            size = position.pixel_size(self.place, *point)
        size = size or ((self.pixel_size, self.pixel_size) if self.pixel_size else None)
        if not self.on_earth:
            return Bearings(size, None)
        steps = np.array(
            [self._offset(np.subtract(point, by), np.add(point, by)) for by in 5 * np.eye(2)]
        )
        north = np.linalg.lstsq(steps[:, :2].T, (0, 1))[0]
        return Bearings(size, tuple(north / (np.hypot(*north) or 1)))

    def measure(self, start: Point, end: Point) -> tuple[float | None, float | None]:
        """Metres, and degrees clockwise from true north, where they can be known."""
        if self.on_earth:
            east, north, up = self._offset(start, end)
            half_turn = math.asin(min(math.hypot(east, north, up) / 2 / _EQUATOR, 1))
            return 2 * _EQUATOR * half_turn, math.degrees(math.atan2(east, north)) % 360
        size = self.ground(start).metres
        return size and float(np.hypot(*np.subtract(end, start) * size)), None

    def measure_text(self, start: Point, end: Point) -> str:
        metres, bearing = self.measure(start, end)
        parts = (
            "" if metres is None else length_text(metres),
            "" if bearing is None else f"{round(bearing) % 360:03}°",
            f"{math.dist(start, end):,.1f} pixels",
        )
        return " · ".join(filter(None, parts))

    def bearing(self, point: Point | None, heading: float | None) -> float | None:
        """`heading`, which is clockwise from the image's top, as clockwise from true north."""
        if point is None or heading is None or not self.on_earth:
            return None
        turn = math.radians(heading)
        return self.measure(point, (point[0] - 5 * math.cos(turn), point[1] + 5 * math.sin(turn)))[
            1
        ]

    def heading_text(self, point: Point, heading: float) -> str:
        if (bearing := self.bearing(point, heading)) is None:
            return f"towards the image's {_IMAGE[round(heading / 45) % 8]}"
        return f"towards the {_COMPASS[round(bearing / 45) % 8]} ({round(bearing) % 360:03}°)"

    def _offset(self, start: ArrayLike, end: ArrayLike) -> np.ndarray:
        """Metres east, north and up, through the Earth, which holds at a pole and across 180°."""
        longitude, latitude = np.radians(self.degrees(*np.transpose([start, end])))
        cos, sin, squared = np.cos(latitude), np.sin(latitude), _ECCENTRICITY_SQUARED
        up = np.array([cos * np.cos(longitude), cos * np.sin(longitude), sin])
        places = _EQUATOR / np.sqrt(1 - squared * sin**2) * up * [[1], [1], [1 - squared]]
        east = np.array([-np.sin(longitude[0]), np.cos(longitude[0]), 0])
        return np.array([east, np.cross(up[:, 0], east), up[:, 0]]) @ (places[:, 1] - places[:, 0])


def pixel_text(point: Point) -> str:
    return f"row {round(point[0])}, column {round(point[1])}"


def angle_text(degrees: float, sides: str, decimals: int = 5) -> str:
    return f"{abs(degrees):.{decimals}f}°\u00a0{sides[degrees < 0]}"


def length_text(metres: float) -> str:
    return f"{number(metres / 1000)} km" if metres >= 1000 else f"{number(metres)} m"


def round_length(most: float) -> float:
    """The longest round length within `most`."""
    unit = 10.0 ** math.floor(math.log10(most))
    return unit * max(step for step in (1, 2, 5) if step * unit <= most or step == 1)
