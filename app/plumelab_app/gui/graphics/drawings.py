"""What an image view shows, as plain values that can also be sent off to be exported."""

from dataclasses import dataclass

import numpy as np

from plumelab.reports.geography import Geography
from plumelab.reports.plots import Figure, Map


@dataclass(frozen=True, eq=False)
class Picture:
    """(rows, cols) numbers, NaN being clear, or (rows, cols, 3 or 4) bytes of RGB or RGBA.

    Value [0, 0] lies at pixel `origin` of the image, and each covers `step` pixels a side.
    """

    values: np.ndarray
    levels: tuple[float, float] = (0.0, 1.0)
    colour_map: str = "gray"  # by matplotlib's name
    label: str = ""  # the quantity and its unit; a colour bar is drawn if there is one
    origin: tuple[int, int] = (0, 0)
    step: int = 1


@dataclass(frozen=True, eq=False)
class Outline:
    """A line through (row, column) points, whole numbers being pixel centres."""

    points: np.ndarray
    colour: str
    label: str = ""
    dashed: bool = False
    bold: bool = False
    closed: bool = True
    handles: tuple[tuple[float, float], ...] = ()
    lever: tuple[float, float] | None = None  # the handle that rotates it
    anchor: tuple[tuple[float, float], float] | None = None  # for its label: see `inner_point`


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that an image view shows."""

    shape: tuple[int, int]
    pictures: tuple[Picture, ...]
    outlines: tuple[Outline, ...]
    legend: tuple[tuple[str, str], ...]  # label, colour
    title: str
    source: Figure | Map | None = None  # what to export, if it was made from something better
    warning: str = ""
    geography: Geography | None = None
