"""The model's side of the workspace: settings, progress, curves and errors."""

from msgspec.structs import asdict
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QTabWidget, QWidget

from plumelab.reports.tables import Table
from plumelab.smoke import summary
from plumelab.smoke.settings import SEARCH_CURVE, SmokeSettings
from plumelab_app.gui.smoke.state import SmokeState
from plumelab_app.gui.widgets.controls import (
    ElidedLabel,
    Label,
    button,
    column,
    holder,
    icon_button,
    row,
    scrolling,
)
from plumelab_app.gui.widgets.plot_view import PlotView
from plumelab_app.gui.widgets.settings_form import SettingsForm
from plumelab_app.gui.widgets.table_view import TableView

_SHORT_RATES = "Clear", "Smoke", "All", "IoU"
_CAPTION = "Share of pixels wrong, by true class"
_NO_TABLE = Table("", (), ())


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
        self.settings = SettingsForm(SmokeSettings)
        self.settings.edited.connect(lambda name, value: state.change_settings(**{name: value}))
        reset = button("Defaults", lambda: state.change_settings(**asdict(SmokeSettings())))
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
        self.tabs.addTab(
            scrolling(column(self.settings, row(reset, None), None, margin=8)), "Settings"
        )
        top = row(self.fit, self._stage, self.stop, grow=self._stage)
        self.setLayout(column(top, self._bar, self.headline, self.stale, self.tabs, grow=self.tabs))
        for signal in (state.opened, state.settings_changed):
            signal.connect(lambda: self.settings.display(state.store.settings))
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
