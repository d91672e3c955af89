"""Jobs on an existing Dask cluster."""

import pickle
import queue
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from plumelab import __version__
from plumelab.campaigns.pool import ClusterLost, Failure, Work
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT

CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 120.0  # with no worker at all, before the campaign gives up
_ROLL_CALL_SECONDS = 0.25
# Thread limits belong to the whole process, and two campaigns may share a worker.
_one_job = threading.Lock()


class ClusterPool:
    """Each job is pinned to one worker. Left to Dask, a cube that kills its worker would be tried
    on one worker after another, taking their jobs down with it."""

    def __init__(self, work: Work, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise PlumelabError(
                "--scheduler needs Dask: install Plumelab with its `cluster` extra."
            ) from error
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, AssertionError) as error:
            raise PlumelabError(f"No Dask scheduler answers at {address}: {error}.") from error
        with warnings.catch_warnings():
            # Scattered data is lost with the workers that hold it, while a task's is made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._work = self._client.submit(pickle.loads, pickle.dumps(work), pure=False)
        self._running: dict[str, tuple[int, Any]] = {}  # worker: its job's index and future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}  # of each living worker
        self._staffed = self._next_roll_call = time.monotonic()

    def has_room(self) -> bool:
        return bool(self._threads.keys() - self._running.keys())

    def start(self, index: int, job: Any) -> None:
        worker = min(self._threads.keys() - self._running.keys())
        future = self._client.submit(
            _do_on_cluster,
            self._work,
            pickle.dumps(job),  # so that Dask does not take a tuple for a task
            self._threads[worker],
            __version__,
            workers=[worker],
            pure=False,
        )
        future.add_done_callback(self._ended.put)
        self._running[worker] = index, future

    def finished(self, timeout: float) -> list[tuple[int, Any]]:
        if time.monotonic() >= self._next_roll_call:
            self._roll_call()
        with suppress(queue.Empty):
            self._ended.get(timeout=timeout)
        ended = []
        for worker, (index, future) in list(self._running.items()):
            if future.done() or worker not in self._threads:
                ended.append((index, self._outcome(future, worker)))
                future.cancel()
                del self._running[worker]
        return ended

    def close(self) -> None:
        self._client.close()

    def _roll_call(self) -> None:
        try:
            self._threads = self._client.nthreads()
        except Exception as error:
            raise ClusterLost(f"Lost the Dask scheduler at {self._address}.") from error
        now = time.monotonic()
        self._next_roll_call = now + _ROLL_CALL_SECONDS
        if self._threads:
            self._staffed = now
        elif now - self._staffed > PATIENCE_SECONDS:
            raise ClusterLost(
                f"The Dask cluster at {self._address} has had no worker for {PATIENCE_SECONDS:g} s."
            )

    def _outcome(self, future: Any, worker: str) -> Any:
        from distributed import KilledWorker

        try:
            if future.status == "error" and not isinstance(
                error := future.exception(), KilledWorker
            ):
                return Failure(f"The Dask worker at {worker} could not run the job: {error}")
            if future.status == "finished":
                # If the worker dies before handing over, no other may redo a pinned job.
                while worker in self._client.nthreads():
                    with suppress(TimeoutError):
                        return future.result(timeout=5)
        except Exception:
            self._roll_call()
        self._threads.pop(worker, None)
        return Failure(f"The Dask worker at {worker} died.", crashed=True)


def _do_on_cluster(work: Work, job: bytes, threads: int, version: str) -> Any:
    if version != __version__:
        return Failure(f"The Dask worker has Plumelab {__version__}, and this is {version}.")
    with _one_job:
        return work.do(pickle.loads(job), threads, SILENT)
