"""Finding and opening images, and matching their bands to a model's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.wording import counted, listed
from plumelab.formats.rasters import Raster, open_raster
from plumelab.formats.reading import reading
from plumelab.model.cube import OpenOptions, PixelSource
from plumelab.smoke.border import WithoutBorder

MOST_PIXELS = 2**25
# An algorithm's outputs, stored beside the bands in the Himawari smoke files. As predictors they
# would give the labels away.
HIMAWARI_PRODUCTS = ("type", "flags", "OD")

Image = StrPath | Raster | np.ndarray


@dataclass(frozen=True, eq=False)
class _SomeBands:
    whole: PixelSource
    bands: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.whole.shape[:2], len(self.bands)

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        return self.whole.read(rows, cols, slice(None)).take(self.bands[bands], axis=2)


def _with_bands(raster: Raster, bands: Sequence[int]) -> Raster:
    if list(bands) == list(range(raster.shape[2])):
        return raster
    return replace(
        raster,
        source=_SomeBands(raster.source, np.array(bands)),
        band_names=raster.band_names and tuple(raster.band_names[band] for band in bands),
        centres=None if raster.centres is None else raster.centres[list(bands)],
        bad_bands=tuple(at for at, band in enumerate(bands) if band in raster.bad_bands),
    )


def is_himawari(raster: Raster) -> bool:
    return {"type", "flags"} <= set(raster.band_names)


def open_any(image: Image, options: OpenOptions | None = None) -> Raster:
    if isinstance(image, np.ndarray):
        if image.ndim not in (2, 3) or not image.size:
            raise PlumelabError(f"An image is (rows, columns[, bands]), not {image.shape}.")
        image = Raster.from_array(image)
    raster = image if isinstance(image, Raster) else open_raster(image, options)
    rows, cols, _ = raster.shape
    if rows * cols > MOST_PIXELS:
        raise PlumelabError(
            f"{where(raster)} has {rows * cols:,} pixels, and segmentation takes at most "
            f"{MOST_PIXELS:,}. Cut it into tiles."
        )
    return raster


def open_image(image: Image, options: OpenOptions | None = None) -> Raster:
    """The bands that may serve as predictors, with no data in a black border."""
    raster = open_any(image, options)
    if is_himawari(raster):
        names = enumerate(raster.band_names)
        raster = _with_bands(raster, [at for at, name in names if name not in HIMAWARI_PRODUCTS])
    if isinstance(raster.source, WithoutBorder):
        return raster
    return replace(raster, source=WithoutBorder(raster.source))


def where(raster: Raster) -> str:
    return str(raster.files[0]) if raster.files else "An image in memory"


def image_files(folder: StrPath) -> list[Path]:
    """The images in a folder, by name; a file stands for itself."""
    from plumelab.formats.rasters import raster_files

    folder = Path(folder)
    if folder.is_file():
        return [folder]
    with reading(folder, "a folder"):
        files = raster_files(folder)
    if not files:
        raise PlumelabError(f"{folder} holds no images.")
    return files


class BandList(msgspec.Struct, frozen=True):
    """What an image must have to suit a model. Names and centres are compared where both say."""

    count: int
    names: tuple[str, ...] = ()
    centres: tuple[float, ...] = ()  # in the file's unit

    @classmethod
    def of(cls, raster: Raster) -> "BandList":
        names = raster.band_names
        numbered = all(
            re.fullmatch(rf"(band[ _]?0*{number})?", name.strip(), re.IGNORECASE)
            for number, name in enumerate(names, 1)
        )
        telling = not numbered and len(set(names)) == len(names)
        centres = () if raster.centres is None else tuple(map(float, raster.centres))
        return cls(raster.shape[2], names if telling else (), centres)

    def name(self, band: int) -> str:
        name = self.names[band] if self.names else str(band + 1)
        return f"band {name}" if name[:1].isdigit() else name

    def arrange(self, raster: Raster, whose: str = "the model") -> Raster:
        """`raster` with its bands in this order."""
        theirs = BandList.of(raster)
        if theirs.count != self.count:
            raise PlumelabError(
                f"{where(raster)} has {counted(theirs.count, 'band')}, "
                f"but {whose} has {self.count}."
            )
        if self.centres and theirs.centres:
            return _with_bands(raster, self._order_by_centre(raster, theirs, whose))
        if not (self.names and theirs.names):
            return raster
        wanted, found = ([name.casefold() for name in bands.names] for bands in (self, theirs))
        if sorted(wanted) != sorted(found):
            raise PlumelabError(
                f"{where(raster)} has the bands {listed(theirs.names)}, but {whose} has "
                f"{listed(self.names)}."
            )
        return _with_bands(raster, [found.index(name) for name in wanted])

    def _order_by_centre(self, raster: Raster, theirs: "BandList", whose: str) -> list[int]:
        ours, found = np.array(self.centres), np.array(theirs.centres)
        # Micrometres and nanometres name the same bands; recalibration moves them slightly.
        for factor in (1, 1e3, 1e-3):
            if np.allclose(np.sort(found) * factor, np.sort(ours), rtol=0.01):
                ranks = ours.argsort(kind="stable").argsort()
                return found.argsort(kind="stable")[ranks].tolist()
        raise PlumelabError(
            f"{where(raster)} has bands at other wavelengths ({found.min():g} to {found.max():g}) "
            f"than {whose} ({ours.min():g} to {ours.max():g})."
        )
