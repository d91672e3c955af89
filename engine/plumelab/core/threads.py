"""Using several cores without changing the answer.

BLAS is held to one thread, because its sums depend on how it splits them. Work is split here
instead, into blocks that do not depend on the number of threads.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Output = TypeVar("Output")
Job = Callable[[], object]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_team: ContextVar["Team | None"] = ContextVar("team", default=None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return _threads.get() or available_cores()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Limit `thread_map` and parallel kernels to `count` threads; None means every core."""
    count = min(count or thread_count(), available_cores())
    with ExitStack() as undo:
        undo.enter_context(threadpool_limits(1, "blas"))
        undo.callback(_threads.reset, _threads.set(count))
        yield


def thread_map(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """`map` on all threads, in order, holding only a few results at a time.

    `function` must not call a parallel kernel or a monitor: do that in the loop over the results.
    """
    count = thread_count()
    if count == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(count) as pool:
        pending: deque[Future[Output]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Team:
    """Threads kept for many short rounds of work, in which the caller takes its share."""

    def __init__(self) -> None:
        self._size = thread_count()
        self._pool = ThreadPoolExecutor(max(self._size - 1, 1))

    def run(self, jobs: Iterable[Job], series: Iterable[Iterable[Job]] = ()) -> None:
        """Do every job, and those of each series in their order. Inside one, `thread_count` is one.

        The series take turns: long ones at first, to stay in a core's cache, and then shorter, to
        end together even if one core is slower. Single jobs fill the time that is left.
        """
        turns, singles = deque(map(deque, series)), deque(deque([job]) for job in jobs)

        def work() -> None:
            earlier, outer = _threads.set(1), _team.set(self)
            try:
                for waiting in (turns, singles):
                    while steps := _first(waiting):
                        for _ in range(1 + len(steps) // 3):
                            steps.popleft()()
                        if steps:
                            waiting.append(steps)
            finally:
                _threads.reset(earlier)
                _team.reset(outer)

        others = [self._pool.submit(work) for _ in range(1, min(self._size, len(turns + singles)))]
        try:
            work()
        finally:
            # Help that has not begun is no longer needed, and may be queued behind this very call.
            others = [other for other in others if not other.cancel()]
            wait(others)
        for other in others:
            other.result()


def share(jobs: Sequence[Job]) -> None:
    """Do every job. Inside a `Team`'s job, those of its threads that are idle take some."""
    if len(jobs) > 1 and (team := _team.get()):
        team.run(jobs)
    else:
        for job in jobs:
            job()


def _first(queue: deque[Item]) -> Item | None:
    """Another thread could empty the queue between a test and a `popleft`."""
    try:
        return queue.popleft()
    except IndexError:
        return None
