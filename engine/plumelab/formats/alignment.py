"""Putting a mask on the pixel grid of its image."""

from dataclasses import replace

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.formats.position import Coordinates, coordinate_system, reprojected, to_map
from plumelab.formats.raster import Raster
from plumelab.formats.reading import reading
from plumelab.model.cube import ArraySource, Georeference

Shape = tuple[int, ...]

_UNPLACED = (1, 0, 0, 0, 1, 0)  # what GDAL reports for a file with no transform
_SAME_GRID = 0.51  # pixels; programs differ on whether a position is a pixel's corner or centre


def aligned(mask: Raster, shape: tuple[int, ...] | None, place: Georeference | None) -> Raster:
    """`mask` on the grid of an image of this (rows, cols) `shape` and position, if one is given.

    Where both are georeferenced, each pixel of the image takes the mask's value at its centre, and
    the mask must cover them all. Otherwise the two must be of one size.
    """
    if shape is None:
        return mask
    name, size, own = mask.files[0] if mask.files else "in memory", shape[:2], mask.georeference
    if not (own and place) or _UNPLACED in (own.transform, place.transform):
        if mask.shape[:2] != tuple(size):
            raise PlumelabError(
                f"The mask {name} has {mask.shape[0]} rows and {mask.shape[1]} columns, "
                f"but the image has {size[0]} and {size[1]}."
            )
        return mask
    nearest = (_by_warping if own.is_affine and place.is_affine else _by_pixel)(
        name, own, mask.shape[:2], place, size
    )
    if nearest is None:
        return mask
    if not nearest.all():
        raise PlumelabError(
            f"The mask {name} lies elsewhere on the map: it covers {np.count_nonzero(nearest):,} "
            f"of the image's {nearest.size:,} pixels. Use one that covers the image or, if its "
            "position is wrong, save it without one."
        )
    values = mask.read().reshape(-1, mask.shape[2])[nearest - 1]
    return replace(mask, source=ArraySource(values), georeference=place)


def _by_pixel(
    name: StrPath, own: Georeference, extent: Shape, place: Georeference, size: Shape
) -> np.ndarray | None:
    """As `_by_warping`, where either is a swath or is placed by control points."""
    if own == place and extent == tuple(size):
        return None
    rows, cols = np.ogrid[: size[0], : size[1]]

    def on_mask(coordinates: Coordinates) -> np.ndarray:
        """Column and row from the mask's corner, by its affine transform."""
        matrix = np.reshape(own.transform, (2, 3))
        return (np.dstack(coordinates) - matrix[:, 2]) @ np.linalg.pinv(matrix[:, :2]).T

    found = on_mask(reprojected(place, own.crs, *to_map(place, rows, cols)))
    if extent == tuple(size) and abs(found - on_mask(to_map(own, rows, cols))).max() < _SAME_GRID:
        return None
    if not own.is_affine:
        raise PlumelabError(
            f"The mask {name} is placed by points that are not its image's. Warp it onto a map "
            "grid or, if it was drawn on the image, save it without a position."
        )
    inside = ((found >= 0) & (found < extent[::-1])).all(2)
    return np.where(inside, np.floor(found) @ (1, extent[1]) + 1, 0).astype(int)


def _by_warping(
    name: StrPath, own: Georeference, extent: Shape, place: Georeference, size: Shape
) -> np.ndarray | None:
    """The mask's pixel under each of the image's, counted from 1; None if they share a grid."""
    from rasterio import Affine, warp
    from rasterio._err import CPLE_BaseError
    from rasterio.crs import CRS
    from rasterio.errors import RasterioError

    ours, theirs = Affine(*own.transform), Affine(*place.transform)
    corners = np.array([[0, size[1], 0, size[1]], [0, 0, size[0], size[0]], [1, 1, 1, 1]])
    with reading(name, "a mask on its image's grid", RasterioError, CPLE_BaseError):
        if ours.is_degenerate or theirs.is_degenerate:
            raise ValueError("a map transform gives the pixels no area")
        # Where only one names a coordinate system, they are taken to share it.
        source_crs = target_crs = CRS.from_epsg(3857)
        on_map = np.reshape(tuple(theirs), (3, 3)).astype(float) @ corners
        if own.crs and place.crs and own.crs != place.crs:
            source_crs, target_crs = coordinate_system(own), coordinate_system(place)
            on_map[:2] = warp.transform(target_crs, source_crs, *on_map[:2])
        offsets = np.reshape(tuple(~ours), (3, 3)) @ on_map - corners
        if extent == tuple(size) and abs(offsets).max() < _SAME_GRID:
            return None
        # Warping pixel numbers, not values, keeps the mask's no-data apart from what it misses.
        numbers = np.arange(1, np.prod(extent) + 1, dtype=np.int32).reshape(extent)
        nearest = np.zeros(size, np.int32)
        warp.reproject(
            numbers,
            nearest,
            src_transform=ours,
            src_crs=source_crs,
            dst_transform=theirs,
            dst_crs=target_crs,
        )
    return nearest
