"""Other software doing the same job, from the same file."""

import warnings

import h5py
import jcamp
import numpy as np
import rasterio
import scipy.io
import spcfile
import spectral

import plumelab
from plumelab.physics.response import band_average


def _envi(path):
    return np.ascontiguousarray(spectral.open_image(str(path)).load())


def _hdf5(path):
    with h5py.File(path) as file:
        return file["radiance"][()]


def _geotiff(path):
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as file:
        return np.ascontiguousarray(file.read().transpose(1, 2, 0))


CUBE_READERS = {
    ".hdr": ("Spectral Python", _envi),
    ".h5": ("h5py", _hdf5),
    ".tif": ("rasterio", _geotiff),
    ".mat": ("SciPy", lambda path: np.ascontiguousarray(scipy.io.loadmat(path)["cube"])),
    ".npz": ("NumPy", lambda path: np.load(path)["cube"]),
}
SIGNATURE_READERS = {
    ".txt": ("NumPy", np.loadtxt),
    ".spc": ("spcfile", spcfile.SPCFile),
    ".jdx": ("jcamp", jcamp.readfile),
    ".xsc": ("NumPy", lambda path: np.loadtxt(path, skiprows=1)),
}


def _detector(score):
    """Spectral Python's statistics and scores. It has no reader for signatures, so ours serves."""

    def run(work):
        values, bands = _envi(work.cube), plumelab.open_cube(work.cube).bands
        signatures = band_average(plumelab.load_library(work.library).signatures, bands).T
        background = spectral.calc_stats(values)
        return score(values, list(background.mean + signatures), background)

    return "Spectral Python", run


def _components(values, _targets, background):
    return spectral.principal_components(background).transform(values)


DETECTORS = {
    "rx": _detector(lambda values, _targets, background: spectral.rx(values, background)),
    "matched-filter": _detector(
        lambda values, targets, background: [
            spectral.matched_filter(values, target, background) for target in targets
        ]
    ),
    "ace": _detector(spectral.ace),
    "pca": _detector(_components),
}
