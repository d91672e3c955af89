"""What a campaign needs of the processes that do its jobs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from plumelab.core.errors import PlumelabError, explain_failure
from plumelab.core.monitor import Monitor
from plumelab.core.threads import use_threads


class ClusterLost(PlumelabError):
    """Nothing is left to run the remaining jobs on."""


@dataclass(frozen=True)
class Failure:
    """A job that raised an error, or whose process died (`crashed`)."""

    message: str
    crashed: bool = False
    withdrawn: bool = False  # its worker paused or retired, which says nothing about the job


@dataclass(frozen=True, eq=False)
class SharedWork:
    """What all of a campaign's jobs share. It crosses to each process once."""

    function: Callable[[Any, Any, Monitor], Any]  # module-level: (inputs, job, monitor)
    inputs: Any

    def do(self, job: Any, threads: int | None, monitor: Monitor) -> Any:
        """The job's outcome. No error escapes, because one job must not end the campaign."""
        try:
            with use_threads(threads):
                return self.function(self.inputs, job, monitor)
        except Exception as error:
            return Failure(explain_failure(error) or f"Internal error: {error!r}")


class Pool(Protocol):
    """Each process holds one job at a time, so that a crash is blamed on the right job."""

    def has_room(self) -> bool: ...

    def start(self, index: int, job: Any) -> None: ...

    def finished(self, timeout: float) -> list[tuple[int, Any]]:
        """The index and outcome of each job that has ended, waiting a little for the first."""
        ...

    def close(self) -> None:
        """Abandon what is still running."""
        ...
