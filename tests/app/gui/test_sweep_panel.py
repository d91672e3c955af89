"""The page of detection limits."""

import os
import signal

import numpy as np
import pytest
from PySide6.QtCore import Qt

import plumelab
from plumelab.campaigns.sweep_file import load_sweep


@pytest.fixture(scope="module")
def small_cube(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "small.hdr"
    plumelab.write_cube(path, plumelab.simulate_scene(60, 80, 24, built=False))
    return path


@pytest.fixture
def page(app, files, small_cube):
    app.drop_files(small_cube, files / "library")
    page = app.page("sweep")
    for title, state in (("Auto", Qt.CheckState.Unchecked), ("ACE", Qt.CheckState.Checked)):
        page.form.methods.findItems(title, Qt.MatchFlag.MatchExactly)[0].setCheckState(state)
    return page


def sweep_briefly(app, page):
    page.form.positions.setValue(2)
    app.type(page.form.amounts, "0.01, 3000")
    assert page.status.text().startswith("4 trials")
    page.run_button.click()
    app.settle()
    return app.session.sweeps.current


def start_a_long_sweep(app, page):
    page.form.positions.setValue(500)
    page.run_button.click()
    app.wait(lambda: app.session.sweeps.so_far and page.results.plot.plot)


def test_sweeps_are_plotted_kept_exported_and_go_stale(app, page, tmp_path):
    session = app.session
    app.page("scene")
    session.selection.highlight("SF6")
    app.do("tool-wind")
    app.drag((30, 20), (30, 45))
    app.page("sweep").form.shape.pick(True)
    first = sweep_briefly(app, page)
    assert (first.plan.gas, first.plan.plume.shape) == ("SF6", "wind")
    assert page.results.table.table.rows[0][0] == "ACE"

    session.selection.highlight("Ammonia")
    page.form.shape.pick(False)
    second = sweep_briefly(app, page)
    assert list(page.results.plot.plot.lines[0].y) == [0, 1]
    assert "Ammonia" in page.results.plot.plot.title
    page.which.pick(0)
    app.settle()
    assert "SF6" in page.results.plot.plot.title

    app.do("export-sweep", tmp_path / "first.h5")
    assert load_sweep(tmp_path / "first.h5") == first
    app.do("remove-sweep")
    assert session.sweeps.all == (second,)
    app.do("undo")
    assert session.sweeps.all == (first, second)
    app.do("redo")
    app.drop_files(tmp_path / "first.h5")
    assert session.sweeps.all == (second, first)

    app.window.toolbar.method.pick("sbims")
    app.settle()
    assert "Stale" not in page.caution.text()
    session.editing.tick(["SF6"], only=True)
    app.settle()
    assert "Stale" in page.caution.text() and not app.errors


def test_a_sweep_under_way_is_never_lost_unasked(app, page, small_cube):
    sweeps = app.session.sweeps
    start_a_long_sweep(app, page)
    app.do("quit", "Cancel", settle=False)
    app.do("page-scene", settle=False)
    assert "Sweep of" in app.window.status.hint.text()
    sweeps.stop()
    app.settle()
    assert "ended" in app.notices[-1].text
    assert "unfinished" in app.page("sweep").caution.text() and len(sweeps.all) == 1

    # One that is abandoned, even before it has a trial, takes no later one with it.
    page.run_button.click()
    app.do("close", "Abandon it", "Discard")
    app.drop_files(small_cube)
    app.page("sweep")
    assert not sweeps.all and sweep_briefly(app, page).complete and len(sweeps.all) == 1

    start_a_long_sweep(app, page)
    os.kill(app.session.tasks.pid, signal.SIGTERM)
    app.settle()
    assert "crashed" in page.error.text() and page.run_button.isEnabled()


def test_what_cannot_be_swept_says_why(app, page, small_cube, tmp_path):
    for text, cause in (("1,5", "point for decimals"), ("lots", "numbers"), ("-3", "amounts")):
        app.type(page.form.amounts, text)
        assert cause in page.status.text() and not page.run_button.isEnabled()
    app.type(page.form.amounts, "")
    cube = plumelab.open_cube(small_cube)
    app.dialogs.answers.append("Discard")
    for name, values in (
        ("no valid pixel", np.full((30, 30, 24), np.nan)),
        ("does not fit", cube.read()[:1, :1]),
    ):
        path = tmp_path / f"{len(values)}.h5"
        plumelab.write_cube(path, plumelab.Cube.from_array(values, cube.bands.wavelength))
        app.drop_files(path)
        app.page("sweep").run_button.click()
        app.settle()
        assert name in page.error.text()
