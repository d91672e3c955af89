"""Plumes' outlines, sources and labels on a map."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Text

from plumelab.reports.drawing.style import FONT_SIZE, fitted, text_width
from plumelab.reports.plots import INK, MapOutline, inner_point

_MOST_LABELS = 40
_LABEL_HEIGHT, _LEADER, _ARROW = 0.14, 0.2, 0.2  # inches
_AROUND = [(math.cos(turn), math.sin(turn)) for turn in np.arange(1, 9) * math.pi / 4]


def draw_outlines(axes: Axes, outlines: Sequence[MapOutline], order: slice, scale: float) -> None:
    """`order` turns (row, column) into (x, y), and `scale` is inches to a pixel."""
    low, high = np.sort([axes.get_xlim(), axes.get_ylim()]).T
    shapes = [
        (each, [np.asarray(ring, float)[:, order] for ring in each.rings if np.size(ring)])
        for each in outlines
    ]
    shapes = [(each, rings) for each, rings in shapes if rings]
    edges = [np.concatenate(rings) for _, rings in shapes[:_MOST_LABELS]]
    taken = [np.array(each.source[order]) for each, _ in shapes if each.source]
    for place, (outline, rings) in enumerate(shapes):
        axes.add_collection(LineCollection(rings, colors=INK, linewidths=0.5), autolim=False)
        if outline.source:
            _draw_source(axes, outline, order, scale)
        if not outline.label or place >= _MOST_LABELS:
            continue
        point, depth = inner_point(rings)
        if not ((low <= point) & (point <= high)).all():
            continue
        text = fitted(outline.label, 1.5)
        half = np.array([text_width(text) + 0.06, _LABEL_HEIGHT]) / 2 / scale
        at = np.array(point)
        # A label that would hide its plume stands beside it, on a line that ends on the plume.
        if depth < half.max() or _covered(at, half, np.reshape(taken, (-1, 2))):
            spots = np.clip(
                at + np.array(_AROUND) * (half + _LEADER / scale), low + half, high - half
            )
            marks, others = np.reshape(taken, (-1, 2)), np.concatenate(edges)
            at = min(
                spots,
                key=lambda spot: (
                    _covered(spot, 2 * half, marks),
                    _covered(spot, 1.5 * half, others),
                ),
            )
            axes.plot(
                *np.transpose([at, point]), color=INK, linewidth=0.6, scalex=False, scaley=False
            )
        taken += [at + half * (share, 0) for share in np.linspace(-0.8, 0.8, 7)]
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": INK, "lw": 0.4, "alpha": 0.9}
        axes.text(at[0], at[1], text, ha="center", va="center", weight="bold", bbox=box, zorder=6)


def _covered(centre: np.ndarray, half: np.ndarray, points: np.ndarray) -> int:
    return int((np.abs(points - centre) < half).all(1).sum())


def _draw_source(axes: Axes, outline: MapOutline, order: slice, scale: float) -> None:
    assert outline.source
    start = np.array(outline.source[order])
    size = 4 * float(Text().get_fontsize()) / FONT_SIZE
    axes.plot(
        *start, "o", ms=size, mfc="white", mec=INK, mew=1, zorder=5, scalex=False, scaley=False
    )
    if outline.heading is not None:
        turn = math.radians(outline.heading)
        end = start + np.array((-math.cos(turn), math.sin(turn))[order]) * _ARROW / scale
        arrow = {"arrowstyle": "-|>", "color": INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (end[0], end[1]), (start[0], start[1]), arrowprops=arrow, zorder=4)
