"""How a run is getting on: its chains overlaid, or its objective and BIC curves."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent

from plumelab.model.findings import Findings
from plumelab.model.layers import Layers
from plumelab.reports.figures import curves
from plumelab.reports.plots import Figure, LinePlot
from plumelab.results.result import Result
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state import jobs
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.tasks import LatestTask, Tasks
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    column,
    holder,
    set_role,
    stack_if_narrow,
)
from plumelab_app.gui.widgets.plot_view import PlotView


class TracesPanel(Panel):
    drawn = Signal()

    def __init__(
        self, document: OpenProject, runs: Runs, notifier: Notifier, chores: Tasks
    ) -> None:
        super().__init__(document)
        self._runs, self._notifier = runs, notifier
        self.verdict = ElidedLabel("", "info")
        self.plots = [PlotView(), PlotView()]
        self.choices = [Choice({}, partial(self._pick, n), "What to plot") for n in (0, 1)]
        self._picked = ["", ""]
        self._halves = [
            holder(column(choice, plot, grow=plot, spacing=2))
            for choice, plot in zip(self.choices, self.plots, strict=True)
        ]
        self._plots = halves = column(*self._halves)
        self.setLayout(column(halves, self.verdict, grow=halves, margin=6, spacing=3))
        self._roc: tuple[Result | None, LinePlot | None] = None, None
        self._roc_job = LatestTask(chores)
        self.follow(runs.updated)

    def resizeEvent(self, event: QResizeEvent) -> None:
        stack_if_narrow(self._plots, event.size())

    def refresh(self) -> None:
        run = self._runs.current
        traces = run.traces if run else {}
        names = [*traces, *(run.curves if run else ())]
        convergence = run.output.findings.convergence if run and run.output else None
        self.verdict.setVisible(convergence is not None)
        if run and convergence:
            self.verdict.setText(convergence.verdict)
            set_role(
                self.verdict,
                "info" if run.active else "good" if convergence.converged else "warning",
            )
        self._halves[1].setVisible(len(names) > 1)
        self.choices[0].setVisible(bool(names))
        if run and run.result and run.result.scores and run.result.truth:
            self._show_roc(run.result)
            return
        if not (run and names):
            self.plots[0].show_message(
                "A sampler's chains, a penalised fit's curves or a detector's ROC are drawn here."
            )
            return
        modelled = run.output.modelled if run.output else ()
        titles = {
            name: f"{name} (modelled)" if any(name.endswith(gas) for gas in modelled) else name
            for name in names
        }
        for place, usual in enumerate(_usual(run, names)[: len(names)]):
            name = self._picked[place] if self._picked[place] in names else usual
            plot = _plot(run, name)
            self.choices[place].offer(titles)
            self.choices[place].display(name)
            self.plots[place].show_plot(plot)
        self.drawn.emit()

    def _show_roc(self, result: Result) -> None:
        def built(figure: Figure | None) -> None:
            plot = figure.panels[0] if figure else None
            if isinstance(plot, LinePlot):
                self._roc = result, replace(plot, y_label="Detection rate")
                self.invalidate()

        if self._roc[0] is not result:
            self._roc = result, None
            build = partial(jobs.build_entry, "figure", "roc", [result])
            self._roc_job.request("Tracing the ROC", build, built, self._notifier.complain)
        if plot := self._roc[1]:
            self.plots[0].show_plot(plot)
        else:
            self.plots[0].show_message("")

    def _pick(self, place: int, name: str) -> None:
        self._picked[place] = name
        self.refresh()
        self.plots[place].fit()


def _usual(run: ProjectRun, names: list[str]) -> list[str]:
    """The likelihood and the area of the largest gas, or the objective and the latest BIC curve."""
    output = run.output
    largest = next((output.chemicals[index] for index in output.areas), "") if output else ""
    first = next((name for name in names if "likelihood" in name.lower()), names[0])
    areas = [name for name in names if "area" in name.lower()]
    seconds = [name for name in areas if name.endswith(largest)] or areas
    seconds = seconds or [name for name in reversed(names) if name.startswith("BIC")]
    return [first, next((name for name in (*seconds, *names) if name != first), first)]


def _plot(run: ProjectRun, name: str) -> LinePlot:
    if name in run.curves:
        return curves.curve_plot(name, run.curves[name])
    convergence = run.output.findings.convergence if run.output else None
    one = Findings(
        Layers((0, 0, 0), bool), traces={name: run.traces[name]}, convergence=convergence
    )
    figure = curves.traces(one)
    plot = figure.panels[0] if figure else LinePlot([], "Sweep", "")
    assert isinstance(plot, LinePlot)
    return plot
