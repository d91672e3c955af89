"""Panels in rows on a page.

Each panel states its own height, which keeps maps' pixels square and takes half the time of
matplotlib's layout engines.
"""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import matplotlib.figure

from plumelab.reports.drawing.lines import LineDrawing
from plumelab.reports.drawing.maps import MapDrawing, is_long
from plumelab.reports.drawing.matrices import MatrixDrawing
from plumelab.reports.drawing.style import FONT_SIZE, Cell, Drawing, house_style
from plumelab.reports.plots import Figure, FigureStyle, LinePlot, Map, Panel

_USUAL = FigureStyle()
_NARROWEST_PANEL = 2.2  # inches, at the usual size of type
_PRINT_DPI, _REPORT_DPI, _SCREEN_DPI = 300, 200, 130
_REPORT_FONT = "Inter"  # no wider than DejaVu Sans, in which the text is measured
# No dates, so that the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}

Row = Sequence[Drawing]


def render(figure: Figure, kind: str, style: FigureStyle = _USUAL) -> bytes:
    """The whole figure as one "png", "svg" or "pdf" file."""
    with house_style(font_size=style.font_size):
        rows = _rows(figure, _PRINT_DPI, style)
        return _saved(_drawn(rows, style, _columns(figure, style)), kind, _PRINT_DPI)


def drawn(figure: Figure) -> matplotlib.figure.Figure:
    """For a script to change and save, or a notebook to show."""
    with house_style():
        return _drawn(_rows(figure, _PRINT_DPI), _USUAL, _columns(figure, _USUAL))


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
        columns = _columns(figure, _USUAL)
        pages = (_drawn(rows, _USUAL, columns) for rows in parts)
        return [_saved(page, "svg", _REPORT_DPI).decode() for page in pages]


def _inches(millimetres: float, style: FigureStyle) -> float:
    """Panels are laid out for the usual type, on a page that is scaled afterwards."""
    return round(millimetres / 25.4 * FONT_SIZE / style.font_size, 9)


def _columns(figure: Figure, style: FigureStyle) -> int:
    long = any(isinstance(panel, Map) and is_long(panel.values.shape) for panel in figure.panels)
    wanted = figure.columns or (1 if long or len(figure.panels) == 1 else 2)
    return max(1, min(wanted, int(_inches(style.width, style) / _NARROWEST_PANEL)))


def _rows(figure: Figure, dpi: int, style: FigureStyle = _USUAL) -> list[Row]:
    columns, panels = _columns(figure, style), figure.panels
    if style.letters and len(panels) > 1:
        panels = [
            replace(panel, title=f"({chr(97 + place % 26) * (1 + place // 26)}) {panel.title}")
            for place, panel in enumerate(panels)
        ]
    starts = range(0, len(panels), columns)
    width = _inches(style.width, style) / columns
    height = style.height and _inches(style.height, style) / max(len(starts), 1)
    dpi = round(dpi * style.font_size / FONT_SIZE)
    drawings = [_laid_out(panel, width, height, dpi) for panel in panels]
    return [drawings[start : start + columns] for start in starts]


def _laid_out(panel: Panel, width: float, height: float | None, dpi: int) -> Drawing:
    if isinstance(panel, LinePlot):
        return LineDrawing(panel, width, height)
    if isinstance(panel, Map):
        return MapDrawing(panel, width, dpi, height)
    return MatrixDrawing(panel, width, height)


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


def _drawn(rows: Sequence[Row], style: FigureStyle, columns: int) -> _Page:
    height = math.ceil(100 * sum(map(_height, rows)) - 1e-6) / 100
    height = max(height, _inches(style.height, style) if style.height else 0.1)
    page = _Page((_inches(style.width, style), height))
    top, width = 0.0, page.get_figwidth() / columns
    for row in rows:
        for column, drawing in enumerate(row):
            # Line plots stand on one baseline, however long their titles and legends.
            drop = _height(row) - drawing.height if isinstance(drawing, LineDrawing) else 0
            drawing.draw(Cell(page, column * width, top + drop, width))
        top += _height(row)
    page.set_size_inches(style.width / 25.4 + 1e-9, height * style.font_size / FONT_SIZE)
    return page


def _saved(page: matplotlib.figure.Figure, kind: str, dpi: int) -> bytes:
    file = io.BytesIO()
    page.savefig(file, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return file.getvalue()
