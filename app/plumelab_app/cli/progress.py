"""Progress on standard error, and Ctrl-C as a request to stop."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from plumelab.core.monitor import Monitor
from plumelab_app.common.stages import announcing_compilation, stage_name

_TICK_SECONDS, _LOG_SECONDS = 1.0, 5.0


class _Bar(Monitor):
    """For a terminal."""

    def __init__(self) -> None:
        from tqdm import tqdm

        self._stage = ""
        self.bar = tqdm(total=1.0, leave=False, dynamic_ncols=True, bar_format="{desc}", miniters=0)

    def progress(self, stage: str, fraction: float | None = None) -> None:
        known = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        self.bar.bar_format = "{desc}… {elapsed}" if fraction is None else known
        self.bar.desc = stage
        if stage_name(stage) != self._stage:
            self._stage = stage_name(stage)
            self.bar.reset()
        self.bar.update((fraction or 0.0) - self.bar.n)

    def tick(self) -> None:
        self.bar.refresh()


class _Log(Monitor):
    """For a file or a pipe: a line per stage, and now and then during a long one."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._line, self._printed = "Working…", time.monotonic()

    def progress(self, stage: str, fraction: float | None = None) -> None:
        self._line = f"{stage}…" if fraction is None else f"{stage} {fraction:.0%}"
        if stage_name(stage) not in self._seen:
            self._seen.add(stage_name(stage))
            self._print()

    def tick(self) -> None:
        if time.monotonic() - self._printed > _LOG_SECONDS:
            self._print()

    def _print(self) -> None:
        self._printed = time.monotonic()
        sys.stderr.write(f"{self._line}\n")  # one write, since two threads come here


@contextmanager
def progress_bar() -> Iterator[Monitor]:
    """The first Ctrl-C asks the work to stop at a safe point; the second interrupts it."""
    monitor = _Bar() if sys.stderr.isatty() else _Log()
    ended = threading.Event()

    def request_stop(*_signal: object) -> None:
        if monitor.stop_requested:
            raise KeyboardInterrupt
        monitor.stop_requested = True

    def keep_ticking() -> None:
        """So that a stage with nothing to report does not look hung."""
        while not ended.wait(_TICK_SECONDS):
            monitor.tick()

    with ExitStack() as undo:
        if isinstance(monitor, _Bar):
            undo.callback(monitor.bar.close)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, request_stop))
        undo.enter_context(announcing_compilation(monitor))
        (ticker := threading.Thread(target=keep_ticking, daemon=True)).start()
        undo.callback(ticker.join)
        undo.callback(ended.set)
        yield monitor
