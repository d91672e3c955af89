"""A queue of long jobs that run one at a time in a worker process and report by Qt signals."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.runs import events
from plumelab.runs.worker import Worker
from plumelab_app.common.stages import call_announcing, stage_name

_VIEW_INTERVAL_MS = 60
_POLL_SECONDS = 0.02
_log = logging.getLogger(__name__)


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    FINISHED = "finished"  # which includes "stopped, with something to keep"
    STOPPED = "stopped"
    FAILED = "failed"
    CRASHED = "crashed"


class Task(QObject):
    """One call in the worker. It ends with `finished` or `failed`, and then `ended`.

    After that its attributes can still be read, but its signals are gone.
    """

    changed = Signal()  # `status`, `stage` or `fraction`
    traced = Signal(object)  # {name: (chains, new sweeps)}; none is dropped
    curved = Signal(str, object)  # name, Curve
    viewed = Signal(object)  # what the function offered its monitor, about ten times a second
    finished = Signal(object)  # what it returned
    failed = Signal(object)  # a PlumelabError; `status` tells a stop or a crash from a failure
    ended = Signal()

    def __init__(self, tasks: "Tasks", title: str, submit: Callable[[Worker], None]) -> None:
        super().__init__()
        self.title, self.status = title, Status.QUEUED
        self.stage = "Waiting"
        self.fraction: float | None = None
        self.error: PlumelabError | None = None
        self._tasks = tasks
        self._submit: Callable[[Worker], None] | None = submit
        self._timed_from: tuple[float, float] | None = None  # a time, and the fraction done then

    @property
    def active(self) -> bool:
        return self.status in (Status.QUEUED, Status.RUNNING, Status.PAUSED, Status.STOPPING)

    @property
    def seconds_left(self) -> float | None:
        """In this stage, at its pace so far."""
        if self.status != Status.RUNNING or self._timed_from is None or self.fraction is None:
            return None
        spent, done = time.monotonic() - self._timed_from[0], self.fraction - self._timed_from[1]
        return spent * (1 - self.fraction) / done if done > 0 and spent > 0.5 else None

    def describe(self) -> str:
        """Such as "Sampling · about 12 s left"."""
        if self.status != Status.RUNNING:
            return self.status.capitalize()
        if (left := self.seconds_left) is None:
            # With no end in sight, a clock shows that it is still at work.
            spent = time.monotonic() - self._timed_from[0] if self._timed_from else 0
            return f"{self.stage} · {spent:.0f} s" if spent >= 2 else self.stage
        span = f"{max(left, 1):.0f} s" if left < 90 else f"{left / 60:.0f} min"
        return f"{self.stage} · about {span} left"

    def pause(self) -> None:
        if self.status == Status.RUNNING:
            self._tasks.tell(Worker.pause)
            self._become(Status.PAUSED)

    def resume(self) -> None:
        if self.status == Status.PAUSED:
            self._tasks.tell(Worker.resume)
            self._timed_from = None
            self._become(Status.RUNNING)

    def stop(self) -> None:
        """Stop at the next batch, keeping what there is. Asked a second time, stop at once."""
        if self.status == Status.QUEUED:
            self.handle(events.Failed(Stopped("Cancelled before it began.")))
        elif self.status == Status.STOPPING:
            self._tasks.tell(_abandon)
        elif self.active:
            self._tasks.tell(Worker.stop)
            self._become(Status.STOPPING)

    def begin(self) -> None:
        assert self._submit is not None
        self._tasks.tell(self._submit)
        self._tasks.tell(Worker.request_view)
        self.stage = "Starting"
        clock = QTimer(self, interval=1000)
        clock.timeout.connect(self.changed)
        clock.start()
        self._become(Status.RUNNING)

    def handle(self, event: events.Event) -> None:
        match event:
            case events.Progress(stage, fraction):
                # A small fall is a revised estimate; a fall to near zero is a new pass.
                restarted = (fraction or 0) < (self.fraction or 0) / 20
                if stage_name(stage) != stage_name(self.stage) or restarted or not self._timed_from:
                    self._timed_from = time.monotonic(), fraction or 0
                self.stage, self.fraction = stage, fraction
                self.changed.emit()
            case events.Trace(rows):
                self.traced.emit(rows)
            case events.CurveUpdate(name, curve):
                self.curved.emit(name, curve)
            case events.Interim(value):
                self.viewed.emit(value)
            case events.Finished(value):
                self._end(Status.FINISHED, value)
            case events.Failed(error, details):
                if details:
                    _log.error("%s failed:\n%s", self.title, details)
                self._end(Status.STOPPED if isinstance(error, Stopped) else Status.FAILED, error)
            case events.Crashed(message):
                self._end(Status.CRASHED, PlumelabError(message))

    def _become(self, status: Status) -> None:
        self.status = status
        self.changed.emit()

    def _end(self, status: Status, outcome: Any) -> None:
        self.status, self._submit = status, None
        self.error = None if status == Status.FINISHED else outcome
        (self.failed if self.error else self.finished).emit(outcome)
        self.changed.emit()
        self.ended.emit()
        self.deleteLater()  # its connections hold references to results


class Tasks(QObject):
    """The worker starts with the first task, or with `warm_up`. Call `close` when done."""

    changed = Signal()  # the queue, or the progress of the task at its head
    _heard = Signal(object)

    def __init__(self, parent: QObject | None = None, *, import_methods: bool = True) -> None:
        """`import_methods` loads the numerical engine as soon as the worker starts."""
        super().__init__(parent)
        self.queue: list[Task] = []
        self.pid: int | None = None
        self._import_methods = import_methods
        self._orders: queue.SimpleQueue[Callable[[Worker], object] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._closed = False
        self._heard.connect(self._dispatch, Qt.ConnectionType.QueuedConnection)
        # A view is asked for only after the last was shown, so a slow window never falls behind.
        self._next_view = QTimer(self, singleShot=True, interval=_VIEW_INTERVAL_MS)
        self._next_view.timeout.connect(lambda: self.tell(Worker.request_view))

    @property
    def busy(self) -> bool:
        return bool(self.queue)

    def submit(
        self, title: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Task:
        """Queue `function(*args, monitor=..., **kwargs)`, which must be defined at module level."""
        task = Task(
            self, title, lambda worker: worker.submit(call_announcing, function, *args, **kwargs)
        )
        task.changed.connect(self.changed)
        task.ended.connect(self._advance)
        self.queue.append(task)
        # Later, so that the caller can connect to the task first.
        QTimer.singleShot(0, self, self._advance)
        return task

    def warm_up(self) -> None:
        if self._thread is None and not self._closed:
            self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
            self._thread.start()

    def tell(self, order: Callable[[Worker], object]) -> None:
        """Only one thread may touch the worker, and it is not the window's: pipes can block."""
        self.warm_up()
        self._orders.put(order)

    def close(self) -> None:
        self._closed = True
        self.queue.clear()
        if self._thread is not None:
            self._orders.put(None)
            self._thread.join()

    def _advance(self) -> None:
        self.queue = [task for task in self.queue if task.active]
        if self.queue and self.queue[0].status == Status.QUEUED:
            self.queue[0].begin()
        self.changed.emit()

    def _dispatch(self, heard: list[events.Event]) -> None:
        task = self.queue[0] if self.queue else None
        for event in heard:
            if task and task.active:
                task.handle(event)
            if isinstance(event, events.Interim):
                self._next_view.start()

    def _supervise(self) -> None:
        with Worker(warm_up=self._import_methods) as worker:
            while True:
                self.pid = worker.pid
                if worker.busy and self._orders.empty():
                    heard = _guarded(lambda worker: worker.poll(_POLL_SECONDS), worker)
                elif order := self._orders.get():
                    heard = _guarded(order, worker)
                else:
                    return
                if heard:
                    self._heard.emit(heard)


def _guarded(order: Callable[[Worker], Any], worker: Worker) -> list[events.Event] | None:
    """A task that cannot be sent, or an answer that cannot be read, must still end the task."""
    try:
        return order(worker)
    except Exception as error:
        _log.exception("Could not talk to the worker")
        worker.close(0)
        return [events.Failed(PlumelabError(f"Internal error: {error!r}"))]


def _abandon(worker: Worker) -> list[events.Event]:
    if not worker.busy:
        return []
    worker.close(0)
    return [events.Failed(Stopped("Stopped at once; nothing was kept."))]


class LatestTask:
    """Runs one call at a time in the worker: a new request cancels the last."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._task: Task | None = None

    def request(
        self,
        title: str,
        call: Callable[..., Any],
        on_done: Callable[[Any], object],
        on_error: Callable[[PlumelabError], object],
    ) -> None:
        """`call` is a module-level function, or a `partial` of one."""
        self.cancel()
        self._task = task = self._tasks.submit(title, call)
        task.finished.connect(lambda value: task is self._task and on_done(value))
        task.failed.connect(lambda error: task is self._task and on_error(error))

    def cancel(self) -> None:
        task, self._task = self._task, None
        if task and task.active:
            task.stop()
