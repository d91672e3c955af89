"""How a plot, map or table asks the window that holds it to export it."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from plumelab.reports.plots import Figure, LinePlot
from plumelab.reports.tables import Table
from plumelab_app.gui.graphics.drawings import Snapshot
from plumelab_app.gui.graphics.theme import icon


def request_export(widget: QWidget, drawing: Figure | LinePlot | Snapshot | Table) -> None:
    """Emit `export_requested` on the nearest ancestor that has that signal."""
    ancestor: QObject | None = widget
    while ancestor is not None:
        if signal := getattr(ancestor, "export_requested", None):
            signal.emit(drawing)
            return
        ancestor = ancestor.parent()


def figure_menu(widget: QWidget, drawing: LinePlot | Snapshot, fit: Callable[[], object]) -> QMenu:
    menu = QMenu(widget)
    menu.aboutToHide.connect(menu.deleteLater)
    menu.addAction(icon("fit-to-screen-outline"), "Fit to view", fit)
    menu.addAction(
        icon("content-copy"),
        "Copy picture",
        lambda: QApplication.clipboard().setPixmap(widget.grab()),
    )
    menu.addAction(icon("export"), "Export figure…", lambda: request_export(widget, drawing))
    return menu
