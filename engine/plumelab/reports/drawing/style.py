"""The look of every figure, and the parts its panels share. Lengths are in inches."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Protocol

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from plumelab.core.wording import printable
from plumelab.reports.plots import INK

FONT_SIZE = 7.5
LINE = 0.165  # the height of a row of text
TITLE = 0.24
BAR = 0.72  # the width of a colour bar with its labels
_KEY = 0.35  # a legend's sample and the gaps around it
_MOST_KEYS = 16
_BOLD = 1.14  # the width of bold type over plain
# For names in scripts that matplotlib's own font lacks; whichever are installed are used.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
    "Microsoft YaHei",
    "Arial Unicode MS",
)


@cache
def _settings() -> dict[str, Any]:
    # A fallback font's want of a bold face is no news for the user.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return defaults | {
        "font.family": ["DejaVu Sans", *fallbacks, "sans-serif"],
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "font.size": FONT_SIZE,
        "text.parse_math": False,  # "$" in a name is a dollar sign
        "text.color": INK,
        "axes.edgecolor": "#555b63",
        "axes.labelcolor": INK,
        "axes.linewidth": 0.6,
        "axes.formatter.limits": (-4, 6),
        "axes.titley": 1.0,  # spares a costly search for a free place
        "axes.xmargin": 0.02,
        "grid.color": "#e4e7eb",
        "grid.linewidth": 0.5,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",  # text stays text
        "svg.hashsalt": "plumelab",
        **{
            f"{axis}tick.{key}": value
            for axis in "xy"
            for key, value in (("labelsize", 7), ("major.size", 2.5), ("major.width", 0.6))
        },
    }


@contextmanager
def house_style(*preferred_fonts: str, font_size: float = FONT_SIZE) -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says.

    An SVG's reader sets its text in the first of `preferred_fonts` that it has.
    """
    settings: dict[Any, Any] = dict(_settings())
    settings["font.family"] = [*preferred_fonts, *settings["font.family"]]
    for key in ("font.size", "xtick.labelsize", "ytick.labelsize"):
        settings[key] *= font_size / FONT_SIZE
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@dataclass(frozen=True)
class Cell:
    """A panel's place on the page, measured from the page's top left."""

    page: Figure
    left: float
    top: float
    width: float

    def point(self, left: float, top: float) -> tuple[float, float]:
        width, height = self.page.get_size_inches()
        return (self.left + left) / width, 1 - (self.top + top) / height

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        (x0, y0), (x1, y1) = self.point(left, top + height), self.point(left + width, top)
        return self.page.add_axes((x0, y0, x1 - x0, y1 - y0))

    def title(self, text: str, left: float, line: int = 0) -> None:
        text = fitted(text, (self.width - left) / _BOLD)
        self.page.text(*self.point(left, TITLE - 0.08 + line * LINE), text, weight="bold")

    def colour_bar(
        self,
        box: tuple[float, float, float],
        colours: str,
        limits: tuple[float, float],
        label: str,
    ) -> None:
        """`box` is the left, top and height."""
        left, top, height = box
        scale = ScalarMappable(Normalize(*limits), colours)
        ticks = MaxNLocator(max(2, min(6, int(height * 4))), steps=[1, 2, 5, 10])
        bar = self.page.colorbar(scale, self.axes(left + 0.08, top, 0.09, height), ticks=ticks)
        bar.set_label(fitted(label, height + 0.7), fontsize=mpl.rcParams["ytick.labelsize"])
        bar.ax.yaxis.get_offset_text().set_horizontalalignment("left")


class Drawing(Protocol):
    """A panel laid out for a given width."""

    height: float

    def draw(self, cell: Cell) -> None: ...


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    font = FontProperties(size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def fitted(text: str, width: float) -> str:
    """`text`, with its middle left out if it is too wide: names often differ only at the end."""
    whole = text = printable(text)
    keep = len(whole)
    while keep > 4 and (measured := text_width(text)) > width:
        keep = max(4, min(keep - 1, int(keep * width / measured)))
        text = f"{whole[: keep - keep // 3]}…{whole[len(whole) - keep // 3 :]}"
    return text


def title_lines(title: str, width: float) -> list[str]:
    """A title on one line or, if that is too wide, on two."""
    words = printable(title).split(" ")
    count = len(words)
    while count > 1 and _BOLD * text_width(" ".join(words[:count])) > width:
        count -= 1
    return [line for part in (words[:count], words[count:]) if (line := " ".join(part))]


class Legend:
    """Keys that flow into as many rows as `width` needs."""

    def __init__(self, keys: Sequence[tuple[Artist, str]], width: float) -> None:
        if len(keys) > _MOST_KEYS:
            blank = Line2D([], [], linestyle="none")
            keys = [*keys[: _MOST_KEYS - 1], (blank, f"and {len(keys) - _MOST_KEYS + 1} more")]
        self.rows: list[list[tuple[Artist, str]]] = []
        room = 0.0
        for sample, name in keys:
            label = fitted(name, width - _KEY)
            if (needed := text_width(label) + _KEY) > room:
                self.rows.append([])
                room = width + 0.12  # the last key needs no gap after it
            self.rows[-1].append((sample, label))
            room -= needed
        self.height = LINE * len(self.rows)

    def draw(self, cell: Cell, left: float, top: float) -> None:
        for place, row in enumerate(self.rows):
            legend = cell.page.legend(
                [sample for sample, _ in row],
                ["key"] * len(row),
                loc="upper left",
                bbox_to_anchor=cell.point(left, top + place * LINE),
                ncols=len(row),
                borderpad=0,
                borderaxespad=0,
                columnspacing=1.2,
                handlelength=1.6,
                handletextpad=0.5,
            )
            # Set afterwards, because matplotlib drops a label that starts with an underscore.
            for text, (_, label) in zip(legend.get_texts(), row, strict=True):
                text.set_text(label)
