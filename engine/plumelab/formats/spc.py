"""GRAMS SPC spectra, as in the PNNL library."""

import struct
from pathlib import Path

import numpy as np

from plumelab.formats.reading import MOST_POINTS, first_bytes
from plumelab.formats.spectrum import Facts, Spectrum, labelled_spectrum

_AXIS_UNITS = {0: None, 1: "cm-1", 2: "um", 3: "nm", 255: None}
_ORDERS = {0x4B: "<", 0x4C: ">"}
_MULTIPLE, _OWN_AXES = 0x04, 0x40
_TRANSMITTANCE = (11, 128)


def read_spc(path: Path) -> list[Spectrum]:
    from spcfile import SPCFile

    _check_claims(path)
    with np.errstate(invalid="ignore", over="ignore"):
        file = SPCFile(path)
    if file.x_unit_code not in _AXIS_UNITS:
        raise ValueError(f"its axis is “{file.x_unit}”, not a wavelength")
    label = "transmittance" if file.y_unit_code in _TRANSMITTANCE else ""
    if "1 ppm-meter" in file.comment:
        label = "base 10 per ppm·m"
    unit = _AXIS_UNITS[file.x_unit_code]
    return [labelled_spectrum(Facts(origin="SPC"), file.x, unit, file.y, label)]


def _check_claims(path: Path) -> None:
    """The library allocates whatever the header asks for, so the header is checked first."""
    start, size = first_bytes(path, 512), path.stat().st_size
    if start[1:2] == b"\x4d":
        raise ValueError("it is in the SPC layout from before 1996, which is not supported")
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
