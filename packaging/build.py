"""Build the desktop bundle from the Plumelab and PyInstaller installed in this Python."""

import argparse
import compileall
import os
import py_compile
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import notices
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from plumelab_resources import resource

HERE = Path(__file__).resolve().parent
ICON = resource("interface", "plumelab.svg")


def draw_icons(folder: Path) -> None:
    """plumelab.png, .ico and .icns, from the window's own icon."""
    _application = QGuiApplication.instance() or QGuiApplication(["", "-platform", "offscreen"])
    image = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    image.save(os.fspath(folder / "plumelab.png"))
    with Image.open(folder / "plumelab.png") as picture:
        for suffix in ("ico", "icns"):
            picture.save(folder / f"plumelab.{suffix}")


def build(out: Path, work: Path) -> Path:
    work.mkdir(parents=True, exist_ok=True)
    draw_icons(work)
    places = ["--distpath", out, "--workpath", work, HERE / "plumelab.spec"]
    subprocess.run([sys.executable, "-m", "PyInstaller", "--noconfirm", *places], check=True)
    bundle = out / "plumelab"
    # The engine is bundled as source. Copying changes dates, so its bytecode must not rely on them.
    compileall.compile_dir(
        bundle / "_internal" / "plumelab",
        quiet=1,
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
    )
    # PyInstaller's own licence covers the launcher that it puts in the bundle.
    packages = [*notices.needed_by("plumelab", ["modis"]), metadata.distribution("pyinstaller")]
    libraries = (file.name for file in (bundle / "_internal").glob("*.so*"))
    files = [resource("interface", "Inter-LICENSE.txt"), *notices.system_notices(libraries)]
    text = notices.notices(packages, files)
    for folder in (bundle, *out.glob("Plumelab.app/Contents/Resources")):
        (folder / notices.NAME).write_text(text, encoding="utf-8")
    if sys.platform == "linux":
        for file in (ICON, HERE / "plumelab.desktop", HERE / "add-to-menu"):
            shutil.copy(file, bundle)
    return out / "Plumelab.app" if sys.platform == "darwin" else bundle


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE.parent / "dist", help="default: dist/")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build", help="default: build/")
    arguments = parser.parse_args()
    print(f"Built {build(arguments.out.absolute(), arguments.work.absolute())}")
