"""Reading one signature file of any kind."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.formats.hitran import is_hitran, read_hitran
from plumelab.formats.jcamp import read_jcamp
from plumelab.formats.reading import existing_file, first_bytes, reading
from plumelab.formats.signature_table import read_envi_library, read_signature_table
from plumelab.formats.spc import read_spc
from plumelab.formats.spectrum import Spectrum

_Reader = tuple[str, Callable[[Path], list[Spectrum]]]
_TABLE: _Reader = ("a signature", read_signature_table)
_ENVI: _Reader = ("an ENVI spectral library", read_envi_library)
_READERS: dict[str, _Reader] = {
    ".spc": ("an SPC spectrum", read_spc),
    ".xsc": ("HITRAN cross-sections", read_hitran),
    ".sli": _ENVI,
    **dict.fromkeys((".jdx", ".dx", ".jcamp", ".jcm"), ("a JCAMP-DX spectrum", read_jcamp)),
    **dict.fromkeys((".txt", ".csv", ".tsv", ".dat", ".prn", ".asc", ".dpt"), _TABLE),
}
SIGNATURE_SUFFIXES = tuple(_READERS)


def read_signature_file(path: Path) -> list[Spectrum]:
    suffix = existing_file(path).suffix.lower()
    kind, read = _ENVI if suffix == ".hdr" else _READERS.get(suffix, _TABLE)
    if read is read_signature_table:
        kind, read = _by_content(path) or _TABLE
    with reading(path, kind), np.errstate(all="ignore"):
        return read(path)


def _by_content(path: Path) -> _Reader | None:
    start = first_bytes(path, 256).removeprefix(b"\xef\xbb\xbf").decode("latin_1")
    if start.lstrip().upper().startswith("##TITLE"):
        return _READERS[".jdx"]
    return _READERS[".xsc"] if is_hitran(start) else None


def is_signature_file(path: Path) -> bool:
    """By its suffix or, since cross-sections often come without one, by its first line."""
    if path.name.lower().endswith(SIGNATURE_SUFFIXES):
        return True
    try:
        return path.is_file() and _by_content(path) is not None
    except (OSError, PlumelabError):
        return not path.suffix  # to be listed as unreadable


def pnnl_parts(path: Path) -> tuple[str, int] | None:
    """The abbreviation and °C in a name such as NH3_25T.SPC."""
    found = re.fullmatch(r"(?i)(.+)_(\d{1,3})T\.(spc|txt|csv)", path.name)
    return (found[1], int(found[2])) if found else None
