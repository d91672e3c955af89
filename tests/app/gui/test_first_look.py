"""Looking at a cube before, and without, any library."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

import plumelab
from plumelab_app.gui.shell.measured import MeasuredDialog


def test_views_stretch_and_export(app, files, tmp_path):
    app.drop_files(files / "plumes.hdr")
    bar, cube = app.window.scene.bar, plumelab.open_cube(files / "plumes.hdr")
    bar.mode.pick("mnf")
    bar.slider.setValue(2)
    app.settle()
    expected = plumelab.look.mnf(cube).read()
    np.testing.assert_allclose(app.image, expected[..., 2], atol=1e-3)

    stretch = app.panel("stretch").panel
    low, high = app.view.pictures[0].levels
    canvas = stretch.histogram.canvas
    start, end = (
        canvas.mapFromScene(canvas.getViewBox().mapViewToScene(QPointF(x, 1)))
        for x in (high, (low + high) / 2)
    )
    QTest.mouseMove(canvas.viewport(), start)
    QTest.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(canvas.viewport(), end)
    QTest.mouseRelease(canvas.viewport(), Qt.MouseButton.LeftButton, pos=end)
    stretch.colours.pick("turbo")
    app.settle()
    picture = app.view.pictures[0]
    assert picture.levels == pytest.approx((low, (low + high) / 2), abs=(high - low) / 10)
    assert picture.colour_map == "turbo"

    app.do("export-view", tmp_path / "mnf.tif")
    np.testing.assert_allclose(
        plumelab.open_raster(tmp_path / "mnf.tif").read(), expected, atol=1e-3
    )

    bar.mode.pick("rgb")
    bar.colour_bands[1].pick(7)
    app.settle()
    assert np.corrcoef(app.image[..., 1].ravel(), cube.band(7).ravel())[0, 1] > 0.99

    bar.mode.pick("arithmetic")
    app.type(bar.formula, "b2 / ")
    assert not app.view.pictures and "formula ends" in app.view.placeholder
    app.type(bar.formula, "b2 / b5")
    np.testing.assert_allclose(app.image, cube.band(1) / cube.band(4))

    bar.mode.pick("classes")
    app.settle()
    app.export(app.view.drawing(), tmp_path / "classes.png")
    assert len(app.view.legend) == 6 and (tmp_path / "classes.png").exists()

    bar.mode.pick("surface")
    spectrum = app.panel("spectrum")
    spectrum.quantity.pick("emissivity")
    app.hover((50, 10))
    line = spectrum.plot.plot.lines[0]
    assert line.label == f"row 50, column 10: {app.image[50, 10]:.1f} K"
    assert 0.85 < np.nanmedian(line.y) < 1
    assert not app.errors


def test_named_regions_and_a_profile_are_undone_and_saved(app, files, tmp_path):
    app.drop_files(files / "plumes.hdr")
    document = app.session.document
    app.do("tool-named-ellipse")
    app.drag((30, 60), (46, 80))
    app.do("tool-named")
    app.drag((9.6, 19.6), (20.4, 30.4))
    panel = app.panel("regions").panel
    app.type(panel.name, "<b>Roof")
    app.settle()
    name, mean, *_ = panel.table.table.rows[1]
    assert (name, mean) == ("<b>Roof", pytest.approx(app.image[10:21, 20:31].mean()))
    lines = app.panel("spectrum").plot.plot.lines
    assert [line.label for line in lines[:2]] == ["Region 1", "<b>Roof"]
    np.testing.assert_allclose(
        lines[1].y, document.scene.plain.read()[10:21, 20:31].mean((0, 1)), 1e-5
    )

    drawn = document.project.regions
    app.drag((15, 25), (25, 25))
    assert document.project.regions[1].region.centre == pytest.approx((25, 25), abs=0.6)
    app.do("delete")
    assert document.project.regions == drawn[:1]
    app.do("undo")
    app.do("undo")
    assert document.project.regions == drawn

    app.do("tool-profile")
    app.drag((50, 5), (50, 40))
    np.testing.assert_allclose(app.panel("profile").panel.plot.plot.lines[0].y, app.image[50, 5:41])
    saved = document.project
    app.do("save", tmp_path / "work.plumelab")
    app.do("close")
    app.drop_files(tmp_path / "work.plumelab")
    assert (document.project.regions, document.project.profile) == (drawn, saved.profile)


def test_rx_without_a_library_and_its_threshold(app, files, tmp_path):
    app.drop_files(files / "plumes.hdr", files / "truth.h5")
    run = app.run("rx")
    first, bar = run.result, app.window.scene.score_bar
    bar.slider.setSliderDown(True)
    for place in (-20, -50):
        bar.slider.setValue(place)
        app.settle()
    bar.slider.setSliderDown(False)
    app.settle()
    passed = first.scores.plane(0) > first.thresholds[0] * 10**-0.25
    assert passed.sum() > first.alarms().sum()
    np.testing.assert_array_equal(run.result.alarms(), passed)
    assert app.findings().startswith(f"{passed.sum():,} of 5,760 pixels")
    assert app.window.scene.map.legend[0][0].startswith(f"{passed.sum():,} above")
    shown = app.panel("confusion").metrics["false_alarm_rate"].text()
    assert float(shown) == pytest.approx(passed[first.truth.plume_id == 0].mean(), rel=0.06)
    app.do("undo")
    assert run.result is first and bar.slider.value() == 0
    app.do("redo")
    app.do("save", tmp_path / "work.plumelab")
    app.do("close")
    app.drop_files(tmp_path / "work.plumelab")
    np.testing.assert_array_equal(app.session.runs.current.result.alarms(), passed)
    assert bar.slider.value() == -50 and not app.errors


def test_a_measured_spectrum_needs_no_cube(app, shared):
    app.do("add-starter")
    app.do("explain-spectrum", [shared / "data/measured/ammonia-against-sky.csv"])
    assert app.window.findChild(MeasuredDialog).cards.cards[0].text.startswith("Ammonia")
