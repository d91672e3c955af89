"""Numbers read off a cube or a view: histograms, regions' statistics, and profiles."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.look.view import View, value_unit
from plumelab.model.cube import Cube, row_blocks
from plumelab.model.layers import Window, bounding_window
from plumelab.model.plume import Region
from plumelab.reports.plots import Line, LinePlot, stretch
from plumelab.reports.tables import Table
from plumelab.simulate.regions import region_mask

Regions = Mapping[str, Region | np.ndarray]  # each a shape or a (rows, cols) mask
Point = tuple[float, float]
_HISTOGRAM_PIXELS = 2**16
_MOST_POINTS = 2000


class Statistics(NamedTuple):
    """Each array has a value per layer, NaN where no pixel has one."""

    pixels: int  # in the region
    used: int  # of them, if it was sampled
    mean: np.ndarray
    deviation: np.ndarray
    least: np.ndarray
    greatest: np.ndarray


def histogram(values: View | np.ndarray, bins: int = 96, quantity: str = "") -> LinePlot:
    """Of an even sample of an array, or of a view's first layer, less 0.05% at either end."""
    if isinstance(values, View):
        step = slice(None, None, _step(math.prod(values.shape[:2]), _HISTOGRAM_PIXELS))
        quantity, values = values.quantity, values.layers(0).read(step, step)
    sample = values.ravel()[:: values.size // _HISTOGRAM_PIXELS | 1].astype(float)
    counts, edges = np.histogram(sample[np.isfinite(sample)], bins, stretch(sample, 0.05))
    line = Line((edges[:-1] + edges[1:]) / 2, counts)
    return LinePlot([line], quantity or "Value", "Pixels sampled", "Histogram")


def statistics(
    image: Cube | View, region: Region | np.ndarray, most: int | None = None
) -> Statistics:
    """Over every pixel, by blocks, or over an even sample of about `most`."""
    mask = region_mask(region, image.shape) if isinstance(region, Region) else np.asarray(region)
    if mask.shape != image.shape[:2]:
        raise PlumelabError(f"The region has shape {mask.shape}, but the cube {image.shape[:2]}.")
    window = bounding_window(mask) or (slice(0, 0), slice(0, 0))
    return statistics_in(image, window, mask[window].astype(bool, copy=False), most)


def statistics_in(
    image: Cube | View, window: Window, inside: np.ndarray, most: int | None = None
) -> Statistics:
    step = _step(inside.size, most) if most else 1
    step = step if inside[::step, ::step].any() else 1
    chosen, rows = inside[::step, ::step], range(window[0].start, window[0].stop, step)
    count, total, squares = np.zeros((3, image.shape[2]))
    least, greatest = np.full((2, image.shape[2]), np.nan)
    for block in row_blocks(len(rows), chosen.shape[1] * image.shape[2], 2**20):
        if chosen[block].any():
            down = slice(rows[block].start, rows[block][-1] + 1, step)
            values = image.read(down, slice(window[1].start, window[1].stop, step))[chosen[block]]
            known = np.isfinite(values)
            values = np.where(known, values, np.nan).astype(float)
            count += known.sum(0)
            total += values.sum(0, where=known)
            squares += np.square(values).sum(0, where=known)
            least = np.fmin(least, np.fmin.reduce(values))
            greatest = np.fmax(greatest, np.fmax.reduce(values))
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total / count
        variance = np.maximum(squares - total * mean, 0) / np.where(count > 1, count - 1, np.nan)
    sizes = int(np.count_nonzero(inside)), int(np.count_nonzero(chosen))
    return Statistics(*sizes, mean, np.sqrt(variance), least, greatest)


def region_statistics(view: View, regions: Regions, most: int | None = None) -> Table:
    """A row for each region and layer. `most` limits the pixels read of each region."""
    rows: list[tuple[Any, ...]] = []
    for name, region in regions.items():
        found = statistics(view, region, most)
        for layer, mean, deviation, *span in zip(view.names, *found[2:], strict=True):
            rows.append(
                (
                    name,
                    float(mean),
                    float(deviation),
                    *map(float, span),
                    found.pixels,
                    layer,
                    found.used,
                )
            )
    columns = "Region", "Mean", "SD", "Min", "Max", "Pixels", "Layer", "Pixels read"
    formats = dict.fromkeys((1, 3, 4), ".4g") | {2: ".2g"}
    return Table("Region statistics", columns, rows, view.quantity, formats)


def region_spectra(cube: Cube, regions: Regions, most: int | None = None) -> LinePlot:
    """Each region's mean spectrum, with one standard deviation either side."""
    lines = []
    for name, region in regions.items():
        _, _, mean, deviation, *_ = statistics(cube, region, most)
        mean[list(cube.bad_bands)] = np.nan
        x = cube.bands.wavelength
        lines.append(Line(x, mean, name, low=mean - deviation, high=mean + deviation))
    return LinePlot(lines, "Wavelength (µm)", value_unit(cube), "Mean spectra")


def profile(view: View, start: Point, end: Point) -> LinePlot:
    """The nearest pixel at each step from one (row, column) to another; NaN off the image."""
    reach = max(abs(end[0] - start[0]), abs(end[1] - start[1]))
    if not math.isfinite(reach):
        raise PlumelabError("A profile's ends must be numbers.")
    points = np.linspace(start, end, min(round(reach) + 1, _MOST_POINTS))
    pixels = np.floor(points + 0.5).astype(int)
    inside = ((pixels >= 0) & (pixels < view.shape[:2])).all(1)
    values = np.full((len(points), len(view.names)), np.nan)
    for row in np.unique(pixels[inside, 0]).tolist():
        here = inside & (pixels[:, 0] == row)
        cols = pixels[here, 1]
        run = view.read(slice(row, row + 1), slice(int(cols.min()), int(cols.max()) + 1))
        values[here] = run[0, cols - cols.min()]
    distance = np.hypot(*(points - points[0]).T)
    lines = [Line(distance, each, name) for name, each in zip(view.names, values.T, strict=True)]
    ends = " to ".join(f"row {row}, column {col}" for row, col in pixels[[0, -1]])
    return LinePlot(lines, "Distance (pixels)", view.quantity, f"Profile from {ends}")


def _step(pixels: int, most: int) -> int:
    return max(math.ceil(math.sqrt(pixels / most)), 1)
