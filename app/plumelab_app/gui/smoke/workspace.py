"""The smoke workspace as the window hosts it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLayout, QMenu, QPushButton, QSplitter, QStackedWidget, QWidget

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted
from plumelab.formats.rasters import RASTER_SUFFIXES
from plumelab.model.cube import OpenOptions
from plumelab.smoke.images import image_files
from plumelab.smoke.store import INDEX_NAME
from plumelab_app.gui.smoke.canvas import Canvas
from plumelab_app.gui.smoke.coding import ask_coding
from plumelab_app.gui.smoke.gallery import Gallery
from plumelab_app.gui.smoke.results import Results
from plumelab_app.gui.smoke.state import SmokeState, is_workspace
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.text import menu_text
from plumelab_app.gui.widgets.controls import (
    Label,
    button,
    column,
    holder,
    row,
    tooltip,
)

_IMAGES = [f"Images ({' '.join(f'*{suffix}' for suffix in RASTER_SUFFIXES)})"]
_MODELS = ["Smoke models (*.json)"]
_REPORTS = ["PDF (*.pdf)", "HTML (*.html)"]
Actions = dict[str, Callable[[], object]]


class WindowDialogs(Protocol):
    """The window's own, which belong to a higher layer."""

    def open_files(
        self, title: str, kinds: Sequence[str], *, several: bool = ...
    ) -> list[Path]: ...
    def folder(self, title: str) -> Path | None: ...
    def save_file(self, title: str, stem: str, kinds: Sequence[str]) -> Path | None: ...
    def ask(self, title: str, text: str, answers: Sequence[str]) -> str: ...


def _panel(layout: QLayout) -> QWidget:
    widget = holder(layout)
    widget.setProperty("role", "panel")
    return widget


class SmokeWorkspace(QWidget):
    """Opens where it was left."""

    def __init__(self, session: Session, dialogs: WindowDialogs) -> None:
        super().__init__()
        self.state = state = SmokeState(
            session.tasks,
            session.threads,
            session.notifier,
            session.preferences,
            session.home,
            self,
        )
        self._dialogs, self.undo_stack = dialogs, state.history.stack
        self.gallery, self.canvas, self.results = Gallery(state), Canvas(state), Results(state)
        self._build()
        self.gallery.current_changed.connect(self.canvas.show_entry)
        self.results.image_chosen.connect(self._show_image)
        state.details_wanted.connect(lambda text: dialogs.ask("Smoke", text, ["Close"]))
        for signal in (state.opened, state.entries_changed, state.model_changed, state.job_changed):
            signal.connect(self._refresh)
        shortcuts: Actions = {
            "Ctrl+Return": self.results.fit.click,
            "PgDown": partial(self.gallery.step, 1),
            "PgUp": partial(self.gallery.step, -1),
        }
        for keys, action in shortcuts.items():
            QShortcut(QKeySequence(keys), self, action)
        state.resume()

    def _build(self) -> None:
        self.workspace_menu = self._menu_button("", self._workspace_actions)
        self.add = self._menu_button("Add images", self._image_actions)
        self.labels = self._menu_button("Labels", self._label_actions)
        self.apply = self._menu_button("Apply", self._apply_actions)
        self.report = button(
            "Report…", self._guarded(self._write_report), "Write a PDF or HTML report"
        )
        model = self._menu_button("Model", self._model_actions)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._welcome())
        self._pages.addWidget(self.canvas)
        left = column(
            self.workspace_menu,
            row(self.add, self.labels),
            self.gallery,
            grow=self.gallery,
            margin=6,
        )
        middle = column(self._pages, margin=6)
        right = column(
            self.results, row(self.apply, self.report, model), grow=self.results, margin=6
        )
        splitter = QSplitter(childrenCollapsible=False, handleWidth=5)
        for layout in (left, middle, right):
            splitter.addWidget(_panel(layout))
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([240, 700, 400])
        self.setLayout(column(splitter))

    def _welcome(self) -> QWidget:
        self.example = button("Try a simulated example", self._guarded(self.state.open_example))
        add = button("Add a folder of images…", self._guarded(self._add_folder), primary=True)
        texts = [
            Label("Map smoke", "title"),
            Label(
                "Add or drop images, paint or import labels, fit, and apply to a folder.",
                "muted",
            ),
            Label("Every change is saved as you work.", "muted"),
        ]
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        return holder(column(None, *texts, row(None, add, self.example, None, margin=10), None))

    def _guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        return lambda: self.state.notifier.attempt(action)

    def _menu_button(self, title: str, actions: Callable[[], Actions]) -> QPushButton:
        control = QPushButton(title)
        menu = QMenu(control)
        control.setMenu(menu)

        def fill() -> None:
            menu.clear()
            for text, action in actions().items():
                menu.addAction(menu_text(text), self._guarded(action))

        menu.aboutToShow.connect(fill)
        return control

    # What the window calls

    def open_paths(self, paths: Sequence[Path]) -> None:
        """A workspace, a model, or images. A folder holding images/ and masks/ gives both."""
        if paths:
            self.state.notifier.attempt(self._open_paths, paths)

    def _open_paths(self, paths: Sequence[Path]) -> None:
        state, first = self.state, paths[0].parent if paths[0].name == INDEX_NAME else paths[0]
        if is_workspace(first):
            state.open(first)
        elif first.suffix.lower() == ".json":
            state.load_model(first)
        elif (first / "images").is_dir() and (first / "masks").is_dir():
            state.add_images([first / "images"])
            unlabelled = [
                entry.key
                for entry in state.store.entries
                if not entry.is_labelled
                and state.store.image_path(entry).is_relative_to(first.absolute())
            ]
            if unlabelled:
                state.import_labels([first / "masks"], unlabelled)
        else:
            state.add_images(paths)

    def confirm_close(self) -> bool:
        job = self.state.job
        return not job or self._confirm(f"{job.title} is not finished. Stop it and close?", "Stop")

    def shutdown(self) -> None:
        self.state.close()

    # Showing the state

    def _refresh(self) -> None:
        state, folder = self.state, self.state.store.folder
        self._pages.setCurrentIndex(bool(state.store.entries))
        name = self.fontMetrics().elidedText(folder.name, Qt.TextElideMode.ElideMiddle, 170)
        self.workspace_menu.setText(menu_text(name))
        self.workspace_menu.setToolTip(tooltip(f"Saved as you work, in {folder}"))
        self.labels.setEnabled(bool(state.store.entries))
        self.example.setEnabled(not state.job)
        for control in (self.apply, self.report):
            control.setEnabled(bool(state.model) and not state.job)

    def _show_image(self, name: str) -> None:
        names = [entry.name for entry in self.state.store.entries]
        if name in names:
            self.gallery.show_row(names.index(name))
            self.canvas.overlay.pick("errors")

    # Menus

    def _workspace_actions(self) -> Actions:
        state = self.state
        actions: Actions = {
            "New workspace": partial(state.open_new, "Workspace"),
            "Open a workspace…": self._open_workspace,
            "Continue in another folder…": lambda: self._with_folder(
                "Save the workspace in", state.save_as
            ),
            "Simulated example": state.open_example,
        }
        return actions | {str(folder): partial(state.open, folder) for folder in state.others}

    def _image_actions(self) -> Actions:
        actions: Actions = {"A folder…": self._add_folder, "Files…": self._add_files}
        if self.state.store.options != OpenOptions():
            actions["Ask again how to read them"] = partial(
                self.state.read_images_with, OpenOptions()
            )
        return actions

    def _label_actions(self) -> Actions:
        return {
            "Import a folder of masks…": self._import_folder,
            "Import a folder, saying what its values mean…": self._import_coded,
            "Import a mask for this image…": self._import_one,
            "Export as GeoTIFF…": self._export_labels,
        }

    def _apply_actions(self) -> Actions:
        store = self.state.store
        return {
            "To a folder of images…": lambda: self._with_folder(
                "Images to segment", lambda folder: self._apply(image_files(folder))
            ),
            "To the workspace's images…": lambda: self._apply(
                list(map(store.image_path, store.entries))
            ),
        }

    def _model_actions(self) -> Actions:
        saving: Actions = {"Save a copy…": self._save_model} if self.state.model else {}
        return saving | {"Load…": self._load_model}

    # Dialogs

    def _with_folder(self, title: str, action: Callable[[Path], object]) -> None:
        if folder := self._dialogs.folder(title):
            action(folder)

    def _confirm(self, question: str, answer: str) -> bool:
        return self._dialogs.ask("Smoke", question, [answer, "Cancel"]) == answer

    def _open_workspace(self) -> None:
        def open_existing(folder: Path) -> None:
            if not is_workspace(folder):
                raise PlumelabError(f"{folder} holds no {INDEX_NAME}, so it is not a workspace.")
            self.state.open(folder)

        self._with_folder("Open a workspace", open_existing)

    def _add_folder(self) -> None:
        self._with_folder("Add a folder of images", lambda folder: self.open_paths([folder]))

    def _add_files(self) -> None:
        self.state.add_images(self._dialogs.open_files("Add images", _IMAGES, several=True))

    def _import_folder(self) -> None:
        self._with_folder(
            "Masks, named as their images", lambda folder: self.state.import_labels([folder])
        )

    def _import_coded(self) -> None:
        if coding := ask_coding(self):
            self._with_folder(
                "Masks", lambda folder: self.state.import_labels([folder], (), coding)
            )

    def _import_one(self) -> None:
        if paths := self._dialogs.open_files("Import a mask", _IMAGES):
            self.state.import_labels(paths, [self.gallery.current])

    def _with_output(self, images: Sequence[Path], write: Callable[..., None]) -> None:
        def confirmed(out: Path) -> None:
            taken = sum((out / f"{image.stem}.tif").exists() for image in images)
            if not taken or self._confirm(f"Replace {counted(taken, 'file')} in {out}?", "Replace"):
                write(out, overwrite=bool(taken))

        self._with_folder("Write the masks in", confirmed)

    def _export_labels(self) -> None:
        store = self.state.store
        images = [store.image_path(entry) for entry in store.entries if entry.is_labelled]
        self._with_output(images, self.state.export_labels)

    def _apply(self, images: list[Path]) -> None:
        self._with_output(images, partial(self.state.apply, images))

    def _write_report(self) -> None:
        if path := self._dialogs.save_file("Write a report", "smoke-report", _REPORTS):
            self.state.write_report(path)

    def _save_model(self) -> None:
        if path := self._dialogs.save_file("Save the model", "smoke-model", _MODELS):
            self.state.save_model(path)

    def _load_model(self) -> None:
        for path in self._dialogs.open_files("Load a model", _MODELS):
            self.state.load_model(path)
