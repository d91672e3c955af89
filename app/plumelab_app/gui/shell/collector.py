"""Garbage collection on the window's thread alone, as no other may destroy Qt objects."""

import gc

from PySide6.QtCore import QObject, QTimer

_FULL_EVERY = 20  # collections; the others look only at young objects, and take no time


class Collector(QTimer):
    """Its ticks also let Python see Ctrl-C while Qt is waiting for events."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=500)
        self._count = 0
        self.timeout.connect(self._collect)
        gc.disable()
        self.start()

    def close(self) -> None:
        self.stop()
        gc.enable()

    def _collect(self) -> None:
        if gc.get_count()[0] > 700:
            self._count += 1
            gc.collect(1 if self._count % _FULL_EVERY else 2)
