"""Line plots."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from plumelab.reports.drawing.style import LINE, TITLE, Cell, Legend, fitted, title_lines
from plumelab.reports.plots import GREY, LINE_COLOURS, Line, LinePlot

_LEFT, _RIGHT, _BELOW = 0.7, 0.14, 0.46
_SHADE = "#e9ebee"
_STYLES: dict[str, dict[str, Any]] = {
    "solid": {"linewidth": 1.2},
    "dashed": {"linewidth": 1.1, "linestyle": (0, (4, 2))},
    "thin": {"linewidth": 0.6},
    "points": {"linestyle": "none", "marker": "o", "markersize": 2.2, "markeredgewidth": 0},
    "joined-points": {"linewidth": 1.1, "marker": "o", "markersize": 3},
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class LineDrawing:
    def __init__(self, plot: LinePlot, width: float, height: float | None = None) -> None:
        self.plot = plot
        colours = cycle(LINE_COLOURS)
        self.styles = [
            {"color": line.colour or next(colours), **_STYLES[line.style]} for line in plot.lines
        ]
        keys: list[tuple[Artist, str]] = [
            (Line2D([], [], **style), line.label)
            for line, style in zip(plot.lines, self.styles, strict=True)
            if line.label
        ]
        if plot.shaded and plot.shaded_label:
            keys.append((Patch(color=_SHADE), plot.shaded_label))
        self.legend = Legend(keys, width - _LEFT)
        self.title = title_lines(plot.title, width - _LEFT)
        self.heading = TITLE + LINE * (len(self.title) - 1) if self.title else 0.04
        self.top = self.heading + self.legend.height + 0.08
        tall = max(height - self.top - _BELOW, 0.3) if height else min(2.3, 0.44 * width)
        self.size = width - _LEFT - _RIGHT, tall
        self.height = self.top + self.size[1] + _BELOW

    def draw(self, cell: Cell) -> None:
        plot = self.plot
        for place, words in enumerate(self.title):
            cell.title(words, _LEFT, place)
        self.legend.draw(cell, _LEFT, self.heading)
        axes = cell.axes(_LEFT, self.top, *self.size)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        axes.grid(axis="y")
        for span in plot.shaded:
            axes.axvspan(*span, color=_SHADE, linewidth=0, zorder=0)
        for x in plot.x_marks:
            axes.axvline(x, color=GREY, linewidth=0.8, linestyle=(0, (3, 2)))
        for y in plot.y_marks:
            axes.axhline(y, color=GREY, linewidth=0.6, zorder=1)
        opacity = 0.18 / max(1, sum(line.low is not None for line in plot.lines)) ** 0.5
        for line, style in zip(plot.lines, self.styles, strict=True):
            x_values, y_values = _values(line)
            (drawn,) = axes.plot(x_values, y_values, **style)
            if x_values.size == 1:
                drawn.set_marker("o")
            if line.low is not None and line.high is not None:
                low, high = np.asarray(line.low, float), np.asarray(line.high, float)
                axes.fill_between(x_values, low, high, color=style["color"], alpha=opacity, lw=0)

        # A logarithmic axis needs a positive value to stand on.
        values = [_values(line) for line in plot.lines]
        log_x = plot.log_x and any((x > 0).any() for x, _ in values)
        log_y = plot.log_y and any((y > 0).any() for _, y in values)
        if log_x:
            axes.set_xscale("log")
        if log_y:
            axes.set_yscale("log")
        if plot.x_range:
            axes.set_xlim(plot.x_range)
        if plot.y_range:
            axes.set_ylim(plot.y_range)
        _tick(axes.xaxis, log_x, round(self.size[0] * 1.4) + 2)
        _tick(axes.yaxis, log_y, 5)
        axes.set_xlabel(fitted(plot.x_label, self.size[0]))
        axes.set_ylabel(fitted(plot.y_label, self.size[1] + 0.7))
        axes.yaxis.get_offset_text().set_horizontalalignment("right")


def _values(line: Line) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(line.x, float), np.asarray(line.y, float)


def _tick(axis: Axis, logarithmic: bool, count: int) -> None:
    low, high = sorted(axis.get_view_interval())
    if not logarithmic or high < 4 * low:
        axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10]))
    else:
        within_decade = (1, 2, 5) if high < 300 * low else (1,)
        axis.set_major_locator(LogLocator(subs=within_decade, numticks=count + 2))
    if logarithmic:
        # The stock labels are mathtext, which is off.
        axis.set_major_formatter(FuncFormatter(lambda value, _: _log_label(value)))
        axis.set_minor_locator(NullLocator())


def _log_label(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return f"{value:g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(_RAISED)}"
