"""Running a method in the background of a script or notebook."""

import threading
from typing import Any

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.keywords import arguments_of
from plumelab.formats.arrays import CubeLike, as_cube, cube_options_in
from plumelab.model.findings import Findings
from plumelab.model.library import Library
from plumelab.model.settings import Settings
from plumelab.results.result import Result
from plumelab.runs.events import Crashed, Event, Failed, Finished, Interim, Progress
from plumelab.runs.pipeline import identify
from plumelab.runs.worker import Worker


class Run:
    """`identify` in a worker process, as `start` returns it. It needs no polling."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self.progress = Progress("Starting", None)
        self.paused = False
        self._view: Interim | None = None
        self._ending: Event | None = None
        self._changed = threading.Condition()  # also keeps commands from meeting the worker's close
        self._worker = Worker(warm_up=False)
        self._worker.submit(identify, *arguments, **keywords)
        threading.Thread(target=self._listen, daemon=True).start()

    def __repr__(self) -> str:
        stage, share = self.progress.stage.lower(), self.progress.fraction
        state = f"{'paused while ' * self.paused}{stage}{'' if share is None else f', {share:.0%}'}"
        if self.done:
            state = "finished" if isinstance(self._ending, Finished) else "failed"
        return f"<Run: {state}>"

    @property
    def done(self) -> bool:
        return self._ending is not None

    def pause(self) -> None:
        with self._changed:
            self.paused = True
            self._worker.pause()

    def resume(self) -> None:
        with self._changed:
            self.paused = False
            self._worker.resume()

    def view(self, timeout: float | None = None) -> Findings | None:
        """The findings so far, or the run's error. A paused run stays paused.

        None if there are none within `timeout` seconds, or none yet where the run was paused.
        """
        with self._changed:
            self._view = None
            self._worker.request_view(even_if_paused=True)
            self._changed.wait_for(lambda: self._view or self.done, timeout)
            return self._result() if self.done else self._view.value if self._view else None

    def wait(self, timeout: float | None = None) -> Result:
        """The result, or the run's error. A paused run is resumed.

        Raises `TimeoutError` if it is still going after `timeout` seconds.
        """
        with self._changed:
            self.resume()
            self._changed.wait_for(lambda: self.done, timeout)
        return self._result()

    def stop(self) -> Result:
        """End the run and keep a sampler's draws so far."""
        with self._changed:
            self._worker.stop()
        return self.wait()

    def _result(self) -> Result:
        match self._ending:
            case Finished(value=result):
                return result
            case Failed(error=error):
                raise error
            case Crashed(message=message):
                raise PlumelabError(message)
        raise TimeoutError(f"The run is still {self.progress.stage.lower()}.")

    def _listen(self) -> None:
        """Always reading, because the worker would wait once its pipe was full."""
        last: Event = Crashed("The worker's answer could not be read.")
        try:
            while self._worker.busy:
                for event in self._worker.poll(None):
                    if isinstance(event, Progress):
                        self.progress = event
                    elif isinstance(event, Interim):
                        with self._changed:
                            self._view = event
                            self._changed.notify_all()
                    elif isinstance(event, Finished | Failed | Crashed):
                        last = event
        finally:
            with self._changed:
                self._worker.close()
                self._ending = last
                self._changed.notify_all()


@arguments_of(identify, without="monitor")
def start(
    cube: CubeLike, library: Library | StrPath, settings: Settings | None = None, **options: Any
) -> Run:
    """Run `identify` in another process, and return at once.

    That process imports the calling script, so guard it with `if __name__ == "__main__":`.
    """
    # Opened here, because a Spectral Python image holds an open file and cannot be sent.
    return Run(as_cube(cube, **cube_options_in(options)), library, settings, **options)
