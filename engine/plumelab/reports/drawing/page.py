"""Panels in rows on a page.

Each panel states its own height, which keeps maps' pixels square and takes half the time of
matplotlib's layout engines.
"""

import io
import math
from collections.abc import Iterator, Sequence

import matplotlib.figure

from plumelab.reports.drawing.lines import LineDrawing
from plumelab.reports.drawing.maps import MapDrawing, is_long
from plumelab.reports.drawing.matrices import MatrixDrawing
from plumelab.reports.drawing.style import Cell, Drawing, house_style
from plumelab.reports.plots import Figure, LinePlot, Map, Panel

WIDTH = 6.7  # inches: the text of an A4 page, and two columns of most journals
_PRINT_DPI, _REPORT_DPI, _SCREEN_DPI = 300, 200, 130
_REPORT_FONT = "Inter"  # no wider than DejaVu Sans, in which the text is measured
# No dates, so that the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}

Row = Sequence[Drawing]


def render(figure: Figure, kind: str) -> bytes:
    """The whole figure as one "png", "svg" or "pdf" file."""
    with house_style():
        return _page(_rows(figure, _PRINT_DPI), _columns(figure), kind, _PRINT_DPI)


def drawn(figure: Figure) -> matplotlib.figure.Figure:
    """For a script to change and save, or a notebook to show."""
    with house_style():
        return _drawn(_rows(figure, _PRINT_DPI), _columns(figure))


def screen_png(page: matplotlib.figure.Figure) -> bytes:
    with house_style():
        return _saved(page, "png", _SCREEN_DPI)


class _Page(matplotlib.figure.Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been imported."""
        return screen_png(self)


def svg_parts(figure: Figure, tallest: float = 2.9) -> list[str]:
    """The figure cut between rows into parts, so that a report's page can break inside it."""
    with house_style(_REPORT_FONT):
        parts = _grouped(_rows(figure, _REPORT_DPI), tallest)
        return [_page(rows, _columns(figure), "svg", _REPORT_DPI).decode() for rows in parts]


def _columns(figure: Figure) -> int:
    if figure.columns:
        return figure.columns
    long = any(isinstance(panel, Map) and is_long(panel.values.shape) for panel in figure.panels)
    return 1 if long or len(figure.panels) == 1 else 2


def _rows(figure: Figure, dpi: int) -> list[Row]:
    columns = _columns(figure)
    drawings = [_laid_out(panel, WIDTH / columns, dpi) for panel in figure.panels]
    return [drawings[start : start + columns] for start in range(0, len(drawings), columns)]


def _laid_out(panel: Panel, width: float, dpi: int) -> Drawing:
    if isinstance(panel, LinePlot):
        return LineDrawing(panel, width)
    if isinstance(panel, Map):
        return MapDrawing(panel, width, dpi)
    return MatrixDrawing(panel, width)


def _height(row: Row) -> float:
    return max(drawing.height for drawing in row)


def _grouped(rows: Sequence[Row], tallest: float) -> Iterator[list[Row]]:
    group: list[Row] = []
    for row in rows:
        if group and sum(map(_height, [*group, row])) > tallest:
            yield group
            group = []
        group.append(row)
    yield group


def _page(rows: Sequence[Row], columns: int, kind: str, dpi: int) -> bytes:
    return _saved(_drawn(rows, columns), kind, dpi)


def _drawn(rows: Sequence[Row], columns: int) -> _Page:
    height = math.ceil(100 * sum(map(_height, rows))) / 100
    page = _Page((WIDTH, max(height, 0.1)))
    top, width = 0.0, WIDTH / columns
    for row in rows:
        for column, drawing in enumerate(row):
            # Line plots stand on one baseline, however long their titles and legends.
            drop = _height(row) - drawing.height if isinstance(drawing, LineDrawing) else 0
            drawing.draw(Cell(page, column * width, top + drop, width))
        top += _height(row)
    return page


def _saved(page: matplotlib.figure.Figure, kind: str, dpi: int) -> bytes:
    file = io.BytesIO()
    page.savefig(file, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return file.getvalue()
