"""The stages of long work, as the command line and the window both show them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plumelab.core.monitor import Monitor


def stage_name(stage: str) -> str:
    """A count within a stage, as in "Sampling, sweep 40", does not begin a new one."""
    return "".join(filter(str.isalpha, stage))


class _Announcer(logging.Handler):
    def __init__(self, monitor: "Monitor") -> None:
        super().__init__()
        self._monitor, self._count = monitor, 0

    def emit(self, record: logging.LogRecord) -> None:
        self._count += 1
        self._monitor.progress(f"Compiling, first run only: step {self._count}")


@contextmanager
def announcing_compilation(monitor: "Monitor") -> Iterator[None]:
    """Explain the wait while kernels compile, on their first use after installing."""
    log, announcer = logging.getLogger("plumelab.core.compiled"), _Announcer(monitor)
    log.setLevel(logging.INFO)
    log.addHandler(announcer)
    try:
        yield
    finally:
        log.removeHandler(announcer)


def call_announcing(
    function: Callable[..., Any], /, *arguments: Any, monitor: "Monitor", **keywords: Any
) -> Any:
    """The same, in the form that a worker process takes."""
    with announcing_compilation(monitor):
        return function(*arguments, monitor=monitor, **keywords)
