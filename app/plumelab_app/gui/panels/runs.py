"""The queue and the finished runs, with what can be done to the one selected."""

from PySide6.QtWidgets import QAbstractButton, QToolButton

from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.run import ProjectRun
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import column, row


class RunsPanel(Panel):
    def __init__(self, document: OpenProject, runs: Runs, actions: Actions) -> None:
        super().__init__(document)
        self._runs = runs
        self.list = CardList("No runs yet. Choose a method and press Find plumes.")
        self.list.follows_selection = True
        self.list.picked.connect(runs.select)
        self.buttons: dict[str, QAbstractButton] = {}
        for name in ("pause", "resume", "stop", "extend", "run-found", "remove-run"):
            self.buttons[name] = control = QToolButton()
            control.setDefaultAction(actions[name])
        *others, remove = self.buttons.values()
        self.setLayout(
            column(
                self.list,
                row(*others, None, remove, spacing=0),
                grow=self.list,
                margin=6,
                spacing=4,
            )
        )
        self.refresh()
        self.follow(runs.changed, runs.progressed, document.changed)

    def refresh(self) -> None:
        runs = self._runs
        self.list.show_cards([self._card(run) for run in runs.all], runs.current)
        for control in self.buttons.values():
            control.setVisible(bool(runs.current) and control.isEnabled())

    def _card(self, run: ProjectRun) -> Card:
        remark, tone = run.describe()
        task, changes = run.task, self._runs.stale_because(run)
        if changes and not run.active:
            remark, tone = f"Stale · {remark}", "warning"
        text = f"{remark}: {task.error}" if task and task.error else remark
        progress = (task.fraction or 0.0) if task and task.active else None
        return Card(run, run.title, text=text, tone=tone, progress=progress)
