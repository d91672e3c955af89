"""Every table and figure that a report could hold, for the current run."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from plumelab.reports.catalogue import Entry
from plumelab.reports.figures import FIGURES
from plumelab.reports.plots import Figure
from plumelab.reports.tables import TABLES, Table
from plumelab.runs.result import Result
from plumelab_app.panel import Actions, Panel
from plumelab_app.state.session import Session
from plumelab_app.state.threads import Latest
from plumelab_app.widgets.controls import Choice, ElidedLabel, button, column, row, set_role
from plumelab_app.widgets.exporting import request_export
from plumelab_app.widgets.figure_view import FigureView, Prepared, prepare
from plumelab_app.widgets.table_view import TableView


class _CataloguePanel(Panel):
    """Entries are built one at a time, when chosen, and off the window's thread."""

    def __init__(
        self, session: Session, actions: Actions, entries: Mapping[str, Entry[Any]], view: QWidget
    ) -> None:
        super().__init__(session, actions)
        self.shown: Any = None
        self._entries, self._picked = entries, ""
        self.choice = Choice({name: entry.title for name, entry in entries.items()}, self._pick)
        self.choice.setMinimumContentsLength(24)
        self.note = ElidedLabel("", "muted")
        self.export = button("Export…", lambda: request_export(self, self.shown))
        top = row(self.choice, self.note, self.export, grow=self.note)
        self.setLayout(column(top, view, grow=view, margin=6, spacing=4))
        self._job = Latest(session.threads)
        self._wanted: object = None
        self._note = ""
        self.follow(session.runs.changed, session.scene_changed)

    def usual(self, result: Result) -> str:
        raise NotImplementedError

    def prepared(self, made: Any) -> Any:
        return made

    def display(self, prepared: Any) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        run = self.session.runs.current
        result = run.result if run else None
        name = self._picked or (self.usual(result) if result else self.choice.value)
        self.choice.display(name)
        if (result, name) != self._wanted:
            self._wanted = result, name
            self._job.cancel()
            self._show(
                (None, None), "Working…" if result else "These are made from a finished run."
            )
            if result:
                self._job.request(lambda: self._build(name, result), self._show)
        self._write_note()

    def _build(self, name: str, result: Result) -> tuple[Any, Any]:
        made = self._entries[name].build(result)
        return made, None if made is None else self.prepared(made)

    def _show(
        self, built: tuple[Any, Any], why_not: str = "This does not apply to this run."
    ) -> None:
        self.shown = made = built[0]
        self.display(built[1])
        self.export.setEnabled(made is not None)
        self._note = (
            why_not if made is None else made.note if isinstance(made, Table) else made.caption
        )
        self._write_note()

    def _write_note(self) -> None:
        runs = self.session.runs
        warning = runs.warning(runs.current) if runs.current and self.shown else ""
        self.note.setText(". ".join(filter(None, (warning, self._note))))
        set_role(self.note, "warning" if warning not in ("", "Synthetic") else "muted")

    def _pick(self, name: str) -> None:
        self._picked = name
        self.invalidate()


class TablesPanel(_CataloguePanel):
    def __init__(self, session: Session, actions: Actions) -> None:
        self.view = TableView()
        super().__init__(session, actions, TABLES, self.view)

    def usual(self, result: Result) -> str:
        return "plumes" if result.plumes else "limits" if result.detection_limits else "metrics"

    def display(self, prepared: Table | None) -> None:
        self.view.show_table(prepared or Table("", (), ()))


class FiguresPanel(_CataloguePanel):
    def __init__(self, session: Session, actions: Actions) -> None:
        self.view = FigureView()
        super().__init__(session, actions, FIGURES, self.view)

    def usual(self, result: Result) -> str:
        if result.scores:
            return "roc" if result.truth else "scores"
        return "evidence" if result.plumes else "inclusion" if result.inclusion else "signatures"

    def prepared(self, made: Figure) -> list[Prepared]:
        return prepare(made)

    def display(self, prepared: list[Prepared] | None) -> None:
        self.view.show_panels(prepared or [])
