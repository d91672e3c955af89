"""The four things an analyst comes to do, each from start to finish through the window."""

import json
import subprocess
import sys

import numpy as np
import pytest
from pypdf import PdfReader

import plumelab
from plumelab.core.files import sha256
from plumelab.physics.planck import brightness_temperature
from plumelab.project.file import load_project
from plumelab.simulate.plume_file import read_plumes
from plumelab_app.gui.state import shapes
from plumelab_app.gui.state.tasks import Status


def test_is_there_gas_and_which(app, files, two_plumes):
    cube = two_plumes[0]
    app.drop_files(files / "plumes.hdr")
    assert np.allclose(app.image, cube.band(app.session.display.look.band))
    assert "60 × 96 pixels · 85 bands · read as W/m²/sr/µm" in app.window.status.facts.text()

    # The starter library is never used unasked.
    app.do("run")
    assert "no library" in app.errors.pop() and not app.session.runs.all

    app.hover((20, 25))
    spectrum = app.panel("spectrum")
    assert np.allclose(spectrum.plot.plot.lines[-1].y, cube.spectrum(20, 25))
    spectrum.quantity.pick("temperature")
    spectrum.axis.pick(True)
    app.settle()
    line = spectrum.plot.plot.lines[-1]
    assert np.allclose(line.x, cube.bands.wavenumber)
    assert np.allclose(line.y, brightness_temperature(cube.bands.wavelength, cube.spectrum(20, 25)))

    app.drop_files(files / "library")
    library = app.panel("library")
    for words, found in (("ammo", "Ammonia"), ("NH3", "Ammonia"), ("2551-62-4", "SF6")):
        app.type(library.search, words)
        assert library.model.names == (found,)

    app.notices.clear()
    app.do("run")
    text = app.findings()
    assert "2 plumes found" in text and "DMMP: not detected above" in text
    assert "modelled" not in text

    # Click a plume on the map: spectrum, fit, residual, runner-up, amount and temperature.
    app.click((20, 25), app.window.scene.map)
    finding, evidence = app.evidence(), app.panel("evidence")
    assert finding.mixtures[0].chemicals == ("Ammonia",) and len(finding.mixtures) > 1
    assert [line.label for line in evidence.plot.plot.lines][:2] == ["residual", "fit"]
    assert "ppm·m" in evidence.cards.cards[0].text and " K (" in evidence.cards.cards[0].text

    # At the true temperature, the amount is the true one.
    app.type(evidence.temperature, f"{cube.plumes[0].temperature:.1f}")
    finding = app.evidence()
    assert finding.temperature_basis == "given"
    assert finding.amounts["Ammonia"].mean == pytest.approx(900, rel=0.2)
    app.type(evidence.temperature, "")
    assert evidence.temperature.number is None

    app.do("tool-region")
    app.drag((34, 64), (42, 76))
    assert app.evidence().mixtures[0].chemicals == ("SF6",)

    # "Nothing in the library fits" is an answer.
    app.session.editing.tick(["DMMP"], only=True)
    app.settle()
    assert not app.evidence().identified
    assert "Unidentified." in evidence.cards.cards[0].text

    app.window.scene.layer_choice.pick(("thermal-contrast", ""))
    app.settle()
    assert app.window.scene.map.pictures[1].label == "Contrast (K)"

    # A truth that arrives later scores the run already made.
    app.drop_files(files / "truth.h5")
    assert float(app.panel("confusion").metrics["mcc"].text()) > 0.9
    assert not app.errors


def test_what_could_this_sensor_have_seen(app, files, tmp_path):
    hashes = [sha256(files / name) for name in ("clean.hdr", "clean.img")]
    app.drop_files(files / "clean.hdr", files / "library")
    session, stack = app.session, app.session.document.history.stack
    app.drop_chemical("Ammonia", (30, 30))
    app.window.scene.bar.plumes.pick("difference")
    app.settle()
    assert app.image[30, 30] != 0 and app.image[30, 70] == 0

    # The image follows a drag, which is one step to undo.
    steps = stack.count()
    app.drag((30, 30), (30, 70))
    assert stack.count() == steps + 1
    assert app.image[30, 30] == 0 and app.image[30, 70] != 0
    app.do("undo")
    assert session.document.project.plumes[0].centre == (30, 30) and app.image[30, 30] != 0

    before = session.document.project.plumes[0]
    corner = shapes.grips(before, app.view.zoom)[-1].point
    app.drag(corner, (corner[0] + 6, corner[1] + 10))
    assert session.document.project.plumes[0].size == pytest.approx(
        np.add(before.size, (6, 10)), abs=0.1
    )
    centre = session.document.project.plumes[0].centre
    lever = shapes.grips(session.document.project.plumes[0], app.view.zoom)[0].point
    app.drag(lever, (centre[0] - 15, centre[1] + 15))
    assert session.document.project.plumes[0].angle == pytest.approx(45, abs=1)

    app.drop_chemical("SF6", centre)
    assert [list(plume.chemicals) for plume in session.document.project.plumes] == [
        ["Ammonia", "SF6"]
    ]
    app.do("duplicate")
    assert len(session.document.project.plumes) == 2
    app.do("delete")
    app.click(centre)

    # The inspector says why a plume cannot be seen.
    inspector = app.panel("plume")
    app.type(inspector.amounts["Ammonia"], "400")
    assert session.document.project.plumes[0].chemicals["Ammonia"] == 400
    assert inspector.verdict.text().startswith("Visible")
    for amount in inspector.amounts.values():
        app.type(amount, "0.001")
    assert inspector.verdict.text().startswith("Invisible") and "thin" in inspector.verdict.text()
    app.do("undo")
    app.do("undo")

    for shape in ("rectangle", "ellipse", "wind"):
        app.do(f"tool-{shape}")
        app.drag((50, 60), (40, 90))
    app.do("tool-polygon")
    for pixel in ((3, 60), (3, 90), (20, 80), (3, 60)):
        app.click(pixel)
    drawn = [plume.shape for plume in session.document.project.plumes[1:]]
    assert drawn == ["rectangle", "ellipse", "wind", "polygon"]

    app.do("export-cube", tmp_path / "made.hdr")
    made = plumelab.open_cube(tmp_path / "made.hdr")
    assert made.synthetic and np.allclose(made.read(), session.document.scene.cube().read())
    (recipe,), (truth,) = tmp_path.glob("made*.toml"), tmp_path.glob("made*.h5")
    assert len(read_plumes(recipe)) == 5 and plumelab.read_truth(truth).present.at(30, 33).any()

    # Companions that the dialog did not ask about are not replaced.
    app.do("export-cube", tmp_path / "made.tif")
    assert app.errors[0].endswith("already exists. Choose another name.")
    app.notices.clear()

    # A sweep of amounts, which the project keeps.
    study = app.page("sweep")
    study.form.positions.setValue(1)
    app.type(study.form.amounts, "0.01, 2000")
    study.start()
    app.settle()
    app.do("save", tmp_path / "study.plumelab")
    assert load_project(tmp_path / "study.plumelab").sweeps == (session.sweeps.current,)

    # Not even a user who agrees to it may write over the source.
    app.do("export-cube", files / "clean.hdr")
    assert "input" in app.errors[0] and len(app.errors) == 1
    assert hashes == [sha256(files / name) for name in ("clean.hdr", "clean.img")]


def test_a_short_run_overtakes_a_sampler_and_its_gases_can_be_ticked(app, files, monkeypatch):
    monkeypatch.setattr("plumelab_app.gui.state.runs.available_cores", lambda: 2)
    app.drop_files(files / "plumes.hdr", files / "library")
    endless = {"preset": "thesis", "min_sweeps": 10**6, "max_sweeps": 10**6}
    sampler, short = app.run("sbims", settle=False, **endless), app.run("auto", settle=False)
    app.wait(lambda: short.result)
    assert sampler.active and app.session.runs.current is short
    assert (sampler.title, short.title) == ("1. SBIMS, 3 gases, thesis", "2. Auto, 3 gases")
    app.do("tick-found", settle=False)
    assert set(app.session.document.project.ticked) == {"Ammonia", "SF6"}
    app.session.runs.stop(sampler)
    app.settle()


def test_run_compare_and_report(app, files, tmp_path):
    app.drop_files(files / "plumes.hdr", files / "library", files / "truth.h5")
    runs, run_map, camera = app.session.runs, app.window.scene.map, app.window.scene.camera
    sampler = app.run("sbims", settle=False, min_sweeps=10**6, max_sweeps=10**6)
    queued = app.run("bims", settle=False, sample=True, min_sweeps=10, max_sweeps=10)
    assert queued.task.status == Status.QUEUED

    def sweeps():
        return next((each.shape[1] for each in sampler.traces.values()), 0)

    # Live chains, map and confusion table; the map keeps its zoom and its scale.
    app.wait(lambda: sweeps() > 30 and run_map.pictures)
    app.window.scene.layer_choice.pick(("inclusion", "SF6"))
    camera.look((38.0, 70.0), 9.0)
    first = sampler.output
    app.wait(lambda: sampler.output is not first and run_map.pictures[1].label)
    assert camera.zoom == 9 and run_map.pictures[1].levels == (0, 1)
    plot = app.wait(lambda: (plot := app.panel("traces").plots[0].plot) and plot.shaded and plot)
    assert len(plot.lines) == 4
    assert app.panel("confusion").table.table.rows

    app.do("pause", settle=False)
    app.pause(0.3)
    paused_at = sweeps()
    app.pause(0.15)
    assert sweeps() == paused_at
    app.do("resume", settle=False)
    app.wait(lambda: sweeps() > paused_at)
    app.do("stop")
    assert sampler.result.score.mcc > 0.8 and queued.result
    assert sweeps() == sampler.result.convergence.sweeps

    short = app.run("sbims", min_sweeps=10, max_sweeps=10)
    assert "Not converged" in run_map.warning and "Not converged" in short.describe()[0]
    head = short.traces["log likelihood"]
    app.do("extend")
    assert np.array_equal(short.traces["log likelihood"][:, :10], head)
    assert short.result.convergence.sweeps == 20

    # A confusion cell lights its pixels.
    confusion = app.panel("confusion")
    app.click_item(confusion.table, 1, 2)
    lit = run_map.pictures[1].values[..., 3] > 0
    assert lit.sum() == confusion.table.table.rows[1][2] > 100 and lit[20, 25]

    # A second stage, on what was found and on a drawn region.
    second = app.run("lasso", "run-found", require_gas=True)
    assert second.result.analysed[20, 25] and second.result.analysed.mean() < 0.2
    app.do("repeat")
    assert np.array_equal(runs.current.result.analysed, second.result.analysed)
    app.do("remove-run")
    app.do("tool-region")
    app.do("fit")
    app.drag((9.5, 9.5), (29.5, 39.5))
    assert app.run("ace", "run-region").result.analysed.sum() == 600
    assert app.wait(lambda: app.panel("traces").plots[0].plot).y_label == "Detection rate"

    app.do("clear-region")
    app.do("repeat")
    assert "made on a region" in app.errors[0]
    app.notices.clear()

    compare = app.page("compare")
    assert [row[0] for row in compare.table.table.rows] == [run.title for run in runs.all]
    compare.maps[1].zoom_by(3)
    assert len({view.zoom for view in compare.maps}) == 1 and len(compare.maps) == 6

    runs.select(queued)
    catalogue = app.page("catalogue")
    for key in (("figure", "similarity"), ("figure", "beer-law"), ("table", "tally-number")):
        catalogue.list.setCurrentItem(catalogue.items[key])
        app.settle()
        assert catalogue.shown is not None
    app.export(catalogue.shown, tmp_path / "tally.csv")
    assert "Truth" in (tmp_path / "tally.csv").read_text("utf-8-sig")

    app.page("scene")
    app.export(run_map.drawing(), tmp_path / "map.svg")
    app.export(app.view.drawing(), tmp_path / "image.png")
    assert b"<svg" in (tmp_path / "map.svg").read_bytes()
    assert (tmp_path / "image.png").read_bytes().startswith(b"\x89PNG")
    app.do("export-plumes", tmp_path / "plumes.geojson")
    assert json.loads((tmp_path / "plumes.geojson").read_text())["features"]
    app.do("export-result", tmp_path / "result.h5")
    assert plumelab.load_result(tmp_path / "result.h5").settings.method == "bims"
    app.do("report", tmp_path / "report.pdf")
    text = "".join(page.extract_text() for page in PdfReader(tmp_path / "report.pdf").pages)
    assert "plumelab identify" in text and sha256(files / "plumes.img")[:12] in text

    # Results go stale with the scene, and come back with undo.
    app.drop_chemical("DMMP", (50, 20))
    assert "Stale" in run_map.warning and run_map.canvas.images[1].opacity() < 1
    app.do("undo")
    assert "Stale" not in run_map.warning and not app.errors


def test_real_signatures_embedded_in_the_window_come_back(app, shared, tmp_path):
    make = [sys.executable, shared / "tools" / "make_scene.py", "clean", tmp_path / "clean"]
    subprocess.run(make, check=True, capture_output=True)
    gases = shared / "data" / "gases"
    app.drop_files(tmp_path / "clean" / "cube.hdr", gases / "pnnl", gases / "nist")
    library = app.session.document.scene.library
    ammonia, sf6 = library["ammonia"], library["SF6"]
    assert "PNNL" in ammonia.source and "NIST" in sf6.source
    app.drop_chemical(ammonia.name, (60, 150))
    app.drop_chemical(sf6.name, (70, 500))
    found = app.run("auto").result
    assert {plume.mixtures[0].chemicals for plume in found.plumes} == {(ammonia.name,), (sf6.name,)}
    assert found.present.at(60, 150)[found.chemicals.index(ammonia.name)]
    assert found.present.at(70, 500)[found.chemicals.index(sf6.name)]
    assert "Synthetic" in app.window.scene.map.warning
