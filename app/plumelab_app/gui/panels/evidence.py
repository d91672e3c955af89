"""Why a plume, pixel or region is said to hold what it does: spectrum, fit, mixtures, amounts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted, number, percent
from plumelab.model.cube import RADIANCE_UNIT
from plumelab.model.findings import PlumeFinding
from plumelab.reports import summary
from plumelab.reports.figures.curves import flux_plot
from plumelab.reports.plots import INK, Line, LinePlot
from plumelab_app.gui.graphics.theme import NO_GAS_COLOUR
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state import jobs
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.output import short_label
from plumelab_app.gui.state.reviewing import Reviewing
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.tasks import LatestTask, Tasks
from plumelab_app.gui.state.viewing import WAVELENGTH, Display, Probe, Selection
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import (
    Choice,
    Label,
    Number,
    button,
    column,
    holder,
    row,
    stack_if_narrow,
)
from plumelab_app.gui.widgets.plot_view import PlotView

_ADVICE = "Click a plume or a pixel, or draw a region, to see its spectrum against the best fit."
_SETTLE_MS = 150  # so that a drag asks once, at its end


class EvidencePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        runs: Runs,
        selection: Selection,
        display: Display,
        review: Reviewing,
        notifier: Notifier,
        chores: Tasks,
    ) -> None:
        super().__init__(document)
        self._runs, self._selection, self._display = runs, selection, display
        self._review, self._notifier = review, notifier
        self._trial: float | None = None  # the temperature typed for a pixel or a region
        self.evidence: jobs.Explanation | None = None
        self.plot, self.cards = PlotView(_ADVICE), CardList()
        self.temperature = Number(100, 2000, self._type_temperature, unit="K", blank="temperature")
        self.temperature.display(None)
        self.temperature.setToolTip("The plume's temperature. Amounts depend on it.")
        views = {"spectrum": "Spectrum", "flux": "Flow"}
        self.view = Choice(views, self._redraw, "The fit, or the flow through each cross-section")
        self.caution = Label("", "warning")
        self.apply = button(
            "Use for all", self._run_at_temperature, "Run Auto with this plume temperature"
        )
        controls = row(self.view, self.temperature, self.apply, grow=self.temperature)
        self._side = holder(column(self.caution, self.cards, controls, grow=self.cards, spacing=3))
        self._side.hide()
        self._halves = column(self.plot, self._side, margin=6)
        self._halves.setStretchFactor(self.plot, 1)
        self._halves.setStretchFactor(self._side, 1)
        self.setLayout(self._halves)
        self._wanted: object = None
        self._job = LatestTask(chores)
        self._ask: Callable[[], None] = lambda: None
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(lambda: self._ask())
        self.follow(selection.probe_changed, document.changed, runs.changed)
        self.follow(review.changed)
        display.axis_changed.connect(self._redraw)
        document.started.connect(lambda: setattr(self, "_trial", None))

    def _redraw(self, _view: str = "") -> None:
        if self.evidence:
            self._show(self.evidence)

    def _type_temperature(self, kelvin: float | None) -> None:
        if self._review.plume:
            self._review.fix("temperature", temperature=kelvin)
        else:
            self._trial = kelvin
        self.invalidate()

    def resizeEvent(self, event: QResizeEvent) -> None:
        stack_if_narrow(self._halves, event.size())

    def refresh(self) -> None:
        probe, plume = self._selection.probe, self._review.plume
        kelvin = plume.given.temperature if plume else self._trial
        if not self._review.pending:
            self.temperature.follow(kelvin)
        run, scene, project = self._runs.current, self._document.scene, self._document.project
        output = run.output if run else None
        self.apply.setEnabled(kelvin is not None and scene is not None)
        stored = probe.finding_in(output.result) if probe and output and output.result else None
        self.temperature.setEnabled(bool(plume or not stored))
        self.view.setEnabled(bool(plume))
        # Only a run's own plume can be stale; anything else is worked out on the scene as it is.
        self.caution.say(
            "Stale: the scene has changed"
            if run and stored and self._runs.stale_because(run)
            else ""
        )
        lost = probe and (
            (probe.kind in ("plume", "rejected") and not stored)
            or (probe.kind == "region" and not (scene and scene.has_region))
        )
        if probe is None or lost:
            self._want(None, lambda: self._say(_ADVICE))
        elif stored and output and output.result:
            found = jobs.Explanation(stored, output.result.bands, output.modelled)
            self._want((stored, output), lambda: self._show(found))
        elif scene is None or (probe.kind != "region" and output and output.shape != scene.shape):
            self._want(
                "no scene", lambda: self._say("This needs the cube that the run was made on.")
            )
        else:
            result = run.result if run and not self._runs.stale_because(run) else None
            region = (project.region, project.region_file) if probe.kind == "region" else None
            key = (
                probe,
                scene.pixels_key,
                scene.library,
                project.ticked,
                project.settings,
                region,
                result,
                kelvin,
            )
            self._want(key, lambda: self._compute(probe, kelvin))

    def _want(self, key: object, fetch: Callable[[], None]) -> None:
        if key != self._wanted:
            self._wanted = key
            self._settle.stop()
            self._job.cancel()
            fetch()

    def _compute(self, probe: Probe, kelvin: float | None) -> None:
        scene = self._document.require_scene()
        run = self._runs.current
        findings = run.output.findings if run and run.output else None
        fresh = run.result if run and not self._runs.stale_because(run) else None
        where: Callable[[], np.ndarray | None] = partial(jobs.pixel_mask, scene.shape, probe.pixel)
        if probe.kind == "region":
            where = scene.region
        elif findings and probe.kind == "plume":
            where = partial(jobs.plume_mask, findings, probe.plume_id)
        elif findings and probe.kind == "patch":
            where = partial(jobs.patch_mask, findings, probe.pixel)
        try:
            ticked = scene.candidates.names
            given = {} if kelvin is None else {"plume_temperature": kelvin}
            settings = scene.project.settings.updated(**given)
        except PlumelabError as error:
            self._say(str(error))
            return
        same_gases = run and run.record.project.ticked == ticked
        result = fresh if same_gases else None

        call = partial(jobs.explain, scene, where, result, settings)
        self.evidence = None
        self.cards.show_cards([])
        self.plot.show_message("Weighing the evidence…")
        self._ask = lambda: self._job.request(
            "Weighing the evidence", call, self._show, lambda error: self._say(str(error))
        )
        self._settle.start()

    def _say(self, text: str) -> None:
        self.evidence = None
        self.plot.show_message(text)
        self._side.setVisible(self._trial is not None)
        self.cards.show_cards([])

    def _show(self, evidence: jobs.Explanation) -> None:
        self.evidence, finding, scene = evidence, evidence.finding, self._document.scene
        probe = self._selection.probe
        name = summary.plume_name(finding)
        if probe and probe.kind == "rejected":
            name = summary.candidate_name(probe.place)
        name = summary.marked(name, finding)
        unit = RADIANCE_UNIT if scene is None or scene.plain.thermal else "cube units"
        result = self._review.result
        if not (self.view.value == "flux" and finding.id and result):
            self.plot.show_plot(self._display.on_axis(_plot(evidence, name, unit)))
        elif flux := flux_plot(result, finding):
            top = 1.1 * float(np.max([line.y for line in flux.lines]))
            self.plot.show_plot(replace(flux, y_range=(0, top)))
        else:
            self.plot.show_message(summary.missing_text(finding) or "It has no rate.")
        self.plot.fit()
        self.cards.show_cards(
            describe_finding(finding, evidence.modelled, name, self._document.colour)
        )
        self._side.show()

    def _run_at_temperature(self) -> None:
        kelvin = self.temperature.number
        self._document.change_settings("Change plume temperature", plume_temperature=kelvin)
        self._notifier.attempt(self._runs.launch, method="auto")
        self._trial = None
        self.invalidate()


def describe_finding(
    finding: PlumeFinding, modelled: frozenset[str], name: str, colour: Callable[[str], str]
) -> list[Card]:
    size = f"{counted(finding.area, 'pixel')} · S/N {number(finding.signal_to_noise, 2)}"
    gases, lines = summary.plume_gases(finding), []
    for gas in gases:
        amount = finding.amounts.get(gas)
        lines.append(
            summary.gas_label(gas, modelled)
            + (f": {summary.amount_text(amount)}" if amount else "")
            + (f", {rate}" if (rate := summary.rate_text(finding, gas)) else "")
        )
        if alike := finding.alternatives.get(gas):
            lines.append(f"  or {', '.join(summary.gas_label(each, modelled) for each in alike)}")
    if not gases:
        lines.append(f"{summary.verdict_text(finding).capitalize()}.")
    lines += filter(None, [summary.reason_text(finding)])
    if finding.amounts and (kelvin := summary.temperature_text(finding)):
        contrast = (
            ""
            if finding.contrast is None
            else f", {finding.contrast:+.1f} K from the ground".replace("-", "−")
        )
        lines.append(f"At {kelvin}{contrast}; 90% intervals.")
    colours = tuple(map(colour, gases)) or (NO_GAS_COLOUR,)
    cards = [Card(0, name, size, "\n".join(lines), colours)]
    ranked = [
        f"{percent(each.probability) if finding.identified else '–'}   "
        + short_label(each.chemicals, modelled)
        for each in finding.mixtures[:6]
    ]
    if ranked:
        title = "Ranked mixtures" if finding.identified else "Nearest, though none fits"
        cards.append(Card(None, title, text="\n".join(ranked)))
    if finding.notes:
        cards.append(Card(None, "", text="\n".join(finding.notes)))
    return cards


def _plot(evidence: jobs.Explanation, name: str, unit: str) -> LinePlot:
    finding, x = evidence.finding, evidence.bands.wavelength
    observed, fitted, lines = np.array(finding.observed), np.array(finding.fitted), []
    if fitted.size:
        lines = [
            Line(x, observed - fitted, "residual", "thin", "#d55e00"),
            Line(x, fitted, "fit" if finding.identified else "nearest fit", colour="#56b4e9"),
        ]
    if observed.size:
        lines.append(Line(x, observed, "observed − background", "points", INK))
    return LinePlot(lines, WAVELENGTH, unit, name, y_marks=[0])
