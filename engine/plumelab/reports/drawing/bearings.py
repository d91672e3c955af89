"""What ties a map to the ground: lines of latitude and longitude, a scale bar, a north arrow."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from plumelab.formats.geolocation import continuous
from plumelab.reports.drawing.style import Cell, text_width
from plumelab.reports.geography import Bearings, Geography, angle_text, length_text, round_length
from plumelab.reports.plots import INK

HEIGHT = 0.26  # inches, of the row that holds the scale bar and the arrow
_SAMPLES = 24
_HALF_LABEL, _WIDEST_GAP = 0.25, 1.9  # inches; ticks may be 2.5 times closer than this


def draw_graticule(
    axes: Axes, geography: Geography, order: slice, size: tuple[float, float]
) -> None:
    """Each edge is ticked in whichever of longitude and latitude changes more along it."""
    limits = axes.get_xlim(), axes.get_ylim()
    x, y = np.meshgrid(*(np.linspace(*each, _SAMPLES) for each in limits))
    longitude, latitude = geography.degrees(*(x, y)[order])
    longitude = continuous(longitude, longitude[0, 0])
    fields = [(longitude, "EW"), (latitude, "NS")]
    if np.ptp(latitude[0]) > np.ptp(longitude[0]) * math.cos(math.radians(latitude[0, 0])):
        fields.reverse()
    edges: tuple[Any, ...] = (
        (np.s_[0, :], axes.xaxis, x, size[0]),
        (np.s_[:, 0], axes.yaxis, y, size[1]),
    )
    for (field, sides), (edge, axis, places, inches) in zip(fields, edges, strict=True):
        # A label at a corner would run into the other edge's.
        clear = min(round(_SAMPLES * _HALF_LABEL / inches), _SAMPLES // 3)
        values, places = (each[edge][clear : _SAMPLES - clear] for each in (field, places))
        if not np.ptp(values) > 0:
            axis.set_ticks([])
            continue
        step = round_length(np.ptp(field[edge]) / inches * _WIDEST_GAP)
        if values.min() // step == values.max() // step:
            step = round_length(np.ptp(values))
        levels = step * np.arange(field.min() // step, field.max() // step + 1)
        if len(levels) < 40:
            axes.contour(x, y, field, levels, colors=INK, linewidths=0.3, linestyles="-", alpha=0.3)
        _tick(axis, places, values, levels, sides, max(0, -math.floor(math.log10(step) + 1e-6)))
    axes.set(xlim=limits[0], ylim=limits[1])
    for label in axes.get_yticklabels():
        label.set(rotation=90, va="center")


def _tick(
    axis: Axis,
    places: np.ndarray,
    values: np.ndarray,
    levels: np.ndarray,
    sides: str,
    decimals: int,
) -> None:
    rising = np.argsort(values)
    shown = levels[(values.min() <= levels) & (levels <= values.max())]
    labels = [angle_text((level + 180) % 360 - 180, sides, decimals) for level in shown.tolist()]
    axis.set_ticks(np.interp(shown, values[rising], places[rising]), labels)


def draw_bearings(
    cell: Cell, ground: Bearings, left: float, top: float, width: float, scale: float, turned: bool
) -> float:
    """Below the map, so that they cover no plume. `scale` is inches to a pixel.

    Returns where the free part of the row begins.
    """
    middle = top + HEIGHT / 2

    def write(text: str) -> None:
        nonlocal left
        cell.page.text(*cell.point(left, middle), text, va="center")
        left += text_width(text) + 0.18

    if ground.north:
        row, col = ground.north
        step = 0.1 * np.array((row, -col) if turned else (col, row))
        centre = np.array((left + 0.1, middle))
        ends = cell.point(*centre - step), cell.point(*centre + step)
        style: dict[str, Any] = {
            "arrowstyle": "-|>",
            "mutation_scale": 8,
            "shrinkA": 0,
            "shrinkB": 0,
        }
        cell.page.add_artist(FancyArrowPatch(*ends, color=INK, linewidth=0.9, **style))
        left += 0.23
        write("N")
    if ground.metres:
        down, across = ground.metres[:: -1 if turned else 1]
        metres = round_length(min(max(width / 3, 0.4), 1.2) / scale * across)
        right = left + metres / across * scale
        corners = (
            (left, middle - 0.04),
            (left, middle + 0.02),
            (right, middle + 0.02),
            (right, middle - 0.04),
        )
        x, y = np.transpose([cell.point(*corner) for corner in corners])
        cell.page.add_artist(Line2D(x, y, color=INK, linewidth=1))
        left = right + 0.05
        write(length_text(metres) + " across" * (not math.isclose(down, across, rel_tol=0.05)))
    return left
