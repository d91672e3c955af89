"""Nothing is lost: undo, saving, crashes of the worker and of the window, moved files."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from unittest import mock

import numpy as np
import psutil
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent

import plumelab
from plumelab.background.atmosphere import resolve_atmosphere
from plumelab_app.cli.main import main
from plumelab_app.gui.state.tasks import Status
from tests.app.gui.driver import LEFT

CRASHING_WINDOW = """
import os, signal, sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.app.gui.driver import Driver

if __name__ == "__main__":
    application = QApplication([])
    home, files = map(Path, sys.argv[1:])
    app = Driver(home)
    app.drop_files(files / "clean.hdr", files / "library")
    app.drop_chemical("Ammonia", (30, 30))
    app.run("ace")
    app.drop_chemical("SF6", (30, 75))
    sampler = app.run("sbims", settle=False, min_sweeps=10**6, max_sweeps=10**6)
    app.wait(lambda: sampler.traces)
    app.session.autosave.write()
    app.wait(lambda: not app.session.threads.busy)
    print(app.session.tasks.pid, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_every_edit_is_undone_and_redone(app, files):
    app.drop_files(files / "clean.hdr")
    session, states = app.session, [app.session.document.project]

    def draw(tool):
        app.do(f"tool-{tool}")
        app.drag((5, 5), (20, 30))

    for edit in (
        lambda: app.drop_files(files / "library"),
        lambda: app.drop_chemical("SF6", (40, 60)),
        lambda: session.editing.tick(["DMMP"], False),
        lambda: app.panel("library").save_selection("two"),
        lambda: app.type(app.panel("cube").bad_bands, "1-3, 40"),
        lambda: draw("exclude"),
        lambda: session.editing.toggle_pin((3, 4)),
        lambda: app.window.toolbar.method.pick("sbims"),
        lambda: app.type(app.panel("settings").form.controls["chains"], "6"),
        lambda: app.do("load-truth", [files / "truth.h5"]),
        lambda: app.panel("cube").radiance_unit.pick("microflick"),
    ):
        edit()
        app.settle()
        assert session.document.project != states[-1]
        states.append(session.document.project)
    assert session.document.scene.plain.bad_bands == (0, 1, 2, 39)
    assert np.nanmean(app.image) < 0.2  # a hundredth of what it was
    for state in states[-2::-1]:
        app.do("undo")
        assert session.document.project == state
    assert np.nanmean(app.image) > 5 and session.document.scene.library is None
    for state in states[1:]:
        app.do("redo")
        assert session.document.project == state


def test_a_project_reopens_whole_and_its_moved_cube_is_relinked(open_window, files, tmp_path):
    (here := tmp_path / "flight").mkdir()
    for name in ("clean.hdr", "clean.img"):
        shutil.copy(files / name, here)
    app = open_window()
    app.drop_files(here / "clean.hdr", files / "library")
    app.drop_chemical("Ammonia", (30, 30))
    result, project = app.run("ace").result, app.session.document.project
    app.do("remove-run")
    app.do("undo")

    app.do("quit", "Cancel")
    assert app.window.isVisible()
    app.do("quit", "Save", tmp_path / "no such folder" / "work.plumelab")
    assert app.window.isVisible() and "does not exist" in app.errors[0]
    app.do("quit", "Save", tmp_path / "work.plumelab", settle=False)
    app.wait(lambda: not app.window.isVisible())

    moved = here.rename(tmp_path / "archive")
    app = open_window()
    assert app.session.preferences.recent[0] == tmp_path / "work.plumelab"
    app.drop_files(tmp_path / "work.plumelab")
    (run,) = app.session.runs.all
    assert app.session.document.project == project and not app.session.storage.unsaved
    assert np.array_equal(run.result.scores, result.scores) and app.window.scene.map.pictures
    assert "clean.hdr does not exist" in app.errors[0]

    app.do("relink", [files / "plumes.hdr"])
    assert app.session.runs.stale_because(run) == ["cube"]
    app.do("relink", [moved / "clean.hdr"])
    assert app.session.document.scene and not app.session.runs.stale_because(run)


def test_a_library_that_has_moved_is_replaced_by_adding_it_again(app, files, tmp_path):
    library = shutil.copytree(files / "library", tmp_path / "gases")
    app.drop_files(files / "clean.hdr", library)
    app.do("save", tmp_path / "work.plumelab")
    app.do("close")
    moved = library.rename(tmp_path / "moved")
    app.drop_files(tmp_path / "work.plumelab")
    assert "gases" in app.errors[0] and app.session.document.scene.library is None
    app.drop_files(moved)
    assert (
        app.session.document.project.library_paths == (str(moved),)
        and len(app.session.document.scene.library) == 3
    )


def test_a_killed_worker_is_a_crash_and_its_run_resumes_to_the_same_result(app, files):
    app.drop_files(files / "plumes.hdr", files / "library")
    whole = app.run("sbims", min_sweeps=400, max_sweeps=400)
    run = app.run("sbims", settle=False)

    def sweeps():
        return next((each.shape[1] for each in run.traces.values()), 0)

    app.wait(sweeps)
    app.do("stop")  # which leaves a checkpoint
    assert 0 < sweeps() < 400
    app.do("resume", settle=False)
    app.wait(lambda: run.task.stage == "Sampling")
    os.kill(app.session.tasks.pid, signal.SIGKILL)
    app.settle()
    assert run.task.status == Status.CRASHED and run.describe() == ("Crashed", "error")
    assert "crashed" in app.errors[0] and whole.result

    app.do("resume")
    assert np.array_equal(run.result.inclusion, whole.result.inclusion)
    assert np.array_equal(run.traces["log likelihood"], whole.traces["log likelihood"])


def test_unsaved_work_outlives_a_killed_window(open_window, files, tmp_path, request):
    script = tmp_path / "crash.py"
    script.write_text(CRASHING_WINDOW)
    environment = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    command = [sys.executable, script, tmp_path / "home", files]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert ended.returncode == -signal.SIGKILL, ended.stderr

    app = open_window()
    worker = int(ended.stdout)
    app.wait(lambda: not psutil.pid_exists(worker) or psutil.Process(worker).status() == "zombie")
    app.window.files.offer_recovery()
    dict(app.notices[-1].actions)["Recover it"]()
    app.settle()
    assert len(app.session.document.project.plumes) == 2 and app.session.storage.unsaved
    finished, interrupted = app.session.runs.all
    assert finished.result.scores is not None and interrupted.describe()[0] == "Interrupted"

    # The orphaned worker left a checkpoint, which the run carries on from.
    kept = plumelab.load_result(app.session.autosave.recovery.checkpoint(interrupted.record.id))
    assert kept.sampler_state and interrupted.can_resume

    # A window that is still open is not taken for one that crashed.
    other = open_window()
    other.window.files.offer_recovery()
    assert not other.notices


def test_the_starter_library_does_not_follow_the_user_to_their_own_cube(app, files):
    app.open_example("demo")
    assert "modelled" in app.panel("library").model.remark(0)[0]
    assert "Synthetic" in app.view.warning and ("* modelled signature", "") in app.view.legend
    app.drop_files(files / "clean.hdr")
    assert app.session.document.scene.library is None and not app.session.document.project.plumes


def test_a_file_that_cannot_be_read_is_named_and_changes_nothing(app, files, tmp_path):
    app.drop_files(files / "clean.hdr")
    project = app.session.document.project
    for name in ("broken.plumelab", "broken.hdr", "broken.h5", "broken.jdx", "broken.toml"):
        (tmp_path / name).write_text("this is something else")
        app.drop_files(tmp_path / name)
        assert (
            name in app.errors[-1] and app.session.document.project == project and app.view.pictures
        )


def test_a_result_from_the_command_line_opens_with_its_scene(app, files, tmp_path):
    cube, library = (
        plumelab.open_cube(files / "plumes.hdr"),
        plumelab.load_library(files / "library"),
    )
    plumelab.identify(cube, library, method="rx").save(tmp_path / "result.h5")
    app.drop_files(tmp_path / "result.h5")
    (run,) = app.session.runs.all
    assert (
        app.session.document.scene.library.names == library.names and app.window.scene.map.pictures
    )
    assert not app.session.runs.stale_because(run) and not app.errors

    # Its figures, tables and maps go to a folder of their own.
    (tmp_path / "plumes-rx").mkdir()
    app.do("export-all", tmp_path)
    assert (tmp_path / "plumes-rx-2" / "map-scores.tif").is_file() and not app.errors


def test_a_recipe_gives_the_pixels_that_the_command_line_gives(app, files, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(
        '[embedding]\natmosphere = "stock"\nair_temperature = 280.0\n'
        "[[plume]]\ncentre = [30, 30]\nsize = [9, 9]\nchemicals = { SF6 = 20.0 }\n"
    )
    command = ["embed", files / "clean.hdr", "--library", files / "library", "--plumes", recipe]
    assert main([*map(str, command), f"--out={tmp_path / 'made.h5'}"]) == 0
    app.drop_files(files / "clean.hdr", files / "library", recipe)
    made = plumelab.open_cube(tmp_path / "made.h5").spectrum(30, 30)
    assert np.allclose(app.session.document.scene.cube().spectrum(30, 30), made)


def test_a_save_does_not_lend_its_name_to_a_project_opened_meanwhile(app, files, tmp_path):
    app.drop_files(files / "clean.hdr")
    storage, release = app.session.storage, threading.Event()
    with mock.patch(
        "plumelab_app.gui.state.storage.save_project", lambda *_, **__: release.wait(60)
    ):
        storage.save(tmp_path / "first.plumelab")
        storage.open_cube(files / "clean.hdr", then=release.set)
        app.settle()
    assert storage.path is None


def test_dragged_files_are_never_accepted_as_a_move(app, files):
    (data := QMimeData()).setUrls([QUrl.fromLocalFile(files / "clean.hdr")])
    copy, move = Qt.DropAction.CopyAction, Qt.DropAction.MoveAction
    for offered in (copy | move, move):
        for kind in (QDragEnterEvent, QDragMoveEvent):
            with warnings.catch_warnings(action="ignore"):  # newer Qt prefers a QPointF
                event = kind(QPoint(9, 9), offered, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
            assert event.proposedAction() == move
            app.window.event(event)
            assert event.dropAction() == copy if copy in offered else not event.isAccepted()


def test_the_layout_and_theme_are_remembered(open_window, files):
    app = open_window()
    app.drop_files(files / "clean.hdr")
    app.window.docks.all["signature"].close()
    app.do("dark")
    app.page("compare")
    app.close()
    app = open_window()
    app.drop_files(files / "clean.hdr")
    docks = app.window.docks.all
    assert docks["signature"].isHidden() and not docks["spectrum"].isHidden()
    assert not app.window.commands["dark"].isChecked()
    assert app.window.minimumSizeHint().width() <= 1366 >= app.window.width()
    assert app.window.minimumSizeHint().height() <= 700


def test_an_opened_result_runs_again_as_it_was_made(app, files, tmp_path):
    for gas, scale in (("Ammonia", 1), ("SF6", 1), ("SF6", 2)):
        table = np.loadtxt(files / "library" / gas / f"{gas.upper()}_25T.TXT") * (1, scale)
        (home := tmp_path / "library" / gas).mkdir(parents=True, exist_ok=True)
        np.savetxt(home / f"{gas.upper()}_{25 * scale}T.TXT", table)
    usual = plumelab.load_library(tmp_path / "library")
    default = usual.chemical("SF6").entry.source
    (other,) = {each.source for each in usual.chemical("SF6").entries} - {default}
    clean = plumelab.open_cube(files / "clean.hdr")
    plume = plumelab.Plume(centre=(30, 40), size=(12, 14), chemicals={"SF6": 10.0})
    air = resolve_atmosphere(clean, "stock", 285.0)
    cube, _ = plumelab.embed(clean, usual, [plume], air, seed=7)
    region, allowed = np.zeros((2, 60, 96), bool)
    region[24:36, 33:47], allowed[:, 55:] = True, True
    made = plumelab.identify(
        cube,
        usual.with_source("SF6", other),
        method="bims",
        require_gas=True,
        region=region,
        background_mask=allowed,
    )
    made.save(tmp_path / "result.h5")

    app.drop_files(tmp_path / "result.h5")
    assert not app.session.runs.stale_because(app.session.runs.current)
    assert np.array_equal(app.session.document.scene.cube().read(), cube.read())
    app.do("repeat")
    again = app.session.runs.all[1].result
    assert np.array_equal(again.analysed, region)
    assert np.array_equal(again.allowed_background, allowed)
    assert again.provenance.chemicals["SF6"].source == other
    assert np.array_equal(again.inclusion, made.inclusion)
    app.session.document.change_settings("Change air", air_temperature=300.0)
    assert app.session.runs.stale_because(app.session.runs.current) == ["atmosphere"]
