"""Short jobs, such as reading pixels, kept off the thread that draws the window."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from plumelab.core.errors import PlumelabError, explain_failure

Value = TypeVar("Value")
OnError = Callable[[PlumelabError], object]


class Threads(QObject):
    """A pool whose callbacks run on the window's thread."""

    failed = Signal(object)  # a PlumelabError that the caller gave no handler for
    _returned = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(8, thread_name_prefix="plumelab")
        self._outstanding = 0
        self._closed = False
        self._returned.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._outstanding > 0

    def run(
        self,
        function: Callable[[], Value],
        on_done: Callable[[Value], object] = lambda value: None,
        on_error: OnError | None = None,
    ) -> None:
        if not self._closed:
            self._outstanding += 1
            self._pool.submit(function).add_done_callback(
                lambda future: self._returned.emit((future, on_done, on_error))
            )

    def close(self) -> None:
        """Wait for the jobs under way; their callbacks are dropped."""
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def _deliver(self, parcel: tuple[Future[Any], Callable[[Any], object], OnError | None]) -> None:
        future, on_done, on_error = parcel
        self._outstanding -= 1
        if self._closed:
            return
        if (error := future.exception()) is None:
            on_done(future.result())
            return
        if (message := explain_failure(error)) is None:
            sys.excepthook(type(error), error, error.__traceback__)
        if not isinstance(error, PlumelabError):
            error = PlumelabError(message or f"Internal error: {error!r}")
        (on_error or self.failed.emit)(error)


class Latest:
    """One job at a time, for work that follows the mouse: a new request replaces a waiting one."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object], OnError] | None = None
        self._running = False
        self._wanted = False

    def request(
        self,
        function: Callable[[], Value],
        on_done: Callable[[Value], object],
        on_error: OnError | None = None,
    ) -> None:
        """The job under way still reports, so that a drag shows every frame it can."""
        self._waiting = function, on_done, on_error or self._threads.failed.emit
        self._start()

    def cancel(self) -> None:
        """Call back for none of the requests made so far."""
        self._waiting, self._wanted = None, False

    def _start(self) -> None:
        if self._running or self._waiting is None:
            return
        (function, on_done, on_error), self._waiting = self._waiting, None
        self._running = self._wanted = True
        self._threads.run(
            function,
            lambda value: self._end(on_done, value),
            lambda error: self._end(on_error, error),
        )

    def _end(self, callback: Callable[[Any], object], value: Any) -> None:
        wanted, self._running = self._wanted, False
        self._start()
        if wanted:
            callback(value)
