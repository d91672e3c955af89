"""The model's side of the workspace: settings, progress, curves and errors."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import inspect
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QProgressBar, QTabWidget, QWidget

from plumelab.reports.tables import Table
from plumelab.smoke import summary
from plumelab.smoke.settings import SEARCH_CURVE, SmokeSettings
from plumelab_app.common.setting_fields import SettingField, setting_fields
from plumelab_app.gui.smoke.state import SmokeState
from plumelab_app.gui.widgets.controls import (
    Choice,
    ElidedLabel,
    Label,
    Number,
    button,
    column,
    form,
    holder,
    icon_button,
    row,
    scrolling,
    tooltip,
)
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.table_view import TableView

_SHORT_RATES = "Clear", "Smoke", "All", "IoU"
_CAPTION = "Share of pixels wrong, by true class"
_NO_TABLE = Table("", (), ())


class SettingsForm(QWidget):
    def __init__(self, state: SmokeState) -> None:
        super().__init__()
        self._state = state
        self.controls: dict[str, Any] = {}
        layout = form()
        for field in setting_fields(SmokeSettings):
            control = self.controls[field.name] = _control(field, partial(self._edit, field))
            control.setToolTip(tooltip(f"{field.title}: {field.description}"))
            if isinstance(control, QCheckBox):
                layout.addRow(control)
            else:
                layout.addRow(Label(field.title, "muted"), control)
        defaults = {name: getattr(SmokeSettings(), name) for name in self.controls}
        reset = button("Restore defaults", lambda: state.change_settings(**defaults))
        self.setLayout(column(layout, row(reset, None), None, margin=8))
        state.opened.connect(self._refresh)
        state.settings_changed.connect(self._refresh)

    def _edit(self, field: SettingField, value: Any) -> None:
        whole = isinstance(field.kind, inspect.IntType)
        self._state.change_settings(**{field.name: int(value) if whole else value})

    def _refresh(self) -> None:
        for name, control in self.controls.items():
            show = control.setChecked if isinstance(control, QCheckBox) else control.display
            show(getattr(self._state.store.settings, name))


def _control(field: SettingField, on_edit: Callable[[Any], None]) -> QWidget:
    match field.kind:
        case inspect.BoolType():
            box = QCheckBox(field.title)
            box.clicked.connect(on_edit)
            return box
        case inspect.LiteralType(values=values):
            return Choice({value: str(value).replace("iou", "IoU") for value in values}, on_edit)
        case inspect.IntType(ge=int(low), le=int(high)):
            return Number(low, high, on_edit, decimals=0)
    return Number(0, 1000, on_edit, decimals=2, blank="tuned")


class Results(QWidget):
    image_chosen = Signal(str)  # by name

    def __init__(self, state: SmokeState) -> None:
        super().__init__()
        self._state = state
        self.fit = button(
            "Fit model", self._fit, "Fit to the labelled images (Ctrl+Return)", primary=True
        )
        self.stop = icon_button("stop", lambda: state.job.stop() if state.job else None, "Stop")
        self._stage, self._bar = ElidedLabel("", "muted"), QProgressBar(textVisible=False)
        self.headline, self.stale = (
            Label(role="heading", wrap=True),
            Label(role="warning", wrap=True),
        )
        self.coupling_plot = PlotView()
        self.search_plot = PlotView()
        self.errors, self.images, self.terms = TableView(), TableView(), TableView()
        self.images.widest_column, self.terms.widest_column = 130, 290
        self.errors.setFixedHeight(116)
        self.images.cell_clicked.connect(
            lambda at, _column: self.image_chosen.emit(str(self.images.table.rows[at][1]))
        )
        self.settings = SettingsForm(state)
        self._held_out = Label(role="muted", wrap=True)
        self._caption = Label(_CAPTION, "muted")
        pages = {
            "Errors": column(
                self.coupling_plot,
                self._caption,
                self.errors,
                self._held_out,
                grow=self.coupling_plot,
                margin=4,
            ),
            "Images": column(Label(_CAPTION, "muted"), self.images, margin=4),
            "Terms": column(self.search_plot, self.terms, margin=4),
        }
        pages["Terms"].setStretch(0, 2)
        pages["Terms"].setStretch(1, 3)
        self.tabs = QTabWidget()
        for title, page in pages.items():
            self.tabs.addTab(holder(page), title)
        self.tabs.addTab(scrolling(column(self.settings)), "Settings")
        top = row(self.fit, self._stage, self.stop, grow=self._stage)
        self.setLayout(column(top, self._bar, self.headline, self.stale, self.tabs, grow=self.tabs))
        for signal in (state.opened, state.job_changed):
            signal.connect(self._show_job)
        for signal in (state.opened, state.model_changed):
            signal.connect(self._show_model)
        for signal in (state.opened, state.curves_changed):
            signal.connect(self._show_curves)
        for signal in (state.entries_changed, state.settings_changed, state.options_changed):
            signal.connect(self._show_staleness)

    def _fit(self) -> None:
        self._state.notifier.attempt(self._state.fit)
        if self._state.job:
            self.tabs.setCurrentIndex(0)

    def _show_job(self) -> None:
        job = self._state.job
        self.fit.setEnabled(not job)
        self.stop.setVisible(bool(job))
        self._bar.setVisible(bool(job))
        self._stage.setText(job.describe() if job else "")
        if job:
            self._bar.setRange(0, 0 if job.fraction is None else 1000)
            self._bar.setValue(round(1000 * (job.fraction or 0)))

    def _show_curves(self) -> None:
        curves = self._state.curves
        search = {SEARCH_CURVE: curves[SEARCH_CURVE]} if SEARCH_CURVE in curves else {}
        # Until there is a λ curve, the search is what there is to watch.
        first = summary.coupling_curves(curves) or search
        for view, shown in ((self.coupling_plot, first), (self.search_plot, search)):
            if shown:
                view.show_plot(summary.curve_plot(shown))
            else:
                view.show_message(
                    "The search for terms, then the λ curve, appear here during a fit."
                )

    def _show_model(self) -> None:
        model = self._state.model
        self.headline.say(summary.headline(model) if model else "")
        self._held_out.say(f"Validation held out {model.training.held_out}." if model else "")
        self._caption.setVisible(bool(model))
        self.errors.setVisible(bool(model))
        if model:
            sets = summary.scored_sets(model)
            self.errors.show_table(
                summary.error_table(sets), headings=("Images", "Model", *_SHORT_RATES)
            )
            self.images.show_table(
                summary.image_table(sets), headings=("Set", "Image", *_SHORT_RATES)
            )
            self.terms.show_table(summary.term_table(model))
        else:
            for view in (self.errors, self.images, self.terms):
                view.show_table(_NO_TABLE)
        self._show_staleness()

    def _show_staleness(self) -> None:
        stale = self._state.model and self._state.store.model_is_stale
        self.stale.say(
            "The labels, split or settings have changed since this fit." if stale else ""
        )
