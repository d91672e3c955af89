"""One image, with the tools that label it and the overlays that judge the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPainter, QPixmap, QShortcut
from PySide6.QtWidgets import QButtonGroup, QSlider, QToolButton, QWidget

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats.rasters import Raster
from plumelab.model.cube import OpenOptions
from plumelab.smoke.images import BandList, open_image
from plumelab.smoke.labels import CLEAR, SMOKE, UNKNOWN
from plumelab.smoke.preview import CLEAR_COLOUR, SMOKE_COLOUR, colour_bands, colour_picture
from plumelab.smoke.store import WorkspaceImage
from plumelab_app.gui.graphics.drawings import Outline, Picture
from plumelab_app.gui.graphics.theme import icon
from plumelab_app.gui.smoke import brush, jobs
from plumelab_app.gui.smoke.overlays import OVERLAYS, describe_pixel, overlay
from plumelab_app.gui.smoke.question import Question
from plumelab_app.gui.smoke.state import SmokeState
from plumelab_app.gui.state.tasks import Status, Task
from plumelab_app.gui.state.threads import Latest
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    Label,
    Number,
    button,
    column,
    row,
    tooltip,
)
from plumelab_app.gui.widgets.image_view import Drag, ImageView, Point

_OPACITY = 120
_TOOLS = {
    "brush": ("brush", "Brush", "B"),
    "lasso": ("lasso", "Lasso: draw round an area to fill it", "L"),
    "pan": ("hand-back-right-outline", "Pan; the middle button always pans", "H"),
}
_CLASSES = {
    SMOKE: ("Smoke", SMOKE_COLOUR, "1"),
    CLEAR: ("Clear", CLEAR_COLOUR, "2"),
    UNKNOWN: ("Unknown", "#8a9099", "3"),
}


def _swatch(colour: str) -> QIcon:
    picture = QPixmap(32, 32)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(4, 4, 24, 24)
    return QIcon(picture)


class Canvas(QWidget):
    def __init__(self, state: SmokeState) -> None:
        super().__init__()
        self._state, self._loader = state, Latest(state.threads)
        self.view, self.question = ImageView(), Question(state)
        self.labels: np.ndarray | None = None
        self.maps: jobs.Maps | None = None
        self._key, self._path, self._options = "", Path(), OpenOptions()
        self._raster: Raster | None = None
        self._segmenting: Task | None = None
        self._problem = ""  # why there are no maps
        self._committing = False
        self._band_choices: dict[BandList, tuple[int, ...]] = {}
        self._build()
        self.view.start_drag = self._start_drag
        self.view.clicked.connect(self._dab)
        self.view.hovered.connect(self._hover)
        state.labels_changed.connect(self._on_labels)
        state.model_changed.connect(self._on_model)
        state.settings_changed.connect(self._draw)

    def _build(self) -> None:
        self.tools = self._buttons(
            {name: (icon(glyph), "", tip, key) for name, (glyph, tip, key) in _TOOLS.items()}
        )
        self.classes = self._buttons(
            {
                label: (_swatch(colour), title, f"Paint {title.lower()}", key)
                for label, (title, colour, key) in _CLASSES.items()
            }
        )
        self.diameter = Number(1, 999, lambda _size: None, unit="px", decimals=0)
        self.diameter.setValue(12)
        self.diameter.setToolTip(tooltip("Brush size ([ and ])"))
        for key, factor in (("[", 1 / 1.4), ("]", 1.4)):
            QShortcut(QKeySequence(key), self, partial(self._resize_brush, factor))
        self.rest_clear = button(
            "Rest is clear", self._clear_rest, "Label every unknown pixel clear"
        )
        self.overlay = Choice(OVERLAYS, lambda _name: self._draw(), "What is drawn over the image")
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 255)
        self.opacity.setValue(_OPACITY)
        self.opacity.setFixedWidth(70)
        self.opacity.setToolTip(tooltip("Opacity of the overlay"))
        self.opacity.valueChanged.connect(lambda _value: self._draw())
        self.channels = [
            Choice({}, lambda _band: self._pick_bands(), f"The band shown as {colour}")
            for colour in ("red", "green", "blue")
        ]
        for choice in self.channels:
            choice.setFixedWidth(78)
        self._readout = ElidedLabel("", "muted")
        tools = row(
            *self.tools.values(),
            self.diameter,
            *self.classes.values(),
            self.rest_clear,
            None,
            spacing=4,
        )
        for part in (Label("Show", "muted"), self.overlay, self.opacity):
            tools.addWidget(part)
        bottom = row(self._readout, Label("RGB", "muted"), *self.channels, grow=self._readout)
        self.setLayout(column(tools, self.question, self.view, bottom, grow=self.view))

    def _buttons(self, options: dict[Any, tuple[QIcon, str, str, str]]) -> dict[Any, QToolButton]:
        group, buttons = QButtonGroup(self), dict[Any, QToolButton]()
        for value, (picture, title, tip, key) in options.items():
            control = buttons[value] = QToolButton()
            control.setCheckable(True)
            control.setChecked(len(buttons) == 1)
            control.setIcon(picture)
            control.setText(title)
            control.setIconSize(QSize(12, 12) if title else QSize(18, 18))
            if title:
                control.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            control.setToolTip(tooltip(f"{tip} ({key})"))
            control.setAccessibleName(tip)
            QShortcut(QKeySequence(key), self, control.click)
            group.addButton(control)
        return buttons

    @property
    def _tool(self) -> str:
        return next(name for name, control in self.tools.items() if control.isChecked())

    @property
    def _label(self) -> int:
        return next(label for label, control in self.classes.items() if control.isChecked())

    @property
    def _entry(self) -> WorkspaceImage | None:
        return self._state.store.entry(self._key)

    # Loading

    def show_entry(self, key: str) -> None:
        entry = self._state.store.entry(key)
        path = self._state.store.image_path(entry) if entry else Path()
        shown = key, path, self._state.store.options
        if shown == (self._key, self._path, self._options):
            self._draw()
            return
        self._key, self._path, self._options = shown
        self._raster = self.labels = None
        self.question.hide()
        self._forget_maps()
        self.view.clear()
        self.view.camera.fit()
        self._hover(None)
        self.view.placeholder = f"Reading {path.name}…" if entry else ""
        self._load()

    def _load(self) -> None:
        self._loader.cancel()
        if (entry := self._entry) is None:
            return
        store, path, choices = self._state.store, self._path, dict(self._band_choices)

        def read() -> tuple[Raster, tuple[int, ...], np.ndarray, np.ndarray | PlumelabError]:
            raster = open_image(path, store.options)
            bands = choices.get(BandList.of(raster)) or colour_bands(raster)
            picture = colour_picture(raster, bands)
            try:
                return raster, bands, picture, store.labels(entry, raster.shape[:2])
            except PlumelabError as error:
                return raster, bands, picture, error

        self._loader.request(read, lambda found: self._arrive(*found), self._fail)

    def _arrive(
        self,
        raster: Raster,
        bands: tuple[int, ...],
        picture: np.ndarray,
        labels: np.ndarray | PlumelabError,
    ) -> None:
        if isinstance(labels, PlumelabError):
            self._state.notify(
                f"The labels of {raster.name} cannot be used.", "error", [str(labels)]
            )
            labels = np.full(raster.shape[:2], UNKNOWN, np.uint8)
        self._raster = raster
        if self.labels is None:
            self.labels = labels
        names = BandList.of(raster)
        for choice, band in zip(self.channels, bands, strict=True):
            choice.offer({band: names.name(band) for band in range(names.count)})
            choice.display(band)
        self.view.set_shape(*raster.shape[:2])
        self.view.set_picture(Picture(picture))
        self._draw()

    def _fail(self, error: PlumelabError) -> None:
        self.view.clear()
        if isinstance(error, ChoiceNeeded) and error.choices:
            self.view.placeholder = ""
            self.question.ask(error)
        else:
            self.view.placeholder = str(error)

    def _pick_bands(self) -> None:
        if self._raster:
            chosen = tuple(choice.value for choice in self.channels)
            self._band_choices[BandList.of(self._raster)] = chosen
            self._load()

    def _on_labels(self, keys: list[str]) -> None:
        if self._key in keys and not self._committing:
            self.labels = None
            self._load()

    # Overlays

    def _on_model(self) -> None:
        self._forget_maps()
        self.overlay.pick("errors" if self._entry and self._entry.is_labelled else "prediction")

    def _forget_maps(self) -> None:
        task, self._segmenting = self._segmenting, None
        if task and task.status == Status.QUEUED:
            task.stop()
        self.maps, self._problem = None, ""

    def _segment(self) -> None:
        assert self._state.model
        job = partial(jobs.segment, self._state.model, self._path, self._options)
        task = self._segmenting = self._state.tasks.submit("Segmenting", job)

        def end(maps: jobs.Maps | None, problem: str) -> None:
            if task is self._segmenting:
                self.maps, self._problem = maps, problem
                if messages := maps.cautions if maps else [problem]:
                    self._state.notify(messages[0], "warning", messages[1:])
                self._draw()

        task.finished.connect(lambda maps: end(maps, ""))
        task.failed.connect(lambda error: end(None, str(error)))

    def _draw(self, name: str = "") -> None:
        if self.labels is None or self._raster is None or (entry := self._entry) is None:
            return
        name, model, badge = name or self.overlay.value, self._state.model, ""
        if name != "labels" and not self.maps:
            if model and not self._segmenting:
                self._segment()
            waiting = "Cannot be segmented" if self._problem else "Segmenting…"
            name, badge = "labels", waiting if model else "No model yet"
        elif name != "labels" and self._state.store.model_is_stale:
            badge = "Stale"
        elif name != "labels" and model and entry.name in model.training.images:
            badge = "Trained on this image"
        picture, legend = overlay(name, self.labels, self.maps, self.opacity.value())
        self.view.set_picture(picture, 1)
        title = f"{entry.name} · {OVERLAYS[name]}" + " · simulated" * self._raster.synthetic
        self.view.set_caption(title, legend, badge)

    def _hover(self, point: Point | None) -> None:
        ring = []
        if point and self._tool == "brush" and self.labels is not None:
            ring = [Outline(brush.circle(point, self.diameter.value()), _CLASSES[self._label][1])]
        self.view.set_outlines("brush", ring)
        pixel = self.view.pixel_at(point)
        if pixel and self.labels is not None:
            self._readout.setText(describe_pixel(pixel, self.labels, self.maps))
        else:
            self._readout.setText("")

    # Painting

    def _resize_brush(self, factor: float) -> None:
        size = self.diameter.value()
        self.diameter.setValue(
            max(size * factor, size + 1) if factor > 1 else min(size * factor, size - 1)
        )

    def _start_drag(self, point: Point) -> Drag | None:
        if (labels := self.labels) is None or self._tool == "pan":
            return None
        points, label, lasso = [point], self._label, self._tool == "lasso"
        commit = self._editor(f"paint {_CLASSES[label][0].lower()}", labels)
        shown = self.view.pictures.get(1)

        def move(to: Point) -> None:
            points.append(to)
            if lasso:
                self.view.set_outlines(
                    "lasso", [Outline(np.array(points), _CLASSES[label][1], dashed=True)]
                )
            elif shown and labels is self.labels:
                # Only the part under the brush is recoloured, so that large images keep up.
                part = brush.stroke(labels, points[-2], to, self.diameter.value(), label)
                patch, _ = overlay("labels", labels[part], None, self.opacity.value())
                shown.values[part] = patch.values
                self.view.set_picture(shown, 1)

        def finish() -> None:
            if lasso:
                self.view.set_outlines("lasso", [])
                brush.fill(labels, points, label)
            commit()

        return Drag(move, finish)

    def _editor(self, title: str, labels: np.ndarray) -> Callable[[], None]:
        """Show the labels, and return what makes the changes to them one undo step."""
        key, before = self._key, labels.copy()
        if self.overlay.value != "labels" or not self.opacity.value():
            self.opacity.setValue(self.opacity.value() or _OPACITY)
            self.overlay.pick("labels")

        def commit() -> None:
            if not np.array_equal(labels, before):
                self._committing = True
                self._state.paint(title, key, labels)
                self._committing = False

        return commit

    def _dab(self, point: Point) -> None:
        if (
            self._tool == "brush"
            and self.view.pixel_at(point)
            and (drag := self._start_drag(point))
        ):
            drag.move(point)
            drag.finish()

    def _clear_rest(self) -> None:
        if (labels := self.labels) is not None:
            commit = self._editor("label the rest clear", labels)
            labels[labels == UNKNOWN] = CLEAR
            commit()
