"""A generated scene, opened."""

from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import scene
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.truth import read_truth
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.truth import Truth
from plumelab.results.result import Result
from plumelab.runs.pipeline import identify

SEEDS = (0, 1, 2)


class Inputs(NamedTuple):
    cube: Cube
    library: Library
    truth: Truth

    def identify(self, method: str, **options: Any) -> Result:
        return identify(self.cube, self.library, method=method, truth=self.truth, **options)


def inputs(kind: str, seed: int = 0, **recipe_changes: Any) -> Inputs:
    folder = scene(kind, seed, **recipe_changes)
    cube = open_cube(folder / "cube.hdr")
    return Inputs(cube, load_library(folder / "library"), read_truth(folder / "truth.h5"))


def mcc_by_seed(kind: str, method: str) -> str:
    return ", ".join(f"{inputs(kind, seed).identify(method).score.mcc:.3f}" for seed in SEEDS)


def whitened(cube: Cube, result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Z and the (pixels, bands) y of a run that dropped no band, from what its result records."""
    root = np.linalg.cholesky(result.background_covariance)
    centred = cube.read().reshape(-1, len(root)) - result.background_mean
    return np.linalg.solve(root, result.signatures), np.linalg.solve(root, centred.T).T
