"""Keeps unsaved work in a recovery folder, and finds the folders that crashed windows left."""

import logging
import secrets
import tempfile
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from plumelab.core.errors import PlumelabError
from plumelab.project.recovery import Recovery
from plumelab_app.gui.state.notifier import Notifier
from plumelab_app.gui.state.storage import Storage
from plumelab_app.gui.state.threads import Latest, Threads

_DELAY_MS = 1500


class Autosave(QObject):
    def __init__(
        self, storage: Storage, notifier: Notifier, threads: Threads, recovery: Recovery, root: Path
    ) -> None:
        super().__init__(storage)
        self._storage, self._notifier = storage, notifier
        self.recovery, self._root = recovery, root
        self.keep_on_close = False
        self._lock = lock_folder(recovery.folder)
        self._claimed: QLockFile | None = None
        self._writer = Latest(threads)
        self._failing = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self.write)
        # Not restarted by each change, so that continuous editing is saved too.
        storage.changed.connect(lambda: self._timer.isActive() or self._timer.start())

    def write(self) -> None:
        storage, work = self._storage, self._storage.work()
        path, unsaved = storage.path, storage.unsaved
        self._writer.request(
            lambda: self.recovery.write(work, path) if unsaved else self.recovery.forget(),
            lambda _: setattr(self, "_failing", False),
            self._on_error,
        )

    def find_abandoned(self) -> Recovery | None:
        """The newest unsaved work whose window is no longer running."""
        found = []
        for folder in self._root.glob("*/"):
            if folder != self.recovery.folder and (lock := lock_folder(folder)):
                if (recovery := Recovery(folder)).holds_work:
                    found.append((recovery, lock))
                else:
                    lock.unlock()
                    recovery.remove()
        if not found:
            return None
        recovery, self._claimed = max(found, key=lambda pair: pair[0].modified)
        return recovery

    def recover(self, abandoned: Recovery) -> None:
        def take_over() -> None:
            self._claimed = None
            self.recovery.take_over(abandoned)

        self._storage.open_recovered(abandoned.read, take_over)

    def discard(self, abandoned: Recovery) -> None:
        self._claimed = None
        abandoned.remove()

    def close(self) -> None:
        """After the threads and workers have ended."""
        self._timer.stop()
        self._lock = self._claimed = None
        storage = self._storage
        if self.keep_on_close and storage.unsaved:
            try:
                self.recovery.write(self._storage.work(), storage.path)
            except (PlumelabError, OSError) as error:
                logging.getLogger(__name__).error("The latest edits were not kept. %s", error)
        else:
            self.recovery.remove()

    def _on_error(self, error: PlumelabError) -> None:
        if not self._failing:
            self._failing = True
            self._notifier.notify(f"Autosave is not working, so save your work. {error}", "warning")


def new_recovery(root: Path) -> Recovery:
    """An empty folder for one window's unsaved work and checkpoints."""
    folder = root / secrets.token_hex(8)
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError:  # a read-only home must not stop the window, nor its checkpoints
        folder = Path(tempfile.mkdtemp(prefix="plumelab-"))
    return Recovery(folder)


def lock_folder(folder: Path, name: str = "lock") -> QLockFile | None:
    """Held for as long as the object lives. A lock whose process has died is taken over."""
    lock = QLockFile(str(folder / name))
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None
