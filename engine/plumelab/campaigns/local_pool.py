"""Jobs on this machine: in worker processes, or in the calling one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from plumelab.campaigns.pool import Failure, SharedWork
from plumelab.core.monitor import Monitor
from plumelab.runs.events import Crashed, Failed, Finished
from plumelab.runs.worker import Worker

_work: SharedWork | None = None  # in a worker process, the campaign it serves


class ProcessPool:
    def __init__(self, work: SharedWork, processes: int, threads: int) -> None:
        self._work, self._threads = work, threads
        with _without_main_script():
            self._workers = [Worker(warm_up=False) for _ in range(processes)]
        self._running: dict[Worker, int] = {}
        self._briefed: set[Worker] = set()

    def has_room(self) -> bool:
        return len(self._running) < len(self._workers)

    def start(self, index: int, job: Any) -> None:
        worker = next(each for each in self._workers if each not in self._running)
        work = None if worker in self._briefed else self._work
        with _without_main_script():
            worker.submit(_do_in_worker, work, job, self._threads)
        self._running[worker] = index

    def finished(self, timeout: float) -> list[tuple[int, Any]]:
        ended: list[tuple[int, Any]] = []
        for worker in list(self._running):
            for event in worker.poll(0 if ended else min(timeout, 0.01) / len(self._running)):
                match event:
                    case Finished(outcome):
                        pass
                    case Failed(error):
                        outcome = Failure(str(error))
                    case Crashed(message):
                        outcome = Failure(message, crashed=True)
                    case _:
                        continue
                if isinstance(outcome, Failure):
                    self._briefed.discard(worker)  # the next job may find a new process
                else:
                    self._briefed.add(worker)
                ended.append((self._running.pop(worker), outcome))
        return ended

    def close(self) -> None:
        for worker in self._running:
            worker.stop()
        for worker in self._workers:
            worker.close(0.3)


def _do_in_worker(work: SharedWork | None, job: Any, threads: int, *, monitor: Monitor) -> Any:
    global _work
    _work = work or _work
    if _work is None:
        return Failure("The worker process was killed between two jobs.", crashed=True)
    return _work.do(job, threads, monitor)


@contextmanager
def _without_main_script() -> Iterator[None]:
    """A spawned process first runs its parent's script, which would start the campaign again.

    Jobs need nothing from that script, so it is hidden and needs no `__main__` guard.
    """
    script = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


class InlinePool:
    """For a caller that may have no children, as the window's own worker process."""

    def __init__(self, work: SharedWork, threads: int, should_stop: Callable[[], bool]) -> None:
        self._work, self._threads = work, threads
        self._monitor = _JobMonitor(should_stop)
        self._waiting: list[tuple[int, Any]] = []

    def has_room(self) -> bool:
        return not self._waiting

    def start(self, index: int, job: Any) -> None:
        self._waiting = [(index, job)]

    def finished(self, timeout: float) -> list[tuple[int, Any]]:
        index, job = self._waiting.pop()
        outcome = self._work.do(job, self._threads, self._monitor)
        # A sampler that is stopped returns what it has, which is not the job's answer.
        return [] if self._monitor.stop_requested else [(index, outcome)]

    def close(self) -> None:
        self._waiting.clear()


class _JobMonitor(Monitor):
    """Lets a pause or a stop reach the job, without the job's stages hiding the campaign's."""

    def __init__(self, should_stop: Callable[[], bool]) -> None:
        self._should_stop = should_stop

    def progress(self, stage: str, fraction: float | None = None) -> None:
        self.stop_requested = self._should_stop()
