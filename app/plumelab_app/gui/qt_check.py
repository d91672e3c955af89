"""Saying what is missing before Qt aborts with a message that blames the wrong library."""

import ctypes
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from plumelab.core.errors import PlumelabError

# The packages of Debian and Ubuntu, then of Fedora and its kin, that hold each library.
PACKAGES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libX11.so.6": ("libx11-6", "libX11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb.so.1": ("libxcb1", "libxcb"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}


def check_qt() -> None:
    """Raise `PlumelabError` if, on Linux, no window could open."""
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if not (platform or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise PlumelabError(
            "There is no display to open a window on. `plumelab --help` lists the commands that "
            "need none."
        )
    on_x11 = platform.startswith("xcb") or not (platform or os.environ.get("WAYLAND_DISPLAY"))
    spec = importlib.util.find_spec("PySide6")
    if spec is None or spec.origin is None:
        raise PlumelabError("The window needs the Python package PySide6-Essentials.")
    qt = Path(spec.origin).with_name("Qt")
    needed = qt / "plugins/platforms/libqxcb.so" if on_x11 else qt / "lib/libQt6Gui.so.6"
    if needed.is_file():
        try:
            ctypes.CDLL(str(needed))
        except OSError as error:
            raise PlumelabError(advice(f"{error}\n{_dependencies(needed)}")) from error


def advice(complaints: str) -> str:
    """From what the loader and `ldd` say, to the command that installs what is missing."""
    pattern = r"(lib[\w.+-]+\.so[\d.]*)(?:: cannot open| => not found)"
    if not (missing := sorted(set(re.findall(pattern, complaints)))):
        return f"Qt cannot be loaded: {complaints.splitlines()[0]}"
    text = f"The window needs system libraries that are not installed: {', '.join(missing)}."
    if known := [PACKAGES[name] for name in missing if name in PACKAGES]:
        debian, fedora = (" ".join(sorted(set(names))) for names in zip(*known, strict=True))
        text += f"\n  Debian, Ubuntu:  sudo apt install {debian}"
        text += f"\n  Fedora, RHEL:    sudo dnf install {fedora}"
    return text


def _dependencies(library: Path) -> str:
    """The loader names only the first library that it misses; `ldd` names them all."""
    try:
        return subprocess.run(["ldd", library], capture_output=True, text=True, check=False).stdout
    except OSError:
        return ""
