"""The runs of a project: queued, under way and finished."""

import dataclasses
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace
from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.core.threads import available_cores
from plumelab.project.record import Project, ReportHeading, RunRecord
from plumelab.project.recovery import Recovery
from plumelab.project.scene import Scene
from plumelab_app.gui.state import jobs
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.tasks import Status, Task, Tasks
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Selection


class Runs(QObject):
    changed = Signal()  # which runs there are, which is current, or a run's state or result
    progressed = Signal()
    updated = Signal()  # the current run has something new to show; also sent with `changed`
    began = Signal(object)  # a ProjectRun, on being queued
    ended = Signal(object)

    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        threads: Threads,
        tasks: Tasks,
        overtaking: Tasks,
        recovery: Recovery,
    ) -> None:
        super().__init__(document)
        self._document, self._selection, self._tasks = document, selection, tasks
        self._overtaking, self._recovery = overtaking, recovery
        self.all: list[ProjectRun] = []
        self.current: ProjectRun | None = None
        self._following = True  # until the user picks a run, the one under way is on show
        self._scoring = Latest(threads)
        document.run_gases = lambda: (
            gas for run in self.all if run.final for gas in run.final.gases
        )
        self.changed.connect(self.updated)
        self.ended.connect(self._rescore)
        document.changed.connect(self._rescore)

    @property
    def finished(self) -> list[ProjectRun]:
        return [run for run in self.all if run.result]

    @property
    def under_way(self) -> ProjectRun | None:
        """Of two, the one that overtook the other."""
        heads = (
            next((task for task in lane.queue if task.active), None)
            for lane in (self._overtaking, self._tasks)
        )
        return next((run for head in heads for run in self.all if head and run.task is head), None)

    def _lane_for(self, run: ProjectRun) -> Tasks:
        """A run that samples nothing goes past samplers and sweeps, given a second core."""
        short = {each.task for each in self.all if not each.samples}
        held_up = any(task.active and task not in short for task in self._tasks.queue)
        overtakes = held_up and not run.samples and available_cores() > 1
        return self._overtaking if overtakes else self._tasks

    def stale_because(self, run: ProjectRun) -> list[str]:
        changes, scene = (
            self._document.project.changes_since(run.record.project),
            self._document.scene,
        )
        if scene and "signatures" not in changes and run.differs_from(scene.library):
            changes.append("signatures")
        return changes

    def warning(self, run: ProjectRun, *, of_truth: bool = False) -> str:
        """The badge, such as "Stale · Synthetic", for any view of this run or of its truth."""
        marks = []
        if changes := self.stale_because(run):
            marks.append(f"Stale: {' and '.join(changes)} changed")
        if run.active and not of_truth:
            marks.append("Provisional")
        elif run.result and not (run.result.converged or of_truth):
            marks.append("Not converged")
        if run.record.project.plumes or (run.result and run.result.provenance.synthetic):
            marks.append("Synthetic")
        return " · ".join(marks)

    def select(self, run: ProjectRun | None) -> None:
        self._following = run is self.under_way
        self._show(run)

    def launch(
        self,
        *,
        on_region: bool = False,
        first_pass: ProjectRun | None = None,
        plume: int = 0,
        **changes: Any,
    ) -> ProjectRun:
        """Queue the project's method, or its settings with `changes`, on the scene as it stands."""
        scene = self._document.require_scene()
        settings = scene.project.settings.updated(**changes)
        ticked = scene.candidates_for(settings.method).names
        project = replace(scene.project, ticked=ticked, settings=settings, report=ReportHeading())
        if first_pass and first_pass.final and first_pass.final.shape != scene.shape:
            raise PlumelabError(f"Run {first_pass.title} was made on a cube of another size.")
        record = RunRecord(
            id=secrets.token_hex(8),
            number=max((run.record.number for run in self.all), default=0) + 1,
            project=project,
            on_region=on_region,
            first_pass=first_pass.record.id if first_pass else "",
            first_plume=plume,
        )
        run = ProjectRun(record)
        self.all.append(run)
        self.resume(run)
        return run

    def repeat(self, run: ProjectRun) -> None:
        """The same settings again, on the scene as it stands."""
        record, now = run.record, self._document.require_scene()
        settings = asdict(record.project.settings)
        # These two also decide the embedded plumes' radiance, so the scene's are kept.
        del settings["atmosphere"], settings["air_temperature"]
        # Refuse rather than use the whole cube: with `require_gas`, every pixel would be gas.
        first = self._first_pass_of(run)
        if record.on_region and not now.has_region:
            raise PlumelabError(f"Run {run.title} was made on a region. Draw one first.")
        if record.first_pass and (first is None or self.stale_because(first)):
            raise PlumelabError(
                f"Run {run.title} refined an earlier run. Run that again, then Refine plumes."
            )
        self.launch(
            on_region=record.on_region, first_pass=first, plume=record.first_plume, **settings
        )

    def resume(self, run: ProjectRun) -> None:
        """Start it, or carry on from its checkpoint, on the scene as it was at its launch."""
        record = run.record
        if run.active or run not in self.all:
            return
        now = self._document.require_scene()
        if "cube" in self.stale_because(run):
            raise PlumelabError(f"Run {run.title} was made on another cube, or in other units.")
        scene = Scene.of(record.project, now.opened, now.loaded, now)
        first = self._first_pass_of(run)
        checkpoint = self._recovery.checkpoint(record.id)
        task = self._lane_for(run).submit(
            run.title, jobs.analyse, scene, record, first and first.result, run.result, checkpoint
        )
        run.task, run.cut_short = task, False
        self._listen(run, task)
        self._following = True
        self._show(self.under_way or run)
        self.began.emit(run)

    def extend(self, run: ProjectRun) -> None:
        """Sample for at least as long again."""
        assert run.result and run.result.convergence
        project, sweeps = run.record.project, 2 * run.result.convergence.sweeps
        settings = project.settings.updated(
            min_sweeps=max(sweeps, project.settings.min_sweeps),
            max_sweeps=max(sweeps, project.settings.max_sweeps),
        )
        run.record = replace(run.record, project=replace(project, settings=settings))
        self.resume(run)

    def stop(self, run: ProjectRun) -> None:
        if run.task and run.active:
            run.cut_short = True
            run.task.stop()

    def remove(self, run: ProjectRun) -> None:
        self.stop(run)
        place = self.all.index(run)

        def take_out() -> None:
            self.all.remove(run)
            last = self.all[-1] if self.all else None
            self._show(last if self.current is run else self.current)

        def put_back() -> None:
            self.all.insert(place, run)
            self._show(run)

        self._document.history.record(f"Remove run {run.title}", take_out, put_back)

    def replace_all(self, runs: list[ProjectRun]) -> None:
        # The last first, so that stopping one does not start the next.
        for run in reversed(self.all):
            self.stop(run)
        self.all = runs
        self._show(next((run for run in reversed(runs) if run.result), runs[-1] if runs else None))

    def _first_pass_of(self, run: ProjectRun) -> ProjectRun | None:
        return next((each for each in self.all if each.record.id == run.record.first_pass), None)

    def _rescore(self) -> None:
        """After the truth file changes, score the runs that are not stale against the new one."""

        def truth_of(project: Project) -> dict[str, str]:
            return {"truth_file": project.truth_file, "truth_gas": project.truth_gas}

        if (scene := self._document.scene) is None:
            return
        wanted = truth_of(scene.project)
        results = {
            run: run.result
            for run in self.all
            if truth_of(run.record.project) != wanted
            and run.result
            and not (run.active or self.stale_because(run))
        }

        def score() -> dict[ProjectRun, RunOutput]:
            truth = scene.truth()
            return {
                run: RunOutput.final(dataclasses.replace(each, truth=truth))
                for run, each in results.items()
            }

        def show(outputs: dict[ProjectRun, RunOutput]) -> None:
            for run, output in outputs.items():
                if run.result is results[run] and not run.active:
                    run.record = replace(run.record, project=replace(run.record.project, **wanted))
                    run.settle(output)
            self.changed.emit()

        self._scoring.cancel()
        if results:
            self._scoring.request(score, show)

    def _show(self, run: ProjectRun | None) -> None:
        if run is not self.current:
            self.current = run
            self._selection.light_cell(None)
        self.changed.emit()

    def _listen(self, run: ProjectRun, task: Task) -> None:
        def then_show(change: Callable[..., object]) -> Callable[..., None]:
            def apply(*values: Any) -> None:
                change(*values)
                if run is self.current:
                    self.updated.emit()

            return apply

        status, replayed = task.status, False

        def on_changed() -> None:
            nonlocal status
            earlier, status = status, task.status
            if earlier == Status.QUEUED and task.active and self._following and run in self.all:
                self._show(run)
            (self.progressed if earlier == status else self.changed).emit()

        def on_traced(rows: dict[str, np.ndarray]) -> None:
            nonlocal replayed
            if not replayed:  # a run that carries on sends its earlier sweeps first
                replayed = True
                run.forget_sweeps()
            run.add_sweeps(rows)

        task.changed.connect(on_changed)
        task.traced.connect(on_traced)
        task.curved.connect(then_show(lambda name, curve: run.curves.update({name: curve})))
        task.viewed.connect(then_show(lambda output: setattr(run, "output", output)))
        task.finished.connect(run.settle)
        task.failed.connect(lambda _error: run.settle(run.final))
        task.ended.connect(lambda: self.ended.emit(run) if run in self.all else None)
