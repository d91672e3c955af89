"""Each reader beside its peer, on tiny, usual and tenfold input, and the two large cases.

The flight line writes 7.3 GB to the temporary folder, twice; set PLUMELAB_QUICK to leave it out.
"""

import os
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import jcamp
import numpy as np
import rasterio
import scipy.io
import spcfile
import spectral

from benchmarks.harness import Row, best_time, command
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.signature_files import read_signature_file
from plumelab.scene.cube import row_blocks
from tests.formats import samples

CUBES = {"tiny": (8, 8), "usual": (128, 700), "tenfold": (1280, 700)}
MICRONS = np.linspace(8, 12.5, 85)
SPECTRA = {"tiny": 1_000, "usual": 100_000, "tenfold": 1_000_000}
FLIGHT_LINE = (14_000, 512, 256)


def _beside(what: str, ours: Callable[[], Any], name: str, peer: Callable[[], Any]) -> Row:
    return Row(what, f"{1e3 * best_time(ours):.1f} ms", f"{name} {1e3 * best_time(peer):.1f} ms")


def _whole(path: Path) -> np.ndarray:
    return open_cube(path).read()


def _by_h5py(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["radiance"][()]


def _by_rasterio(path: Path) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
        return np.ascontiguousarray(file.read().transpose(1, 2, 0))


def _by_spectral(path: Path) -> np.ndarray:
    return np.ascontiguousarray(spectral.open_image(path).load())


def _by_scipy(path: Path) -> np.ndarray:
    return np.ascontiguousarray(scipy.io.loadmat(path)["radiance"])


def _by_numpy(path: Path) -> np.ndarray:
    return np.load(path)["radiance"]


def _envi(path: Path, values: np.ndarray, interleave: str) -> None:
    samples.envi(
        path.parent, values, {"wavelength": samples.listed(MICRONS)}, interleave=interleave
    )


def _hdf5(path: Path, values: np.ndarray, chunks: bool | None = None) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("radiance", data=values, chunks=chunks)
        file["wavelength"] = MICRONS


def _geotiff(path: Path, values: np.ndarray, interleave: str) -> None:
    rows, cols, bands = values.shape
    profile = {"dtype": values.dtype, "interleave": interleave}
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", "GTiff", cols, rows, bands, **profile) as file,
    ):
        file.update_tags(wavelength=samples.listed(MICRONS))
        file.write(values.transpose(2, 0, 1))


def _matlab(path: Path, values: np.ndarray) -> None:
    scipy.io.savemat(path, {"radiance": values, "wavelength": MICRONS})


def _npz(path: Path, values: np.ndarray) -> None:
    np.savez(path, radiance=values, wavelength=MICRONS)


# The kind of file, its name, its writer, and the peer.
FORMS = (
    ("ENVI BIL", "x.hdr", partial(_envi, interleave="bil"), "spectral", _by_spectral),
    ("ENVI BSQ", "x.hdr", partial(_envi, interleave="bsq"), "spectral", _by_spectral),
    ("HDF5", "x.h5", _hdf5, "h5py", _by_h5py),
    ("HDF5 in chunks", "x.h5", partial(_hdf5, chunks=True), "h5py", _by_h5py),
    ("GeoTIFF by band", "x.tif", partial(_geotiff, interleave="band"), "rasterio", _by_rasterio),
    ("GeoTIFF by pixel", "x.tif", partial(_geotiff, interleave="pixel"), "rasterio", _by_rasterio),
    ("MATLAB", "x.mat", _matlab, "SciPy", _by_scipy),
    ("NumPy", "x.npz", _npz, "NumPy", _by_numpy),
)


def _cubes(folder: Path) -> Iterator[Row]:
    """Open and read whole, as contiguous (rows, cols, bands).

    The files are other software's, so ours also infers the units and masks fill. No peer does.
    """
    for size, shape in CUBES.items():
        values = samples.radiance(*shape, MICRONS)
        for kind, name, write, peer_name, peer in FORMS:
            write(path := folder / name, values)
            ours, theirs = partial(_whole, path), partial(peer, str(path))
            yield _beside(f"{kind}, {size}", ours, peer_name, theirs)
            for file in folder.glob("x.*"):
                file.unlink()


def _curve(points: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    wavenumber, rng = np.linspace(600, 6500, points), np.random.default_rng(seed)
    band = np.exp(-(((wavenumber - rng.uniform(800, 1200)) / 20) ** 2))
    return wavenumber, 1e-3 * band + rng.normal(0, 1e-7, points)


def _signatures(folder: Path) -> Iterator[Row]:
    for size, points in SPECTRA.items():
        wavenumber, values = _curve(points)
        sections = samples.hitran(abs(values) * 1e-15, 600, 6500)
        for name, content, peer_name, peer in (
            ("x.txt", samples.table(wavenumber, values), "numpy.loadtxt", np.loadtxt),
            ("x.spc", samples.spc(values, 600, 6500), "spcfile", spcfile.SPCFile),
            ("x.jdx", samples.jcamp(values, axis=wavenumber), "jcamp", jcamp.readfile),
            ("x.xsc", sections, "numpy.loadtxt", partial(np.loadtxt, skiprows=1)),
        ):
            path = samples.save(folder / name, content)
            what = f"{path.suffix[1:].upper()}, {size}"
            yield _beside(what, partial(read_signature_file, path), peer_name, partial(peer, path))


def _pnnl_folder(folder: Path) -> Iterator[Row]:
    for gas in range(500):
        content = samples.spc(_curve(100_000 + gas, gas)[1], 600, 6500)
        for celsius in (5, 25, 50):
            samples.save(folder / f"Gas_{gas}" / f"G{gas}_{celsius}T.SPC", content)
    first = best_time(partial(load_library, folder), 1)
    yield Row("500 PNNL gases at 3 temperatures, first opening", f"{first:.1f} s")
    again = best_time(lambda: load_library(folder).signatures)
    yield Row("the same, indexed, with every curve", f"{again:.2f} s", target="about 2 s")
    listing = command("library", folder, "--json")
    yield Row("the same, `plumelab library --json`", f"{listing.seconds:.2f} s", target="about 2 s")


def _forget(path: Path) -> None:
    """Drop a file from the system's cache, so that the next read comes from the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _first_image(path: Path) -> np.ndarray:
    return open_cube(path).read(slice(None, None, 8), slice(None, None, 8), slice(128, 129))


def _every_block(path: Path) -> None:
    cube = open_cube(path)
    for block in row_blocks(FLIGHT_LINE[0], FLIGHT_LINE[1] * FLIGHT_LINE[2]):
        cube.read(block)


def _flight_line(folder: Path) -> Iterator[Row]:
    rows, cols, bands = FLIGHT_LINE
    microns = np.linspace(7.5, 12, bands)
    run_of_rows = samples.radiance(100, cols, microns)
    for kind, name in (("HyTES HDF5", "line.h5"), ("ENVI BIL", "line.img")):
        path = folder / name
        if name == "line.h5":
            with h5py.File(path, "w") as file:
                file["wave_matrix"] = np.tile(microns, (cols, 1))
                data = file.create_dataset("radiance_data", FLIGHT_LINE, "f4")
                for start in range(0, rows, 100):
                    data[start : start + 100] = run_of_rows
        else:
            fields = {"lines": rows, "wavelength": samples.listed(microns)}
            samples.envi(folder, run_of_rows, fields, header="line.hdr", data=name)
            stored = path.read_bytes()
            with path.open("ab") as file:
                file.writelines(stored for _ in range(rows // 100 - 1))
        _forget(path)
        cold, warm = (best_time(partial(_first_image, path), 1) for _ in range(2))
        measured = f"{cold:.2f} s from disk, {warm:.2f} s cached"
        yield Row(f"{kind}, 7.3 GB: open, and 1,750 × 64 of a band", measured, target="3 s")
        tracemalloc.start()
        seconds = best_time(partial(_every_block, path), 1)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        yield Row(f"{kind}, 7.3 GB: every block", f"{seconds:.1f} s, {peak:.0f} MiB allocated")
        path.unlink()


def run() -> list[Row]:
    parts = [_cubes, _signatures, _pnnl_folder]
    if not os.environ.get("PLUMELAB_QUICK"):
        parts.append(_flight_line)
    rows: list[Row] = []
    for part in parts:
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.dict(os.environ, PLUMELAB_CACHE=f"{folder}/.cache"),
        ):
            rows += part(Path(folder))
    return rows
