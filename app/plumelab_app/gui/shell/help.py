"""The windows that the Help menu opens."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from plumelab import __version__
from plumelab.reports.tables import Table
from plumelab_app.gui.panels.base import Actions
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.widgets.controls import column
from plumelab_app.gui.widgets.manual import Manual
from plumelab_app.gui.widgets.table_view import TableView
from plumelab_resources import manual_folder

_MOUSE = (
    ("Drag a gas onto the image", "Make a plume, or mix the gas into one"),
    ("Drag a plume or its grips", "Move, resize or rotate it"),
    ("Drag a found plume's arrow", "Move its source, or turn its heading"),
    ("Arrow keys", "Nudge the selected plume"),
    ("Wheel; drag the ground", "Zoom; pan"),
    ("Double-click the image", "Pin a spectrum"),
    ("Click the spectrum", "Show that band"),
    ("Right-click a plot, map or table", "Export it"),
)


class Help:
    def __init__(self, parent: QWidget, dialogs: Dialogs) -> None:
        self._parent, self._dialogs = parent, dialogs
        self.manual: Manual | None = None

    def show_manual(self) -> None:
        self.manual = self.manual or Manual(self._parent, manual_folder(), "tour.md")
        self.manual.show()
        self.manual.raise_()

    def show_keys(self, actions: Actions) -> None:
        keyed = [each for each in actions.values() if not each.shortcut().isEmpty()]
        rows = [
            *_MOUSE,
            *((each.shortcut().toString(), each.text().replace("&", "")) for each in keyed),
        ]
        dialog, table = QDialog(self._parent), TableView()
        dialog.setWindowTitle("Mouse and keyboard")
        table.show_table(Table("Mouse and keyboard", ("Do this", "To"), rows))
        dialog.setLayout(column(table, margin=10))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.resize(500, 600)
        dialog.show()

    def show_about(self) -> None:
        text = f"Plumelab {__version__} finds, names and measures gas plumes in infrared cubes."
        self._dialogs.ask("About Plumelab", text, ["Close"])
