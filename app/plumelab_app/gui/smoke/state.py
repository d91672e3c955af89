"""The open workspace, its undoable edits and its jobs. No widgets."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import make_folder
from plumelab.core.wording import counted
from plumelab.model.cube import OpenOptions
from plumelab.smoke.dataset import files_of
from plumelab.smoke.images import image_files
from plumelab.smoke.labels import INFERRED, is_mask_name
from plumelab.smoke.settings import MaskCoding
from plumelab.smoke.store import INDEX_NAME, PackedLabels, Store, Use, WorkspaceImage
from plumelab_app.gui.smoke import jobs
from plumelab_app.gui.state.autosave import lock_folder
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.tasks import Task, Tasks
from plumelab_app.gui.state.threads import Threads

if TYPE_CHECKING:
    from plumelab.smoke.folder import WrittenMask
    from plumelab.smoke.model import SmokeModel

_RECENT_KEY, _MOST_RECENT = "smoke/recent", 8


class _Edit(QUndoCommand):
    def __init__(self, title: str, apply: Callable[[Any], None], before: Any, after: Any) -> None:
        super().__init__(title)
        self._apply, self._before, self._after = apply, before, after

    def redo(self) -> None:
        self._apply(self._after)

    def undo(self) -> None:
        self._apply(self._before)


class SmokeState(QObject):
    opened = Signal()  # another workspace
    entries_changed = Signal()
    labels_changed = Signal(list)  # keys
    settings_changed = Signal()
    options_changed = Signal()  # how the images are read
    model_changed = Signal()
    curves_changed = Signal()
    job_changed = Signal()
    noticed = Signal(str, str, list)  # a summary, its role, and lines of detail

    store: Store

    def __init__(self, tasks: Tasks, home: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks, self.threads, self.home = tasks, Threads(self), home
        self.undo_stack = QUndoStack(self, undoLimit=200)
        self.preferences = Preferences(home)
        self.model: SmokeModel | None = None
        self.curves: dict[str, Curve] = {}
        self.job: Task | None = None
        self._lock: object = None
        self._splits = itertools.count()
        self.threads.failed.connect(self._complain)

    def notify(self, text: str, role: str = "info", details: Sequence[str] = ()) -> None:
        self.noticed.emit(text, role, list(details))

    def _complain(self, error: PlumelabError) -> None:
        first, *rest = str(error).split("\n")
        self.notify(first, "info" if isinstance(error, Stopped) else "error", rest)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except PlumelabError as error:
            self._complain(error)

    # Workspaces

    @property
    def recent(self) -> list[Path]:
        folders = map(Path, self.preferences.texts(_RECENT_KEY))
        return [folder for folder in folders if (folder / INDEX_NAME).is_file()]

    def resume(self) -> None:
        """Open the last workspace, or else a fresh one."""
        for folder in self.recent[:1]:
            with self.reporting():
                self.open(folder)
                return
        self.open(self.unused_folder("Workspace"))

    def unused_folder(self, name: str) -> Path:
        folders = (self.home / "smoke" / f"{name} {number}" for number in itertools.count(1))
        return next(folder for folder in folders if not folder.exists())

    def open(self, folder: Path) -> None:
        if self._lock and self.store.folder == folder.absolute():
            return
        if not (lock := lock_folder(make_folder(folder), "smoke-workspace.lock")):
            raise PlumelabError(f"The workspace {folder} is read-only or open in another window.")
        self.store, self._lock = Store(folder), lock
        if self.job:
            self.job.stop()
        names = dict.fromkeys(map(str, [self.store.folder, *self.recent]))
        self.preferences.set(_RECENT_KEY, list(names)[:_MOST_RECENT])
        self.undo_stack.clear()
        self.model, self.curves, self.job = None, {}, None
        self.opened.emit()
        if self.store.model_path.exists():
            self._read_model(self.store.model_path, self._show_model)

    def save_as(self, folder: Path) -> None:
        self.store.copy_to(folder)
        self.open(folder)

    def open_example(self) -> None:
        if self.store.entries:
            self.open(self.unused_folder("Example"))
        folder = self.store.folder / "example"

        def add(folders: tuple[Path, Path]) -> None:
            self.add_images([folders[0]])
            self.import_labels([folders[1]], then=self.split)

        self.start("Simulating", add, "simulate:write_example", folder, overwrite=True)

    def close(self) -> None:
        self.threads.close()
        self._lock = None

    # Edits

    def _set_entries(self, entries: Sequence[WorkspaceImage]) -> None:
        with self.reporting():
            self.store.set_entries(entries)
        self.entries_changed.emit()

    def _set_labels(self, labels: Mapping[str, PackedLabels]) -> None:
        with self.reporting():
            self.store.set_labels(labels)
        self.labels_changed.emit(list(labels))
        self.entries_changed.emit()

    def _set_options(self, options: OpenOptions) -> None:
        with self.reporting():
            self.store.set_options(options)
        self.options_changed.emit()

    def _edit_entries(self, title: str, entries: Sequence[WorkspaceImage]) -> None:
        if tuple(entries) != self.store.entries:
            self.undo_stack.push(_Edit(title, self._set_entries, self.store.entries, entries))

    def _edit_labels(self, title: str, labels: Mapping[str, PackedLabels]) -> None:
        before = {e.key: self.store.packed_labels(e) for e in self.store.entries if e.key in labels}
        if before != labels:
            self.undo_stack.push(_Edit(title, self._set_labels, before, labels))

    def paint(self, title: str, key: str, labels: np.ndarray) -> None:
        self._edit_labels(title, {key: PackedLabels.of(labels)})

    def add_images(self, paths: Sequence[Path]) -> None:
        files = [file for path in paths for file in image_files(path)]
        images = [file for file in files if not is_mask_name(file)] or files
        self._edit_entries("add images", self.store.with_images(images))

    def remove(self, keys: Sequence[str]) -> None:
        self._edit_entries("remove images", [e for e in self.store.entries if e.key not in keys])

    def set_use(self, keys: Sequence[str], use: Use) -> None:
        entries = [replace(e, use=use) if e.key in keys else e for e in self.store.entries]
        self._edit_entries("change the split", entries)

    def split(self) -> None:
        self._edit_entries("split the images", self.store.with_split(next(self._splits)))

    def read_images_with(self, options: OpenOptions) -> None:
        if options != (before := self.store.options):
            self.undo_stack.push(_Edit("choose how to read", self._set_options, before, options))

    def change_settings(self, **changes: Any) -> None:
        with self.reporting():
            self.store.set_settings(self.store.settings.updated(**changes))
        self.settings_changed.emit()

    # Jobs

    def start(
        self, title: str, on_done: Callable[[Any], object], function: str, *args: Any, **kwargs: Any
    ) -> Task:
        if self.job:
            raise PlumelabError(f"Wait for this to end, or stop it: {self.job.title.lower()}.")
        task = self.job = self.tasks.submit(title, jobs.call, function, *args, **kwargs)

        def end(handle: Callable[[Any], object], value: Any) -> None:
            if task is self.job:  # otherwise it belongs to a workspace that has been left
                self.job = None
                with self.reporting():
                    handle(value)
                self.job_changed.emit()

        task.changed.connect(self.job_changed)
        task.finished.connect(lambda value: end(on_done, value))
        task.failed.connect(lambda error: end(self._complain, error))
        self.notify("")
        self.job_changed.emit()
        return task

    def import_labels(
        self,
        paths: Sequence[Path],
        keys: Sequence[str] = (),
        coding: MaskCoding = INFERRED,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """Masks, or folders of them, for the images with these keys, or else for all."""
        entries = [entry for entry in self.store.entries if not keys or entry.key in keys]
        images = {entry.key: self.store.image_path(entry) for entry in entries}
        masks = [file for path in paths for file in image_files(path)]

        def keep(outcome: tuple[dict[str, PackedLabels], list[str]]) -> None:
            labels, failures = outcome
            self._edit_labels("import labels", labels)
            text = f"Imported labels for {len(labels)} of {counted(len(images), 'image')}."
            self.notify(text, "warning" if failures else "good", failures)
            then()

        arguments = images, masks, coding, self.store.options
        self.start("Importing labels", keep, "store:import_masks", *arguments)

    def fit(self) -> None:
        images, fingerprint = self.store.labelled_images(), self.store.fingerprint()
        if not any(item.role == "train" for item in images):
            raise PlumelabError("Label some smoke and some clear ground in a training image first.")

        def keep(model: "SmokeModel") -> None:
            self._keep_model(model, fingerprint)
            if skipped := model.training.skipped:
                self.notify(f"Fitted without {counted(len(skipped), 'image')}.", "warning", skipped)

        def show(name: str, curve: Curve) -> None:
            if task is self.job:
                self.curves[name] = curve
                self.curves_changed.emit()

        task = self.start("Fitting", keep, "training:fit", images, self.store.settings)
        task.curved.connect(show)
        task.failed.connect(lambda _error: self._show_curves())
        self.curves = {}
        self.curves_changed.emit()

    def load_model(self, path: Path) -> None:
        self._read_model(path, lambda model: self._keep_model(model, ""))

    def _read_model(self, path: Path, on_done: Callable[["SmokeModel"], object]) -> None:
        store = self.store

        def arrive(model: "SmokeModel") -> None:
            if store is self.store:
                with self.reporting():
                    on_done(model)

        self.threads.run(lambda: jobs.call("model:load_model", path), arrive)

    def _keep_model(self, model: "SmokeModel", fingerprint: str) -> None:
        try:
            model.save(self.store.model_path, overwrite=True)
            self.store.mark_fitted(fingerprint)
        finally:
            self._show_model(model)

    def _show_model(self, model: "SmokeModel") -> None:
        self.model = model
        self.model_changed.emit()
        self._show_curves()

    def _show_curves(self) -> None:
        self.curves = dict(self.model.training.curves) if self.model else {}
        self.curves_changed.emit()

    def _inputs(self) -> list[Path]:
        images = map(self.store.image_path, self.store.entries)
        return [*images, *files_of(self.store.labelled_images()), self.store.folder / INDEX_NAME]

    def save_model(self, path: Path) -> None:
        assert self.model
        self.model.save(path, overwrite=True, inputs=self._inputs())
        self.notify(f"Wrote {path}.", "good")

    def write_report(self, path: Path) -> None:
        images = [] if self.store.model_is_stale else self.store.labelled_images()
        self.start(
            "Writing the report",
            lambda _: self.notify(f"Wrote {path}.", "good"),
            "report:write_report",
            *(self.model, path, images),
            overwrite=True,
            inputs=self._inputs(),
        )

    def apply(self, images: Path | list[Path], out: Path, *, overwrite: bool = False) -> None:
        self.start(
            "Applying the model",
            lambda outcomes: self._announce(outcomes, out),
            "folder:predict_folder",
            *(self.model, images, out),
            options=self.store.options,
            overwrite=overwrite,
            inputs=self._inputs(),
        )

    def export_labels(self, out: Path, *, overwrite: bool = False) -> None:
        self.start(
            "Exporting labels",
            lambda outcomes: self._announce(outcomes, out),
            "folder:export_labels",
            *(self.store.labelled_images(skipped_too=True), out),
            overwrite=overwrite,
        )

    def _announce(self, outcomes: "list[WrittenMask]", out: Path) -> None:
        written = sum(outcome.mask is not None for outcome in outcomes)
        details = [message for outcome in outcomes for message in outcome.messages]
        text = f"Wrote {written} of {counted(len(outcomes), 'mask')} to {out}."
        self.notify(text, "warning" if details else "good", details)
