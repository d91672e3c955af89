"""Where a pixel is, for every kind of georeferencing.

Whole rows and columns are pixel centres, so the image's top-left corner is (−0.5, −0.5).
"""

import re
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Georeference

if TYPE_CHECKING:
    from rasterio.crs import CRS

WGS84 = "EPSG:4326"
EQUATOR, ECCENTRICITY_SQUARED = 6378137.0, 0.00669438
_METRES = {"meters": 1.0, "feet": 0.3048, "km": 1000.0, "yards": 0.9144, "miles": 1609.344}

Coordinates = tuple[np.ndarray, np.ndarray]


def to_map(place: Georeference, rows: ArrayLike, cols: ArrayLike) -> Coordinates:
    """x and y in `place.crs`. Rows and columns are broadcast together."""
    down, across = np.broadcast_arrays(np.add(rows, 0.5), np.add(cols, 0.5))
    if place.control_points and down.size:
        from rasterio.control import GroundControlPoint
        from rasterio.transform import GCPTransformer

        points = [GroundControlPoint(*point) for point in place.control_points]
        with GCPTransformer(points) as polynomial:
            x, y = np.reshape(
                polynomial.xy(down.ravel(), across.ravel(), offset="ul"), (2, *down.shape)
            )
        return x, y
    a, b, c, d, e, f = place.transform
    x, y = a * across + b * down + c, d * across + e * down + f
    if not place.geolocation:
        return x, y
    from plumelab.formats.geolocation import departures

    east, north = departures(place.geolocation, down - 0.5, across - 0.5)
    return x + east, y + north


def to_lonlat(place: Georeference, rows: ArrayLike, cols: ArrayLike) -> Coordinates:
    """WGS 84 degrees, with longitude from −180 to 180. An error unless `is_on_earth`."""
    if not is_on_earth(place):
        raise PlumelabError("The image's map coordinates are not tied to the Earth.")
    longitude, latitude = reprojected(place, WGS84, *to_map(place, rows, cols))
    return (longitude + 180) % 360 - 180, latitude


def reprojected(place: Georeference, crs: str, x: np.ndarray, y: np.ndarray) -> Coordinates:
    """Map coordinates of `place` in another system. An unnamed one is taken to be the same."""
    if not (crs and place.crs) or crs == place.crs:
        return x, y
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    try:
        moved = transform(coordinate_system(place), _system(crs), np.ravel(x), np.ravel(y))
    except CPLE_BaseError as error:
        raise PlumelabError(f"The image's map coordinates cannot be converted: {error}") from error
    return np.reshape(moved[0], np.shape(x)), np.reshape(moved[1], np.shape(x))


def is_on_earth(place: Georeference | None) -> bool:
    if not (place and place.crs):
        return False
    system = coordinate_system(place)
    return bool(system.is_geographic or system.is_projected)


def system_name(place: Georeference) -> str:
    """Such as "WGS 84 / UTM zone 10N (EPSG:32610)"."""
    coded = place.crs.upper().startswith("EPSG:")
    words = (coordinate_system(place).to_wkt() if coded else place.crs).split('"')
    name = words[1].replace("_", " ") if len(words) > 1 else "an unnamed system"
    if name == "unnamed" and (parts := re.findall(r'(?:GEOGCS|PROJECTION)\["([^"]+)', place.crs)):
        unit = coordinate_system(place).units_factor[0].lower()
        name = f"{' / '.join(parts).replace('_', ' ')} ({unit})"
    return f"{name} ({place.crs})" if coded else name


def pixel_size(place: Georeference, row: float = 0, col: float = 0) -> tuple[float, float] | None:
    """Metres on the ground from row to row and column to column; None if the unit is unknown."""
    reach = 0.5 if place.is_affine else 5  # over several lines, since an aircraft rolls
    rows, cols = row + reach * np.array([-1, 1, 0, 0]), col + reach * np.array([0, 0, -1, 1])

    def lengths(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.hypot(x[1::2] - x[::2], y[1::2] - y[::2]) / (2 * reach)

    unit = _metres_per_unit(place)
    size = lengths(*to_map(place, rows, cols)) * unit if unit else None
    if is_on_earth(place):
        longitude, latitude = np.radians(to_lonlat(place, rows, cols))
        flattened = 1 - ECCENTRICITY_SQUARED * np.sin(latitude.mean()) ** 2
        east = np.unwrap(longitude) * np.cos(latitude.mean()) / flattened**0.5
        north = latitude * (1 - ECCENTRICITY_SQUARED) / flattened**1.5
        ground = EQUATOR * lengths(east, north)
        # The map's own figure is the one that people know, unless it is stretched as Mercator's is.
        size = size if size is not None and np.allclose(size, ground, 0.002, 0) else ground
    return None if size is None else (float(size[0]), float(size[1]))


def _metres_per_unit(place: Georeference) -> float | None:
    if place.crs:
        system = coordinate_system(place)
        return None if system.is_geographic else float(system.units_factor[1])
    stated = re.search(r"units *= *(\w+)", " ".join(place.envi_map_info).lower())
    return _METRES.get(stated[1]) if stated else None


def coordinate_system(place: Georeference) -> "CRS":
    return _system(place.crs)


def _system(text: str) -> "CRS":
    """Not by `CRS.from_user_input`, which takes a file's text for a path or an address to open."""
    from rasterio.crs import CRS

    code = re.fullmatch(r"(?i)EPSG:(\d{1,9})", text)
    try:
        return CRS.from_epsg(int(code[1])) if code else CRS.from_wkt(text)
    except ValueError as error:
        raise PlumelabError(
            f"The image's coordinate system, {text[:60]!r}, cannot be read: {error}"
        ) from error


def crs_text(system: "CRS | None", confidence: int = 100) -> str:
    """What `Georeference.crs` holds for one of GDAL's systems."""
    if not system:
        return ""
    authority = system.to_authority(confidence_threshold=confidence)
    if authority == ("OGC", "CRS84"):
        return WGS84
    return ":".join(authority) if authority and authority[0] == "EPSG" else str(system.to_wkt())
