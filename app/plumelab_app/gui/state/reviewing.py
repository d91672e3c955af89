"""The analyst's edits to a run's plumes, and the wind that its rates follow."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import counted
from plumelab.model.emission import RATE_SETTINGS
from plumelab.model.findings import PlumeFinding
from plumelab.model.plume import Region
from plumelab.model.review import Action, Edit, pixels_of
from plumelab.model.settings import Settings
from plumelab.project.scene import Scene
from plumelab.results.result import Result, same_cube
from plumelab.simulate.regions import region_mask
from plumelab_app.gui.state import review_jobs
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.tasks import Tasks
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display, Probe, Selection

Drawing = Literal["add", "redraw", "split"]


@dataclasses.dataclass
class _Request:
    run: ProjectRun
    job: Callable[[Result, Scene | None, Monitor], RunOutput]
    measures: bool
    text: str = ""  # for the undo menu, unless it is the edit's own
    probe: Probe | None = None


class Reviewing(QObject):
    changed = Signal()  # the edits under way, or what is being drawn

    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        notifier: Notifier,
        threads: Threads,
        chores: Tasks,
    ) -> None:
        super().__init__(document)
        self._document, self._runs, self._selection = document, runs, selection
        self._display, self._notifier = display, notifier
        self._threads, self._chores = threads, chores
        self.drawing: Drawing | None = None
        self._queue: list[_Request] = []
        self._rates = Latest(threads)
        self._before_resuming: dict[ProjectRun, Result | None] = {}
        runs.began.connect(lambda run: self._before_resuming.update({run: run.result}))
        runs.ended.connect(self._carry_over)
        for signal in (document.changed, runs.changed):
            signal.connect(self._follow_wind)
        for signal in (selection.probe_changed, display.tool_changed):
            signal.connect(lambda: self.draw(None))

    @property
    def pending(self) -> bool:
        """Whether an edit of what is selected has yet to show in the result."""
        here = self._runs.current, self._selection.probe
        return any((each.run, each.probe) == here for each in self._queue if each.probe)

    @property
    def result(self) -> Result | None:
        """The current run's, if it can be reviewed."""
        run = self._runs.current
        result = run.result if run and not run.active else None
        return result if result and result.reviewable else None

    @property
    def chosen(self) -> PlumeFinding | None:
        """The selected plume or rejected candidate."""
        probe, result = self._selection.probe, self.result
        return probe.finding_in(result) if probe and result else None

    @property
    def plume(self) -> PlumeFinding | None:
        return chosen if (chosen := self.chosen) and chosen.id else None

    def step(self, by: int) -> None:
        """Through the plumes, and then the rejected candidates if they are on show."""
        if result := self.result:
            probes = [Probe("plume", plume_id=each.id) for each in result.plumes]
            if self._display.shows_rejected:
                probes += [Probe("rejected", place=at) for at in range(len(result.rejected))]
            now = self._selection.probe
            place = probes.index(now) + by if now in probes else min(by, 0)
            self._selection.examine(probes[place % len(probes)] if probes else None)
            self._notifier.wanted.emit("evidence")

    def edit(self, action: Action, *others: int, probe: Probe | None = None, **fields: Any) -> None:
        """Of what `probe` points at; by default, of what is selected."""
        run, probe = self._runs.current, probe or self._selection.probe
        if not (run and self.result):
            return
        if action != "add" and probe and probe.kind == "rejected":
            # Candidates are known by their place, which an edit under way may shift.
            if self._queue and action == "promote":
                return
            fields["candidate"] = probe.place
        elif action != "add":
            fields["plumes"] = (probe.plume_id if probe else 0, *others)
        edit = Edit(action=action, **fields)
        self._submit(_Request(run, partial(review_jobs.edited, edit), edit.measures, probe=probe))

    def fix(self, action: Action, **values: Any) -> None:
        """Change some of what is `given` for the selected plume."""
        if plume := self.plume:
            self.edit(action, given=replace(plume.given, **values))

    def draw(self, drawing: Drawing | None) -> None:
        """The next drag on the image or the map is an outline for this."""
        if drawing != self.drawing:
            self.drawing = drawing
            self.changed.emit()

    def finish_drawing(self, region: Region) -> None:
        action, result = self.drawing, self.result
        self.draw(None)
        if action and result:
            self.edit(action, pixels=pixels_of(region_mask(region, result.analysed.shape)))

    def reset(self) -> None:
        if run := self._runs.current:
            self._submit(_Request(run, review_jobs.unedited, False, "Drop the review"))

    def _submit(self, request: _Request) -> None:
        """Edits are made one at a time, each on the outcome of the last."""
        self._queue.append(request)
        if len(self._queue) == 1:
            self._start()

    def _start(self) -> None:
        self.changed.emit()
        if not self._queue:
            return
        request = self._queue[0]
        run, before = request.run, request.run.final
        if not (before and before.result):
            self._end()
            return
        done = partial(self._keep, request, before)
        if not request.measures:
            self._threads.run(partial(request.job, before.result, None, SILENT), done, self._end)
        elif (now := self._document.scene) is None or "cube" in self._runs.stale_because(run):
            self._end(PlumelabError("Measuring a plume again needs the cube that it was found in."))
        else:
            scene = Scene.of(run.record.project, now.opened, now.loaded, now)
            task = self._chores.submit("Measuring the plume", request.job, before.result, scene)
            task.finished.connect(done)
            task.failed.connect(self._end)

    def _end(self, error: PlumelabError | None = None) -> None:
        if error:
            self._notifier.complain(error)
        self._queue.pop(0)
        self._start()

    def _keep(self, request: _Request, before: RunOutput, after: RunOutput) -> None:
        run, old, new = request.run, before.result, after.result
        assert old and new
        # It may have been undone, removed or resumed meanwhile.
        if run in self._runs.all and run.result and run.result.edits == old.edits:
            text = request.text or new.edits[-1].text
            show = partial(self._show, run)
            self._document.history.record(text, lambda: show(after), lambda: show(before))
            if request.job is not review_jobs.unedited:
                self._announce(request, old, new)
        self._end()

    def _announce(self, request: _Request, old: Result, new: Result) -> None:
        if request.text:
            made, lost = counted(len(new.edits), "edit"), new.notes[: new.notes != old.notes]
            said = f"Carried {made} over from the last review.", *lost
            self._notifier.notify(" ".join(said), "warning" if lost else "info")
        elif request.run is self._runs.current:
            ids, edit = [each.id for each in new.plumes], new.edits[-1]
            probe = self._selection.probe
            if edit.action in ("add", "promote"):
                made_id = max(set(ids) - {each.id for each in old.plumes})
                self._selection.examine(Probe("plume", plume_id=made_id))
            elif probe and probe.kind == "plume" and probe.plume_id not in ids:
                later = [each for each in ids if each > probe.plume_id] or ids
                going = min(edit.plumes) if edit.action == "merge" else later[0] if later else 0
                self._selection.examine(Probe("plume", plume_id=going) if going else None)

    def _show(self, run: ProjectRun, output: RunOutput) -> None:
        now, wanted = run.result, output.result
        if run.active or not (now and wanted) or now.provenance != wanted.provenance:
            return  # the run has been extended since
        if bool(now.truth) != bool(wanted.truth) or run.record.project.truth_file:
            output = RunOutput.final(dataclasses.replace(wanted, truth=now.truth))
        run.settle(output)
        self._runs.changed.emit()

    def _carry_over(self, run: ProjectRun) -> None:
        """From its own last result, or else the last run of the same method on the same cube."""
        earlier, new = self._before_resuming.pop(run, None), run.result
        if not new or new is earlier or not new.reviewable or new.edits:
            return
        others = (each.result for each in reversed(self._runs.all[: self._runs.all.index(run)]))
        alike = (
            each
            for each in others
            if each and each.settings.method == new.settings.method and same_cube(each, new)
        )
        if (earlier := earlier or next(alike, None)) and earlier.edits:
            measures = any(edit.measures for edit in earlier.edits)
            job = partial(review_jobs.carried, earlier)
            self._submit(_Request(run, job, measures, "Carry the review over"))

    def _follow_wind(self) -> None:
        """Rates need no new run, so every run on this cube follows the project's wind."""

        def of(settings: Settings) -> dict[str, float | None]:
            return {name: getattr(settings, name) for name in RATE_SETTINGS}

        wanted, runs = of(self._document.project.settings), self._runs
        outputs = {
            run: run.final
            for run in runs.all
            if run.final and run.result and of(run.result.settings) != wanted
            if not (run.active or "cube" in runs.stale_because(run))
        }

        def rated() -> dict[ProjectRun, RunOutput]:
            return {
                run: dataclasses.replace(each, findings=each.result.with_rates(**wanted))
                for run, each in outputs.items()
                if each.result
            }

        def show(found: dict[ProjectRun, RunOutput]) -> None:
            for run, output in found.items():
                if run.final is outputs[run] and not run.active:
                    project = run.record.project
                    project = replace(project, settings=project.settings.updated(**wanted))
                    run.record = replace(run.record, project=project)
                    run.settle(output)
            runs.changed.emit()

        self._rates.cancel()
        if outputs:
            self._rates.request(rated, show)
