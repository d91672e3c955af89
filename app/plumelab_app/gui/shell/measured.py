"""A window of its own for a measured spectrum's explanation, which needs no cube."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QDialog, QWidget

from plumelab.model.library import Library
from plumelab.reports.plots import LinePlot
from plumelab_app.gui.panels.evidence import describe_finding
from plumelab_app.gui.state import jobs
from plumelab_app.gui.state.session import Session
from plumelab_app.gui.widgets.cards import CardList
from plumelab_app.gui.widgets.controls import row
from plumelab_app.gui.widgets.plot_view import PlotView


class MeasuredDialog(QDialog):
    def __init__(self, session: Session, path: Path, parent: QWidget | None) -> None:
        super().__init__(parent)
        self._display, self._name = session.display, path.name
        self._colour = session.document.colour
        self.setWindowTitle(path.name)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.plot, self.cards = PlotView("Weighing the evidence…"), CardList()
        self.cards.setFixedWidth(300)
        self.setLayout(row(self.plot, self.cards, grow=self.plot, margin=8))
        self.resize(900, 420)

    def show_found(self, found: tuple[jobs.Explanation, LinePlot]) -> None:
        evidence, plot = found
        self.plot.show_plot(self._display.on_axis(replace(plot, title=self._name)))
        self.cards.show_cards(
            describe_finding(evidence.finding, evidence.modelled, "Spectrum", self._colour)
        )

    def show_failure(self, error: Exception) -> None:
        self.plot.show_message(str(error))


def show_explanation(
    session: Session, path: Path, library: Library, parent: QObject | None
) -> None:
    dialog = MeasuredDialog(session, path, parent if isinstance(parent, QWidget) else None)
    settings = session.document.project.settings
    task = session.chores.submit(
        f"Explaining {path.name}", jobs.explain_spectrum, path, library, settings
    )
    task.finished.connect(dialog.show_found)
    task.failed.connect(dialog.show_failure)
    dialog.show()
