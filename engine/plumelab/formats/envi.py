"""ENVI cubes: a text header beside raw values.

Spectral Python opens an image only through its own header parser; see `envi_header`.
"""

import re
from collections.abc import Iterable, Mapping
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.monitor import SILENT, Monitor
from plumelab.formats.band_response import header_widths, line_shape_in
from plumelab.formats.envi_header import Header, format_header, read_header
from plumelab.formats.raster import Raster
from plumelab.formats.reading import check_shape, check_version, reading
from plumelab.formats.sources import Axes, Decoding, Layout, MappedSource
from plumelab.formats.units import axis_unit_in, radiance_unit_in
from plumelab.formats.writing import (
    FORMAT_VERSION,
    as_raster,
    blocks_of,
    remove_sidecars,
    version_needed,
)
from plumelab.model.cube import Cube, Georeference

_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_AXES: dict[str, Axes] = {"bsq": (1, 2, 0), "bil": (0, 2, 1), "bip": (0, 1, 2)}
DATA_SUFFIXES = ("", ".img", ".dat", ".sc", ".raw", ".bsq", ".bil", ".bip", ".sli", ".bin", ".cube")
_OTHER_FILE_TYPES = re.compile(r"(?i)\b(pci|erdas|hdf\d?|netcdf|nitf|jpe?g\w*|png|meta|virtual)\b")
_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"


def beside(path: Path, names: Iterable[str]) -> list[Path]:
    """The files with these names in the folder of `path`, whatever the case of their suffixes."""
    found: list[Path] = []
    for name in names:
        exact = path.parent / name
        for spelling in (exact, path.parent / (exact.stem + exact.suffix.upper())):
            if spelling.is_file() and not any(map(spelling.samefile, [path, *found])):
                found.append(spelling)
    return found


def find_header(data: Path) -> Path | None:
    with reading(data, "an ENVI cube"):
        return next(iter(beside(data, (f"{data.name}.hdr", f"{data.stem}.hdr"))), None)


def _find_data(header: Path, size: int) -> Path:
    found = beside(header, (header.stem + suffix for suffix in DATA_SUFFIXES))
    # A file with a header of its own belongs to that one.
    found = [each for each in found if (find_header(each) or header).samefile(header)] or found
    if not found:
        kin = (each for each in header.parent.iterdir() if each.stem == header.stem)
        found = [each for each in kin if each.is_file() and each.stat().st_size == size]
    if not found:
        raise ValueError(f"its data file, such as {header.stem}.img, is not beside it")
    fitting = [each for each in found if each.stat().st_size == size]
    if len(fitting) > 1:
        raise ValueError(
            f"it fits both {fitting[0].name} and {fitting[1].name}; open the one you mean"
        )
    return (fitting or found)[0]


def open_parts(path: Path) -> tuple[Header, MappedSource, tuple[Path, Path], list[str]]:
    """The header, the values, both files (`path` first) and notes. Call it inside `reading`."""
    header_path = path if path.suffix.lower() == ".hdr" else find_header(path)
    if not header_path:
        raise ValueError(f"its header, {path.stem}.hdr, is not beside it")
    header = read_header(header_path)
    notes: list[str] = []
    if "tif" in header.get("file type", "").lower():
        raise ValueError("it describes a TIFF file; open that instead")
    if other := _OTHER_FILE_TYPES.search(header.get("file type", "")):
        raise ValueError(
            f"its file type, {other.string[:40]}, is not raw data and is not supported"
        )
    shape = header.integer("lines"), header.integer("samples"), header.integer("bands")
    if not is_library(header):
        check_shape(shape)
    dtype = _stored_type(header, notes)
    interleave = header.get("interleave", "").lower()
    if not interleave and (shape[2] == 1 or shape[0] * shape[1] == 1):
        interleave = "bsq"
    if interleave not in _AXES:
        raise ValueError(f"“interleave” must be bsq, bil or bip, not {interleave[:20]!r}")
    for unsupported in ("file compression", "major frame offsets", "minor frame offsets"):
        if (values := header.numbers(unsupported)) is not None and values.any():
            raise ValueError(f"it uses “{unsupported}”, which is not supported")
    start = header.integer("header offset", 0)
    size = start + prod(shape) * dtype.itemsize
    data = _find_data(header_path, size) if path == header_path else path
    if (actual := data.stat().st_size) != size:
        advice = (
            f". If the {actual - size} extra bytes come first, set “header offset = "
            f"{start + actual - size}”; if they come last, cut the file to {size} bytes"
        )
        raise ValueError(
            f"{data.name} has {actual} bytes, but {header_path.name} implies {size} "
            f"({shape[0]} lines × {shape[1]} samples × {shape[2]} bands × {dtype.itemsize} bytes"
            f"{f' + {start}' if start else ''}), so it is "
            f"{'truncated' if actual < size else 'too long'} or the header is wrong"
            f"{advice if actual > size else ''}"
        )
    axes = _AXES[interleave]
    stored_shape = tuple(shape[axes.index(axis)] for axis in range(3))
    source = MappedSource(
        data, start, Layout(stored_shape, axes, dtype, _decoding(header, shape[2]))
    )
    return header, source, (path, data if path == header_path else header_path), notes


def is_library(header: Header) -> bool:
    return "spectral library" in header.get("file type", "").lower()


def _stored_type(header: Header, notes: list[str]) -> np.dtype:
    code = header.integer("data type")
    if code not in _TYPES:
        raise ValueError(f"data type {code} is {'complex' if code in (6, 9) else 'not known'}")
    if not header.get("byte order") and code != 1:
        notes.append("The header gives no byte order: little endian is assumed.")
    if (order := header.integer("byte order", 0)) > 1:
        raise ValueError(f"“byte order” must be 0 or 1, not {order}")
    return np.dtype("<>"[order] + _TYPES[code])


def _per_band(header: Header, key: str, bands: int) -> np.ndarray | None:
    if (values := header.numbers(key)) is None:
        return None
    if len(values) not in (1, bands):
        raise ValueError(f"“{key}” has {len(values)} entries for {bands} bands")
    if not ((values == 0) | ((abs(values) > 1e-30) & (abs(values) < 1e30))).all():
        raise ValueError(f"“{key}” holds an entry that is not a usable number")
    return np.broadcast_to(values, bands)


def _decoding(header: Header, bands: int) -> Decoding:
    gain = _per_band(header, "data gain values", bands)
    offset = _per_band(header, "data offset values", bands)
    divisor = _per_band(header, "reflectance scale factor", bands)
    if divisor is not None and divisor.all():
        gain = (1 if gain is None else gain) / divisor
        offset = None if offset is None else offset / divisor
    fills = header.numbers("data ignore value")
    return Decoding(() if fills is None else tuple(fills[:8].tolist()), gain, offset)


def open_envi(path: Path) -> Raster:
    with reading(path, "an ENVI cube"):
        header, source, files, notes = open_parts(path)
        if is_library(header):
            raise ValueError("it is a spectral library; give it as --library")
        bands = source.shape[2]
        names = header.items_of("band names")
        centres, unit = header.numbers("wavelength"), stated_axis_unit(header)
        if centres is None and len(names) == bands:
            centres = centres_in_names(names)
            unit = axis_unit_in(unit) or axis_unit_in(names[0]) or unit
        line_shape = line_shape_in(header, notes)
        if source.path.suffix.lower() == ".sc" and centres is not None and _in_wavenumbers(centres):
            unit, line_shape = "cm-1", line_shape or "sinc"
            notes.append("A Telops file: its wavelength list is in cm⁻¹.")
        good = _per_band(header, "bbl", bands)
        check_version(header.integer("plumelab version", 0), FORMAT_VERSION)
        georeference = header_position(header, notes)
        return Raster(
            source,
            tuple(names) if len(names) == bands else (),
            georeference,
            files,
            tuple(notes),
            centres,
            header_widths(header, centres),
            unit,
            _stated_value_unit(header),
            () if good is None else tuple(np.flatnonzero(good == 0).tolist()),
            header.get("synthetic", "").lower() in ("1", "true", "yes"),
            "plumelab version" in header,
            line_shape,
        )


def _in_wavenumbers(centres: np.ndarray) -> bool:
    """Whether these would be long-wave bands if they were wavenumbers."""
    return bool(centres.min() > 600 and centres.max() < 1500)


def stated_axis_unit(header: Header) -> str:
    labels = [header.get("wavelength units", ""), *header.items_of("z plot titles")[:1]]
    return next(filter(None, map(axis_unit_in, labels)), labels[0])


def _stated_value_unit(header: Header) -> str:
    for key in ("radiance units", "data units", "units"):
        if header.get(key):
            return header[key]
    title = ",".join(header.items_of("z plot titles")[1:])
    return title if radiance_unit_in(title) else ""


def centres_in_names(names: list[str]) -> np.ndarray | None:
    """Wavelengths from band names such as "Band 3 (8.25 um)" or "8250.0", but not "Band 3"."""
    with_unit = [
        [
            found[1]
            for found in re.finditer(rf"({_NUMBER})(?= ?(\S+))", name[:200])
            if _is_unit(found[2])
        ]
        for name in names
    ]
    if all(with_unit):
        return np.array([found[-1] for found in with_unit], float)
    for pattern in (rf"^({_NUMBER})(?: \(.*\))?$", r"(?<![\d.])(\d+\.\d+)\)?$"):
        matches = [re.search(pattern, name[:200]) for name in names]
        if all(matches):
            centres = np.array([match[1] for match in matches if match], float)
            counting = centres[0] <= 1 and (np.diff(centres) == 1).all()
            if not counting and len(set(centres)) == len(centres):
                return centres
    return None


def _is_unit(word: str) -> bool:
    return word[0] not in "0123456789.(" and axis_unit_in(word) is not None


def header_position(header: Header, notes: list[str]) -> Georeference | None:
    if not any(map(header.get, ("map info", "geo points", "rpc info"))):
        return None
    from plumelab.formats.map_info import position_in

    return position_in(header, notes)


def envi_paths(path: StrPath) -> tuple[Path, Path]:
    """The header and the data file that `write_envi(path)` writes."""
    path = Path(path)
    if path.suffix.lower() != ".hdr":
        return path.with_suffix(".hdr"), path
    named = Path(path.stem).suffix.lower() in DATA_SUFFIXES[1:]
    return path, path.with_suffix("" if named else ".img")


def write_envi(
    path: StrPath,
    image: Cube | Raster,
    *,
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    dtype: DTypeLike = np.float32,
    nodata: float | None = None,
    fields: Mapping[str, object] | None = None,
    monitor: Monitor = SILENT,
) -> tuple[Path, Path]:
    """Write a header and its data, a block at a time, and return both paths.

    `nodata` stands for missing values, which are otherwise NaN. `fields` are added to the header.
    """
    raster, stored = as_raster(image), np.dtype(dtype).newbyteorder("<")
    header_path, data_path = envi_paths(path)
    for output in (header_path, data_path):
        check_output(output, overwrite=overwrite, inputs=[*raster.files, *inputs])
    codes = {name: code for code, name in _TYPES.items()}
    if stored.str[1:] not in codes:
        raise PlumelabError(f"Cannot write {path}: ENVI has no data type for {stored.name}.")
    rows, cols, bands = raster.shape
    header: dict[str, object] = {
        "samples": cols,
        "lines": rows,
        "bands": bands,
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": codes[stored.str[1:]],
        "interleave": "bil",
        "byte order": 0,
        "plumelab version": version_needed(raster),
        **_described(raster),
        **({} if nodata is None else {"data ignore value": nodata}),
        **(fields or {}),
    }
    with atomic_output(header_path) as new_header, atomic_output(data_path) as new_data:
        new_header.write_text(format_header(header), encoding="utf-8")
        with new_data.open("wb") as file:
            for _, values in blocks_of(raster, stored, nodata, monitor):
                file.write(np.ascontiguousarray(values.transpose(0, 2, 1)).data)
    if overwrite:
        remove_sidecars(data_path)
    return header_path, data_path


def _described(raster: Raster) -> dict[str, object]:
    fields: dict[str, object] = {}
    if raster.synthetic:
        fields |= {"description": ["Synthetic: simulated in whole or in part"], "synthetic": 1}
    if raster.georeference:
        from plumelab.formats.map_info import header_fields

        fields |= header_fields(raster.georeference, raster.shape)
    if raster.value_unit:
        fields["data units"] = raster.value_unit
    if raster.band_names:
        fields["band names"] = raster.band_names
    if unit := axis_unit_in(raster.axis_unit):
        words = {"um": "Micrometers", "nm": "Nanometers", "cm-1": "Wavenumber"}
        fields["wavelength units"] = words[unit]
    for key, values in (("wavelength", raster.centres), ("fwhm", raster.widths)):
        if values is not None:
            fields[key] = values.tolist()
    if raster.line_shape:
        fields["line shape"] = raster.line_shape
    if bad := set(raster.bad_bands):
        fields["bbl"] = [int(band not in bad) for band in range(raster.shape[2])]
    return fields
