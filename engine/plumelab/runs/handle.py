"""Running a method in the background of a script or notebook."""

import time
from collections.abc import Callable
from typing import Any

from plumelab.core.errors import PlumelabError
from plumelab.model.findings import Findings
from plumelab.results.result import Result
from plumelab.runs.events import Crashed, Event, Failed, Finished, Progress, View
from plumelab.runs.pipeline import identify
from plumelab.runs.worker import Worker


class Run:
    """`identify` in a worker process. Events are read only inside these methods: call one now and
    then, or the worker waits once its pipe is full."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._worker = Worker(warm_up=False)
        self._worker.submit(identify, *arguments, **keywords)
        self._latest: dict[type, Event] = {Progress: Progress("Starting", None)}
        self.pause, self.resume = self._worker.pause, self._worker.resume

    @property
    def done(self) -> bool:
        self._listen(lambda: False, 0)
        return not self._worker.busy

    @property
    def progress(self) -> Progress:
        self._listen(lambda: False, 0)
        progress = self._latest[Progress]
        assert isinstance(progress, Progress)
        return progress

    def view(self, timeout: float | None = None) -> Findings | None:
        """The findings so far; None if there are none within `timeout` seconds."""
        self._latest.pop(View, None)
        self._worker.request_view()
        self._listen(lambda: View in self._latest, timeout)
        event = self._latest.get(Finished) or self._latest.get(View)
        return event.value if isinstance(event, Finished | View) else None

    def wait(self, timeout: float | None = None) -> Result:
        """The result, or the run's error. Raises `TimeoutError` if it is still going."""
        self._listen(lambda: False, timeout)
        for event in self._latest.values():
            match event:
                case Finished(value=result):
                    return result
                case Failed(error=error):
                    raise error
                case Crashed(message=message):
                    raise PlumelabError(message)
        raise TimeoutError(f"The run is still {self.progress.stage.lower()}.")

    def stop(self) -> Result:
        """End the run and keep a sampler's draws so far."""
        self._worker.stop()
        return self.wait()

    def _listen(self, satisfied: Callable[[], bool], timeout: float | None) -> None:
        start = time.monotonic()
        while self._worker.busy and not satisfied():
            left = None if timeout is None else max(0, start + timeout - time.monotonic())
            self._latest |= {type(event): event for event in self._worker.poll(left)}
            if left == 0:
                break
        if not self._worker.busy:
            self._worker.close()


def start(*arguments: Any, **keywords: Any) -> Run:
    """Take `identify`'s arguments and return at once.

    The worker imports the calling script, so guard it with `if __name__ == "__main__":`.
    """
    return Run(*arguments, **keywords)
