"""The text of an ENVI header, as other software really writes it.

Spectral Python's parser fails on a byte-order mark, Latin-1, a trailing comment or a list that
opens on the next line, and its writer lets a name's braces and line breaks into the header.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from plumelab.formats.reading import read_text

_MOST_HEADER_BYTES = 2**23


class Header(dict[str, str]):
    """Values by lower-case key, without their braces. Bad values raise `ValueError`."""

    def integer(self, key: str, default: int | None = None) -> int:
        if not self.get(key):
            if default is None:
                raise ValueError(f"the header does not give “{key}”")
            return default
        if not (whole := re.fullmatch(r"\+?(\d{1,30})(\.0*)?", self[key])):
            raise ValueError(f"“{key}” is {self[key][:40]!r}, not a whole number")
        return int(whole[1])

    def items_of(self, key: str) -> list[str]:
        value = self.get(key, "").strip(", \t\n")
        return [item.strip() for item in value.split(",")] if value else []

    def numbers(self, key: str) -> np.ndarray | None:
        words = self.get(key, "").replace(",", " ").split()
        try:
            return np.array(words, float) if words else None
        except ValueError as error:
            raise ValueError(f"“{key}” is not a list of numbers ({error})") from error


def read_header(path: Path) -> Header:
    if path.stat().st_size > _MOST_HEADER_BYTES:
        raise ValueError(f"it is over {_MOST_HEADER_BYTES:,} bytes long, too long for a header")
    return parse_header(read_text(path))


def parse_header(text: str) -> Header:
    stripped = (line.strip() for line in text.splitlines())
    lines = [line for line in stripped if line and not line.startswith(";")]
    if not lines or not lines[0].upper().startswith("ENVI"):
        raise ValueError("it is not an ENVI header, whose first word is ENVI")
    header, at = Header(), 1
    while at < len(lines):
        key, equals, value = lines[at].partition("=")
        at += 1
        if not equals:
            continue
        key, value = " ".join(key.lower().replace("_", " ").split()), value.strip()
        key = _SPELLINGS.get(key, key)
        if not value and at < len(lines) and lines[at].startswith(("{", "[")):
            value, at = lines[at], at + 1
        if value.startswith(("{", "[", "(") if key in _NUMBER_LISTS else "{"):
            parts, closing = [value[1:]], "}])"["{[(".index(value[0])]
            while closing not in parts[-1]:
                if at == len(lines):
                    raise ValueError(f"the list “{key[:40]}” never closes; the header is cut short")
                parts.append(lines[at])
                at += 1
            parts[-1] = parts[-1].rpartition(closing)[0]
            if key in _NUMBER_LISTS:
                parts = [part.partition(";")[0] for part in parts]
            header[key] = "\n".join(parts).strip()
        else:
            header[key] = value.partition(";")[0].strip()
    return header


_SPELLINGS = {
    "wavelengths": "wavelength",
    "wavelength unit": "wavelength units",
    "wavelengths units": "wavelength units",
    "fwhms": "fwhm",
}
_NUMBER_LISTS = (
    "wavelength",
    "fwhm",
    "sigma",
    "broadcoef",
    "bbl",
    "data gain values",
    "data offset values",
)


def format_header(fields: Mapping[str, object]) -> str:
    """Lists and tuples are written in braces. Text cannot break out of its field."""
    lines = ["ENVI"]
    for key, value in fields.items():
        if isinstance(value, Iterable) and not isinstance(value, str):
            items = [_one_line(item) for item in value]
            if key.endswith("names"):
                items = [item.replace(",", "_") for item in items]
            # Some readers limit the length of a line.
            separator = ",\n " if len(items) > 20 else ", "
            lines.append(f"{key} = {{{separator.join(items)}}}")
        else:
            lines.append(f"{key} = {_one_line(value)}")
    return "\n".join(lines) + "\n"


def _one_line(value: object) -> str:
    return " ".join(str(value).replace("{", "(").replace("}", ")").split()).lstrip(";")
