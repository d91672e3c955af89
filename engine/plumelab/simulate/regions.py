"""Which pixels a region covers, and how a plume's gas is spread over them.

A pixel is inside when its centre is. Top and left edges count as inside and the others do not, so
a rectangle 30 pixels wide covers 30 columns wherever it lies.
"""

from math import ceil, cos, floor, radians, sin

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.model.layers import Window
from plumelab.model.plume import Plume, Region
from plumelab.simulate.turbulence import leak_column

_FARTHEST = 1e7  # pixels; keeps every coordinate well inside exact arithmetic
_EDGE_DECAY = 2.0  # a Gaussian profile falls to exp(−2) at the edge: two standard deviations
_SOURCE_SPREAD = 0.2  # a wind-blown plume's width at its source, relative to its far end
_FAINTEST = 0.02  # of the peak: where a turbulent or blurred plume ends


def check_region(region: Region) -> None:
    """Raise `PlumelabError` unless the region describes a shape."""
    numbers = [*region.centre, *region.size, region.angle, *np.ravel(region.vertices)]
    if not (np.abs(numbers) < _FARTHEST).all():
        raise PlumelabError("its position, size and angle must be finite numbers of pixels")
    if region.shape == "polygon":
        if len(region.vertices) < 3:
            raise PlumelabError("a polygon needs at least three `vertices`")
    elif min(region.size) <= 0:
        raise PlumelabError("its `size` must be two positive numbers, rows and columns")


def outline(region: Region) -> np.ndarray:
    """(n, 2) rows and columns around the region; the last point joins the first."""
    if region.shape == "polygon":
        return np.reshape(np.array(region.vertices, float), (-1, 2))
    if region.shape == "rectangle":
        down, along = np.array([[-1.0, -1, 1, 1], [-1, 1, 1, -1]])
    elif region.shape == "ellipse":
        turn = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        down, along = np.sin(turn), np.cos(turn)
    else:
        downwind = np.sin(np.linspace(0, np.pi / 2, 40))
        half_width = _wind_half_width(downwind)
        down = np.r_[-half_width, half_width[-2::-1]]
        along = 2 * np.r_[downwind, downwind[-2::-1]] - 1
    box = np.column_stack([down, along]) * region.size / 2
    return box @ _rotation(region).T + region.centre


def region_mask(region: Region, shape: tuple[int, ...]) -> np.ndarray:
    """(rows, cols) booleans."""
    mask = np.zeros(shape[:2], bool)
    window, rows, cols = _pixels_near(region, shape)
    if mask[window].size:
        mask[window] = _inside(region, rows, cols)
    return mask


def plume_profile(plume: Plume, shape: tuple[int, ...]) -> tuple[Window, np.ndarray]:
    """The part of the image around a plume, and there its column density relative to the peak.

    The weights are float32 and zero outside the plume. Both are empty if it misses the image.
    """
    reach = ceil(3 * plume.blur)
    window, rows, cols = _pixels_near(plume, shape, reach)
    if not (rows.size and cols.size):
        return window, np.zeros((rows.size, cols.size), np.float32)
    if not reach:
        return window, _sharp_profile(plume, rows, cols)
    from scipy.ndimage import gaussian_filter

    # Gas just outside the image is blurred into it.
    rows, cols = (np.arange(span.start - reach, span.stop + reach) for span in window)
    sharp = _sharp_profile(plume, rows[:, None], cols)
    blurred = gaussian_filter(sharp, plume.blur, radius=reach)[reach:-reach, reach:-reach]
    return window, _without_fringe(np.minimum(blurred, 1))


def _sharp_profile(plume: Plume, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    inside = _inside(plume, rows, cols)
    if plume.profile == "uniform":
        return inside.astype(np.float32)
    if plume.profile == "gaussian":
        return np.where(inside, _taper(plume, rows, cols), 0).astype(np.float32)
    box: Region = plume
    if plume.shape == "polygon":
        low, high = outline(plume).min(0), outline(plume).max(0)
        box = Region(centre=tuple((low + high) / 2), size=tuple(np.maximum(high - low, 1)))
    return _without_fringe(inside * leak_column(plume.seed, *_in_box(box, rows, cols)))


def _without_fringe(weights: np.ndarray) -> np.ndarray:
    return np.where(weights < _FAINTEST, 0, weights).astype(np.float32)


def plume_kelvin(plume: Plume, weights: np.ndarray) -> np.ndarray:
    """The temperature of a plume, whose own must be given, where it has these weights.

    Heat is diluted as the gas is. A plume spreads along the line of sight as well as across it,
    so its concentration falls as the square of its column density.
    """
    far = plume.temperature or np.nan
    return far + ((plume.source_temperature or far) - far) * weights**2


def moved_to(plume: Plume, centre: tuple[float, float]) -> Plume:
    """The same plume about another centre; a polygon's centre is the middle of its extent."""
    if plume.shape != "polygon":
        return replace(plume, centre=centre)
    corners = outline(plume)
    corners += centre - (corners.min(0) + corners.max(0)) / 2
    return replace(plume, vertices=tuple((row, col) for row, col in corners.tolist()))


def _rotation(region: Region) -> np.ndarray:
    """From the box's own (down, along) to (row, column). Rounding keeps right angles exact."""
    cosine, sine = cos(radians(region.angle)), sin(radians(region.angle))
    return np.round([[cosine, -sine], [sine, cosine]], 14)


def _pixels_near(
    region: Region, shape: tuple[int, ...], reach: int = 0
) -> tuple[Window, np.ndarray, np.ndarray]:
    """The bounding box inside the image, with its rows as a column and its columns as a row."""
    points = outline(region)
    if not points.size or (region.shape != "polygon" and min(region.size) <= 0):
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 1)), np.zeros(0)
    # Curves bulge a little beyond the straight segments of their outline.
    margin = reach + (0.002 * max(region.size) if region.shape in ("ellipse", "wind") else 1e-6)
    rows, cols = (
        slice(min(max(ceil(low), 0), count), min(max(floor(high) + 1, 0), count))
        for low, high, count in zip(
            points.min(0) - margin, points.max(0) + margin, shape[:2], strict=True
        )
    )
    return (rows, cols), np.arange(rows.start, rows.stop)[:, None], np.arange(cols.start, cols.stop)


def _in_box(region: Region, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates down and along the region's box, from −1 to 1."""
    (cosine, _), (sine, _) = _rotation(region)
    below, right = rows - region.centre[0], cols - region.centre[1]
    down, along = cosine * below + sine * right, cosine * right - sine * below
    return 2 * down / region.size[0], 2 * along / region.size[1]


def _inside(region: Region, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    if region.shape == "polygon":
        return _inside_polygon(outline(region), rows, cols)
    down, along = _in_box(region, rows, cols)
    if region.shape == "ellipse":
        return down**2 + along**2 <= 1
    in_length = (along >= -1) & (along < 1)
    if region.shape == "rectangle":
        return in_length & (down >= -1) & (down < 1)
    return in_length & (np.abs(down) <= _wind_half_width(np.clip((along + 1) / 2, 0, 1)))


def _inside_polygon(corners: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The even-odd rule: mark where each edge crosses each row, and count marks from the left."""
    (row, col), (next_row, next_col) = corners.T, np.roll(corners, -1, axis=0).T
    line, edge = np.nonzero((row <= rows) != (next_row <= rows))
    share = (rows[line, 0] - row[edge]) / (next_row - row)[edge]
    crossings = np.zeros((len(rows), len(cols) + 1), np.uint8)
    first_beyond = np.searchsorted(cols, col[edge] + share * (next_col - col)[edge])
    np.bitwise_xor.at(crossings, (line, first_beyond), 1)
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).astype(bool)


def _taper(region: Region, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    if region.shape == "polygon":
        return np.exp(-_EDGE_DECAY * _polygon_radius(outline(region), rows, cols) ** 2)
    down, along = _in_box(region, rows, cols)
    if region.shape != "wind":
        return np.exp(-_EDGE_DECAY * (down**2 + along**2))
    # The steady Gaussian plume seen from above: the same mass crosses every section.
    spread = _wind_spread(np.clip((along + 1) / 2, 0, 1))
    return _wind_spread(np.zeros(1)) / spread * np.exp(-_EDGE_DECAY * (down / spread) ** 2)


def _polygon_radius(corners: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """0 at the point furthest from any edge and 1 on the edges, which suits concave shapes too."""
    probe_rows, probe_cols = np.linspace(corners.min(0), corners.max(0), 49).T
    probe = (corners, probe_rows[:, None], probe_cols)
    deepest = _edge_distance(*probe)[_inside_polygon(*probe)].max(initial=1e-9)
    return np.maximum(1 - _edge_distance(corners, rows, cols) / deepest, 0)


def _edge_distance(corners: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    points, ends = rows + 1j * cols, corners @ [1, 1j]
    nearest = np.full(points.shape, np.inf)
    for start, edge in zip(ends, np.roll(ends, -1) - ends, strict=True):
        if edge:
            offset = points - start
            np.minimum(
                nearest, np.abs(offset - (offset / edge).real.clip(0, 1) * edge), out=nearest
            )
    return nearest


def _wind_spread(downwind: np.ndarray) -> np.ndarray:
    """Two standard deviations across the wind, scaled so that the plume just fills its box."""
    return (_SOURCE_SPREAD + (1 - _SOURCE_SPREAD) * downwind) / 0.81663


def _wind_half_width(downwind: np.ndarray) -> np.ndarray:
    """The spread, rounded off at the far end; `downwind` runs from 0 to 1."""
    return _wind_spread(downwind) * np.sqrt(1 - downwind**12)
