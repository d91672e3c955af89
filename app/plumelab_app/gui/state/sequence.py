"""The project's sequence: the frame on show, and its tracking."""

from pathlib import Path
from typing import Any

from msgspec.structs import asdict
from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.sequences.record import Tracking, load_tracking
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.tasks import Task, Tasks
from plumelab_app.gui.state.threads import Latest, Threads


def _track(*arguments: Any, **keywords: Any) -> Tracking:
    from plumelab.sequences.tracker import track

    return track(*arguments, **keywords)


def _export(tracking: Tracking, path: Path, monitor: Monitor) -> Path:
    from plumelab.sequences.exports import export_tracking

    return export_tracking(tracking, path, overwrite=True, monitor=monitor)


class SequenceState(QObject):
    changed = Signal()

    def __init__(
        self,
        document: OpenProject,
        notifier: Notifier,
        threads: Threads,
        tasks: Tasks,
        chores: Tasks,
    ) -> None:
        super().__init__(document)
        self._document, self._notifier = document, notifier
        self._tasks, self._chores, self._loading = tasks, chores, Latest(threads)
        self.frame = 0
        self.tracking: Tracking | None = None
        self.task: Task | None = None
        self.trouble = ""  # why the project's tracking cannot be shown
        self._followed: tuple[tuple[str, ...], str] = (), ""
        document.changed.connect(self._follow_project)
        self._follow_project()

    @property
    def frames(self) -> tuple[str, ...]:
        return self._document.project.frames

    def go_to(self, frame: int) -> None:
        self.frame = min(max(frame, 0), max(len(self.frames) - 1, 0))
        self.changed.emit()

    def track(self, folder: Path) -> None:
        """Results that the folder holds are replaced."""
        project, library = self._document.project, self._document.require_scene().candidates
        if not library:
            raise PlumelabError("There are no gases to look for. Add a library, and tick some.")
        assert project.cube
        self._document.edit("Track plumes", tracking_folder=str(folder.absolute()))
        self._loading.cancel()
        self.tracking, self.trouble = None, ""
        self.task = task = self._tasks.submit(
            "Tracking",
            _track,
            project.frames,
            library,
            folder,
            project.settings.updated(method="auto"),
            interval=project.frame_interval,
            bad_bands=project.bad_bands,
            overwrite=True,
            **asdict(project.cube.options),
        )

        def arrived(tracking: object) -> None:
            if self.task is task and isinstance(tracking, Tracking):
                watching = self.frame == (self.tracking.done - 1 if self.tracking else 0)
                self.tracking = tracking
                self.go_to(tracking.done - 1 if watching else self.frame)

        def ended() -> None:
            if self.task is task:
                self.task, self.trouble = None, str(task.error or "")
                self.changed.emit()

        task.viewed.connect(arrived)
        task.finished.connect(arrived)
        task.ended.connect(ended)
        self.changed.emit()

    def export(self, path: Path) -> None:
        task = self._chores.submit(f"Writing {path.name}", _export, self.tracking, path)
        task.finished.connect(lambda _: self._notifier.notify(f"Wrote {path.name}."))
        task.failed.connect(self._notifier.complain)

    def _follow_project(self) -> None:
        wanted = frames, folder = self.frames, self._document.project.tracking_folder
        if wanted == self._followed:
            return
        if self.task:
            self.task.stop()
        self._followed, self.task, self.tracking, self.trouble = wanted, None, None, ""
        self._loading.cancel()

        def load() -> Tracking:
            tracking = load_tracking(folder)
            own, theirs = ([Path(p).resolve() for p in each] for each in (frames, tracking.frames))
            if own != theirs:
                raise PlumelabError(f"{folder} holds the tracking of other files. Track again.")
            return tracking

        def show(tracking: Tracking | None, trouble: str = "") -> None:
            self.tracking, self.trouble = tracking, trouble
            self.changed.emit()

        if folder:
            self._loading.request(load, show, lambda error: show(None, str(error)))
        self.go_to(self.frame)
