import plumelab
from tests.sequences import made_up


def test_cubes_opened_together_are_played_tracked_and_kept(open_window, files, tmp_path):
    app, paths = open_window(), made_up.write(tmp_path, made_up.cubes()[1:5])
    app.drop_files(*paths[::-1], paths[0].with_suffix(".img"), files / "library")
    page = app.window.pages["sequence"]
    assert app.window.page == "sequence"
    assert page.state.frames == tuple(map(str, paths)), "in order of number, and each once"
    page.play.click()
    app.wait(lambda: page.view.title == "Frame 1")
    page.play.click()
    page.showing.setCurrentIndex(1)
    page.slider.setValue(3)
    app.wait(lambda: page.view.title == "Frame 3 minus frame 0")
    assert "Not analysed" in page.finding.text()

    app.dialogs.answers.append(tmp_path / "results")
    page.start.click()
    app.settle()
    assert len(page.table.table.rows) == len(page.view.legend) == 2
    app.session.storage.save(tmp_path / "work.plumelab")
    app.settle()
    app.close()

    app = open_window()
    app.drop_files(tmp_path / "work.plumelab")
    assert app.window.page == "sequence"
    page = app.window.pages["sequence"]
    assert len(page.table.table.rows) == 2
    assert "Stale" not in page.view.warning
    page.interval.setValue(5)
    app.wait(lambda: "Stale" in page.view.warning)
    app.session.document.edit("Fewer frames", frames=page.state.frames[:2])
    app.wait(lambda: "other files" in page.outcome.text())


def test_a_cube_that_is_left_out_is_named(app, files, tmp_path):
    plumelab.write_cube(tmp_path / "small.hdr", plumelab.simulate_scene(20, 30))
    for name in ("a", "b"):
        plumelab.write_cube(tmp_path / f"{name}.hdr", plumelab.open_cube(files / "clean.hdr"))
    app.drop_files(*tmp_path.glob("*.hdr"))
    assert len(app.session.document.project.frames) == 2
    assert [each for each in app.notices if "Left out: small.hdr (it is 20 × 30" in each.text]
