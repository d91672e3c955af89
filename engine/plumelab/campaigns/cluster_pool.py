"""Jobs on an existing Dask cluster."""

import pickle
import queue
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from plumelab import __version__
from plumelab.campaigns.pool import ClusterLost, Failure, SharedWork
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT

CONNECT_SECONDS = 10.0
PATIENCE_SECONDS = 120.0  # with no worker that takes jobs, before the campaign gives up
_ROLL_CALL_SECONDS = 0.25
# Thread limits belong to the whole process, and two campaigns may share a worker.
_one_job = threading.Lock()


class ClusterPool:
    """Each job is pinned to one worker. Left to Dask, a cube that kills its worker would be tried
    on one worker after another, taking their jobs down with it."""

    def __init__(self, work: SharedWork, address: str) -> None:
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
        self._pickled_work = pickle.dumps(work)
        self._work = self._send_work()
        self._running: dict[str, tuple[int, Any]] = {}  # worker: its job's index and future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}  # of each living worker
        # Dask pauses a worker that is short of memory. Neither it nor a retiring one starts a job.
        self._resting: set[str] = set()
        self._stranded: set[str] = set()  # resting workers whose job has not started
        self._retiring: set[str] = set()
        self._staffed = self._next_roll_call = time.monotonic()

    def _send_work(self) -> Any:
        with warnings.catch_warnings():
            # Scattered data is lost with the workers that hold it, while a task's is made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, self._pickled_work, pure=False)

    def _idle(self) -> set[str]:
        return self._threads.keys() - self._running.keys() - self._resting

    def has_room(self) -> bool:
        return self._work.done() and bool(self._idle())

    def start(self, index: int, job: Any) -> None:
        worker = min(self._idle())
        self._stranded.discard(worker)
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
            if future.done() or worker not in self._threads or worker in self._stranded:
                ended.append((index, self._outcome(future, worker)))
                future.cancel()
                del self._running[worker]
        return ended

    def close(self) -> None:
        self._client.close()

    def _roll_call(self) -> None:
        try:
            self._threads = self._client.nthreads()
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
            resting = {name for name, about in workers.items() if about["status"] != "running"}
            self._retiring |= {name for name in resting if "clos" in workers[name]["status"]}
            held = [self._running[name][1].key for name in resting & self._running.keys()]
            self._stranded = resting - set(self._client.call_stack(keys=held) if held else ())
        except Exception as error:
            raise ClusterLost(f"Lost the Dask scheduler at {self._address}.") from error
        if resting - self._resting and not self._work.done():
            self._work = self._send_work()  # it may be queued on the worker that has just paused
        self._resting, now = resting, time.monotonic()
        self._next_roll_call = now + _ROLL_CALL_SECONDS
        if self._threads.keys() - self._stranded:
            self._staffed = now
        elif now - self._staffed > PATIENCE_SECONDS:
            raise ClusterLost(
                f"The Dask cluster at {self._address} has had no worker that takes jobs for "
                f"{PATIENCE_SECONDS:g} s."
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
        if worker in self._retiring or (worker in self._stranded and not future.done()):
            return Failure(f"The Dask worker at {worker} paused or retired.", withdrawn=True)
        self._threads.pop(worker, None)
        return Failure(f"The Dask worker at {worker} died.", crashed=True)


def _do_on_cluster(work: SharedWork, job: bytes, threads: int, version: str) -> Any:
    if version != __version__:
        return Failure(f"The Dask worker has Plumelab {__version__}, and this is {version}.")
    with _one_job:
        return work.do(pickle.loads(job), threads, SILENT)
