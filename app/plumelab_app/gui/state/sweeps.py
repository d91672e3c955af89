"""A project's studies of detection limits: those that have ended, and the one under way."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.tasks import Task, Tasks
from plumelab_app.gui.state.threads import Threads

if TYPE_CHECKING:
    from pathlib import Path

    from plumelab.campaigns.sweep_plan import SweepPlan
    from plumelab.campaigns.sweep_result import Sweep


class Sweeps(QObject):
    changed = Signal()  # which sweeps there are, which is current, or whether one is under way
    progressed = Signal()
    ended = Signal()  # and, unless there is an `error`, is now the current one

    def __init__(
        self, document: OpenProject, notifier: Notifier, threads: Threads, tasks: Tasks
    ) -> None:
        super().__init__(document)
        self._document, self._notifier, self._threads = document, notifier, threads
        self._tasks = tasks
        self.all: tuple[Sweep, ...] = ()
        self.current: Sweep | None = None
        self.task: Task | None = None  # of the one under way
        self.so_far: Sweep | None = None  # likewise
        self.error: PlumelabError | None = None  # why the last attempt left nothing

    def launch(self, plan: "SweepPlan", scheduler: str | None = None) -> None:
        from plumelab.campaigns.sweep import run_sweep

        scene = self._document.require_scene()
        inputs = scene.plain, scene.candidates, plan, scene.project.settings
        title = f"Sweep of {plan.gas}"
        task = self._tasks.submit(title, run_sweep, *inputs, scheduler=scheduler)
        # A sweep that was begun in an earlier project must not end up in this one.
        task.viewed.connect(lambda sweep: self._watch(sweep) if task is self.task else None)
        task.finished.connect(lambda sweep: self._end(sweep, None) if task is self.task else None)
        task.failed.connect(lambda error: self._end(None, error) if task is self.task else None)
        task.changed.connect(self.progressed)
        self.task, self.so_far, self.error = task, None, None
        self.changed.emit()

    def stop(self) -> None:
        """The trials so far are kept."""
        if self.task:
            self.task.stop()

    def load(self, path: "Path") -> None:
        def read() -> "Sweep":
            from plumelab.campaigns.sweep_file import load_sweep

            return load_sweep(path)

        def add(sweep: "Sweep") -> None:
            self._hold(self.all if sweep in self.all else (*self.all, sweep))
            self.select(self.all.index(sweep))
            self._notifier.wanted.emit("sweep")

        self._document.require_scene()
        self._threads.run(read, add)

    def select(self, place: int) -> None:
        self.current, self.error = self.all[place], None
        self.changed.emit()

    def remove(self, sweep: "Sweep") -> None:
        place = self.all.index(sweep)

        def put_back() -> None:
            self._hold((*self.all[:place], sweep, *self.all[place:]))
            self.select(place)

        self._document.history.record(
            f"Remove the sweep of {sweep.plan.gas}",
            lambda: self._hold(tuple(each for each in self.all if each is not sweep)),
            put_back,
        )

    def replace_all(self, sweeps: "tuple[Sweep, ...]") -> None:
        task, self.task, self.so_far, self.error = self.task, None, None, None
        if task:
            task.stop()
        self._hold(sweeps)

    def is_stale(self, sweep: "Sweep") -> bool:
        try:
            scene = self._document.require_scene()
            return not sweep.describes(scene.plain, scene.candidates, scene.project.settings)
        except PlumelabError:
            return True

    def _watch(self, sweep: "Sweep") -> None:
        self.so_far = sweep
        self.progressed.emit()

    def _end(self, sweep: "Sweep | None", error: PlumelabError | None) -> None:
        self.task, self.so_far, self.error = None, None, error
        self._hold((*self.all, sweep) if sweep else self.all)
        self.ended.emit()

    def _hold(self, sweeps: "tuple[Sweep, ...]") -> None:
        self.all, self.current = sweeps, sweeps[-1] if sweeps else None
        self.changed.emit()
