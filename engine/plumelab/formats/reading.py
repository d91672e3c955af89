"""What every reader shares: size limits, and failures that name the file and the cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath

MOST_PIXELS = 2**28
MOST_BANDS = 2**14
MOST_VALUES = 2**35
MOST_LOADED_BYTES = 2**31  # for formats that can only be read whole
MOST_TEXT_BYTES = 2**27
MOST_POINTS = 2**23  # in one spectrum

# Offered every code page, the detector takes a lone "µ" among numbers for half a Chinese character.
_WESTERN = ["cp1252", "latin_1"]
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]

# Parsers signal a damaged file with any of these.
_DAMAGE = (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError, EOFError, MemoryError)


@contextmanager
def reading(path: StrPath, kind: str, *also: type[Exception]) -> Iterator[None]:
    """Report a failure to read `path` as `kind` ("an ENVI cube") in the user's terms."""
    failures: tuple[type[Exception], ...] = (OSError, msgspec.MsgspecError, *_DAMAGE, *also)
    try:
        yield
    except failures as error:
        if isinstance(error, OSError) and error.errno:
            raise PlumelabError(f"Cannot read {path}: {os.strerror(error.errno)}.") from error
        cause = str(error).strip("'. ") or type(error).__name__
        raise PlumelabError(f"Cannot read {path} as {kind}: {cause}.") from error


def existing_file(path: StrPath) -> Path:
    """`path`, provided it is an ordinary file with something in it."""
    path = Path(path)
    with reading(path, "a file"):
        if path.is_dir():
            raise PlumelabError(f"{path} is a folder; name a file.")
        if not path.exists():
            raise PlumelabError(f"{path} does not exist.")
        if not path.is_file():
            raise PlumelabError(f"{path} is not an ordinary file.")
        if not path.stat().st_size:
            raise PlumelabError(f"{path} is empty (0 bytes).")
    return path


def first_bytes(path: Path, count: int) -> bytes:
    with reading(path, "a file"), path.open("rb") as file:
        return file.read(count)


def read_bytes(path: StrPath) -> bytes:
    """All of a text file, undecoded."""
    path = existing_file(path)
    with reading(path, "text"):
        if (size := path.stat().st_size) > MOST_TEXT_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MOST_TEXT_BYTES:,}")
        return path.read_bytes()


def read_text(path: StrPath) -> str:
    data = read_bytes(path)
    # The detector finds "cm⁻¹" less like prose than its bytes are in Latin-1.
    if b"\0" not in data[:4096]:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    return _decoded(data, [*_UNICODE, *_WESTERN])


def _decoded(data: bytes, encodings: list[str]) -> str:
    from charset_normalizer import from_bytes

    # No threshold, since packed spectra look nothing like prose. Latin-1 accepts any bytes.
    return str(from_bytes(data, cp_isolation=encodings, threshold=np.inf).best())


def check_shape(shape: tuple[int, int, int]) -> None:
    """Refuse (rows, cols, bands) past the limits. Call it inside `reading`."""
    rows, cols, bands = shape
    claim = f"it claims {rows:,} rows, {cols:,} columns and {bands:,} bands"
    if min(shape) < 1:
        raise ValueError(f"{claim}, so it holds nothing")
    if rows * cols > MOST_PIXELS or bands > MOST_BANDS or prod(shape) > MOST_VALUES:
        raise ValueError(
            f"{claim}; the limits are {MOST_PIXELS:,} pixels, {MOST_BANDS:,} bands "
            f"and {MOST_VALUES:,} values"
        )


def check_version(version: int, newest: int) -> None:
    """Refuse what a later Plumelab wrote. Call it inside `reading`."""
    if version > newest:
        raise ValueError(f"it was written by a newer Plumelab (format {version}); please upgrade")


def check_loadable(size: int) -> None:
    """Refuse to hold `size` bytes at once if that is past the limit. Call it inside `reading`."""
    if size > MOST_LOADED_BYTES:
        raise ValueError(
            f"{size:,} bytes would have to be read at once, and the limit is {MOST_LOADED_BYTES:,}"
        )


def text_of(value: Any) -> str:
    """A string attribute or dataset, whether stored as text, bytes or an array of either."""
    if isinstance(value, np.ndarray):
        value = value.flat[0] if value.size else ""
    # h5py escapes the bytes of a string that is not the UTF-8 it claims to be.
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    try:
        return data.decode().strip()
    except UnicodeDecodeError:
        return _decoded(data, _WESTERN).strip()
