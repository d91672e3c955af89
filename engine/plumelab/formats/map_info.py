"""ENVI's `map info`, to and from a `Georeference`."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from plumelab.core.errors import PlumelabError
from plumelab.model.cube import Georeference

if TYPE_CHECKING:
    from rasterio.crs import CRS

_UTM_CODES = {"wgs84": 32600, "northamerica1983": 26900, "northamerica1927": 26700}
_GEOGRAPHIC_CODES = {"wgs84": 4326, "northamerica1983": 4269, "northamerica1927": 4267}


def parse_map_info(items: Sequence[str], crs: str = "") -> Georeference:
    """Items: projection, tie pixel x and y (from 1), its easting and northing, pixel sizes, ..."""
    tie_col, tie_row, east, north, width, height = map(float, items[1:7])
    named = dict(item.lower().replace(" ", "").split("=", 1) for item in items if "=" in item)
    degrees = float(named.get("rotation", 0))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    a, b, d, e = width * cos, height * sin, width * sin, -height * cos
    if abs(degrees) == 180:  # by convention a south-up image, not a half turn
        a, b, d, e = width, 0.0, 0.0, height
    c = east - a * (tie_col - 1) - b * (tie_row - 1)
    f = north - d * (tie_col - 1) - e * (tie_row - 1)
    if not all(map(math.isfinite, (a, b, c, d, e, f))) or not width * height:
        raise ValueError("its pixel size or origin is not a usable number")
    return Georeference((a, b, c, d, e, f), crs or _named_crs(items), tuple(items))


def _named_crs(items: Sequence[str]) -> str:
    words = [re.sub(r"[^a-z0-9]", "", item.lower()) for item in items if "=" not in item]
    if words[0] == "utm" and len(words) > 9 and words[7].isdigit() and words[9] in _UTM_CODES:
        if words[8] != "south":
            return f"EPSG:{_UTM_CODES[words[9]] + int(words[7])}"
        if words[9] == "wgs84":
            return f"EPSG:{32700 + int(words[7])}"
    if words[0] == "geographiclatlon" and len(words) > 7 and words[7] in _GEOGRAPHIC_CODES:
        return f"EPSG:{_GEOGRAPHIC_CODES[words[7]]}"
    return ""


def coordinate_system(place: Georeference) -> "CRS":
    """Not by `CRS.from_user_input`, which takes a file's text for a path or an address to open."""
    from rasterio.crs import CRS

    code = re.fullmatch(r"(?i)EPSG:(\d{1,9})", place.crs)
    try:
        return CRS.from_epsg(int(code[1])) if code else CRS.from_wkt(place.crs)
    except ValueError as error:
        raise PlumelabError(
            f"The image's coordinate system, {place.crs[:60]!r}, cannot be read: {error}"
        ) from error


def header_fields(place: Georeference) -> dict[str, object]:
    """The ENVI header fields that say where an image is."""
    projection, details, wkt = "Arbitrary", [], place.crs
    if place.crs:
        code: int | None = None
        if place.crs.upper().startswith("EPSG:") or not place.envi_map_info:
            system = coordinate_system(place)
            code, wkt = system.to_epsg(), system.to_wkt()
        if code == 4326:
            projection, details = "Geographic Lat/Lon", ["WGS-84"]
        elif code and code // 100 in (326, 327) and 1 <= code % 100 <= 60:
            hemisphere = "North" if code < 32700 else "South"
            projection, details = "UTM", [str(code % 100), hemisphere, "WGS-84"]
    fields: dict[str, object] = {
        "map info": _still_true(place) or _map_info(place, projection, details)
    }
    if wkt:
        fields["coordinate system string"] = [wkt]
    return fields


def _still_true(place: Georeference) -> tuple[str, ...]:
    """The original words, unless the image has since been cropped or resampled."""
    words = place.envi_map_info
    return words if words and parse_map_info(words).transform == tuple(place.transform) else ()


def _map_info(place: Georeference, projection: str, details: list[str]) -> list[object]:
    a, b, c, d, e, f = map(float, place.transform)
    if b == d == 0:
        return [projection, 1, 1, c, f, a, -e, *details]
    width, angle = math.hypot(a, d), math.atan2(d, a)
    height = b * math.sin(angle) - e * math.cos(angle)
    return [projection, 1, 1, c, f, width, height, *details, f"rotation={math.degrees(angle)!r}"]
