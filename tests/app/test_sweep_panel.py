import os
import signal

import numpy as np
import pytest
from PySide6.QtCore import Qt

from plumelab.formats.libraries import load_library
from plumelab.physics.simulate import simulate_scene
from plumelab.runs.settings import Settings
from plumelab.scene.cube import Cube
from plumelab.scene.plume import Plume
from plumelab_app.panels.sweep import SweepPanel
from plumelab_app.state.tasks import Tasks

CUBE = simulate_scene(60, 80, 24, built=False)
LIBRARY = load_library("starter").select(["TEP", "SF6"])
PATIENCE = 120_000


@pytest.fixture(scope="module")
def tasks(qapp):
    queue = Tasks(import_methods=False)
    yield queue
    queue.close()


@pytest.fixture
def panel(qtbot, tasks):
    widget = SweepPanel(tasks)
    qtbot.addWidget(widget)
    widget.show()
    widget.set_scene(CUBE, LIBRARY, Settings())
    for title, state in (("Auto", Qt.CheckState.Unchecked), ("BIMS", Qt.CheckState.Checked)):
        widget.form.methods.findItems(title, Qt.MatchFlag.MatchExactly)[0].setCheckState(state)
    return widget


def click(qtbot, control):
    qtbot.mouseClick(control, Qt.MouseButton.LeftButton)


def test_a_sweep_of_the_selected_plume_is_plotted_and_goes_stale(qtbot, panel):
    selected = Plume(shape="wind", centre=(9, 9), size=(12, 20), chemicals={"SF6": 1.0})
    panel.set_scene(CUBE, LIBRARY, Settings(), selected)
    panel.form.shape.pick(True)
    panel.form.positions.setValue(2)
    qtbot.keyClicks(panel.form.amounts, "0.01, 30")
    assert panel.status.text().startswith("4 trials")
    with qtbot.waitSignal(panel.sweep_finished, timeout=PATIENCE):
        click(qtbot, panel.run_button)
    assert (panel.sweep.plan.gas, panel.sweep.plan.plume.shape) == ("SF6", "wind")
    assert list(panel.results.plot.plot.lines[0].y) == [0, 1]
    assert panel.results.table.table.rows[0][0] == "BIMS"
    assert "modelled" in panel.caution.text() and "Stale" not in panel.caution.text()
    panel.set_scene(CUBE, LIBRARY, Settings(method="sbims"))
    assert "Stale" not in panel.caution.text()
    panel.set_scene(CUBE, LIBRARY.select(["SF6"]), Settings())
    assert "Stale" in panel.caution.text()


def start_a_long_sweep(qtbot, panel):
    panel.form.positions.setValue(500)
    click(qtbot, panel.run_button)
    qtbot.waitUntil(lambda: panel.results.plot.plot is not None, timeout=PATIENCE)
    assert panel.busy


def test_curves_appear_while_it_runs_and_a_stop_keeps_them(qtbot, panel):
    start_a_long_sweep(qtbot, panel)
    with qtbot.waitSignal(panel.sweep_finished, timeout=PATIENCE):
        click(qtbot, panel.stop_button)
    assert not panel.sweep.complete and "unfinished" in panel.caution.text()


def test_a_killed_worker_shows_as_a_crash(qtbot, panel, tasks):
    start_a_long_sweep(qtbot, panel)
    os.kill(tasks.pid, signal.SIGTERM)
    qtbot.waitUntil(lambda: not panel.busy, timeout=PATIENCE)
    assert "crashed" in panel.error.text() and panel.run_button.isEnabled()


@pytest.mark.parametrize(
    ("text", "cause"), [("1,5", "point for decimals"), ("lots", "numbers"), ("-3", "amounts")]
)
def test_amounts_that_cannot_be_read_disable_the_run(panel, text, cause):
    panel.form.amounts.setText(text)
    assert cause in panel.status.text() and not panel.run_button.isEnabled()


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.full((30, 30, 24), np.nan), "no valid pixel"), (CUBE.read()[:1, :1], "does not fit")],
)
def test_unusable_cubes_give_a_message(qtbot, panel, values, cause):
    panel.set_scene(None, None, Settings())
    assert "Open a cube" in panel.status.text()
    panel.set_scene(Cube.from_array(values, CUBE.bands.wavelength), LIBRARY, Settings())
    click(qtbot, panel.run_button)
    qtbot.waitUntil(lambda: not panel.busy, timeout=PATIENCE)
    assert cause in panel.error.text()
