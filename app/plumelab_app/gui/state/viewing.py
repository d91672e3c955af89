"""How the scene is being looked at and what is selected. None of it is saved or undone."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from plumelab.model.bands import Bands
from plumelab.model.cube import Cube
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.model.plume import Plume
from plumelab.reports.plots import LinePlot
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.graphics.theme import series_colour
from plumelab_app.gui.state.history import History

if TYPE_CHECKING:
    from plumelab.look.view import View

WAVELENGTH, WAVENUMBER = "Wavelength (µm)", "Wavenumber (cm⁻¹)"
CHEMICAL_MIME = "application/x-plumelab-chemical"
Pixel = tuple[int, int]


def letter(place: int) -> str:
    """A short name for a pin or a column: A to Z, then A1."""
    return chr(ord("A") + place % 26) + (str(place // 26) if place >= 26 else "")


def region_colour(place: int) -> str:
    """From the other end of the series than the pins'."""
    return series_colour((5 - place) % 10)


Levels = tuple[float, float]
MODES = {
    "band": "One band",
    "depth": "Band depth",
    "mean": "Mean of bands",
    "rgb": "RGB",
    "false-colour": "False colour",
    "pca": "Principal components",
    "mnf": "MNF",
    "classes": "Classes",
    "arithmetic": "Band arithmetic",
    "temperature": "Brightness temperature",
    "surface": "Surface temperature",
    "emissivity": "Emissivity",
}
THERMAL_MODES = ("temperature", "surface", "emissivity")
CHANNELS = ("Red", "Green", "Blue")
IMAGE, SCORES = "Image", "Scores"  # with the channels, what can be stretched


@dataclass(frozen=True)
class ColourScale:
    """How values become colours."""

    clip: float = 1.0  # percent of pixels beyond each end
    levels: Levels | None = None  # set by hand, in place of `clip`
    colours: str = ""  # a matplotlib colour map; by default, the view's own


@dataclass(frozen=True)
class Look:
    mode: str = "band"
    plumes: Literal["after", "before", "difference"] = "after"
    band: int = 0
    colour_bands: tuple[int, ...] = (0, 0, 0)  # red, green, blue
    component: int = 0
    classes: int = 6
    formula: str = ""

    @property
    def one_band(self) -> bool:
        return self.mode in ("band", "depth", "temperature", "emissivity")

    @property
    def one_component(self) -> bool:
        return self.mode in ("pca", "mnf")

    @property
    def three_bands(self) -> bool:
        return self.mode in ("rgb", "false-colour")


class Display(QObject):
    look_changed = Signal()
    scale_changed = Signal()
    shown_changed = Signal()
    axis_changed = Signal()
    tool_changed = Signal()
    rejected_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.look = Look()
        self.scales = dict.fromkeys((IMAGE, *CHANNELS), ColourScale()) | {SCORES: ColourScale(0.1)}
        self.stretched: dict[str, Picture] = {}  # those of them that are on show, as drawn
        self.view: View | None = None  # the image's values
        self.every_layer: View | None = None  # with the components or bands not on show
        self.in_wavenumbers = False
        self.tool = "select"
        self.shows_rejected = False  # the candidates that are not gas

    def change(self, **changes: Any) -> None:
        if (look := replace(self.look, **changes)) != self.look:
            if changes.keys() & {"mode", "plumes", "component", "formula"}:
                self._forget_levels(IMAGE, *CHANNELS)  # they were of another quantity
            self.look = look
            self.look_changed.emit()

    def rescale(self, *targets: str, **changes: Any) -> None:
        scales = self.scales | {each: replace(self.scales[each], **changes) for each in targets}
        if scales != self.scales:
            self.scales = scales
            self.scale_changed.emit()

    def show_stretched(self, pictures: dict[str, Picture], *, scores: bool = False) -> None:
        """In place of the image's earlier ones, or of the score map's."""
        kept = {name: each for name, each in self.stretched.items() if (name == SCORES) != scores}
        self.stretched = pictures | kept if not scores else kept | pictures
        self.shown_changed.emit()

    def _forget_levels(self, *targets: str) -> None:
        self.scales = self.scales | {n: replace(self.scales[n], levels=None) for n in targets}

    def start_on(self, cube: Cube) -> None:
        """A band in the clear part of the thermal window, or failing that the middle one."""
        good = np.setdiff1d(np.arange(len(cube.bands)), cube.bad_bands)
        good = good if good.size else np.arange(len(cube.bands))
        clear = good[np.abs(cube.bands.wavelength[good] - 10.3).argmin()]
        spread = tuple(int(good[int(share * len(good))]) for share in (0.7, 0.28, 0.12))
        band = int(clear if cube.thermal else good[len(good) // 2])
        self.look = Look(band=band, colour_bands=spread, formula=self.look.formula)
        self._forget_levels(*self.scales)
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


ShapeKey = int | Literal["region"] | tuple[Literal["named"], int] | None  # a number is a plume's


class Selection(QObject):
    shape_changed = Signal()
    probe_changed = Signal()
    cell_changed = Signal()
    chemical_changed = Signal()
    pointer_moved = Signal()

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self._history = history
        self._shape: ShapeKey = None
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

    @property
    def named_index(self) -> int | None:
        """Of the selected named region."""
        shape, count = self._shape, len(self._history.project.regions)
        return shape[1] if isinstance(shape, tuple) and shape[1] < count else None

    def select_shape(self, shape: ShapeKey) -> None:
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
