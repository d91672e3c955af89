"""The cubes of one view, opened one at a time so that memory does not grow with their number."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.background.usable import UsableData
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.formats.arrays import CubeLike, as_cube
from plumelab.model.cube import Cube

_SAME_BAND = 0.1  # of a band's width


def mismatch(first: Cube, other: Cube) -> str:
    """Why two cubes cannot be frames of one sequence; empty if they can."""
    if other.shape != first.shape:
        own, wanted = (" × ".join(map(str, each.shape)) for each in (other, first))
        return f"it is {own}, and the first frame {wanted}"
    if (abs(other.bands.wavelength - first.bands.wavelength) > _SAME_BAND * first.bands.fwhm).any():
        return "its wavelengths differ from the first frame's"
    return "" if other.thermal == first.thermal else "its unit differs from the first frame's"


def band_mean(values: np.ndarray) -> np.ndarray:
    """As a product, which is several times quicker than `mean`."""
    return values @ np.full(values.shape[2], 1 / values.shape[2], np.float32)


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames that have been checked against each other, on the bands that all of them can use."""

    items: tuple[CubeLike, ...]
    reading: dict[str, Any]
    names: tuple[str, ...]  # in full, since cameras give each frame a folder and the same name
    band_index: np.ndarray
    files: tuple[Path, ...]

    @classmethod
    def of(
        cls,
        cubes: Iterable[CubeLike],
        reading: dict[str, Any],
        bad_bands: Iterable[int] | None,
        monitor: Monitor,
    ) -> "Frames":
        items = (cubes,) if isinstance(cubes, str | Path | Cube) else tuple(cubes)
        if len(items) < 2:
            raise PlumelabError("A sequence needs two cubes or more. For one, use identify.")
        first = as_cube(items[0], **reading)
        bad = None if bad_bands is None else tuple(bad_bands)
        bands, names, files = np.arange(first.shape[2]), [], list[Path]()
        for index, item in enumerate(items):
            monitor.step("Checking the frames", index / len(items))
            cube = as_cube(item, **reading)
            names.append(str(cube.files[0].absolute()) if cube.files else f"Frame {index}")
            if cause := mismatch(first, cube):
                raise PlumelabError(f"{names[-1]} is not of this sequence: {cause}.")
            cube = cube if bad is None else replace(cube, bad_bands=bad)
            try:
                bands = np.intersect1d(bands, UsableData(cube).band_index)
            except PlumelabError as error:
                raise PlumelabError(f"{names[-1]}: {error}") from error
            if not bands.size:
                raise PlumelabError(f"{names[-1]} shares no usable band with the frames before it.")
            files += cube.files
        return cls(items, reading, tuple(names), bands, tuple(files))

    def __len__(self) -> int:
        return len(self.items)

    def cube(self, index: int) -> Cube:
        cube = as_cube(self.items[index], **self.reading)
        dropped = tuple(np.setdiff1d(np.arange(cube.shape[2]), self.band_index).tolist())
        return cube if dropped == cube.bad_bands else replace(cube, bad_bands=dropped)

    def values(self, cube: Cube) -> np.ndarray:
        """(rows, cols, usable bands) of one of its cubes; NaN in all bands of a missing pixel."""
        data = UsableData(cube)
        values = data.read()  # which is ours to change, since `data` goes no further
        if len(data.band_index) < len(self.band_index):  # judged again, on fewer bands
            values = cube.read().take(self.band_index, axis=2)
        values[~data.valid] = np.nan
        return values
