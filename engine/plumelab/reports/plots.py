"""What a figure shows, as plain values that can be sent to a worker. `drawing` draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.reports.geography import Geography

# Okabe and Ito's colour-blind-safe set, then four of Paul Tol's muted colours.
PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#f0e442",
    "#332288",
    "#882255",
    "#999933",
    "#44aa99",
)
LINE_COLOURS = tuple(each for each in PALETTE if each != "#f0e442")  # yellow is lost on white
INK, GREY = "#1b1f24", "#8a9099"


@dataclass(frozen=True, eq=False)
class Line:
    """`low` and `high` bound a shaded interval. Without a colour, a line takes the next one."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: Literal["solid", "dashed", "thin", "points", "joined-points"] = "solid"
    colour: str | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class LinePlot:
    """Axis labels carry their units. A range given from high to low reverses its axis."""

    lines: Sequence[Line]
    x_label: str
    y_label: str
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    shaded: Sequence[tuple[float, float]] = ()  # spans of x, such as the warm-up
    shaded_label: str = ""
    x_marks: Sequence[float] = ()  # vertical rules, such as a chosen penalty
    y_marks: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class MapOutline:
    rings: Sequence[ArrayLike]  # each (points, 2) of (row, column), closed
    label: str = ""
    source: tuple[float, float] | None = None  # row, column
    heading: float | None = None  # degrees clockwise from the image's top


def inner_point(rings: Sequence[ArrayLike]) -> tuple[tuple[float, float], float]:
    """The (row, column) deepest inside an outline, and its distance from the edge.

    The centre of a curved or broken plume may lie outside it, or on its neighbour.
    """
    closed = [np.asarray(ring, float).reshape(-1, 2) for ring in rings]
    sizes = [np.ptp(ring, axis=0).max() for ring in closed]
    # A pinhole would push the label aside, and a speck never holds it.
    closed = [ring for ring, size in zip(closed, sizes, strict=True) if size >= max(sizes) / 10]
    start = np.concatenate(closed)
    end = np.concatenate([np.roll(ring, -1, 0) for ring in closed])
    middles = []
    for row in np.linspace(start[:, 0].min(), start[:, 0].max(), 19)[1:-1] + 1e-6:
        crosses = (start[:, 0] < row) != (end[:, 0] < row)
        a, b = start[crosses], end[crosses]
        cols = np.sort(a[:, 1] + (row - a[:, 0]) / (b[:, 0] - a[:, 0]) * (b[:, 1] - a[:, 1]))
        spans = cols.reshape(-1, 2)
        if spans.size:
            middles.append((row, spans[np.diff(spans).argmax()].mean()))
    if not middles:
        return (start[0, 0], start[0, 1]), 0.0
    along, offset = end - start, np.array(middles)[:, None] - start
    share = ((offset * along).sum(-1) / np.maximum((along**2).sum(-1), 1e-12)).clip(0, 1)
    depth = np.linalg.norm(offset - share[..., None] * along, axis=-1).min(1)
    return middles[depth.argmax()], float(depth.max())


@dataclass(frozen=True, eq=False)
class Map:
    """An image in pixel coordinates.

    `values` is (rows, cols), or (rows, cols, 3) colours as bytes or from 0 to 1. With `classes`,
    value n is `classes[n - 1]` and 0 is none. Where there is no class or value (NaN), the
    `backdrop` shows, in pale grey.
    """

    values: np.ndarray
    label: str = ""  # of the colour bar, with its unit
    title: str = ""
    limits: tuple[float, float] | None = None  # by default the least and greatest value
    colours: str = "viridis"  # a matplotlib colour map
    classes: Sequence[str] | None = None
    class_colours: Sequence[str] = PALETTE
    backdrop: np.ndarray | None = None
    outlines: Sequence[MapOutline] = ()
    origin: tuple[int, int] = (0, 0)  # row and column of the first pixel, for a crop
    warning: str = ""  # such as "Stale · Synthetic"
    geography: Geography = Geography()  # noqa: RUF009 (it is frozen)
    tallest: float = 3.6  # inches


@dataclass(frozen=True, eq=False)
class Matrix:
    """A table drawn as colours, with its numbers where they fit."""

    values: np.ndarray
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    label: str = ""
    title: str = ""
    limits: tuple[float, float] = (-1.0, 1.0)
    colours: str = "RdBu_r"


Panel = LinePlot | Map | Matrix


@dataclass(frozen=True, eq=False)
class Figure:
    panels: Sequence[Panel]
    caption: str = ""
    columns: int | None = None  # by default, as many as suit the panels' shape


@dataclass(frozen=True)
class FigureStyle:
    width: float = 170.18  # mm: the text of an A4 page, and two columns of most journals
    font_size: float = 7.5  # points
    letters: bool = False  # (a), (b) and so on, if there are several panels
    height: float | None = None  # mm; by default, as the panels need

    def __post_init__(self) -> None:
        if not (4 <= self.font_size <= 36 and 40 <= self.width <= 1000):
            raise PlumelabError("A figure is 40 to 1,000 mm wide, in type of 4 to 36 points.")
        if self.width < (least := 7 * self.font_size):
            raise PlumelabError(f"Type of {self.font_size:g} points needs {least:g} mm of width.")
        if self.height is not None and not 20 <= self.height <= 1000:
            raise PlumelabError("A figure is 20 to 1,000 mm high.")


def stretch(values: np.ndarray, percent: float = 1.0) -> tuple[float, float]:
    """Levels that leave `percent` of the finite values beyond each end."""
    sample = values.ravel()[:: values.size // 50_000 | 1]
    finite = sample[np.isfinite(sample)]
    if not finite.size:
        return 0.0, 1.0
    low, high = map(float, np.percentile(finite, [percent, 100 - percent]))
    if low == high:
        low, high = float(finite.min()), float(finite.max())
    return (low, high) if low < high else (low - 0.5, high + 0.5)
