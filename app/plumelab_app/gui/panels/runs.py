"""The queue and the finished runs, with what can be done to the one selected."""

from PySide6.QtWidgets import QAbstractButton

from plumelab_app.gui.panels.base import Actions, Panel
from plumelab_app.gui.state.run import Run
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.widgets.cards import Card, CardList
from plumelab_app.gui.widgets.controls import column, icon_button, row

_BUTTONS = {"pause": "Pause", "resume": "Resume", "stop": "Stop and keep", "extend": "Extend"}


class RunsPanel(Panel):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session, actions)
        self.list = CardList("No runs yet. Choose a method and press Find plumes.")
        self.list.picked.connect(session.runs.select)
        self.buttons: dict[str, QAbstractButton] = {
            name: self.command_button(name, text) for name, text in _BUTTONS.items()
        }
        self.buttons["run-found"] = self.command_button("run-found", "Second stage")
        self.buttons["remove-run"] = remove = icon_button(
            "trash-can-outline", actions["remove-run"].trigger, "Remove this run"
        )
        *others, _ = self.buttons.values()
        self.setLayout(
            column(
                self.list,
                row(*others, None, remove, spacing=4),
                grow=self.list,
                margin=6,
                spacing=4,
            )
        )
        self.refresh()
        self.follow(session.runs.changed, session.runs.progressed, session.scene_changed)

    def refresh(self) -> None:
        runs = self.session.runs
        self.list.show_cards([self._card(run) for run in runs.all], runs.current)
        for name, control in self.buttons.items():
            control.setVisible(bool(runs.current) and self.commands[name].isEnabled())

    def _card(self, run: Run) -> Card:
        remark, tone = run.describe()
        task, changes = run.task, self.session.runs.stale_because(run)
        if changes and not run.active:
            remark, tone = f"Stale · {remark}", "warning"
        text = str(task.error) if task and task.error else ""
        progress = (task.fraction or 0.0) if task and task.active else None
        return Card(run, run.title, remark, text, tone=tone, progress=progress)
