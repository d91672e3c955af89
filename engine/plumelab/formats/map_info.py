"""An ENVI header's position, to and from a `Georeference`. GDAL interprets `map info`."""

import math
import re
import warnings
from collections.abc import Sequence

import numpy as np

from plumelab.formats.control_points import control_points, exact_text, from_control_points
from plumelab.formats.envi_header import Header, format_header
from plumelab.formats.position import WGS84, coordinate_system, crs_text, is_on_earth
from plumelab.model.cube import Georeference, Transform

_UNITS = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), "Meters"),
    **dict.fromkeys(("ft", "foot", "feet", "usfeet", "ussurveyfeet"), "Feet"),
    **dict.fromkeys(("km", "kilometers", "kilometres"), "Km"),
    **{unit.lower(): unit for unit in ("Yards", "Miles", "Degrees", "Minutes", "Seconds")},
    **{"radians": "Radians", "nauticalmiles": "Nautical Miles"},
}
_DATUMS = {"nad83": "North America 1983", "nad27": "North America 1927", "wgs84": "WGS-84"}
_ONE_PIXEL = {"samples": 1, "lines": 1, "bands": 1, "data type": 1, "interleave": "bsq"}


def position_in(header: Header, notes: list[str]) -> Georeference | None:
    place = None
    try:
        if items := header.items_of(field := "map info"):
            crs, details = header.get("coordinate system string", ""), "projection info"
            place = parse_map_info(items, crs, notes, header.items_of(details))
            if "plumelab version" in header and not _agree(place.transform, _literal(items)):
                # Releases to 0.2.0 wrote words that GDAL reads otherwise.
                place = Georeference(_literal(items), place.crs)
            elif not _agree(place.transform, _literal(items), 1) and "rotation" in header[field]:
                notes.append(
                    "Programs differ on a rotation with oblong pixels, or about a tie point that "
                    "is not the corner. The position is GDAL's."
                )
        if (
            not (place and place.crs)
            and (points := header.numbers(field := "geo points")) is not None
        ):
            cols, rows, latitude, longitude = points.reshape(-1, 4).T
            listed = np.column_stack([rows - 1, cols - 1, longitude, latitude]).tolist()
            place = from_control_points(listed, WGS84, header.get("plumelab position", ""))
    except ValueError as error:
        notes.append(f"“{field}” cannot be used ({error}), so the image has no position.")
    if not place and "rpc info" in header:
        notes.append("Its position is a sensor model (RPC), which is neither used nor carried.")
    return place


def parse_map_info(
    items: Sequence[str], crs: str = "", notes: list[str] | None = None, details: Sequence[str] = ()
) -> Georeference:
    """Items: projection, tie pixel x and y (from 1), its easting and northing, pixel sizes, ..."""
    if not all(map(math.isfinite, literal := _literal(items))) or not (literal[0] or literal[3]):
        raise ValueError("its pixel size or origin is not a usable number")
    coded = crs.upper().startswith("EPSG:")
    fields = {"map info": list(map(_tidied, items)), "projection info": details}
    fields["coordinate system string"] = [crs] if crs and not coded else []
    transform, found = _as_gdal_reads({key: value for key, value in fields.items() if value})
    if notes is not None and not crs:
        notes += _assumptions([item for item in items if "=" not in item], found)
    return Georeference(transform, crs if coded else found or crs, tuple(items))


def _tidied(item: str) -> str:
    """In the one spelling that GDAL knows; it passes over any other in silence."""
    key, equals, value = item.lower().replace(" ", "").partition("=")
    if key == "units" and value not in _UNITS:
        raise ValueError(f"its unit, {value[:20]!r}, is not known")
    if equals:
        return f"{key}={_UNITS[value] if key == 'units' else value}"
    return _DATUMS.get(re.sub(r"[\W_]", "", key), item)


def _as_gdal_reads(fields: dict[str, Sequence[str]]) -> tuple[Transform, str]:
    """From a header of our own in memory, so that GDAL opens nothing that the user's names."""
    from rasterio.errors import NotGeoreferencedWarning, RasterioError
    from rasterio.io import MemoryFile

    header = format_header({**_ONE_PIXEL, **fields}).encode()
    try:
        with warnings.catch_warnings(), MemoryFile(b"\0\0", filename="x.img") as data:
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            folder = data.name.split("/")[2]
            with MemoryFile(header, folder, "x.hdr"), data.open(driver="ENVI") as image:
                a, b, c, d, e, f = (each + 0.0 for each in tuple(image.transform)[:6])
                earthly = image.crs and (image.crs.is_geographic or image.crs.is_projected)
                if not a * e - b * d:
                    raise ValueError("its pixels have no area")
                return (a, b, c, d, e, f), crs_text(image.crs, 70) if earthly else ""
    except RasterioError as error:
        raise ValueError(error) from error


def _assumptions(words: Sequence[str], crs: str) -> list[str]:
    if not crs:
        unknown = f"“map info” names a system that GDAL does not know, {words[0]}"
        return [] if re.match("(?i)arbitrary", words[0]) else [f"{unknown}: it is left unnamed."]
    if (at := {"utm": 9, "geo": 7}.get(words[0][:3].lower())) is None:
        return []
    datum = coordinate_system(Georeference((1, 0, 0, 0, 1, 0), crs)).to_wkt().split('GEOGCS["')[-1]
    taken = f"GDAL takes it to be {datum.partition(chr(34))[0]}."
    if len(words) <= at:
        return [f"“map info” names no datum: {taken}"]
    if datum.startswith("WGS 84") and "84" not in words[at]:
        return [f"The datum {words[at]} is not known: {taken}"]
    return []


def _literal(items: Sequence[str]) -> Transform:
    """The words at face value: a grid of right angles, turned about the tie point."""
    tie_col, tie_row, east, north, width, height = map(float, items[1:7])
    named = dict(item.lower().replace(" ", "").split("=", 1) for item in items if "=" in item)
    degrees = float(named.get("rotation", 0))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    a, b, d, e = width * cos, height * sin, width * sin, -height * cos
    if abs(degrees) == 180:  # by convention a south-up image, not a half turn
        a, b, d, e = width, 0.0, 0.0, height
    c = east - a * (tie_col - 1) - b * (tie_row - 1)
    return a, b, c, d, e, north - d * (tie_col - 1) - e * (tie_row - 1)


def _agree(one: Transform, other: Transform, pixels: float = 0.1) -> bool:
    """Within so many pixels, over 10,000 rows and columns."""
    apart = abs(np.subtract(one, other).reshape(2, 3)) @ (1e4, 1e4, 1)
    return bool(apart.max() <= pixels * math.hypot(one[0], one[3]))


def header_fields(place: Georeference, shape: tuple[int, ...]) -> dict[str, object]:
    """The ENVI header fields that say where an image is."""
    wkt = coordinate_system(place).to_wkt() if place.crs else ""
    if (words := faithful_map_info(place)) or not is_on_earth(place):
        system = {"coordinate system string": [wkt]} if wkt else {}
        return {"map info": words or _map_info(place), **system}
    rows, cols, longitude, latitude = control_points(place, shape, WGS84).T
    points = np.column_stack([cols + 1, rows + 1, latitude, longitude]).ravel().tolist()
    exact = re.findall(".{1,400}", exact_text(place))
    return {"geo points": points, **({"plumelab position": exact} if exact else {})}


def faithful_map_info(place: Georeference) -> Sequence[str]:
    """Words that put the image here however they are read: the original ones, if they still do."""
    wkt = coordinate_system(place).to_wkt() if place.crs else ""
    for words in filter(None, (place.envi_map_info, _map_info(place)) if place.is_affine else ()):
        try:
            read = parse_map_info(words, wkt)
        except ValueError:
            continue
        same_unit = not (wkt and read.crs) or math.isclose(
            *(coordinate_system(each).units_factor[1] for each in (read, place)), rel_tol=1e-9
        )
        if same_unit and all(_agree(place.transform, t) for t in (read.transform, _literal(words))):
            return words
    return ()


def _map_info(place: Georeference) -> list[str]:
    projection, details = "Arbitrary", list[str]()
    code = coordinate_system(place).to_epsg() if place.crs else None
    if code == 4326:
        projection, details = "Geographic Lat/Lon", ["WGS-84"]
    elif code and code // 100 in (326, 327) and 1 <= code % 100 <= 60:
        projection, details = (
            "UTM",
            [str(code % 100), "North" if code < 32700 else "South", "WGS-84"],
        )
    a, b, c, d, e, f = map(float, place.transform)
    width, height = a, -e
    if abs(b) + abs(d) > 1e-12 * abs(a):
        width, angle = math.hypot(a, d), math.atan2(d, a)
        height = b * math.sin(angle) - e * math.cos(angle)
        details.append(f"rotation={math.degrees(angle)!r}")
    return [projection, "1", "1", *map(repr, (c, f, width, height)), *details]
