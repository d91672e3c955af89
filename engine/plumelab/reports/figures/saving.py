"""A figure as a file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.reports.plots import Figure, FigureStyle, LinePlot, Panel
from plumelab.reports.tables.table import Table, write_csv

FIGURE_FORMATS = ("png", "svg", "pdf")


def save_figure(
    figure: Figure | Panel,
    path: StrPath,
    *,
    style: FigureStyle | None = None,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """Write PNG (300 dpi), SVG or PDF, as the suffix says; or CSV, for a line plot's numbers."""
    path = check_output(path, overwrite=overwrite, inputs=inputs)
    figure = figure if isinstance(figure, Figure) else Figure([figure])
    kind = path.suffix.lower().removeprefix(".")
    if kind == "csv" and (table := plotted_values(figure)).rows:
        write_csv(table, path, overwrite=overwrite)
        return path
    if kind not in FIGURE_FORMATS:
        raise PlumelabError(f"Cannot write {path}: this figure can be a .png, .svg or .pdf file.")
    monitor.step("Drawing the figure")
    from plumelab.reports.drawing.page import render

    drawn = render(figure, kind, style or FigureStyle())
    with atomic_output(path) as partial:
        partial.write_bytes(drawn)
    return path


def plotted_values(figure: Figure) -> Table:
    """A row for each point of each line."""
    rows = [
        (plot.title, line.label, plot.x_label, x, plot.y_label, y)
        for plot in figure.panels
        if isinstance(plot, LinePlot)
        for line in plot.lines
        for x, y in zip(np.asarray(line.x).tolist(), np.asarray(line.y).tolist(), strict=True)
    ]
    return Table(figure.caption, ("Panel", "Line", "x is", "x", "y is", "y"), rows)
