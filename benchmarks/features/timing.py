"""Times the chosen features by one route on one workload, and prints the seconds as JSON.

A process of its own, so that one route's imports, caches and memory do not serve another.
"""

import json
import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.features.table import FEATURES
from benchmarks.features.workload import Workload
from benchmarks.harness import best_time, command

_REPEAT_UNDER = 1.0  # seconds


def _settled(measure, work: Workload, always_twice: bool) -> float:
    """A short job, or one with a peer, is timed twice: a first run may be mostly imports."""
    first = measure()
    seconds = min(first, measure()) if always_twice or first < _REPEAT_UNDER else first
    shutil.rmtree(work.folder / "outputs", ignore_errors=True)
    return seconds


def _in_python(feature, work):
    return best_time(partial(feature.python, work), 1)


def _by_peer(feature, work):
    return best_time(partial(feature.peer[1], work), 1)


def _by_command(feature, work):
    return command(*feature.command(work)).seconds


def _in_window(app, feature, work):
    gesture = feature.window(app, work)
    next(gesture)
    start = time.perf_counter()
    next(gesture, None)
    seconds = time.perf_counter() - start
    assert not app.errors, app.errors
    return seconds


def _open_window(home: Path):
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtWidgets import QApplication

    from plumelab_app.gui.launch import open_window
    from tests.app.gui.driver import Driver

    QApplication([])
    home.mkdir(exist_ok=True)
    app = Driver(home, open_window(home))
    app.session.tasks.warm_up()
    app.pause(2)  # while the user finds the file
    return app


def main(route: str, folder: str, size: str, seed: str, *names: str) -> None:
    work = Workload(Path(folder), size, int(seed))
    features = [each for each in FEATURES if each.name in names and getattr(each, route)]
    for feature in features:
        if feature.command:
            feature.command(work)  # writes the inputs
    os.sync()
    app = _open_window(work.folder / "home") if route == "window" else None
    measure = {
        "python": _in_python,
        "peer": _by_peer,
        "command": _by_command,
        "window": partial(_in_window, app),
    }[route]
    # The first of all runs may have to compile.
    first_of_all = (route, size) == ("python", "tiny")
    try:
        seconds = {
            each.name: _settled(partial(measure, each, work), work, first_of_all or each.peer)
            for each in features
        }
    finally:
        if app:
            app.close()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
