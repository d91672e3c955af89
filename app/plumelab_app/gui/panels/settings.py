"""The settings of the chosen method, for the next run."""

from plumelab.core.errors import PlumelabError
from plumelab.methods.table import METHODS
from plumelab.model.settings import Settings
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.widgets.controls import Label, button, column, row, scrolling
from plumelab_app.gui.widgets.settings_form import FROM_FILE, SettingsForm


class SettingsPanel(Panel):
    def __init__(self, document: OpenProject, actions: Actions) -> None:
        super().__init__(document)
        self._actions = actions
        self.summary, self.problem = Label(wrap=True), Label("", "error", wrap=True)
        self.problem.hide()
        self.form = SettingsForm()
        self.form.edited.connect(self._change)
        buttons = row(
            button("Defaults", self._reset, "Put every setting back"),
            command_button(actions["run-region"], "Run on the region"),
            None,
        )
        body = column(self.summary, self.problem, self.form, buttons, None, margin=8)
        self.setLayout(column(scrolling(body)))
        self.follow(document.changed)

    def refresh(self) -> None:
        project, library = self._document.project, self._document.loaded
        method = METHODS.get(project.settings.method, METHODS["auto"])
        self.summary.setText(f"{method.title}: {method.summary}.")
        chemicals = (
            project.ticked if project.ticked is not None else library.names if library else ()
        )
        self.form.display(project.settings, method.setting_groups, chemicals)

    def _change(self, name: str, value: object) -> None:
        self.problem.say("")
        try:
            if value is FROM_FILE:
                self._actions["load-transmittance"].trigger()
            else:
                self._document.change_settings(f"Change {name.replace('_', ' ')}", **{name: value})
        except PlumelabError as error:
            self.problem.say(str(error))
        self.invalidate()

    def _reset(self) -> None:
        self._document.edit(
            "Reset settings", settings=Settings(method=self._document.project.settings.method)
        )
