"""The open workspace, its undoable edits and its jobs. No widgets."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from plumelab import smoke
from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.files import make_folder
from plumelab.core.wording import counted
from plumelab.model.cube import OpenOptions
from plumelab.smoke.dataset import files_of
from plumelab.smoke.images import image_files
from plumelab.smoke.labels import INFERRED, is_mask_name
from plumelab.smoke.settings import MaskCoding
from plumelab.smoke.store import INDEX_NAME, PackedLabels, Store, Use, WorkspaceImage, import_masks
from plumelab_app.common.file_names import unused_path
from plumelab_app.gui.smoke import jobs
from plumelab_app.gui.state.autosave import lock_folder
from plumelab_app.gui.state.history import History
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.preferences import Preferences
from plumelab_app.gui.state.tasks import Task, Tasks
from plumelab_app.gui.state.threads import Threads

if TYPE_CHECKING:
    from plumelab.smoke.folder import WrittenMask
    from plumelab.smoke.model import SmokeModel

_LAST_KEY = "smoke/recent"  # a list, whose first item is the workspace that was open last
_MOST_UNDO_STEPS = 200  # each may hold label maps
_MOST_DETAILS = 3  # lines in a notice
Value = TypeVar("Value")


def is_workspace(folder: Path) -> bool:
    return (folder / INDEX_NAME).is_file()


class SmokeState(QObject):
    opened = Signal()  # another workspace
    entries_changed = Signal()
    labels_changed = Signal(list)  # keys
    settings_changed = Signal()
    options_changed = Signal()  # how the images are read
    model_changed = Signal()
    curves_changed = Signal()
    job_changed = Signal()
    details_wanted = Signal(str)  # a notice in full

    store: Store

    def __init__(
        self,
        tasks: Tasks,
        threads: Threads,
        notifier: Notifier,
        preferences: Preferences,
        home: Path,
        parent: QObject,
    ) -> None:
        """`home` holds the workspaces that the user has not given a folder."""
        super().__init__(parent)
        self.tasks, self.threads, self.notifier = tasks, threads, notifier
        self._preferences, self._home = preferences, home.absolute() / "smoke"
        self.history = History(self)
        self.history.stack.setUndoLimit(_MOST_UNDO_STEPS)
        self.model: SmokeModel | None = None
        self.curves: dict[str, Curve] = {}
        self.job: Task | None = None
        self._lock: object = None
        self._splits = itertools.count()

    def notify(self, text: str, role: str, details: Sequence[str] = ()) -> None:
        """With a line for each image concerned; a button shows those that do not fit."""
        show_all = "Show all", partial(self.details_wanted.emit, "\n".join([text, *details]))
        actions = [show_all] if len(details) > _MOST_DETAILS else []
        self.notifier.notify("\n".join([text, *details[:_MOST_DETAILS]]), role, *actions)

    def _complain(self, error: PlumelabError) -> None:
        first, *rest = str(error).split("\n")
        self.notify(first, "info" if isinstance(error, Stopped) else "error", rest)

    # Workspaces

    @property
    def others(self) -> list[Path]:
        """The workspaces among the window's recent files, and those with no folder of their own."""
        folders = [*self._preferences.recent, *sorted(self._home.glob("*"))]
        return [each for each in folders if is_workspace(each) and each != self.store.folder]

    def resume(self) -> None:
        """Open the last workspace, or else a fresh one."""
        for folder in filter(is_workspace, map(Path, self._preferences.texts(_LAST_KEY)[:1])):
            self.notifier.attempt(self.open, folder)
        if not self._lock:
            self.open_new("Workspace")

    def open_new(self, name: str) -> None:
        self.open(unused_path(self._home / name))

    def open(self, folder: Path) -> None:
        if self._lock and self.store.folder == folder.absolute():
            return
        if not (lock := lock_folder(make_folder(folder), "smoke-workspace.lock")):
            raise PlumelabError(f"The workspace {folder} is read-only or open in another window.")
        self.store, self._lock = Store(folder), lock
        if self.job:
            self.job.stop()
        self._preferences.set(_LAST_KEY, [str(self.store.folder)])
        if self.store.folder.parent != self._home:
            self._preferences.remember(self.store.folder)
        self.history.stack.clear()
        self.model, self.curves, self.job = None, {}, None
        self.opened.emit()
        if self.store.model_path.exists():
            self._read_model(self.store.model_path, self._show_model)

    def save_as(self, folder: Path) -> None:
        self.store.copy_to(folder)
        self.open(folder)

    def open_example(self) -> None:
        if self.store.entries:
            self.open_new("Example")
        folder = self.store.folder / "example"

        def add(folders: tuple[Path, Path]) -> None:
            self.add_images([folders[0]])
            self.import_labels([folders[1]], then=self.split)

        self.start("Simulating", add, partial(jobs.write_example, folder))

    def close(self) -> None:
        self._lock = None

    # Edits

    def _set_entries(self, entries: Sequence[WorkspaceImage]) -> None:
        self.notifier.attempt(self.store.set_entries, entries)
        self.entries_changed.emit()

    def _set_labels(self, labels: Mapping[str, PackedLabels]) -> None:
        self.notifier.attempt(self.store.set_labels, labels)
        self.labels_changed.emit(list(labels))
        self.entries_changed.emit()

    def _set_options(self, options: OpenOptions) -> None:
        self.notifier.attempt(self.store.set_options, options)
        self.options_changed.emit()

    def _edit(
        self, title: str, apply: Callable[[Value], None], before: Value, after: Value
    ) -> None:
        if before != after:
            self.history.record(title, partial(apply, after), partial(apply, before))

    def _edit_entries(self, title: str, entries: Sequence[WorkspaceImage]) -> None:
        self._edit(title, self._set_entries, self.store.entries, tuple(entries))

    def _edit_labels(self, title: str, labels: Mapping[str, PackedLabels]) -> None:
        before = {e.key: self.store.packed_labels(e) for e in self.store.entries if e.key in labels}
        self._edit(title, self._set_labels, before, labels)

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
        self._edit("choose how to read", self._set_options, self.store.options, options)

    def change_settings(self, **changes: Any) -> None:
        self.notifier.attempt(
            lambda: self.store.set_settings(self.store.settings.updated(**changes))
        )
        self.settings_changed.emit()

    # Jobs

    def start(
        self, title: str, on_done: Callable[[Value], object], job: Callable[..., Value]
    ) -> Task:
        """Run `job(monitor=...)` in the worker, one at a time."""
        if self.job:
            raise PlumelabError(f"Wait for this to end, or stop it: {self.job.title.lower()}.")
        task = self.job = self.tasks.submit(title, job)

        def end(handle: Callable[[Any], object], value: Any) -> None:
            if task is self.job:  # otherwise it belongs to a workspace that has been left
                self.job = None
                self.notifier.attempt(handle, value)
                self.job_changed.emit()

        task.changed.connect(self.job_changed)
        task.finished.connect(lambda value: end(on_done, value))
        task.failed.connect(lambda error: end(self._complain, error))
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

        job = partial(import_masks, images, masks, coding, self.store.options)
        self.start("Importing labels", keep, job)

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

        task = self.start("Fitting", keep, partial(jobs.fit, images, self.store.settings))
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
                self.notifier.attempt(on_done, model)

        self.threads.run(lambda: smoke.load_model(path), arrive)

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
        assert self.model
        images = [] if self.store.model_is_stale else self.store.labelled_images()
        job = partial(jobs.write_report, self.model, path, images, self._inputs())
        self.start("Writing the report", lambda _: self.notify(f"Wrote {path}.", "good"), job)

    def apply(self, images: Path | list[Path], out: Path, *, overwrite: bool = False) -> None:
        assert self.model
        options = self.store.options
        job = partial(jobs.predict, self.model, images, out, options, overwrite, self._inputs())
        self.start("Applying the model", partial(self._announce, out), job)

    def export_labels(self, out: Path, *, overwrite: bool = False) -> None:
        job = partial(
            jobs.export_labels, self.store.labelled_images(skipped_too=True), out, overwrite
        )
        self.start("Exporting labels", partial(self._announce, out), job)

    def _announce(self, out: Path, outcomes: "list[WrittenMask]") -> None:
        written = sum(outcome.mask is not None for outcome in outcomes)
        details = [message for outcome in outcomes for message in outcome.messages]
        text = f"Wrote {written} of {counted(len(outcomes), 'mask')} to {out}."
        self.notify(text, "warning" if details else "good", details)
