"""One run: what it was asked to do, and what it has given so far."""

from typing import TYPE_CHECKING

import numpy as np

from plumelab.core.curve import Curve
from plumelab.methods.table import METHODS
from plumelab.project.record import RunRecord
from plumelab.results.result import Result
from plumelab_app.gui.state.output import RunOutput
from plumelab_app.gui.state.tasks import Status, Task

if TYPE_CHECKING:
    from plumelab.model.library import Library


class ProjectRun:
    def __init__(self, record: RunRecord, output: RunOutput | None = None) -> None:
        self.record = record
        self.task: Task | None = None
        self.output: RunOutput | None = None  # the latest, live or final
        self.final: RunOutput | None = None
        self.curves: dict[str, Curve] = {}
        self.cut_short = False  # by the user, before it would have ended
        self._traces: dict[str, list[np.ndarray]] = {}
        self._compared: tuple[object, bool] = None, False
        self.settle(output)

    @property
    def title(self) -> str:
        """Such as "3. SBIMS, 55 gases, thesis, region"."""
        record, settings = self.record, self.record.project.settings
        method, gases = METHODS.get(settings.method), record.project.ticked or ()
        parts = [
            method.title if method else settings.method,
            gases[0] if len(gases) == 1 else f"{len(gases)} gases" * bool(gases),
            settings.preset * bool(method and method.by_pixel and settings.preset != "default"),
            "region" * record.on_region,
            f"plume {record.first_plume}"
            if record.first_plume
            else "refined" * bool(record.first_pass),
        ]
        return f"{record.number}. {', '.join(filter(None, parts))}"

    @property
    def samples(self) -> bool:
        """Whether it runs chains, whose length is not known beforehand."""
        settings = self.record.project.settings
        groups = METHODS[settings.method].setting_groups if settings.method in METHODS else set()
        return "sampler" in groups and (settings.sample or "independent" not in groups)

    @property
    def gases_found(self) -> list[str]:
        result = self.result
        return [result.chemicals[gas] for gas in result.present.occupied] if result else []

    @property
    def result(self) -> Result | None:
        return self.final.result if self.final else None

    @property
    def active(self) -> bool:
        return self.task is not None and self.task.active

    @property
    def traces(self) -> dict[str, np.ndarray]:
        for pieces in self._traces.values():
            pieces[:] = [np.hstack(pieces)] if len(pieces) > 1 else pieces
        return {name: pieces[0] for name, pieces in self._traces.items()}

    @property
    def can_resume(self) -> bool:
        """It stopped, failed or crashed before its end."""
        unfinished = self.result is None or (self.task is not None and self.task.error is not None)
        return not self.active and (unfinished or (self.cut_short and self.can_extend))

    @property
    def can_extend(self) -> bool:
        return not self.active and self.result is not None and bool(self.result.sampler_state)

    def describe(self) -> tuple[str, str]:
        """Its state in a few words, and the name of the theme colour to say it in."""
        if self.task and self.task.active:
            return self.task.describe(), "muted"
        if self.task and self.task.error:
            stopped = self.task.status == Status.STOPPED
            return self.task.status.capitalize(), "muted" if stopped else "error"
        if self.result is None:
            return "Interrupted", "warning"
        seconds = self.result.provenance.seconds
        took = f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
        if not self.result.converged:
            return f"{'Stopped, not' if self.cut_short else 'Not'} converged · {took}", "warning"
        return f"{'Converged' if self.result.traces else 'Finished'} · {took}", "good"

    def differs_from(self, library: "Library | None") -> bool:
        """Whether the library now gives another spectrum for any of the run's gases."""
        if not (library and (result := self.result)):
            return False
        if self._compared[0] is not library:
            used = result.provenance.chemicals
            now = ((used[name], library.chemical(name)) for name in used if name in library)
            self._compared = (
                library,
                any(then.source != each.entry.source for then, each in now),
            )
        return self._compared[1]

    def add_sweeps(self, rows: dict[str, np.ndarray]) -> None:
        for name, sweeps in rows.items():
            self._traces.setdefault(name, []).append(sweeps)

    def forget_sweeps(self) -> None:
        self._traces = {}

    def settle(self, output: RunOutput | None) -> None:
        """Show a final output, or none, in place of whatever arrived live."""
        self.output = self.final = output
        self._traces = {n: [each] for n, each in output.findings.traces.items()} if output else {}
        self.curves = dict(output.findings.curves) if output else {}
