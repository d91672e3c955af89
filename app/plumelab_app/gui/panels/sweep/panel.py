"""The form that starts a sweep, beside the one under way or any that the project keeps."""

from contextlib import suppress

from PySide6.QtWidgets import QProgressBar

from plumelab.campaigns.sweep_plan import SweepPlan
from plumelab.campaigns.sweep_result import Sweep
from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.wording import counted, listed
from plumelab.methods.table import find_method
from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.panels.sweep.plan_form import PlanForm
from plumelab_app.gui.panels.sweep.results import SweepResults
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.sweeps import Sweeps
from plumelab_app.gui.state.tasks import Status
from plumelab_app.gui.state.viewing import Selection
from plumelab_app.gui.widgets.controls import (
    Choice,
    Label,
    button,
    column,
    holder,
    icon_button,
    row,
)

_FORM_WIDTH = 262
_STALE = "Stale: the cube, gases or settings have changed since this sweep."


class SweepPanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        sweeps: Sweeps,
        selection: Selection,
        notifier: Notifier,
        actions: Actions,
    ) -> None:
        super().__init__(document)
        self._sweeps, self._selection, self._notifier = sweeps, selection, notifier
        self.form, self.results = PlanForm(), SweepResults()
        self.run_button = button("Run sweep", self.start, primary=True)
        self.pause_button = button("Pause", self._toggle_pause)
        self.stop_button = button("Stop and keep", sweeps.stop, "The finished trials are kept")
        self.status = Label(role="muted", wrap=True)
        self.error, self.caution = Label(role="error", wrap=True), Label(role="warning", wrap=True)
        self.which = Choice({}, sweeps.select, "The sweeps that this project keeps")
        self.which.setMinimumContentsLength(30)
        self._progress = QProgressBar(textVisible=False, maximum=1000)
        buttons = row(self.run_button, self.pause_button, self.stop_button)
        controls = holder(column(self.form, self.status, self._progress, buttons, grow=self.form))
        controls.setFixedWidth(_FORM_WIDTH)
        remove = icon_button("trash-can-outline", actions["remove-sweep"].trigger, "Remove it")
        self._kept = holder(row(self.which, remove, grow=self.which))
        shown = column(self.error, self._kept, self.caution, self.results, grow=self.results)
        self.setLayout(row(controls, shown, grow=shown, margin=10, spacing=12))
        self.follow(document.changed, sweeps.changed, sweeps.progressed, self.form.changed)
        self.follow(selection.shape_changed, selection.chemical_changed)

    def refresh(self) -> None:
        sweeps, candidates = self._sweeps, None
        task, error = sweeps.task, sweeps.error
        with suppress(PlumelabError):
            candidates = self._document.require_scene().candidates
        self.form.offer(candidates, self._selection.plume, self._selection.chemical)
        self.form.setEnabled(task is None)
        self.run_button.setHidden(task is not None)
        for control in (self.pause_button, self.stop_button, self._progress):
            control.setHidden(task is None)
        self.error.say(str(error or ""), "info" if isinstance(error, Stopped) else "error")
        self._kept.setVisible(bool(sweeps.all) and task is None)
        if task:
            self.status.say(task.describe())
            self._progress.setValue(round(1000 * (task.fraction or 0)))
            self.pause_button.setText("Resume" if task.status == Status.PAUSED else "Pause")
            self.pause_button.setEnabled(task.status in (Status.RUNNING, Status.PAUSED))
            self.caution.say("")
            self.results.show_sweep(sweeps.so_far, under_way=True)
            return
        self._show_kept(sweeps.current)
        try:
            self.status.say(f"{counted(self._plan().runs, 'trial')}, each with one plume.", "muted")
            self.run_button.setEnabled(True)
        except PlumelabError as problem:
            self.status.say(str(problem), "warning")
            self.run_button.setEnabled(False)

    def start(self) -> None:
        scheduler = self.form.scheduler.text().strip() or None
        if self._sweeps.task is None:
            self._notifier.attempt(lambda: self._sweeps.launch(self._plan(), scheduler))

    def _plan(self) -> SweepPlan:
        scene = self._document.require_scene()
        if not scene.plain.thermal:
            raise PlumelabError("Plumes can be embedded only in thermal radiance.")
        _ = scene.candidates  # raises, with the reason, if there are none
        return self.form.plan()

    def _toggle_pause(self) -> None:
        if task := self._sweeps.task:
            (task.resume if task.status == Status.PAUSED else task.pause)()

    def _show_kept(self, sweep: Sweep | None) -> None:
        sweeps, cautions = self._sweeps, []
        self.which.offer({place: _title(place, each) for place, each in enumerate(sweeps.all)})
        if sweep:
            self.which.display(sweeps.all.index(sweep))
            # Skip the first caution, that the plumes are simulated: this page says so.
            cautions = [_STALE] * sweeps.is_stale(sweep) + sweep.cautions()[1:]
        self.caution.say("\n".join(cautions))
        self.results.show_sweep(sweep)


def _title(place: int, sweep: Sweep) -> str:
    methods = listed((find_method(name).title for name in sweep.plan.methods), most=3)
    return f"{place + 1}. {sweep.label} · {methods} · {counted(len(sweep.sites), 'position')}"
