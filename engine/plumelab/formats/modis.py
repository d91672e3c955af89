"""MODIS level 1B at 1 km (HDF4): reflectance in the solar bands and radiance in the rest."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plumelab.core.errors import ChoiceNeeded, PlumelabError
from plumelab.formats.geolocation import continuous, from_lonlat
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_shape, reading
from plumelab.formats.sources import Decoding, StackedSource, forwards
from plumelab.model.cube import Georeference, OpenOptions

_EMISSIVE = "EV_1KM_Emissive"
_ARRAYS = ("EV_250_Aggr1km_RefSB", "EV_500_Aggr1km_RefSB", "EV_1KM_RefSB", _EMISSIVE)
_LARGEST_COUNT = 32767  # larger ones are flags
# The nominal limits of bands 1 to 36, in nm.
_LIMITS = """
620-670 841-876 459-479 545-565 1230-1250 1628-1652 2105-2155 405-420 438-448 483-493 526-536
546-556 662-672 673-683 743-753 862-877 890-920 931-941 915-965 3660-3840 3929-3989 3929-3989
4020-4080 4433-4498 4482-4549 1360-1390 6535-6895 7175-7475 8400-8700 9580-9880 10780-11280
11770-12270 13185-13485 13485-13785 13785-14085 14085-14385
"""


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        from pyhdf.error import HDF4Error
        from pyhdf.SD import SD
    except ImportError as error:
        raise PlumelabError(
            f"{path} is HDF4, which needs the “modis” extra: install plumelab[modis]."
        ) from error
    with reading(path, "a MODIS level 1B file", HDF4Error, struct.error):
        _check_descriptors(path)
        file = SD(str(path))
        try:
            yield file
        finally:
            file.end()


def _check_descriptors(path: Path) -> None:
    """Walk the file's table of contents for what is cut off, or stored in another file."""
    size, block = path.stat().st_size, 4
    with path.open("rb") as file:
        while block:
            file.seek(block)
            count, following = struct.unpack(">HI", file.read(6))
            for tag, _, start, length in struct.iter_unpack(">HHii", file.read(12 * count)):
                if tag != 1 and start + length > size:
                    raise ValueError(f"it needs {start + length} bytes, but has {size}")
                if tag & 0xC000 == 0x4000 and start > 0:  # a special element
                    file.seek(start)
                    if file.read(2) == b"\0\2":
                        raise ValueError("it keeps data in another file, which is never followed")
            if 0 < following <= block:
                raise ValueError("its table of contents is damaged")
            block = following


@dataclass(frozen=True, eq=False)
class _Band:
    path: Path
    array: str
    index: int
    shape: tuple[int, int, int]
    decoding: Decoding

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        spans, turns = forwards((rows, cols), self.shape[:2])
        counts = np.empty([span.stop - span.start for span in spans], np.uint16)
        if counts.size:
            with _open(self.path) as file:
                start = (self.index, spans[0].start, spans[1].start)
                counts = file.select(self.array).get(start, (1, *counts.shape))[0]
        stored = counts[:: spans[0].step, :: spans[1].step][turns]
        return self.decoding.apply(stored[..., None][..., bands], bands)


def _position(file: Any, shape: tuple[int, int], notes: list[str]) -> Georeference | None:
    """The file places every fifth pixel from the third: rows 2 and 7 of each scan of ten."""
    if not {"Longitude", "Latitude"} <= file.datasets().keys():
        return None
    rows, cols = np.arange(2, shape[0], 5), np.arange(2, shape[1], 5)
    planes = [file.select(name) for name in ("Longitude", "Latitude")]
    try:
        if (size := tuple(planes[0].info()[2])) not in (shape, (len(rows), len(cols))):
            raise ValueError(f"their shape, {size}, does not suit the image's")
        degrees = np.array([plane.get() for plane in planes], float)
        if size == shape:
            return from_lonlat(degrees[0], degrees[1], notes)
        if shape[0] % 10 == 0:
            # Scans overlap towards the swath's edges, so each is carried out to its own end rows.
            degrees[abs(degrees) > 360] = np.nan
            upper, lower = degrees[:, ::2], degrees[:, 1::2]
            lower[0] = continuous(lower[0], upper[0])
            margin = 0.4 * (lower - upper)
            upper -= margin
            lower += margin
            rows += np.tile([-2, 2], len(rows) // 2)
        return from_lonlat(degrees[0], degrees[1], notes, (rows, cols))
    except ValueError as error:
        notes.append(f"The file's latitudes and longitudes cannot be used ({error}).")
        return None


def open_modis(path: Path, options: OpenOptions) -> Raster:
    bands: dict[str, _Band] = {}
    with _open(path) as file:
        present = [name for name in _ARRAYS if name in file.datasets()]
        if not present:
            raise ValueError(f"it has none of {', '.join(_ARRAYS)}")
        if options.array and options.array not in present:
            raise ChoiceNeeded(f"{path} has no array “{options.array}”.", "array", present)
        arrays = [options.array] if options.array else present
        for name in arrays:
            dataset = file.select(name)
            (count, rows, cols), attributes = dataset.info()[2], dataset.attributes()
            check_shape((rows, cols, count))
            kind = (
                "reflectance"
                if name != _EMISSIVE and "reflectance_scales" in attributes
                else "radiance"
            )
            names = attributes["band_names"].strip("\0 ").split(",")
            scales, offsets = (
                np.ravel(attributes[f"{kind}_{key}"]) for key in ("scales", "offsets")
            )
            if not len(names) == len(scales) == len(offsets) == count:
                raise ValueError(
                    f"{name} has {count} bands, but {len(names)} names and {len(scales)} scales"
                )
            for index, band in enumerate(names):
                gain = scales[index : index + 1]
                decoding = Decoding((), gain, -offsets[index] * gain, (0, _LARGEST_COUNT))
                bands[band.strip()] = _Band(path, name, index, (rows, cols, 1), decoding)
        if len({band.shape for band in bands.values()}) > 1:
            raise ValueError("its arrays are not all of one size")
        numbers = {name: int(name.removesuffix("lo").removesuffix("hi")) for name in bands}
        order = sorted(bands, key=numbers.__getitem__)
        limits = np.array([_LIMITS.split()[numbers[name] - 1].split("-") for name in order], float)
        notes: list[str] = []
        place = _position(file, (rows, cols), notes)
    return Raster(
        StackedSource(tuple(bands[name] for name in order)),
        tuple(order),
        place,
        files=(path,),
        notes=tuple(notes),
        centres=limits.mean(1),
        widths=limits[:, 1] - limits[:, 0],
        axis_unit="nm",
        value_unit="W/m2/sr/um" if arrays == [_EMISSIVE] else "reflectance and radiance",
    )
