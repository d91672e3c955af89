"""Cubes that leave a choice open, hold almost nothing, or are too large to read whole."""

import h5py
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

import plumelab
from plumelab.model.cube import ArraySource
from plumelab.model.plume import Plume
from plumelab_app.gui.shell.choice_dialog import ChoiceDialog
from plumelab_app.gui.state.viewing import MODES


def test_open_choices_are_asked_in_turn_with_a_preview(app, two_plumes, tmp_path):
    values = two_plumes[0].read()
    with h5py.File(tmp_path / "two.h5", "w") as file:
        file["first"], file["second"] = values[:40], values[20:] * 100

    def asked():
        app.settle()
        return next(each for each in app.window.findChildren(ChoiceDialog) if each.isVisible())

    app.drop_files(tmp_path / "two.h5")
    dialog = asked()
    dialog.choice.pick(next(each for each in dialog.choice._options if "second" in each))
    app.settle()
    assert np.allclose(dialog.image.pictures[0].values, 100 * values[20:, :, 42])
    dialog.open_button.click()
    while (dialog := asked()).text.isHidden():
        dialog.choice.pick("2")
        dialog.open_button.click()
    assert not dialog.open_button.isEnabled()
    dialog.text.setText("8.08:12.5")
    app.settle()
    assert dialog.plot.plot.y_label == "Brightness temperature (K)"
    dialog.open_button.click()
    app.settle()
    assert np.allclose(app.session.document.scene.plain.read(), values[20:], rtol=1e-5)
    panel = app.panel("cube")
    assert panel.radiance_unit.value == "microflick" and "microflick" in panel.notes.text()
    panel.line_shape.pick("sinc")
    app.settle()
    assert (
        app.session.document.scene.plain.bands.line_shape == "sinc" and "Sinc" in panel.facts.text()
    )


def test_every_panel_copes_with_cubes_that_hold_almost_nothing(app, files, two_plumes, tmp_path):
    cube = two_plumes[0]
    values, wavelength = cube.read(), cube.bands.wavelength
    cubes = {
        "empty": (np.full((6, 7, 85), np.nan), wavelength),
        "pixel": (values[:1, :1], wavelength),
        "row": (values[20:21], wavelength),
        "few": (values[18:24, 14:22], wavelength),
        "band": (values[..., :1], wavelength[:1]),
    }
    refusals = {  # by auto and by BIMS
        "empty": ("empty.h5 has no valid pixel: all are missing or fill values.",) * 2,
        "pixel": (
            "Method auto needs at least 16 pairs of nearby background pixels to measure the noise, "
            "and there are 0.",
            "The background needs at least 4 valid pixels, and there are 1.",
        ),
        "row": ("", ""),
        "few": ("", ""),
        "band": (
            "Method auto needs at least 6 usable bands to tell gas from ground, and band.h5 has 1.",
            "1 usable bands cannot tell gases apart; 3 is the least.",
        ),
    }
    for name, (radiance, centres) in cubes.items():
        plumelab.write_cube(tmp_path / f"{name}.h5", plumelab.Cube.from_array(radiance, centres))
        app.dialogs.answers += ["Discard"] * app.session.storage.unsaved
        app.drop_files(tmp_path / f"{name}.h5", files / "library")
        assert app.image.shape == radiance.shape[:2]
        assert ("No values" in app.view.warning) == (name == "empty")
        for mode in reversed(MODES):  # ending on one that any cube has
            app.window.scene.bar.mode.pick(mode)
            app.hover((0, 0))
        app.session.selection.highlight("SF6")
        app.drop_chemical("Ammonia", (0, 0))
        expected = [refusals[name][0]] * (name == "empty")  # no plume can be dropped on it
        for method, refusal in zip(("auto", "bims"), refusals[name], strict=True):
            run = app.run(method)
            assert str(run.task.error or "") == refusal and bool(run.result) != bool(refusal)
            expected += [f"{run.title}: {refusal}"] * bool(refusal)
            for panel in app.window.docks.panels:
                app.panel(panel).grab()
        app.session.selection.select_shape(None)
        app.window.scene.tools._examine((0, 0))
        evidence, refusal = app.panel("evidence"), refusals[name][0]
        app.wait(
            lambda panel=evidence: not panel.plot.placeholder.text().endswith("…") or panel.evidence
        )
        assert evidence.plot.placeholder.text() == refusal if refusal else evidence.evidence
        for page in ("compare", "catalogue", "sweep", "scene"):
            app.page(page).grab()
        assert app.errors == expected
        app.notices.clear()


def test_a_flight_line_is_read_only_where_it_is_seen(app, files, monkeypatch):
    rows, cols, reads = 14_000, 512, []
    along = np.arange(rows, dtype=np.float32)[:, None, None]
    source = ArraySource(np.broadcast_to(along, (rows, cols, 256)))
    read = ArraySource.read
    monkeypatch.setattr(
        ArraySource, "read", lambda *where: (reads.append((got := read(*where)).size), got)[1]
    )
    cube = plumelab.Cube(source, plumelab.Bands.from_centres(np.linspace(7.5, 12, 256)))
    monkeypatch.setattr("plumelab.formats.cubes.open_cube", lambda path, options: cube)
    app.drop_files(files / "clean.hdr")
    app.view.camera.look((9000.0, 250.0), 2.0)
    app.settle()
    detail = app.view.pictures[1]
    assert detail.step == 1 and detail.values[9000 - detail.origin[0], 0] == 9000
    app.drag((9000, 250), (8950, 250))
    assert app.view.pictures[1].origin[0] == detail.origin[0] + 50
    panned = app.view.pictures[1]
    assert np.array_equal(panned.values[:, 7], panned.origin[0] + np.arange(len(panned.values)))
    assert max(reads) < 300_000


def test_odd_names_stay_text(app, files, tmp_path):
    name = "<b>R&D $x$ <img src=a>"
    (home := tmp_path / "library" / name).mkdir(parents=True)
    (home / "ODD_25T.TXT").write_bytes((files / "library/SF6/SF6_25T.TXT").read_bytes())
    app.drop_files(files / "clean.hdr", tmp_path / "library")
    app.session.selection.highlight(name)
    app.drop_chemical(name, (30, 30))
    for panel in app.window.docks.panels:
        app.panel(panel)
    app.session.editing.set_plume(0, Plume(chemicals={name: 1.0}), f"Mix in {name}")
    assert "R&&D" in app.window.commands["undo"].text()
    labels = app.window.findChildren(QLabel)
    naming = [label for label in labels if name in label.text()]
    assert naming and all(label.textFormat() == Qt.TextFormat.PlainText for label in naming)
    assert not [label for label in labels if "<img" in label.toolTip()]
