"""Runs a sweep in the window's worker, and keeps the last one."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from plumelab.campaigns.sweep import run_sweep
from plumelab.campaigns.sweep_plan import SweepPlan
from plumelab.campaigns.sweep_report import cautions
from plumelab.campaigns.sweep_result import Sweep
from plumelab.errors import PlumelabError, Stopped
from plumelab.reports.wording import counted
from plumelab.runs.settings import Settings
from plumelab.scene.cube import Cube
from plumelab.scene.library import Library
from plumelab.scene.plume import Plume
from plumelab_app.panels.sweep.plan_form import PlanForm
from plumelab_app.panels.sweep.results import SweepResults
from plumelab_app.state.tasks import Status, Task, Tasks
from plumelab_app.widgets.controls import Label, button, column, holder, row

_FORM_WIDTH = 262


class SweepPanel(QWidget):
    sweep_finished = Signal(object)  # the Sweep, also when it was stopped part of the way

    def __init__(self, tasks: Tasks, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.sweep: Sweep | None = None
        self._tasks = tasks
        self._task: Task | None = None
        self._cube: Cube | None = None
        self._library: Library | None = None
        self._settings = Settings()

        self.form, self.results = PlanForm(), SweepResults()
        self.run_button = button("Run sweep", self.start, primary=True)
        self.pause_button = button("Pause", self._toggle_pause)
        self.stop_button = button("Stop", self._stop, "Stop, and keep the trials so far")
        self.status = Label(role="muted", wrap=True)
        self.error, self.caution = Label(role="error", wrap=True), Label(role="warning", wrap=True)
        self._progress = QProgressBar(textVisible=False, maximum=1000)
        buttons = row(self.run_button, self.pause_button, self.stop_button)
        controls = holder(column(self.form, self.status, self._progress, buttons, grow=self.form))
        controls.setFixedWidth(_FORM_WIDTH)
        shown = column(self.error, self.caution, self.results, grow=self.results)
        self.setLayout(row(controls, shown, grow=shown, margin=10, spacing=12))
        self.form.changed.connect(self._refresh)
        self.error.say("")
        self._refresh()

    @property
    def busy(self) -> bool:
        return self._task is not None

    def set_scene(
        self,
        cube: Cube | None,
        library: Library | None,
        settings: Settings,
        plume: Plume | None = None,
    ) -> None:
        """The plume-free cube, the candidate gases, and the selected plume if there is one."""
        self._cube, self._library, self._settings = cube, library, settings
        self.form.offer(library, plume)
        self._refresh()

    def show_sweep(self, sweep: Sweep | None) -> None:
        if sweep is not self.sweep:
            self.sweep = sweep
            self.results.show_sweep(sweep)
            self._refresh()

    def start(self) -> None:
        if self.busy:
            return
        try:
            plan = self._plan()
        except PlumelabError as error:
            self.error.say(str(error), "error")
            return
        self.error.say("")
        self._task = task = self._tasks.submit(
            f"Sweep of {plan.gas}",
            run_sweep,
            self._cube,
            self._library,
            plan,
            self._settings,
            scheduler=self.form.scheduler.text().strip() or None,
        )
        task.changed.connect(self._refresh)
        task.viewed.connect(self.results.show_sweep)
        task.finished.connect(self._keep)
        task.failed.connect(self._explain)
        self.results.show_waiting()
        self._refresh()

    def shutdown(self) -> None:
        self._stop()

    def _plan(self) -> SweepPlan:
        if self._cube is None:
            raise PlumelabError("Open a cube first.")
        if not self._cube.thermal:
            raise PlumelabError("Plumes can be embedded only in thermal radiance.")
        if not self._library:
            raise PlumelabError("Tick at least one gas in the library.")
        return self.form.plan()

    def _stop(self) -> None:
        if self._task:
            self._task.stop()

    def _toggle_pause(self) -> None:
        if task := self._task:
            (task.resume if task.status == Status.PAUSED else task.pause)()

    def _keep(self, sweep: Sweep) -> None:
        self._task = None
        self.show_sweep(sweep)
        self.sweep_finished.emit(sweep)

    def _explain(self, error: PlumelabError) -> None:
        self._task = None
        self.error.say(str(error), "info" if isinstance(error, Stopped) else "error")
        self.results.show_sweep(self.sweep)

    def _refresh(self) -> None:
        task = self._task
        self.form.setEnabled(task is None)
        self.run_button.setHidden(task is not None)
        for control in (self.pause_button, self.stop_button, self._progress):
            control.setHidden(task is None)
        self.caution.say("" if task else self._cautions())
        if task:
            self.status.say(task.describe())
            self._progress.setValue(round(1000 * (task.fraction or 0)))
            self.pause_button.setText("Resume" if task.status == Status.PAUSED else "Pause")
            self.pause_button.setEnabled(task.status in (Status.RUNNING, Status.PAUSED))
            return
        try:
            self.status.say(f"{counted(self._plan().runs, 'trial')}, each with one plume.")
            self.run_button.setEnabled(True)
        except PlumelabError as error:
            self.status.say(str(error))
            self.run_button.setEnabled(False)

    def _cautions(self) -> str:
        if self.sweep is None:
            return ""
        cube, library = self._cube, self._library
        fresh = cube and library and self.sweep.describes(cube, library, self._settings)
        stale = (
            [] if fresh else ["Stale: the cube, gases or settings have changed since this sweep."]
        )
        # That the plumes are simulated goes without saying here.
        return "\n".join([*stale, *cautions(self.sweep)[1:]])
