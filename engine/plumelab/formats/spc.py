"""GRAMS SPC spectra, as in the PNNL library."""

import struct
from pathlib import Path

import numpy as np

from plumelab.formats.reading import MOST_POINTS, first_bytes
from plumelab.formats.spectrum import Facts, Spectrum, labelled_spectrum

_AXIS_UNITS = {0: None, 1: "cm-1", 2: "um", 3: "nm", 255: None}
_ORDERS = {0x4B: "<", 0x4C: ">"}
_OLD = b"\x4d"
_SHORT, _MULTIPLE, _OWN_AXES, _LISTED_AXIS = 0x01, 0x04, 0x40, 0x80
_TRANSMITTANCE = (11, 128)


def read_spc(path: Path) -> list[Spectrum]:
    if first_bytes(path, 2)[1:] == _OLD:
        return [_old_layout(path)]
    from spcfile import SPCFile

    _check_claims(path)
    with np.errstate(invalid="ignore", over="ignore"):
        file = SPCFile(path)
    return [_spectrum(file.x, file.y, file.x_unit_code, file.y_unit_code, file.comment)]


def _spectrum(
    axis: np.ndarray, values: np.ndarray, axis_code: int, value_code: int, comment: str
) -> Spectrum:
    if axis_code not in _AXIS_UNITS:
        raise ValueError(f"its axis, of SPC type {axis_code}, is not a wavelength")
    label = "transmittance" if value_code in _TRANSMITTANCE else ""
    if "1 ppm-meter" in comment:
        label = "base 10 per ppm·m"
    return labelled_spectrum(Facts(origin="SPC"), axis, _AXIS_UNITS[axis_code], values, label)


def _old_layout(path: Path) -> Spectrum:
    """From before 1996: 256 bytes of header, then fixed-point values with the high word first."""
    data = first_bytes(path, 256 + 4 * MOST_POINTS)
    if len(data) < 256:
        raise ValueError("it is not an SPC file")
    flags, _, exponent, points, first, last, *codes = struct.unpack_from("<BBhfffBB", data)
    if flags & (_MULTIPLE | _OWN_AXES | _LISTED_AXIS):
        raise ValueError("it is a series of spectra, or unevenly spaced, in the old SPC layout")
    words = 1 if flags & _SHORT else 2
    if not 0 < points <= (len(data) - 256) // (2 * words):
        raise ValueError(f"it claims {points:,.0f} points, but has only {len(data):,} bytes")
    stored = np.frombuffer(data, "<u2", int(points) * words, 256).reshape(-1, words)
    counts = stored[:, ::-1].copy().view(f"<i{2 * words}")[:, 0]
    values, comment = counts * 2.0 ** (exponent - 16 * words), data[64:194].decode("latin_1")
    return _spectrum(np.linspace(first, last, len(values)), values, codes[0], codes[1], comment)


def _check_claims(path: Path) -> None:
    """The library allocates whatever the header asks for, so the header is checked first."""
    start, size = first_bytes(path, 512), path.stat().st_size
    if len(start) < 512 or start[1] not in _ORDERS:
        raise ValueError("it is not an SPC file")
    order = _ORDERS[start[1]]
    points, spectra = struct.unpack_from(f"{order}I16xI", start, 4)
    (log_start,) = struct.unpack_from(f"{order}I", start, 248)
    if spectra != 1 or start[0] & _MULTIPLE:
        raise ValueError(f"it is a series of {spectra} spectra, not one signature")
    with path.open("rb") as file:
        if start[0] & _OWN_AXES:
            file.seek(512 + 16)
            (points,) = struct.unpack(f"{order}I", file.read(4).ljust(4, b"\0"))
        file.seek(log_start)
        (log_size,) = struct.unpack(f"{order}I", file.read(4).ljust(4, b"\0"))
    if points > min(MOST_POINTS, size // 2):
        raise ValueError(f"it claims {points:,} points, but has only {size:,} bytes")
    if log_start and log_size > size + 2**20:
        raise ValueError(f"it claims a log of {log_size:,} bytes, but has only {size:,}")
