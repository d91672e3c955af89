"""Gather the licence notices of everything that the desktop bundle holds."""

import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

NAME = "THIRD-PARTY-NOTICES.txt"
_NOTICE = re.compile(r"(?i)licen[cs]e|copying|copyright|notice")
_CODE = (".py", ".pyc", ".pyi", ".so", ".pyd", ".dll", ".h", ".qml")
_COMMON = Path("/usr/share/common-licenses")
_QT = (
    "Qt and PySide6 are used under the GNU LGPL, version 3. Their libraries are separate files in "
    "_internal/PySide6, which you may replace. Their source is at https://code.qt.io."
)


def needed_by(name: str, extras: Iterable[str] = ()) -> list[metadata.Distribution]:
    """The installed packages that `name` needs, directly or not."""
    found: dict[str, metadata.Distribution] = {}
    waiting, seen = [(name, extra) for extra in ("", *extras)], set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        try:
            package = metadata.distribution(wanted[0])
        except metadata.PackageNotFoundError:
            continue  # an extra that is not installed is not bundled
        found[package.name.lower()] = package
        for each in map(Requirement, package.requires or ()):
            if not each.marker or each.marker.evaluate({"extra": wanted[1]}):
                waiting += [(each.name, extra) for extra in ("", *each.extras)]
    return [found[key] for key in sorted(found) if key != name]


def _texts(package: metadata.Distribution) -> Iterator[str]:
    """A wheel's own licence, and those of the libraries and fonts inside it."""
    for file in package.files or ():
        path = Path(str(file.locate()))
        listed = ".dist-info/licenses/" in file.as_posix()
        if (listed or _NOTICE.search(file.name)) and file.suffix not in _CODE and path.is_file():
            yield f"--- {file}\n\n{_read(path)}"


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _terms(package: metadata.Distribution) -> str:
    facts = package.metadata
    keys = ("License-Expression", "License", "Author", "Home-page", "Project-URL", "Classifier")
    lines = (f"{key}: {value}" for key in keys for value in facts.get_all(key, ()))
    return "\n".join(line for line in lines if not re.match("Classifier: (?!License)", line))


def notices(packages: Iterable[metadata.Distribution], files: Iterable[Path] = ()) -> str:
    """`files` are further notices. Python's own is always among them."""
    homes = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    python = [path for home in homes for path in home.glob("LICENSE*")][:1]
    if not python:
        raise SystemExit(f"Python's LICENSE.txt is not in {homes[0]}, and the bundle needs it.")
    sections = [f"Plumelab's desktop bundle holds the software below.\n\n{_QT}"]
    sections += [f"Python {sys.version.split()[0]}\n\n{_read(python[0])}"]
    for package in packages:
        title = f"{package.name} {package.version}"
        sections.append("\n\n".join([title, _terms(package), *_texts(package)]))
    sections += [f"{path.parent.name}/{path.name}\n\n{_read(path)}" for path in files]
    return f"\n\n{'=' * 100}\n".join(sections) + "\n"


def system_notices(libraries: Iterable[str]) -> list[Path]:
    """Debian's notices for the system libraries of these names, and the LGPL's text for Qt."""
    wanted, found = set(libraries), []
    for listing in sorted(Path("/var/lib/dpkg/info").glob("*.list")):
        if not wanted.isdisjoint(line.rpartition("/")[2] for line in _read(listing).splitlines()):
            found.append(Path("/usr/share/doc", listing.stem.partition(":")[0], "copyright"))
    # The LGPL is worded as additions to the GPL, and Qt's wheels carry neither text.
    found += [_COMMON / "LGPL-3", _COMMON / "GPL-3"]
    return [path for path in found if path.is_file()]
