"""Ground control points: a position given by them, and any position written as them."""

import base64
import zlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.formats.geolocation import continuous, nearest_affine
from plumelab.formats.position import WGS84, reprojected, to_map
from plumelab.model.cube import Georeference

_LATTICE = 17  # points along each side
_MOST_EXACT_BYTES = 2**22  # what a header can hold


def from_control_points(
    points: Sequence[Sequence[float]], crs: str, exact: str = ""
) -> Georeference:
    """Each point is a row and column from the image's corner, then x and y.

    `exact` is what `exact_text` wrote beside them. Other programs copy it unchanged when they crop
    an image, so it is used only while it agrees with the points.
    """
    rows, cols, x, y = np.array(points, float).T
    x = continuous(x, x[0]) if crs == WGS84 and np.median(abs(abs(x) - 180)) < 30 else x
    transform = nearest_affine(rows, cols, x, y)
    if exact:
        with suppress(msgspec.DecodeError, ValueError, IndexError, zlib.error, PlumelabError):
            place = msgspec.json.decode(base64.b64decode(exact), type=Georeference)
            found = _points(place, rows, cols, crs) if not place.control_points else None
            if found is not None and np.allclose(
                found[:, 2:], np.array(points)[:, 2:], 1e-11, 1e-9
            ):
                return place
    listed = tuple(zip(rows.tolist(), cols.tolist(), x.tolist(), y.tolist(), strict=True))
    place = Georeference(transform, crs, control_points=listed)
    from rasterio._err import CPLE_BaseError

    try:
        to_map(place, 0, 0)
    except CPLE_BaseError:  # points on two lines cannot fix GDAL's quadratic
        return Georeference(transform, crs)
    return place


def control_points(place: Georeference, shape: tuple[int, ...], crs: str) -> np.ndarray:
    """Its own points, or else a lattice over the image, as rows of row, column, x and y."""
    if place.control_points:
        rows, cols, x, y = np.array(place.control_points).T
        return np.column_stack([rows, cols, *reprojected(place, crs, x, y)])
    sides = (
        np.linspace(0.5, max(size, 3) - 0.5, min(max(size, 3), _LATTICE)) for size in shape[:2]
    )
    down, across = np.meshgrid(*sides, indexing="ij")
    return _points(place, down.ravel(), across.ravel(), crs)


def _points(place: Georeference, rows: np.ndarray, cols: np.ndarray, crs: str) -> np.ndarray:
    on_map = to_map(place, rows - 0.5, cols - 0.5)
    return np.column_stack([rows, cols, *reprojected(place, crs, *on_map)])


def exact_text(place: Georeference) -> str:
    """What a lattice only approximates, for Plumelab to read back; empty if there is no room."""
    text = "" if place.control_points else base64.b64encode(msgspec.json.encode(place)).decode()
    return text if len(text) < _MOST_EXACT_BYTES else ""
