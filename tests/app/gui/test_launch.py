import subprocess
import sys
from functools import partial

import pytest
from PySide6.QtWidgets import QWidget

from plumelab.core.errors import PlumelabError
from plumelab.methods.table import METHODS
from plumelab.model.settings import Settings
from plumelab_app.gui import qt_check
from plumelab_app.gui.shell.dialogs import Dialogs
from plumelab_app.gui.state.preferences import Preferences

START = """
import sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from plumelab_app.gui.launch import open_window
application = QApplication([])
window = open_window(Path(sys.argv[1]))
print(*{"numba", "scipy", "matplotlib", "h5py", "sklearn", "pyqtgraph"} & set(sys.modules))
window.leave()
"""


def test_starting_imports_nothing_slow(tmp_path):
    ended = subprocess.run([sys.executable, "-c", START, tmp_path], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.strip()) == (0, ""), ended.stderr


def test_the_demonstration_samples_live_and_then_lists_the_plumes(app):
    app.window.welcome.cards["town"].click()
    (sampler,) = app.wait(lambda: app.session.runs.all)
    app.wait(lambda: sampler.traces and app.window.scene.map.pictures)
    assert sampler.active and "Provisional" in app.window.scene.map.warning
    app.settle()
    assert "3 plumes found" in app.findings() and "Ammonia (modelled)" in app.findings()


def test_each_method_shows_its_own_settings_and_refuses_bad_ones(app, files):
    app.drop_files(files / "clean.hdr")
    panel, reachable = app.panel("settings"), set()
    for method in METHODS:
        app.window.toolbar.method.pick(method)
        app.settle()
        shown = {name for name, control in panel.form.controls.items() if not control.isHidden()}
        assert ("false_alarm_rate" in shown) == METHODS[method].is_detector
        reachable |= shown
    assert reachable == set(Settings.__struct_fields__) - {"method"}
    for text in ("2", "often"):
        app.type(panel.form.controls["false_alarm_rate"], text)
        assert "false_alarm_rate" in panel.problem.text()
    assert app.session.document.project.settings.false_alarm_rate == Settings().false_alarm_rate


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux leaves these to the system")
def test_missing_system_libraries_are_named_with_their_packages(monkeypatch):
    def refuse(path):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file: No such file")

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(qt_check.ctypes, "CDLL", refuse)
    monkeypatch.setattr(qt_check, "_dependencies", lambda _: "\tlibxcb-cursor.so.0 => not found")
    with pytest.raises(PlumelabError, match="apt install libxcb-cursor0 libxcb-icccm4"):
        qt_check.check_qt()

    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(PlumelabError, match="no display"):
        qt_check.check_qt()


def test_a_save_dialog_adds_the_suffix_and_asks_before_replacing(qtbot, tmp_path, monkeypatch):
    qtbot.addWidget(parent := QWidget())
    dialogs, answers = Dialogs(parent, Preferences(tmp_path)), ["Cancel", "Replace"]
    monkeypatch.setattr(dialogs, "_run", lambda dialog: [tmp_path / "flight.2"])
    monkeypatch.setattr(dialogs, "ask", lambda *question: answers.pop(0))
    save = partial(dialogs.save_file, "Save", "flight", ["Project (*.plumelab)"])
    assert save() == tmp_path / "flight.2.plumelab"
    save().touch()
    assert save() is None and save() == tmp_path / "flight.2.plumelab"
