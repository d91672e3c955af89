"""The images come first, on a laptop's screen too."""

import matplotlib
import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from plumelab_app.gui.graphics.drawings import Picture
from plumelab_app.gui.widgets.image_view import ImageView
from tests.app.gui.driver import NONE, PLAIN


def test_images_get_half_of_a_laptop_and_one_key_gives_them_the_rest(app, files):
    def share():
        app.pause(0.05)
        views = app.view, app.window.scene.map
        return sum(view.width() * view.height() for view in views) / (1366 * 768)

    app.window.resize(1366, 768)
    app.drop_files(files / "plumes.hdr", files / "library")
    for _ in range(8):
        app.run("ace")
    assert (usual := share()) >= 0.5
    app.do("images-only")
    assert share() > 0.85
    app.do("images-only")
    assert share() == usual

    runs = app.panel("runs").list
    for run, height in ((7, 768), (7, 620), (0, 620)):
        app.session.runs.select(app.session.runs.all[run])
        app.window.resize(1366, height)
        app.pause(0.1)
        assert runs.verticalScrollBar().maximum() > 0
        assert runs.viewport().rect().contains(runs.visualItemRect(runs.item(run)))


def test_help_opens_the_manual_and_follows_its_links(app):
    app.do("manual")
    manual = app.window.help.manual
    assert manual.isVisible() and manual.page.toPlainText().startswith("A tour of the window")
    manual.page.anchorClicked.emit(QUrl("reports.md#reading-the-findings"))
    assert manual.page.source().fileName() == "reports.md"
    assert manual.page.cursorForPosition(QPoint(30, 8)).block().text() == "Reading the findings"


def test_the_screen_has_the_colours_of_print_and_zooms_about_the_pointer(qtbot):
    qtbot.addWidget(view := ImageView())
    view.show()
    view.set_shape(2, 3)
    values = np.array([[-1, 0.5, 1], [np.nan, 0, 0]])
    view.set_picture(Picture(np.zeros((2, 3))))
    view.set_picture(Picture(values, (-1, 1), "RdBu_r", "Contrast (K)"), 1)
    screen = view.grab().toImage()
    for col, value in enumerate(values[0]):
        shown = screen.pixelColor(view.to_screen((0, col)).toPoint()).getRgbF()
        assert np.allclose(shown, matplotlib.colormaps["RdBu_r"]((value + 1) / 2), atol=0.02)
    assert screen.pixelColor(view.to_screen((1, 0)).toPoint()).name() == "#000000"
    assert tuple(view.canvas.colour_bar.levels()) == (-1, 1)

    view.set_shape(200, 300)
    at, fitted = QPointF(150, 100), view.zoom
    pixel, phase = view.to_pixel(at), Qt.ScrollPhase.NoScrollPhase
    for turn, zoomed in ((120, True), (-360, False)):
        wheel = view.mapToGlobal(at), QPoint(), QPoint(0, turn), NONE, PLAIN, phase, False
        QApplication.sendEvent(view.canvas.viewport(), QWheelEvent(at, *wheel))
        assert view.zoom > fitted if zoomed else view.zoom == fitted
        assert np.allclose(view.to_pixel(at), pixel, atol=0.01)
