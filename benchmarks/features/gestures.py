"""What a user does in the window. Each is a generator, timed from its `yield`."""

from pathlib import Path


def _start_afresh(app) -> None:
    app.window.show_page("scene")
    app.session.storage.close_project()
    app.settle()


def _open_scene(app, work) -> None:
    """Unless it is open already, as it was loaded."""
    scene = app.session.document.scene
    if scene and scene.library.names[:1] == (work.gas,) and not app.session.document.project.plumes:
        app.window.show_page("scene")
    else:
        _start_afresh(app)
        app.drop_files(work.cube, work.library, work.folder / "truth.h5")


def _find_plumes(app, work) -> None:
    _open_scene(app, work)
    if [run.record.project.settings.method for run in app.session.runs.all] != ["auto"]:
        _start_afresh(app)
        _open_scene(app, work)
        app.run("auto")


def drop_cube(app, path: Path):
    _start_afresh(app)
    yield
    app.drop_files(path)


def drop_signature(app, work, path: Path):
    _start_afresh(app)
    app.drop_files(work.cube)
    yield
    app.drop_files(path)


def export_embedded(app, work):
    _open_scene(app, work)
    yield
    app.drop_files(work.plumes)
    app.do("export-cube", work.unused(".hdr"))


def run_method(app, work, name: str, settings: dict):
    _open_scene(app, work)
    yield
    assert app.run(name, **settings).result


def choose(app, work, command: str, suffix: str):
    """A menu entry that writes something of a finished run."""
    _find_plumes(app, work)
    out = work.unused(suffix)
    if not suffix:
        out.mkdir()
    yield
    app.do(command, out)
    assert out.is_file() or any(out.iterdir())


def export_named(app, work, kind: str, name: str, suffix: str):
    _find_plumes(app, work)
    app.dialogs.answers.append(out := work.unused(suffix))
    yield
    app.window.exports.entry(kind, name)
    app.settle()
    assert out.exists()


def reopen(app, work, command: str, suffix: str):
    _find_plumes(app, work)
    app.do(command, out := work.unused(suffix))
    _start_afresh(app)
    yield
    app.drop_files(out)


def look(app, work, mode: str):
    _start_afresh(app)
    app.drop_files(work.cube)
    yield
    app.window.scene.bar.mode.pick(mode)
    app.wait(lambda: app.view.whole and app.view.whole.look.mode == mode, poll=0.002)


def track(app, work):
    _start_afresh(app)
    app.drop_files(*work.frames, work.library)
    page = app.window.pages["sequence"]
    app.dialogs.answers.append(work.unused())
    yield
    page.start.click()
    app.settle()
    assert page.table.table.rows


def review(app, work):
    _start_afresh(app)
    _find_plumes(app, work)
    app.do("review")
    app.do("next-plume")
    yield
    app.type(app.window.docks.panels["review"].panel.temperature, "297")
    app.settle()
    assert app.session.reviewing.plume.temperature == 297


def sweep(app, work, amounts, positions: int):
    _open_scene(app, work)
    page, sweeps = app.page("sweep"), app.session.sweeps
    page.form.amounts.setText(" ".join(map(str, amounts)))
    page.form.positions.setValue(positions)
    yield
    page.start()
    app.wait(lambda: not sweeps.task)
    assert sweeps.current.complete


def _smoke_workspace(app):
    state = app.page("smoke").state
    state.open_new("timed")
    return state


def fit_smoke(app, work):
    state = _smoke_workspace(app)
    app.drop_files(work.smoke_folders[0].parent)
    yield
    state.fit()
    app.wait(lambda: not state.job)
    assert state.model


def apply_smoke(app, work):
    state = _smoke_workspace(app)
    app.drop_files(work.smoke_model)
    app.wait(lambda: state.model)
    yield
    state.apply(work.smoke_folders[0], out := work.unused())
    app.wait(lambda: not state.job)
    assert any(out.iterdir())
