"""What the window remembers from one start to the next."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

_MOST_RECENT = 8


class Preferences:
    def __init__(self, home: Path) -> None:
        self._store = QSettings(str(home / "window.ini"), QSettings.Format.IniFormat)

    def text(self, key: str, default: str = "") -> str:
        return str(self._store.value(key, default))

    def texts(self, key: str) -> list[str]:
        stored = self._store.value(key, [], list)
        return [str(each) for each in stored] if isinstance(stored, list) else []

    def layout(self, key: str) -> QByteArray:
        stored = self._store.value(key)
        return stored if isinstance(stored, QByteArray) else QByteArray()

    def set(self, key: str, value: str | list[str] | QByteArray) -> None:
        self._store.setValue(key, value)
        self._store.sync()

    @property
    def recent(self) -> list[Path]:
        return [Path(name) for name in self.texts("recent")]

    def remember(self, path: Path) -> None:
        names = dict.fromkeys([str(path), *self.texts("recent")])
        self.set("recent", list(names)[:_MOST_RECENT])
        self.set("folder", str(path.parent))
