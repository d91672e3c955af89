"""Reading at the largest sizes: 500 gases, and flight lines, which take 7.3 GB of disk."""

import os
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import h5py
import numpy as np

from benchmarks.features.forms import SIGNATURES, gas_curve
from benchmarks.harness import Row, best_time, command, uncached
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.model.cube import row_blocks
from tests.formats import samples

FLIGHT_LINE = (14_000, 512, 256)


def _pnnl_folder(folder: Path) -> Iterator[Row]:
    for gas in range(500):
        curve = gas_curve(100_000 + gas, gas)
        for celsius in (5, 25, 50):
            SIGNATURES["SPC"].write(folder / f"Gas_{gas}" / f"G{gas}_{celsius}T.SPC", *curve)
    first = best_time(partial(load_library, folder), 1)
    yield Row("500 PNNL gases at 3 temperatures, first opening", f"{first:.1f} s")
    again = best_time(lambda: load_library(folder).signatures)
    yield Row("the same, indexed, with every curve", f"{again:.2f} s", target="about 2 s")
    listing = command("library", folder, "--json")
    yield Row("the same, `plumelab library --json`", f"{listing.seconds:.2f} s", target="about 2 s")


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
        uncached(path)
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
    rows: list[Row] = []
    for part in (_pnnl_folder, _flight_line):
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.dict(os.environ, PLUMELAB_CACHE=f"{folder}/.cache"),
        ):
            rows += part(Path(folder))
    return rows
