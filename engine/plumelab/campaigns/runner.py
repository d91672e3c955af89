"""The one loop that sweeps and batches run on, wherever their jobs are done."""

import multiprocessing
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from plumelab.background.atmosphere import portable_atmosphere
from plumelab.campaigns.cluster_pool import ClusterPool
from plumelab.campaigns.local_pool import InlinePool, ProcessPool
from plumelab.campaigns.pool import Failure, Pool, SharedWork
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.core.threads import available_cores
from plumelab.model.settings import Settings

_MOST_DEFAULT_PROCESSES = 8  # each holds a cube's working data; further cores become threads
_ATTEMPTS = 2  # a process may be killed for reasons that have nothing to do with its job


@dataclass(frozen=True)
class Where:
    """Where jobs run. It never changes their results."""

    processes: int | None = None  # on this machine; 0 means the calling process
    scheduler: str | None = None  # the address of a Dask scheduler, used instead
    cores: int | None = None  # on this machine, over all processes

    def __post_init__(self) -> None:
        if self.processes is not None and not 0 <= self.processes <= 256:
            raise PlumelabError(f"Processes must number from 0 to 256, not {self.processes}.")
        if self.scheduler and self.processes is not None:
            raise PlumelabError("Give a number of local processes or a scheduler, not both.")


def portable(settings: Settings) -> Settings:
    """The same settings for a process with another working folder and its own share of cores."""
    return settings.updated(threads=None, atmosphere=portable_atmosphere(settings.atmosphere))


def run_jobs(
    work: SharedWork, jobs: Sequence[Any], where: Where, monitor: Monitor, stage: str
) -> Iterator[tuple[int, Any]]:
    """Yield each job's index and outcome, which may be a `Failure`, as it ends.

    When the monitor asks for a stop, the jobs still running are abandoned and yield nothing.
    """
    waiting, crashes, done = deque(range(len(jobs))), Counter[int](), 0

    def should_stop() -> bool:
        monitor.progress(stage, done / max(len(jobs), 1))
        return monitor.stop_requested

    if not jobs or should_stop():
        return
    with closing(_open_pool(work, where, len(jobs), should_stop)) as pool:
        while done < len(jobs) and not should_stop():
            while waiting and pool.has_room():
                index = waiting.popleft()
                pool.start(index, jobs[index])
            for index, outcome in pool.finished(0.05):
                if isinstance(outcome, Failure) and (outcome.crashed or outcome.withdrawn):
                    crashes[index] += outcome.crashed
                    if crashes[index] < _ATTEMPTS:
                        waiting.append(index)
                        continue
                done += 1
                yield index, outcome
    should_stop()


def _open_pool(work: SharedWork, where: Where, jobs: int, should_stop: Callable[[], bool]) -> Pool:
    if where.scheduler:
        return ClusterPool(work, where.scheduler)
    cores = min(where.cores or available_cores(), available_cores())
    if where.processes == 0 or multiprocessing.current_process().daemon:
        return InlinePool(work, cores, should_stop)
    processes = min(where.processes or min(cores, _MOST_DEFAULT_PROCESSES), jobs)
    return ProcessPool(work, processes, max(1, cores // processes))
