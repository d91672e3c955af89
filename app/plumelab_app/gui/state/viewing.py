"""How the scene is being looked at and what is selected. None of it is saved or undone."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from plumelab.model.bands import Bands
from plumelab.model.cube import Cube
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.model.plume import Plume
from plumelab.reports.plots import LinePlot
from plumelab_app.gui.state.history import History

WAVELENGTH, WAVENUMBER = "Wavelength (µm)", "Wavenumber (cm⁻¹)"
CHEMICAL_MIME = "application/x-plumelab-chemical"
Pixel = tuple[int, int]


def letter(place: int) -> str:
    """A short name for a pin or a column: A to Z, then A1."""
    return chr(ord("A") + place % 26) + (str(place // 26) if place >= 26 else "")


@dataclass(frozen=True)
class Look:
    mode: Literal["band", "depth", "mean", "false-colour", "temperature"] = "band"
    plumes: Literal["after", "before", "difference"] = "after"
    band: int = 0
    colour_bands: tuple[int, ...] = (0, 0, 0)  # red, green, blue
    stretch: float = 1.0  # percent of pixels beyond each end of the scale
    levels: tuple[float, float] | None = None  # set by hand, in place of `stretch`

    @property
    def one_band(self) -> bool:
        return self.mode in ("band", "depth", "temperature")


class Display(QObject):
    look_changed = Signal()
    axis_changed = Signal()
    tool_changed = Signal()
    rejected_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.look = Look()
        self.in_wavenumbers = False
        self.tool = "select"
        self.shows_rejected = False  # the candidates that are not gas

    def change(self, **changes: Any) -> None:
        if "mode" in changes or "plumes" in changes:
            changes.setdefault("levels", None)  # they were in another quantity's unit
        if (look := replace(self.look, **changes)) != self.look:
            self.look = look
            self.look_changed.emit()

    def start_on(self, cube: Cube) -> None:
        """A band in the clear part of the thermal window, or failing that the middle one."""
        good = np.setdiff1d(np.arange(len(cube.bands)), cube.bad_bands)
        good = good if good.size else np.arange(len(cube.bands))
        clear = good[np.abs(cube.bands.wavelength[good] - 10.3).argmin()]
        spread = tuple(int(good[int(share * len(good))]) for share in (0.7, 0.28, 0.12))
        band = int(clear if cube.thermal else good[len(good) // 2])
        self.look = Look(band=band, colour_bands=spread, stretch=self.look.stretch)
        self.look_changed.emit()

    def use_wavenumbers(self, wanted: bool) -> None:
        self.in_wavenumbers = wanted
        self.axis_changed.emit()

    def use_tool(self, tool: str) -> None:
        self.tool = tool
        self.tool_changed.emit()

    def show_rejected(self, wanted: bool) -> None:
        self.shows_rejected = wanted
        self.rejected_changed.emit()

    def band_text(self, bands: Bands, index: int) -> str:
        if self.in_wavenumbers:
            return f"{bands.wavenumber[index]:.1f} cm⁻¹"
        return f"{bands.wavelength[index]:.3f} µm"

    def nearest_band(self, bands: Bands, x: float) -> int:
        """`x` is a position on a spectral axis, in the unit on show."""
        centres = bands.wavenumber if self.in_wavenumbers else bands.wavelength
        return int(np.abs(centres - x).argmin())

    def on_axis(self, plot: LinePlot) -> LinePlot:
        """A plot against wavelength, in the unit that the user has chosen."""
        if not self.in_wavenumbers or plot.x_label != WAVELENGTH:
            return plot
        return replace(
            plot,
            lines=[replace(line, x=1e4 / np.asarray(line.x, float)) for line in plot.lines],
            x_label=WAVENUMBER,
            x_range=plot.x_range and (1e4 / plot.x_range[1], 1e4 / plot.x_range[0]),
            shaded=[(1e4 / high, 1e4 / low) for low, high in plot.shaded],
            x_marks=[1e4 / mark for mark in plot.x_marks],
        )


@dataclass(frozen=True)
class Probe:
    """Where evidence is wanted. A "patch" is the connected alarms around a pixel."""

    kind: Literal["plume", "pixel", "patch", "region", "rejected"]
    pixel: Pixel = (0, 0)
    plume_id: int = 0
    place: int = 0  # among the rejected candidates

    def finding_in(self, findings: Findings) -> PlumeFinding | None:
        """The run's own plume or rejected candidate that this points at."""
        if self.kind == "rejected":
            return findings.rejected[self.place] if self.place < len(findings.rejected) else None
        return next((each for each in findings.plumes if each.id == self.plume_id), None)


class Selection(QObject):
    shape_changed = Signal()
    probe_changed = Signal()
    cell_changed = Signal()
    chemical_changed = Signal()
    pointer_moved = Signal()

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self._history = history
        self._shape: int | Literal["region"] | None = None
        self.probe: Probe | None = None
        self.cell: tuple[tuple[str, ...], tuple[str, ...]] | None = None  # true and called gases
        self.chemical = ""  # the library's highlighted entry
        self.pointer: Pixel | None = None  # the last pixel hovered over

    @property
    def plume_index(self) -> int | None:
        """Of the selected embedded plume."""
        index = self._shape
        return (
            index if isinstance(index, int) and index < len(self._history.project.plumes) else None
        )

    @property
    def plume(self) -> Plume | None:
        index = self.plume_index
        return None if index is None else self._history.project.plumes[index]

    @property
    def region_selected(self) -> bool:
        return self._shape == "region" and self._history.project.region is not None

    def select_shape(self, shape: int | Literal["region"] | None) -> None:
        if shape != self._shape:
            self._shape = shape
            self.shape_changed.emit()

    def examine(self, probe: Probe | None) -> None:
        self.probe = probe
        self.probe_changed.emit()

    def light_cell(self, cell: tuple[tuple[str, ...], tuple[str, ...]] | None) -> None:
        if cell != self.cell:
            self.cell = cell
            self.cell_changed.emit()

    def highlight(self, chemical: str) -> None:
        self.chemical = chemical
        self.chemical_changed.emit()

    def point_at(self, pixel: Pixel | None) -> None:
        if pixel != self.pointer:
            self.pointer = pixel
            self.pointer_moved.emit()

    def clear(self) -> None:
        self.select_shape(None)
        self.examine(None)
        self.light_cell(None)
        self.point_at(None)
