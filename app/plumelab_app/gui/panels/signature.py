"""The highlighted gas: its curve as measured and as the cube's bands see it, and its source."""

import numpy as np

from plumelab.core.wording import listed
from plumelab.model.bands import Bands
from plumelab.model.names import written_name
from plumelab.model.signature import Signature
from plumelab.physics.response import band_average
from plumelab.reports.plots import GREY, Line, LinePlot
from plumelab_app.gui.panels.base import Panel
from plumelab_app.gui.state.document import OpenProject
from plumelab_app.gui.state.likeness import Likeness
from plumelab_app.gui.state.threads import Latest, Threads
from plumelab_app.gui.state.viewing import WAVELENGTH, Display, Selection
from plumelab_app.gui.widgets.controls import Choice, ElidedLabel, Label, column, row
from plumelab_app.gui.widgets.plot_view import PlotView

_MOST_POINTS = 3000


class SignaturePanel(Panel):
    def __init__(
        self,
        document: OpenProject,
        selection: Selection,
        display: Display,
        likeness: Likeness,
        threads: Threads,
    ) -> None:
        super().__init__(document)
        self._selection, self._display, self._likeness = selection, display, likeness
        self.name = ElidedLabel("", "heading")
        self.source = Choice({}, self._pick_source, "Where this gas's spectrum comes from")
        self.source.setMinimumContentsLength(9)
        self.caution = Label("", "warning", wrap=True)
        self.plot = PlotView()
        self.plot.setToolTip("Absorption per ppm·m, in natural-log units")
        self._job = Latest(threads)
        self._wanted: object = None
        top = row(self.name, self.source, grow=self.name)
        self.setLayout(column(top, self.plot, self.caution, grow=self.plot, margin=6, spacing=3))
        self.follow(document.changed, selection.chemical_changed)
        self.follow(display.axis_changed, likeness.changed)

    def refresh(self) -> None:
        scene, name = self._document.scene, self._selection.chemical
        library = scene.library if scene else None
        known = bool(library and name in library.names)
        self.source.setVisible(known)
        if not (scene and library and known):
            self._job.cancel()
            self._wanted = None
            self.name.setText("")
            self.caution.say("")
            self.plot.show_message("Click a gas in the library to see its signature.")
            return
        chemical = library.chemical(name)
        entry = chemical.entry
        facts = (
            entry.modelled and "modelled",
            chemical.formula,
            chemical.cas and f"CAS {chemical.cas}",
        )
        self.name.setText(" · ".join([written_name(name), *(fact for fact in facts if fact)]))
        self.source.offer({each.source: each.source for each in chemical.entries})
        self.source.display(entry.source)
        alike = [
            f"{other} ({cosine:.2f})"
            for other, cosine in self._likeness.alike.get(name, {}).items()
        ]
        cautions = (
            not entry.quantitative and "No absolute scale: it can name a gas but not measure it.",
            name in self._likeness.uncovered and "It does not cover all of the cube's bands.",
            alike and f"Looks like {listed(alike, most=2)}.",
        )
        self.caution.say(" ".join(caution for caution in cautions if caution))
        bands, colour = scene.plain.bands, self._document.colour(name)
        if (wanted := (entry, bands, self._display.in_wavenumbers)) != self._wanted:
            self._wanted = wanted
            self._job.request(
                lambda: _plot(library[name], bands, colour),
                self._show,
                lambda error: self.plot.show_message(str(error)),
            )

    def _show(self, plot: LinePlot) -> None:
        self.plot.show_plot(self._display.on_axis(plot))
        self.plot.fit()

    def _pick_source(self, source: str) -> None:
        sources = self._document.project.sources | {self._selection.chemical: source}
        self._document.edit("Change source", sources=sources)


def _plot(signature: Signature, bands: Bands, colour: str) -> LinePlot:
    low, high = 0.97 * bands.wavelength[0], 1.03 * bands.wavelength[-1]
    near = slice(*np.searchsorted(signature.wavenumber, [1e4 / high, 1e4 / low]))
    x, y = 1e4 / signature.wavenumber[near], signature.absorption[near]
    if (width := len(x) // (_MOST_POINTS // 2)) > 1:
        # The least and greatest of each few points, so that no narrow line is lost.
        groups = y[: len(y) // width * width].reshape(-1, width)
        starts = width * np.arange(len(groups))
        kept = np.unique(np.r_[starts + groups.argmin(1), starts + groups.argmax(1)])
        x, y = x[kept], y[kept]
    lines = [
        Line(x, y, "modelled" if signature.modelled else "measured", "thin", GREY),
        Line(
            bands.wavelength, band_average([signature], bands)[:, 0], "band-averaged", colour=colour
        ),
    ]
    unit = "1/(ppm·m), base e" if signature.quantitative else "Arbitrary scale"
    return LinePlot(lines, WAVELENGTH, unit, signature.label, x_range=(low, high))
