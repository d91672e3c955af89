"""Reviewing in the window: one result behind every view, which undoes, saves and carries over."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from plumelab.project.file import load_project
from tests.project.test_review import KELVIN, RATE, folder, ids, result  # noqa: F401


def trace(app, view, points):
    kinds = ["Press", *["Move"] * (len(points) - 1), "Release"]
    for kind, point in zip(kinds, [*points, points[-1]], strict=True):
        app.mouse(kind, point, view)
    app.settle()


def test_a_review_from_first_key_to_rerun(app, folder, result, ids, tmp_path):  # noqa: F811
    review, runs, view = app.session.reviewing, app.session.runs, app.window.scene.map
    app.drop_files(folder / "result.h5")
    app.do("review")
    panel = app.window.docks.panels["review"].panel
    while review.plume.id != ids[0]:
        app.do("next-plume")
    app.do("confirm-plume")
    app.type(panel.name, "<i>Tank</i>")

    # A click leaves the cursor beyond an empty field's unit.
    panel.temperature.setFocus()
    panel.temperature.lineEdit().end(False)
    QTest.keyClicks(panel.temperature, f"{KELVIN:g}")
    QTest.keyClick(panel.temperature, Qt.Key.Key_Return)
    app.settle()
    assert app.evidence().temperature_basis == "given"
    app.type(panel.conditions["wind"], "6")
    rate = review.plume.emission.gases["Ammonia"].rate.value
    assert rate == pytest.approx(2 * RATE, rel=0.15) and "kg/h" in panel.rates.text()
    assert "“<i>Tank</i>”" in app.findings()

    trace(app, view, np.linspace(review.plume.source, (24, 4), 5))
    assert np.allclose(review.plume.source, (24, 4), atol=0.5)
    app.do("split-plume")
    trace(app, view, [(2, 50), (2, 53), (2, 100), (40, 100), (40, 50)])
    assert len(review.result.plumes) == 3
    app.do("undo")
    assert len(review.result.plumes) == 2

    app.do("next-plume")
    app.do("reject-plume")
    assert review.plume.id == ids[0] and "Not ruled out: SF6" in app.findings()
    app.do("save-as", path := tmp_path / "survey.plumelab")
    [saved] = load_project(path).results.values()
    assert saved.plumes == review.result.plumes and len(saved.original.plumes) == 2

    app.do("repeat")
    [carried] = review.result.plumes
    assert runs.current is runs.all[1] and "Carried 5 edits" in app.notices[-1].text
    assert (carried.name, carried.status) == ("<i>Tank</i>", "confirmed")
    assert carried.emission.gases["Ammonia"].rate.value == pytest.approx(rate, rel=0.02)
    app.do("drop-review")
    assert len(review.result.plumes) == 2 and not app.errors


def test_an_embedded_plume_in_kilograms_an_hour(app):
    app.open_example("linear")
    app.session.document.change_settings("Wind", wind=3, pixel_size=2)
    app.session.selection.select_shape(0)
    panel = app.panel("plume")
    (gas, amount), *_ = app.session.document.project.plumes[0].chemicals.items()
    app.type(panel.rates[gas], f"{2 * panel.rates[gas].value():.3f}")
    assert app.session.selection.plume.chemicals[gas] == pytest.approx(2 * amount, rel=0.01)
