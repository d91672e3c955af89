# PyInstaller's recipe for the desktop bundle. Run it through build.py, which draws the icon first.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from plumelab import __version__

OURS = ["plumelab", "plumelab_app", "plumelab_resources"]

# PyInstaller reads import statements, so it misses our commands and methods and attr's parts,
# which are imported by name, and rasterio's modules, which are imported from compiled code.
HIDDEN = [*OURS, "attr", "rasterio"]
modules = [name for package in HIDDEN for name in collect_submodules(package)]
modules += [f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")]

analysis = Analysis(
    [str(Path(SPECPATH, "launcher.py"))],
    hiddenimports=modules,
    # Ours include the .pyi files that list the lazily imported names; rasterio's, GDAL's tables.
    datas=[file for package in [*OURS, "rasterio"] for file in collect_data_files(package)]
    + [(str(Path(SPECPATH).parent / "docs"), "plumelab_resources/manual")],
    # Python's readline would bring GNU's library, which is under the GPL.
    excludes=["tkinter", "IPython", "PyQt5", "PyQt6", "PySide2", "pytest", "distributed", "dask",
              "pandas", "xarray", "readline"],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
    # As files, not in the archive: numba caches a kernel only if it can see its source.
    module_collection_mode={"plumelab": "py"},
)
archive = PYZ(analysis.pure)
icon = {"win32": "plumelab.ico", "darwin": "plumelab.icns"}.get(sys.platform)
icon = icon and str(Path(workpath).parent / icon)


def program(name, console):
    return EXE(
        archive,
        analysis.scripts,
        name=name,
        console=console,
        icon=icon,
        exclude_binaries=True,
        upx=False,
    )


programs = [program("plumelab", console=True)]
if sys.platform != "linux":
    # Elsewhere a program either has a console or has none. The first is the one macOS starts.
    programs.insert(0, program("plumelab-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="plumelab", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Plumelab.app",
        icon=icon,
        version=__version__,
        info_plist={
            "CFBundleExecutable": "plumelab-window",
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
        },
    )
