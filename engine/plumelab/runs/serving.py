"""The worker's side of the pipe."""

import os
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.errors import PlumelabError, explain_failure
from plumelab.core.monitor import Monitor
from plumelab.model.findings import Findings
from plumelab.runs.events import CurveUpdate, Event, Failed, Finished, Interim, Progress, Trace

_PROGRESS_INTERVAL = 0.05
_VIEW_REST = 5  # times as long as the last view took, so that watching costs a large run little
_ORPHAN_PATIENCE = 20.0  # seconds to save a checkpoint once the supervisor has gone


class _PipeMonitor(Monitor):
    """One task's link to the supervisor. The listening thread sets its flags."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._unpaused = threading.Event()
        self._unpaused.set()
        self._view_wanted, self._view_due = False, 0.0
        self._last_stage, self._last_time = "", 0.0
        self._view_urgent = False  # then it is sent even during a pause
        self._latest_view: Callable[[], Any] = lambda: None
        self._problem: Any = None

    def begin(self, problem: Any) -> None:
        self._problem, self._latest_view = problem, lambda: None

    def obey(self, command: str) -> None:
        self._view_urgent |= command == "view now"
        self._view_wanted |= command in ("view", "view now")
        self.stop_requested |= command == "stop"
        if command == "pause" and not self.stop_requested:
            self._unpaused.clear()
        elif command in ("resume", "stop"):
            self._unpaused.set()

    def send(self, event: Event) -> None:
        try:
            self._pipe.send(event)
        except OSError:
            self.obey("stop")

    def progress(self, stage: str, fraction: float | None = None) -> None:
        if stage != self._last_stage or time.monotonic() - self._last_time > _PROGRESS_INTERVAL:
            self._last_stage, self._last_time = stage, time.monotonic()
            self.send(Progress(stage, fraction))
        while not self._unpaused.wait(_PROGRESS_INTERVAL):
            if self._view_urgent:
                self._send_view()

    def trace(self, rows: dict[str, np.ndarray]) -> None:
        self.send(Trace(rows))

    def curve(self, name: str, curve: Curve) -> None:
        self.send(CurveUpdate(name, curve))

    def offer(self, view: Callable[[], Any]) -> None:
        self._latest_view = view
        if self._view_wanted and (start := time.monotonic()) >= self._view_due:
            self._send_view()
            now = time.monotonic()
            self._view_due = now + _VIEW_REST * (now - start)

    def _send_view(self) -> None:
        self._view_wanted = self._view_urgent = False
        view = self._latest_view()
        if isinstance(view, Findings) and self._problem:
            view.name_maps(self._problem.chemicals, self._problem.passed_over)
        self.send(Interim(view))


def serve(pipe: Connection, warm_up: bool) -> None:
    # Ctrl-C reaches the whole process group; what to do about it is the supervisor's decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tasks: queue.SimpleQueue[tuple[bytes, _PipeMonitor] | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, tasks), daemon=True).start()
    if warm_up:
        import plumelab.methods.bayesian.models
        import plumelab.runs.pipeline  # noqa: F401
    while task := tasks.get():
        _run(*task)


def _listen(pipe: Connection, tasks: queue.SimpleQueue) -> None:
    """Always reading, so that the supervisor never blocks on a full pipe."""
    monitor = _PipeMonitor(pipe)
    with suppress(EOFError, OSError):
        while True:
            command, task = pipe.recv()
            if command == "run":
                monitor = _PipeMonitor(pipe)
                tasks.put((task, monitor))
            monitor.obey(command)
    monitor.obey("stop")
    tasks.put(None)
    time.sleep(_ORPHAN_PATIENCE)
    os._exit(1)


def _run(task: bytes, monitor: _PipeMonitor) -> None:
    try:
        function, arguments, keywords = pickle.loads(task)
        monitor.send(Finished(function(*arguments, monitor=monitor, **keywords)))
    except PlumelabError as error:
        monitor.send(Failed(error))
    except Exception as error:
        message = explain_failure(error) or f"Internal error: {error!r}"
        monitor.send(Failed(PlumelabError(message), traceback.format_exc()))
    finally:
        monitor.begin(None)  # or an idle worker would keep the cube in memory
