"""The image's values along a line."""

from dataclasses import replace

from plumelab.look.readings import profile
from plumelab.reports.plots import LinePlot
from plumelab_app.gui.panels.base import Actions, Panel, command_button
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import Display
from plumelab_app.gui.widgets.controls import column, row
from plumelab_app.gui.widgets.plot_view import PlotView

_CHANNEL_COLOURS = ("#e5484d", "#30a46c", "#3e8bff")


class ProfilePanel(Panel):
    def __init__(
        self, document: OpenProject, display: Display, threads: Threads, actions: Actions
    ) -> None:
        super().__init__(document)
        self._display, self._job = display, Latest(threads)
        self.plot = PlotView()
        draw = command_button(actions["tool-profile"], "Draw a line")
        controls = row(draw, None, command_button(actions["clear-profile"], "Clear"))
        self.setLayout(column(controls, self.plot, grow=self.plot, margin=6, spacing=3))
        self.follow(document.changed, display.shown_changed)

    def refresh(self) -> None:
        view, line = self._display.view, self._document.project.profile
        if view is None or line is None:
            self._job.cancel()
            self.plot.show_message("Draw a line on the image, for its values along it.")
            return

        def read() -> LinePlot:
            plot = profile(view, *line)
            if len(plot.lines) != len(_CHANNEL_COLOURS):
                return plot
            pairs = zip(plot.lines, _CHANNEL_COLOURS, strict=True)
            return replace(plot, lines=[replace(each, colour=ink) for each, ink in pairs])

        self._job.request(read, self.plot.show_plot, lambda e: self.plot.show_message(str(e)))
