"""Asks how to read a file that can be read in more than one way, showing what each answer gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.model.cube import Cube
from plumelab.physics.planck import brightness_temperature
from plumelab.project.record import CubeReference
from plumelab.reports.plots import Line, LinePlot
from plumelab_app.gui.graphics.colouring import stretch
from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import WAVELENGTH
from plumelab_app.gui.widgets.controls import Choice, Label, button, column, row
from plumelab_app.gui.widgets.image_view import ImageView
from plumelab_app.gui.widgets.plot_view import PlotView

_SIDE = 400  # pixels of the preview


@dataclass(frozen=True, eq=False)
class _Preview:
    shape: tuple[int, int, int]
    picture: Picture
    plot: LinePlot
    remark: str


class ChoiceDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        threads: Threads,
        dialogs: Dialogs,
        need: ChoiceNeeded,
        reference: CubeReference,
        retry: Callable[[CubeReference], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Open {reference.name}")
        self._need, self._reference, self._dialogs = need, reference, dialogs
        self._job = Latest(threads)
        self.choice = Choice(_offered(need), lambda _value: self._preview())
        wavelengths = need.option == "wavelengths"
        self.text = QLineEdit(
            placeholderText="First and last band, such as 7.5:12 um" * wavelengths
        )
        self.text.textChanged.connect(self._preview)
        browse = button("From a file…", self._browse)
        self.image, self.plot = ImageView(), PlotView()
        self.remark = Label("", "muted", wrap=True)
        self.open_button = button("Open", self.accept, primary=True)
        self.open_button.setDefault(True)
        previews = row(self.image, self.plot)
        previews.setStretch(0, 1)
        previews.setStretch(1, 1)
        self.setLayout(
            column(
                Label(need.question, wrap=True),
                row(self.choice, self.text, browse),
                previews,
                row(self.remark, button("Cancel", self.reject), self.open_button, grow=self.remark),
                grow=previews,
                margin=14,
                spacing=10,
            )
        )
        self.choice.setVisible(bool(need.choices))
        self.text.setHidden(bool(need.choices))
        browse.setVisible(wavelengths)
        self.resize(760, 440)
        self.accepted.connect(lambda: retry(self._answered()))
        self.finished.connect(self._job.cancel)
        self.finished.connect(self.deleteLater)
        self._preview()

    def _answered(self) -> CubeReference:
        text = self.choice.value if self._need.choices else self.text.text().strip()
        return _settled(self._reference, self._need.option, text)

    def _browse(self) -> None:
        if chosen := self._dialogs.open_files("Wavelengths", ["Text (*.txt *.csv)"]):
            self.text.setText(str(chosen[0]))

    def _preview(self) -> None:
        reference = self._answered()
        self.open_button.setEnabled(getattr(reference.options, self._need.option) is not None)
        self._job.request(lambda: _read(reference, self._need.option), self._show, self._fail)

    def _show(self, preview: _Preview) -> None:
        rows, cols, bands = preview.shape
        self.image.set_shape(rows, cols)
        self.image.set_picture(preview.picture)
        self.image.set_caption(f"{rows:,} rows × {cols:,} columns × {bands:,} bands")
        self.plot.show_plot(preview.plot)
        self.plot.fit()
        self.remark.setText(preview.remark)

    def _fail(self, error: PlumelabError) -> None:
        self.image.clear()
        self.plot.show_message("")
        self.remark.setText(error.question if isinstance(error, ChoiceNeeded) else str(error))


def _offered(need: ChoiceNeeded) -> dict[str, str]:
    """Answers and their titles, the likeliest first. Bands are most often the last axis."""
    if need.option == "band_axis":
        return {each: f"Axis {each}" for each in reversed(need.choices)}
    return {each: each for each in need.choices}


def _settled(reference: CubeReference, option: str, text: str) -> CubeReference:
    value: str | int | None = text or None
    if option == "band_axis":
        value = int(text) if text.removeprefix("-").isdecimal() else None
    return replace(reference, options=replace(reference.options, **{option: value}))


def _read(reference: CubeReference, option: str) -> _Preview:
    """Preview the file as a cube, or as a plain array while other choices remain open."""
    from plumelab.formats.cubes import open_cube
    from plumelab.formats.rasters import Raster, open_raster

    def read_raster(reference: CubeReference) -> Raster:
        """Questions yet to be asked take their likeliest answer, so that there is a picture."""
        try:
            return open_raster(reference.path, reference.options)
        except ChoiceNeeded as need:
            if not need.choices or getattr(reference.options, need.option) is not None:
                raise
            return read_raster(_settled(reference, need.option, next(iter(_offered(need)))))

    image: Cube | Raster
    try:
        image, remark = open_cube(reference.path, reference.options), ""
    except PlumelabError as error:
        image, remark = read_raster(reference), str(error)
        if isinstance(error, ChoiceNeeded):
            remark = "" if error.option == option else f"Next: {error.question}"
    rows, cols, bands = image.shape
    step = -(-max(rows, cols) // _SIDE)
    values = np.array(
        image.read(slice(0, rows, step), slice(0, cols, step), slice(bands // 2, bands // 2 + 1))[
            ..., 0
        ]
    )
    pixels = image.read(slice(0, rows, -(-rows // 8)), slice(0, cols, -(-cols // 8))).reshape(
        -1, bands
    )
    spectrum = np.ma.median(np.ma.masked_invalid(pixels), axis=0).filled(np.nan)
    x, x_label, y_label = np.arange(1.0, bands + 1), "Band", "Value"
    if isinstance(image, Cube):
        x, x_label = image.bands.wavelength, WAVELENGTH
        remark = "" if image.thermal else "Read this way, it is not thermal radiance."
        if image.thermal:
            spectrum, y_label = brightness_temperature(x, spectrum), "Brightness temperature (K)"
    plot = LinePlot([Line(x, spectrum, "a typical pixel")], x_label, y_label)
    return _Preview(image.shape, Picture(values, stretch(values), step=step), plot, remark)
