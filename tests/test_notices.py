import runpy
from pathlib import Path

GATHERING = runpy.run_path(str(Path(__file__).parents[1] / "packaging" / "notices.py"))


def test_the_bundle_carries_each_dependencys_licence(tmp_path):
    packages = GATHERING["needed_by"]("plumelab", ["modis"])
    names = {package.name.lower() for package in packages}
    assert {"numpy", "rasterio", "llvmlite", "shiboken6"} <= names
    assert not names & {"plumelab", "pytest", "dask"}
    (font := tmp_path / "font.txt").write_text("A font's terms")
    text = GATHERING["notices"](packages, [font])
    for words in ("PYTHON SOFTWARE FOUNDATION", "NumPy Developers", "LGPL", "A font's terms"):
        assert words in text
    assert all(f"\n{package.name} {package.version}\n" in text for package in packages)
