"""The files that the features are timed on, at one size."""

import dataclasses
import itertools
from functools import cached_property
from pathlib import Path

import numpy as np

import plumelab
from benchmarks.features.forms import CUBES, Form, gas_curve
from benchmarks.harness import shared_tool
from plumelab import smoke


@dataclasses.dataclass(frozen=True)
class Size:
    shape: tuple[int, int]  # of the cube, which has 85 bands
    points: int  # in a signature file
    side: int  # of a smoke image


SIZES = {
    "tiny": Size((48, 280), 1_000, 64),
    "usual": Size((128, 700), 100_000, 256),
    "tenfold": Size((1280, 700), 1_000_000, 810),
}
BATCH_CUBES, FRAMES, SMOKE_IMAGES = 4, 4, 4
_numbers = itertools.count()


class Workload:
    """Each input is written when first asked for, and found again by other processes."""

    def __init__(self, folder: Path, size: str, seed: int) -> None:
        self.folder, self.size, self.seed = folder, SIZES[size], seed
        self.cube, self.library = folder / "cube.hdr", folder / "library"
        self.inputs = self.cube, "--library", self.library
        if not self.cube.exists():
            generator = shared_tool("make_scene")
            rows, cols = self.size.shape
            scale = max(1, rows // SIZES["usual"].shape[0])
            recipe = dataclasses.replace(generator.RECIPES["linear"], shape=(rows // scale, cols))
            generator.make_scene(recipe, folder, seed, scale)

    def unused(self, suffix: str = "") -> Path:
        """A name for an output."""
        (outputs := self.folder / "outputs").mkdir(exist_ok=True)
        names = (outputs / f"{number}{suffix}" for number in _numbers)
        return next(name for name in names if not name.exists())

    def _once(self, name: str, write) -> Path:
        if not (path := self.folder / name).exists():
            write(path)
        return path

    def _in_form(self, form: Form, contents) -> Path:
        def write(folder: Path) -> None:
            folder.mkdir()
            form.write(folder / form.file, *contents())

        return self._once(f"as-{form.file}", write) / form.file

    def cube_as(self, form: Form) -> Path:
        def contents():
            cube = plumelab.open_cube(self.cube)
            return cube.read(), cube.bands.wavelength

        return self._in_form(form, contents)

    def signature_as(self, form: Form) -> Path:
        """Under a new name each time, so that the library's index cannot know it."""
        file = self._in_form(form, lambda: gas_curve(self.size.points, self.seed))
        (folder := self.unused()).mkdir()
        (folder / form.file).hardlink_to(file)
        return folder / form.file

    @cached_property
    def gas(self) -> str:
        return plumelab.load_library(self.library).names[0]

    @property
    def plumes(self) -> Path:
        plume = plumelab.Plume(
            shape="wind", centre=(24, 140), size=(40, 90), chemicals={self.gas: 100}
        )
        return self._once("plumes.toml", lambda path: plumelab.write_plumes(path, [plume]))

    @property
    def result_file(self) -> Path:
        def write(path: Path) -> None:
            plumelab.identify(self.cube, self.library, truth=self.folder / "truth.h5").save(path)

        return self._once("result.h5", write)

    @cached_property
    def result(self) -> plumelab.Result:
        return plumelab.load_result(self.result_file)

    @property
    def batch(self) -> list[Path]:
        source = self.cube_as(CUBES["HDF5"])
        return [
            self._once(f"batch-{index}.h5", lambda path: path.hardlink_to(source))
            for index in range(BATCH_CUBES)
        ]

    @property
    def frames(self) -> list[Path]:
        def write(path: Path) -> None:
            cube, rng = (
                plumelab.open_cube(self.cube),
                np.random.default_rng(list(path.name.encode())),
            )
            values = cube.read() + 0.01 * rng.standard_normal(cube.shape, "f4")
            plumelab.write_cube(path, plumelab.Cube.from_array(values, cube.bands.wavelength))

        return [self._once(f"frame-{index}.hdr", write) for index in range(FRAMES)]

    @property
    def smoke_folders(self) -> tuple[Path, Path]:
        def write(path: Path) -> None:
            smoke.write_example(path, SMOKE_IMAGES, self.size.side, seed=self.seed)

        return self._once("smoke", write) / "images", self.folder / "smoke" / "masks"

    @property
    def smoke_model(self) -> Path:
        def write(path: Path) -> None:
            smoke.fit(smoke.labelled_images(*self.smoke_folders)).save(path)

        return self._once("model.json", write)
