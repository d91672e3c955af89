"""Each kind of file as other software writes it, and the peer that reads it.

Our readers also infer units, mask fill and check the values. No peer does.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import h5py
import jcamp
import numpy as np
import rasterio
import scipy.io
import spcfile
import spectral

from tests.formats import samples


class Form(NamedTuple):
    file: str
    write: Callable  # from a path, values and their axis
    peer: str
    read: Callable


def read_envi(path):
    return np.ascontiguousarray(spectral.open_image(str(path)).load())


def _write_envi(path, values, microns):
    samples.envi(path.parent, values, {"wavelength": samples.listed(microns)})


def _read_hdf5(path):
    with h5py.File(path) as file:
        return file["radiance"][()]


def _write_hdf5(path, values, microns):
    with h5py.File(path, "w") as file:
        file["radiance"], file["wavelength"] = values, microns


def _read_geotiff(path):
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
        return np.ascontiguousarray(file.read().transpose(1, 2, 0))


def _write_geotiff(path, values, microns):
    rows, cols, bands = values.shape
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", "GTiff", cols, rows, bands, dtype=values.dtype) as file,
    ):
        file.update_tags(wavelength=samples.listed(microns))
        file.write(values.transpose(2, 0, 1))


CUBES = {
    "ENVI": Form("x.hdr", _write_envi, "Spectral Python", read_envi),
    "HDF5": Form("x.h5", _write_hdf5, "h5py", _read_hdf5),
    "GeoTIFF": Form("x.tif", _write_geotiff, "rasterio", _read_geotiff),
    "MATLAB": Form(
        "x.mat",
        lambda path, values, axis: scipy.io.savemat(path, {"radiance": values, "wavelength": axis}),
        "SciPy",
        lambda path: np.ascontiguousarray(scipy.io.loadmat(path)["radiance"]),
    ),
    "NumPy": Form(
        "x.npz",
        lambda path, values, axis: np.savez(path, radiance=values, wavelength=axis),
        "NumPy",
        lambda path: np.load(path)["radiance"],
    ),
}


def _signature(suffix: str, content: Callable, peer: str, read: Callable) -> Form:
    def write(path, values, wavenumber):
        samples.save(path, content(values, wavenumber))

    return Form(f"GAS_25T{suffix}", write, peer, read)


SIGNATURES = {
    "a text table": _signature(
        ".txt", lambda values, axis: samples.table(axis, values), "NumPy", np.loadtxt
    ),
    "SPC": _signature(
        ".spc", lambda values, axis: samples.spc(values, *axis[[0, -1]]), "spcfile", spcfile.SPCFile
    ),
    "JCAMP-DX": _signature(
        ".jdx", lambda values, axis: samples.jcamp(values, axis=axis), "jcamp", jcamp.readfile
    ),
    "HITRAN": _signature(
        ".xsc",
        lambda values, axis: samples.hitran(abs(values) * 1e-15, *axis[[0, -1]]),
        "NumPy",
        partial(np.loadtxt, skiprows=1),
    ),
}


def gas_curve(points: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The absorbance of a made-up gas, and its wavenumbers."""
    wavenumber, rng = np.linspace(600, 6500, points), np.random.default_rng(seed)
    band = np.exp(-(((wavenumber - rng.uniform(800, 1200)) / 20) ** 2))
    return 1e-3 * band + rng.normal(0, 1e-7, points), wavenumber
