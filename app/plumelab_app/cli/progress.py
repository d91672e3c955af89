"""Progress on standard error, and Ctrl-C as a request to stop."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from plumelab.runs.monitor import Monitor

_LOG_INTERVAL = 5.0


class _Bar(Monitor):
    def __init__(self) -> None:
        self._stage = ""
        self.bar = tqdm(total=1.0, leave=False, dynamic_ncols=True, bar_format="{desc}", miniters=0)

    def progress(self, stage: str, fraction: float | None = None) -> None:
        known = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        self.bar.bar_format = "{desc}…" if fraction is None else known
        if stage != self._stage:
            self._stage = self.bar.desc = stage
            self.bar.reset()
        self.bar.update((fraction or 0.0) - self.bar.n)


class _Log(Monitor):
    """For a file or a pipe: a line per stage, and now and then during a long one."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._printed = 0.0

    def progress(self, stage: str, fraction: float | None = None) -> None:
        if stage not in self._seen or time.monotonic() - self._printed > _LOG_INTERVAL:
            self._seen.add(stage)
            self._printed = time.monotonic()
            print(f"{stage}…" if fraction is None else f"{stage} {fraction:.0%}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Monitor]:
    """The first Ctrl-C asks the work to stop at a safe point; the second interrupts it."""
    monitor = _Bar() if sys.stderr.isatty() else _Log()

    def request_stop(*_signal: object) -> None:
        if monitor.stop_requested:
            raise KeyboardInterrupt
        monitor.stop_requested = True

    with ExitStack() as undo:
        if isinstance(monitor, _Bar):
            undo.callback(monitor.bar.close)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                undo.callback(signal.signal, number, signal.signal(number, request_stop))
        yield monitor
