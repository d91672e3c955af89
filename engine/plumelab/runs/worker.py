"""A warm process that runs one task at a time, and the handle that supervises it."""

import multiprocessing
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any

from plumelab.core.errors import PlumelabError
from plumelab.runs.events import Crashed, Event, Failed, Finished, Interim

_UNGUARDED = 78  # the exit status of a worker that was asked, while starting, to start another


class Worker:
    """One thread may `poll` while another gives commands.

    After a crash, the next `submit` starts a new process.
    """

    def __init__(self, *, warm_up: bool = True) -> None:
        """`warm_up` imports the engine at once, so that the first task does not wait for it."""
        self.busy = False
        self._warm_up = warm_up
        self._start()

    def _start(self) -> None:
        # multiprocessing sets this while a new process imports its parent's script.
        if getattr(multiprocessing.current_process(), "_inheriting", False):
            raise SystemExit(_UNGUARDED)
        context = multiprocessing.get_context("spawn")
        self._pipe, their_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(their_end, self._warm_up), daemon=True)
        with _deaf_to_interrupts():
            self._process.start()
        their_end.close()
        self._view_requested = False

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def submit(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        """Call a module-level `function` in the worker, with a `monitor` keyword added."""
        if self.busy:
            raise PlumelabError("The worker is still busy with another task.")
        # Pickled apart from the command, so that a failure to rebuild it is the task's failure.
        task = pickle.dumps((function, arguments, keywords), pickle.HIGHEST_PROTOCOL)
        if not self._process.is_alive():
            self._pipe.close()
            self._start()
        self.busy, self._view_requested = True, False
        self._send("run", task)

    def request_view(self, *, even_if_paused: bool = False) -> None:
        """Ask for one `Interim`. Asking again before it arrives changes nothing.

        A paused task answers only `even_if_paused`, and with None if it has nothing to show yet.
        """
        if even_if_paused:
            self._send("view now")
        elif self.busy and not self._view_requested:
            self._view_requested = True
            self._send("view")

    def pause(self) -> None:
        self._send("pause")

    def resume(self) -> None:
        self._send("resume")

    def stop(self) -> None:
        """A sampler finishes with what it has; other work fails with `Stopped`."""
        self._send("stop")

    def poll(self, timeout: float | None = 0) -> list[Event]:
        """The events so far, waiting up to `timeout` seconds for the first."""
        events: list[Event] = []
        # The sentinel too, because a pipe whose writer is killed may never become readable.
        while self.busy and wait([self._pipe, self._process.sentinel], 0 if events else timeout):
            try:
                event = self._pipe.recv() if self._pipe.poll() else self._crash()
            except (EOFError, OSError):
                event = self._crash()
            events.append(event)
            self._view_requested &= not isinstance(event, Interim)
            self.busy = not isinstance(event, Finished | Failed | Crashed)
        return events

    def close(self, patience: float = 1.0) -> None:
        """End the process. A running task has `patience` seconds to save its checkpoint."""
        self._pipe.close()
        self._process.join(patience if self.busy else 0)
        self._process.kill()
        self._process.join()
        self.busy = False

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _send(self, command: str, task: bytes = b"") -> None:
        # A dead worker is reported by `poll`.
        with suppress(OSError):
            self._pipe.send((command, task))

    def _crash(self) -> Crashed:
        self._process.join(1)
        self._process.kill()
        self._process.join()
        code = self._process.exitcode or 0
        if code == _UNGUARDED:
            return Crashed(
                "The worker process imports your script, which then starts the run again. Put "
                'the script\'s work under `if __name__ == "__main__":`.'
            )
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        return Crashed(f"The worker process crashed: it {how}.")


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A child inherits this, so that Ctrl-C while it starts prints no traceback."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield


def _serve(pipe: Any, warm_up: bool) -> None:
    from plumelab.runs.serving import serve

    serve(pipe, warm_up)
