"""Maps. A long flight line is laid on its side and folded into strips, so that it stays legible."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from plumelab.reports.drawing import bearings
from plumelab.reports.drawing.outlines import draw_outlines
from plumelab.reports.drawing.style import BAR, LINE, TITLE, Cell, Legend, text_width
from plumelab.reports.plots import Map

_LEFT, _RIGHT, _BELOW, _BETWEEN = 0.56, 0.14, 0.42, 0.24
_TICKS = 0.2  # below a map whose axes are in degrees, and so need no title
_THINNEST = 0.12
_TURNED_BEYOND = 2.5  # rows per column
_LONGEST_STRIP = 10  # length over breadth
_MOST_STRIPS = 4
_WARNING, _MUTED = "#9a5b00", "#5b626b"


def is_long(shape: tuple[int, ...]) -> bool:
    """Whether a map of this shape needs the page's whole width."""
    rows, cols = shape[:2]
    return cols > 2 * rows or rows > _TURNED_BEYOND * cols


class MapDrawing:
    def __init__(self, panel: Map, width: float, dpi: int, height: float | None = None) -> None:
        self.panel = panel
        rows, cols = panel.values.shape[:2]
        self.turned = rows > _TURNED_BEYOND * cols
        self.length, self.breadth = (rows, cols) if self.turned else (cols, rows)
        self.has_bar = panel.classes is None and panel.values.ndim == 2

        self.class_colours = np.resize(
            to_rgba_array(list(panel.class_colours))[:, :3], (len(panel.classes or ()), 3)
        )
        keys = [
            (Patch(color=colour), name)
            for name, colour in zip(panel.classes or (), self.class_colours, strict=True)
            if name
        ]
        self.legend = Legend(keys, width - _LEFT)
        # A mark is never shortened, so each has a line where they do not all fit on one.
        fits = text_width(panel.warning) < width - _LEFT
        self.marks = [panel.warning] * bool(panel.warning) if fits else panel.warning.split(" · ")
        self.heading = TITLE if panel.title else 0.1
        above = self.heading + LINE * len(self.marks)
        middle = panel.origin[0] + rows / 2, panel.origin[1] + cols / 2
        self.ground, self.on_earth = panel.geography.ground(middle), panel.geography.on_earth
        self.axis = _TICKS if self.on_earth else _BELOW
        self.foot = self.axis + bearings.HEIGHT * any(self.ground)
        below = self.foot + self.legend.height + 0.04

        room = width - _LEFT - (BAR if self.has_bar else _RIGHT)
        wanted = min(math.ceil(self.length / self.breadth / _LONGEST_STRIP), _MOST_STRIPS)
        self.strips = min(wanted, math.ceil(self.length / 1000))
        self.span = math.ceil(self.length / self.strips)
        tallest = min(panel.tallest, room)
        if height:
            tallest = max((height - above - below + _BETWEEN) / self.strips - _BETWEEN, _THINNEST)
        inches_per_pixel = min(room / self.span, tallest / self.breadth)
        self.size = self.span * inches_per_pixel, max(self.breadth * inches_per_pixel, _THINNEST)
        self.step = math.ceil(1 / (inches_per_pixel * dpi))
        self.stack = self.strips * (self.size[1] + _BETWEEN) - _BETWEEN
        # Beside a thin map, the upright labels stand taller than the map does.
        self.top = max(above, 0.42 - self.stack / 2)
        self.height = self.top + self.stack + below

    def draw(self, cell: Cell) -> None:
        panel = self.panel
        cell.title(panel.title, _LEFT)
        for line, mark in enumerate(self.marks, 1):
            cell.page.text(
                *cell.point(_LEFT, self.heading + line * LINE - 0.07), mark, color=_WARNING
            )
        image, limits = self._image()
        if self.turned:
            image = image.swapaxes(0, 1)
        for strip in range(self.strips):
            top = self.top + strip * (self.size[1] + _BETWEEN)
            axes = cell.axes(_LEFT, top, *self.size)
            self._draw_strip(axes, image, strip * self.span)
        if not self.on_earth:
            along, across = ("Row", "Column") if self.turned else ("Column", "Row")
            axes.set_xlabel(f"{along} (pixels)", labelpad=2)
            beside = cell.point(0.09, self.top + self.stack / 2)
            cell.page.text(*beside, f"{across} (pixels)", rotation=90, ha="center", va="center")
        top, scale = self.top + self.stack + self.axis, self.size[0] / self.span
        left = bearings.draw_bearings(
            cell, self.ground, _LEFT, top, self.size[0], scale, self.turned
        )
        if self.on_earth:
            names = f"Degrees on WGS 84. Image: {panel.geography.system}", "WGS 84"
            name = next((each for each in names if left + text_width(each) < cell.width), "")
            cell.page.text(
                *cell.point(left, top + bearings.HEIGHT / 2), name, va="center", color=_MUTED
            )
        if self.has_bar:
            box = _LEFT + self.size[0], self.top, max(self.stack, 0.45)
            cell.colour_bar(box, panel.colours, limits, panel.label)
        self.legend.draw(cell, _LEFT, self.top + self.stack + self.foot)

    def _draw_strip(self, axes: Axes, image: np.ndarray, start: int) -> None:
        order = slice(None) if self.turned else slice(None, None, -1)  # (row, column) to (x, y)
        left, near = np.subtract(self.panel.origin[order], 0.5)
        first = start // self.step
        part = image[:, first : math.ceil((start + self.span) / self.step)]
        x = left + first * self.step
        extent = x, x + part.shape[1] * self.step, near + part.shape[0] * self.step, near
        axes.imshow(part, extent=extent, interpolation="none", aspect="auto")
        x_range = left + start, left + start + self.span
        axes.set_xlim(x_range)
        # Columns that run upwards make the turn a rotation rather than a mirror image.
        axes.set_ylim((near, near + self.breadth)[order])
        for axis, inches in zip((axes.xaxis, axes.yaxis), self.size, strict=True):
            count = max(2, min(8, round(inches * 2)))
            ticks = MaxNLocator(count, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
            axis.set_major_locator(ticks)
        if self.on_earth:
            bearings.draw_graticule(axes, self.panel.geography, order, self.size)
        draw_outlines(axes, self.panel.outlines, order, self.size[0] / self.span)

    def _image(self) -> tuple[np.ndarray, tuple[float, float]]:
        """Colours as bytes, no finer than the page can show, and the colour bar's limits."""
        panel, step = self.panel, self.step
        if panel.values.ndim == 3:
            colours = panel.values[::step, ::step, :3]
            if colours.dtype != np.uint8:
                colours = (255 * np.nan_to_num(colours).clip(0, 1)).astype(np.uint8)
            return colours, (0, 1)

        # Findings keep each block's peak, so that none vanishes; a plain image is sampled.
        is_finding = panel.classes is not None or panel.backdrop is not None
        values = block_peaks(panel.values, step) if is_finding else panel.values[::step, ::step]
        image = _pale(None if panel.backdrop is None else panel.backdrop[::step, ::step], values)
        if panel.classes is not None:
            shown = (values > 0) & (values <= len(panel.classes))
            image[shown] = 255 * self.class_colours[values[shown].astype(int) - 1]
            return image, (0, 1)
        shown = np.isfinite(values)
        known = values[shown].astype(float)
        low, high = panel.limits or ((known.min(), known.max()) if known.size else (0, 1))
        limits = (low, high) if high > low else (low, low + (abs(low) or 1))
        image[shown] = colormaps[panel.colours](Normalize(*limits)(known), bytes=True)[:, :3]
        return image, limits


def block_peaks(values: np.ndarray, step: int) -> np.ndarray:
    """The value furthest from zero in each `step` × `step` block; NaN only if all are."""
    if step == 1:
        return values

    def reduced(extreme: np.ufunc) -> np.ndarray:
        blocks = values
        for _ in range(2):
            kept = blocks[::step].copy()
            for offset in range(1, step):
                rows = blocks[offset::step]
                extreme(kept[: len(rows)], rows, out=kept[: len(rows)])
            blocks = kept.T
        return blocks

    highest = reduced(np.fmax)
    if values.dtype.kind in "bu":
        return highest
    lowest = reduced(np.fmin)
    return np.where(-lowest > highest, lowest, highest)


def _pale(backdrop: np.ndarray | None, like: np.ndarray) -> np.ndarray:
    """The backdrop in light greys, which every class colour stands out from; white if missing."""
    grey = np.full(like.shape, 240 if backdrop is None else 255, np.uint8)
    if backdrop is not None and (valid := np.isfinite(backdrop)).any():
        known = backdrop[valid]
        low, high = np.percentile(known[:: 1 + known.size // 50_000], [1, 99])
        level = ((known - low) / ((high - low) or 1)).clip(0, 1)
        grey[valid] = 172 + 4 * np.round(17 * level)  # few levels compress well
    return np.repeat(grey[..., None], 3, axis=2)
