"""The current run against the truth. Clicking a cell lights its pixels on the map."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor

from plumelab.core.wording import number
from plumelab.reports.tables import Table
from plumelab.results.confusion import Score
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.layers import names_gases
from plumelab_app.gui.state.output import RunOutput, starred_label
from plumelab_app.gui.state.runs import Runs
from plumelab_app.gui.state.viewing import Selection, letter
from plumelab_app.gui.widgets.controls import Label, column, holder, readings
from plumelab_app.gui.widgets.table_view import TableView

_MOST_ROWS = 40
_METRICS = {
    "mcc": ("MCC", "Matthews correlation, each mixture being a class. The figure to judge by."),
    "accuracy": ("ACC", "Accuracy. Calling no gas anywhere is accurate wherever plumes are small."),
    "detection_rate": ("Detected", "The share of plume pixels with any alarm."),
    "false_alarm_rate": ("False alarms", "The share of plume-free pixels with any alarm."),
    "dice": ("Dice", "The overlap of true and called gases, over plume pixels."),
}
_NO_TRUTH = (
    "Scoring needs the truth: embed a plume and run, or load a truth file in the Cube panel."
)


class ConfusionPanel(Panel):
    drawn = Signal()

    def __init__(self, document: OpenProject, runs: Runs, selection: Selection) -> None:
        super().__init__(document)
        self._runs, self._selection = runs, selection
        layout, figures = readings(dict(_METRICS.values()))
        self.metrics = dict(zip(_METRICS, figures, strict=True))
        self.table = TableView()
        self.table.padding = 10
        self.table.cell_clicked.connect(self._light)
        self.note, self.caution = Label("", "muted", wrap=True), Label("", "warning", wrap=True)
        self._metrics = holder(layout)
        self._cells: tuple[list[tuple[str, ...]], list[tuple[str, ...]]] = [], []
        self.setLayout(
            column(self._metrics, self.caution, self.table, self.note, grow=self.table, margin=6)
        )
        self.follow(runs.updated, document.changed, selection.cell_changed)

    def refresh(self) -> None:
        runs = self._runs
        run = runs.current
        output = run.output if run else None
        score = output.score if output else None
        self._metrics.setVisible(score is not None)
        self.caution.say(runs.warning(run) if run and score else "")
        if not (output and score):
            self.table.show_table(Table("", (), ()))
            self.note.say("" if run and run.active else _NO_TRUTH)
            return
        named = names_gases(output)
        for name, label in self.metrics.items():
            value = getattr(score, name) if named or name.endswith("rate") else None
            rare = name == "false_alarm_rate"
            label.setText("–" if value is None else number(value, 2) if rare else f"{value:.3f}")
        if named:
            self._show_table(output, score)
        else:
            self.table.show_table(Table("", (), ()))
            self.note.say("This detector names no gas, so it has rates but no confusion table.")
        if self._selection.cell is None:
            self.table.clearSelection()
        self.drawn.emit()

    def _show_table(self, output: RunOutput, score: Score) -> None:
        """The true mixtures head the columns and, in the same order, the first rows."""
        true, counts = (
            list(score.true_mixtures),
            dict(zip(score.called_mixtures, score.counts.T, strict=True)),
        )
        wrong = sorted(counts.keys() - set(true), key=lambda each: (-counts[each].sum(), each))
        called, rest = true + wrong[:_MOST_ROWS], wrong[_MOST_ROWS:]
        self._cells, nothing = (true, called), np.zeros(len(true), int)

        label = partial(starred_label, modelled=output.modelled)

        letters = [letter(place) for place in range(len(true))]
        titles = [f"{letter(place)}  {label(each)}" for place, each in enumerate(true)]
        titles += map(label, called[len(true) :])
        rows = [
            (title, *counts.get(each, nothing).tolist())
            for title, each in zip(titles, called, strict=True)
        ]
        if rest:
            rows.append(
                (
                    f"{len(rest):,} rarer mixtures",
                    *np.sum([counts[each] for each in rest], 0).tolist(),
                )
            )
        totals, corner = score.counts.sum(1), "Called / true"

        def shade(row: int, col: int) -> QColor | None:
            if not (col and (count := rows[row][col])):
                return None
            ink = QColor("#009e73" if row == col - 1 else "#d55e00")
            ink.setAlpha(int(35 + 125 * math.sqrt(count / totals[col - 1])))
            return ink

        plain = dict.fromkeys(range(1, len(true) + 1), "d")  # narrower than with commas
        table = Table(
            "Confusion table", (corner, *map(output.mixture_label, true)), rows, formats=plain
        )
        self.table.widest_column = max(96, self.table.width() - 39 * len(true) - 12)
        self.table.show_table(table, shade, (corner, *letters))
        self.note.say("Click a cell to light its pixels." + "  * modelled" * bool(output.modelled))

    def _light(self, row: int, col: int) -> None:
        (true, called), selection = self._cells, self._selection
        cell = (true[col - 1], called[row]) if col and row < len(called) else None
        selection.light_cell(None if cell == selection.cell else cell)
