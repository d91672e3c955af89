"""Between the maps that reports draw and the snapshots that an image view shows."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QImage, QPainter

from plumelab.reports import plots
from plumelab_app.gui.graphics.colouring import rgba, stretch, to_bytes, to_image
from plumelab_app.gui.graphics.drawings import Outline, Picture, Snapshot


def dimmed(backdrop: np.ndarray, step: int = 1) -> Picture:
    """The ground in dark greys, so that colours stand out on it."""
    low, high = stretch(backdrop)
    return Picture(backdrop, (low - 0.35 * (high - low), high + 1.3 * (high - low)), step=step)


def to_snapshot(panel: plots.Map, backdrop: Picture | None = None) -> Snapshot:
    values, legend = np.asarray(panel.values), []
    if panel.classes is not None:
        inks = [
            _on_dark(panel.class_colours[n % len(panel.class_colours)])
            for n in range(len(panel.classes))
        ]
        table = np.array([(0, 0, 0, 0), *map(rgba, inks)], np.uint8).view(np.uint32)[:, 0]
        picture = Picture(table[values][..., None].view(np.uint8))
        legend = [(name, ink) for name, ink in zip(panel.classes, inks, strict=True) if name]
    elif values.ndim == 3:
        picture = Picture(values if values.dtype == np.uint8 else to_bytes(values, (0, 1)))
    else:
        picture = Picture(values, panel.limits or stretch(values, 0), panel.colours, panel.label)
    under = [backdrop] if backdrop else []
    if backdrop is None and panel.backdrop is not None:
        # As on paper, and as the captions say, what was not analysed is white.
        under = [Picture(np.ones((1, 1)), step=max(values.shape[:2])), dimmed(panel.backdrop)]
    outlines = []
    for each in panel.outlines:
        rings = [np.asarray(ring) - panel.origin for ring in each.rings if np.size(ring)]
        outlines += [Outline(ring, "#ffffff") for ring in rings[1:]]
        if rings:
            anchor = plots.inner_point(rings) if each.label else None
            outlines.append(Outline(rings[0], "#ffffff", each.label, anchor=anchor))
    pictures = (*under, picture)
    placed = panel.geography if panel.origin == (0, 0) else None
    return Snapshot(
        values.shape[:2], pictures, tuple(outlines), tuple(legend), panel.title, panel, "", placed
    )


def to_figure(snapshot: Snapshot) -> plots.Figure | plots.Map:
    if isinstance(snapshot.source, plots.Figure):
        return marked(snapshot.source, snapshot.warning)
    return to_map(snapshot)


def marked(figure: plots.Figure, warning: str) -> plots.Figure:
    """With a view's badge, such as "Stale", on its first panel and on every map."""
    panels = [
        replace(panel, warning=warning)
        if isinstance(panel, plots.Map)
        else replace(panel, title=" · ".join(filter(None, (panel.title, warning * (not place)))))
        for place, panel in enumerate(figure.panels)
    ]
    return replace(figure, panels=panels) if warning else figure


def to_map(snapshot: Snapshot) -> plots.Map:
    """The one map that a view shows, with its title and badge."""
    panel = snapshot.source if isinstance(snapshot.source, plots.Map) else _flattened(snapshot)
    geography = snapshot.geography or panel.geography
    return replace(panel, title=snapshot.title, warning=snapshot.warning, geography=geography)


def _flattened(snapshot: Snapshot) -> plots.Map:
    outlines = [
        plots.MapOutline([np.vstack([each.points, each.points[: each.closed]])], each.label)
        for each in snapshot.outlines
    ]
    (rows, cols), first = snapshot.shape, snapshot.pictures[0]
    if all(
        each.values.ndim == 2 and each.colour_map == first.colour_map for each in snapshot.pictures
    ):
        values = first.values.repeat(first.step, 0).repeat(first.step, 1)[:rows, :cols]
        return plots.Map(
            values, first.label, snapshot.title, first.levels, first.colour_map, outlines=outlines
        )
    image = QImage(cols, rows, QImage.Format.Format_RGBX8888)
    image.fill("white")
    with QPainter(image) as painter:
        for each in snapshot.pictures:
            height, width = (size * each.step for size in each.values.shape[:2])
            painter.drawImage(QRect(each.origin[1], each.origin[0], width, height), to_image(each))
    colours = np.frombuffer(image.constBits(), np.uint8).reshape(rows, cols, 4)[..., :3].copy()
    keys = [(label, ink) for label, ink in snapshot.legend if ink]
    inks = [ink for _, ink in keys] or plots.PALETTE
    return plots.Map(
        colours, classes=[label for label, _ in keys], class_colours=inks, outlines=outlines
    )


def _on_dark(colour: str) -> str:
    """Inks chosen for white paper are lightened where the dimmed ground would swallow them."""
    if colour == plots.INK:
        return "#ff6b6b"
    ink = QColor(colour)
    return ink.lighter(175).name() if ink.value() < 140 else colour
