"""The window: how soon it is up, how smoothly it follows the mouse, and whether it ever stalls.

It runs on the current display, or off screen if there is none. Each part has a fresh process, so
that first-use imports count. A stall is the longest gap between ticks of a 2 ms timer.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.flight_line import flight_line
from benchmarks.harness import Row, scene, uncached

_START = """
import time
from plumelab_app.gui import launch
from plumelab_app.cli.main import main

def open_window(*arguments, open_window=launch.open_window):
    from PySide6.QtCore import QTimer
    window = open_window(*arguments)
    def painted(event):
        QTimer.singleShot(0, lambda: (print(time.time()), window.leave()))
    window.welcome.paintEvent = painted
    return window

launch.open_window = open_window
main([])
"""


def run() -> list[Row]:
    usual = scene("linear", 0)
    with tempfile.TemporaryDirectory() as folder:

        def start_up() -> float:
            start = time.time()
            return float(in_child(folder, "-c", _START).split()[0]) - start

        rows = [Row("Window up", f"{min(start_up() for _ in range(3)):.2f} s", target="1.5 s")]
        parts = [
            ("_interaction", usual),
            ("_exporting", usual),
            ("_large_library", usual, _many_gases(Path(folder))),
            ("_flight_line", flight_line()[0]),
        ]
        for part in parts:
            rows += [
                Row(*row) for row in json.loads(in_child(folder, "-m", "benchmarks.window", *part))
            ]
    return rows


def in_child(home: str, *arguments: object) -> str:
    """What Python prints, given `arguments` and a state folder of its own."""
    environment = os.environ | {"XDG_STATE_HOME": home}
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return done.stdout


def _many_gases(work: Path, count: int = 500) -> Path:
    """A PNNL-style folder of made-up gases, indexed once as a user's own would be."""
    import plumelab

    random, wavenumber = np.random.default_rng(0), np.linspace(1400, 700, 2801)
    for number in range(count):
        centres, widths = random.uniform(780, 1250, (4, 1)), random.uniform(3, 20, (4, 1))
        curve = 1e-3 * np.exp(-(((wavenumber - centres) / widths) ** 2)).sum(0)
        (folder := work / "gases" / f"gas_{number}").mkdir(parents=True)
        np.savetxt(folder / f"G{number}_25T.TXT", np.c_[wavenumber, curve], "%.6f")
    plumelab.load_library(work / "gases")
    return work / "gases"


# What follows runs in a child process, with a window open.


class _Watch:
    """Times things, and notes the longest stall during each."""

    def __init__(self, app: Any) -> None:
        from PySide6.QtCore import Qt, QTimer

        self._app, self._tick, self.stall, self.seconds = app, time.perf_counter(), 0.0, 0.0
        self.stalls: dict[str, float] = {}
        self._timer = QTimer(timerType=Qt.TimerType.PreciseTimer, interval=2)
        self._timer.timeout.connect(self._on_tick)
        self._timer.start()

    def _on_tick(self) -> None:
        earlier, self._tick = self._tick, time.perf_counter()
        self.stall = max(self.stall, self._tick - earlier)

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        self._tick = start = time.perf_counter()
        self.stall = 0.0
        yield
        self.seconds = time.perf_counter() - start
        self._app.settle()
        self.stalls[what] = max(self.stall, self.stalls.get(what, 0))
        assert not self._app.errors, self._app.errors

    def worst(self) -> str:
        what = max(self.stalls, key=self.stalls.__getitem__)
        return f"{1000 * self.stalls[what]:.0f} ms ({what})"


def _show_cube(app: Any, watch: _Watch, path: Path, layer: int = 0) -> float:
    """Layer 1 is the detail of a large cube, at the screen's resolution."""
    with watch.timing("loading"):
        app.drop_files(path, settle=False)
        app.wait(lambda: layer in app.view.pictures, poll=0.002)
        app.view.repaint()
    return watch.seconds


def _frame_rate(app: Any, signal: Any, move: Callable[[int], object], seconds: float = 2) -> str:
    """New pictures painted a second, and the CPU time of each, with the mouse at 125 Hz."""
    from PySide6.QtCore import QEvent, QObject, Qt, QTimer

    frames, moves, fresh, surface = 0, iter(range(10**9)), [], app.view.canvas.viewport()

    class Counter(QObject):
        def eventFilter(self, watched: QObject, event: QEvent) -> bool:
            nonlocal frames
            if event.type() == QEvent.Type.Paint:
                frames += bool(fresh)
                fresh.clear()
            return False

    surface.installEventFilter(counter := Counter())
    connection = signal.connect(lambda: fresh.append(True))
    mouse = QTimer(timerType=Qt.TimerType.PreciseTimer, interval=8)
    mouse.timeout.connect(lambda: move(next(moves)))
    mouse.start()
    start, used = time.perf_counter(), time.process_time()
    app.pause(seconds)
    mouse.stop()
    signal.disconnect(connection)
    surface.removeEventFilter(counter)
    rate, cost = frames / (time.perf_counter() - start), (time.process_time() - used) / frames
    return f"{rate:.0f} frames/s, {1000 * cost:.1f} ms of CPU each"


def _interaction(app: Any, watch: _Watch, folder: str) -> list[Row]:
    visible = _show_cube(app, watch, Path(folder, "cube.hdr"))
    with watch.timing("loading"):
        app.drop_files(Path(folder, "library"), Path(folder, "truth.h5"))
    slider = app.window.scene.bar.slider
    bands = _frame_rate(app, app.view.drawn, lambda step: slider.setValue(step % 85))
    app.drop_chemical(app.session.document.scene.library.names[0], (100, 100))
    app.mouse("Press", (100, 100))
    drag = _frame_rate(app, app.view.drawn, lambda step: app.mouse("Move", (100, 110 + 2 * step)))
    app.mouse("Release", (100, 100))
    app.do("undo")
    app.do("undo")

    panels = app.window.docks.panels
    views = app.window.scene.map, panels["traces"], panels["confusion"]
    with watch.timing("SBIMS"):
        run = app.run("sbims", settle=False, min_sweeps=10**6, max_sweeps=10**6)
        app.wait(lambda: run.output)
        app.pause(0.5)
        shown: list[set[int]] = [set() for _ in views]
        outputs = []  # kept, so that no two share an id
        for view, seen in zip(views, shown, strict=True):
            view.drawn.connect(lambda s=seen: (outputs.append(run.output), s.add(id(run.output))))
        app.pause(4)
        live = min(map(len, shown)) / 4
        app.do("stop")
    app.session.document.change_settings("Reset", min_sweeps=20, max_sweeps=20)
    for method in ("auto", "bims", "npbims", "lasso", "fused-lasso", "ace"):
        with watch.timing(method):
            assert app.run(method).result
    return [
        Row("Cube visible after the drop, 128 × 700 × 85", f"{visible:.2f} s", target="0.5 s"),
        Row("Plume drag", drag, target="30"),
        Row("Band change", bands, target="30"),
        Row(
            "Live updates of SBIMS's map, traces and confusion table", f"{live:.1f} /s", target="5"
        ),
        Row("Longest stall: loading, and seven methods", watch.worst(), target="100 ms"),
    ]


def _exporting(app: Any, watch: _Watch, folder: str) -> list[Row]:
    out = app.session.home
    app.drop_files(Path(folder, "cube.hdr"), Path(folder, "library"))
    app.run("auto")

    def export_map() -> None:
        app.dialogs.answers.append(out / "map.tif")
        app.window.exports.entry("map", "present")
        app.settle()

    for what, action in {
        "report": lambda: app.do("report", out / "report.pdf"),
        "figure": lambda: app.export(app.window.scene.map.drawing(), out / "map.png"),
        "GeoTIFF": export_map,
        "save": lambda: app.do("save", out / "work.plumelab"),
        "reopen": lambda: app.drop_files(out / "work.plumelab"),
    }.items():
        with watch.timing(what):
            action()
    return [Row("Longest stall: exports, saving and reopening", watch.worst(), target="100 ms")]


def _large_library(app: Any, watch: _Watch, folder: str, gases: str) -> list[Row]:
    app.drop_files(Path(folder, "cube.hdr"))
    panel = app.panel("library")
    with watch.timing("loading"):
        app.drop_files(gases, settle=False)
        app.wait(lambda: panel.model.names, poll=0.002)
    listed = watch.seconds
    with watch.timing("searching"):
        panel.search.setText("gas_49")
        app.wait(lambda: len(panel.model.names) < 100, poll=0.001)
    measured = f"listed {listed:.2f} s, search {1000 * watch.seconds:.0f} ms, stall {watch.worst()}"
    return [Row("Library of 500 gases", measured)]


def _flight_line(app: Any, watch: _Watch, path: str) -> list[Row]:
    from PySide6.QtCore import QPointF

    first, view = _show_cube(app, watch, uncached(Path(path)), layer=1), app.view
    view.camera.look((2000.0, 256.0), 1.3)
    app.settle()
    with watch.timing("panning"):
        app.mouse("Press", QPointF(300, 200))
        rate = _frame_rate(
            app, view.detailed, lambda n: app.mouse("Move", QPointF(300, 190 - 6 * n))
        )
        app.mouse("Release", QPointF(300, 0))
    return [
        Row("First image of 14,000 × 512 × 256, not cached", f"{first:.2f} s", target="3 s"),
        Row("Panning it at full resolution", f"{rate}, stall {watch.worst()}"),
    ]


def print_from_window(measure: Callable[[Any], list[Row]]) -> None:
    """Open a window, and print as JSON the rows that `measure` makes with its driver."""
    from PySide6.QtWidgets import QApplication

    from plumelab_app.gui.launch import open_window
    from tests.app.gui.driver import Driver

    _application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        driver = Driver(Path(home), open_window(Path(home)))
        try:
            driver.pause(1)  # while the user finds the file
            print(json.dumps(measure(driver)))
        finally:
            driver.close()


if __name__ == "__main__":
    print_from_window(lambda app: globals()[sys.argv[1]](app, _Watch(app), *sys.argv[2:]))
