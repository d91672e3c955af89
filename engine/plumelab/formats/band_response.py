"""What a file says of its bands' widths and line shape."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from plumelab.formats.envi_header import Header
from plumelab.formats.reading import text_of
from plumelab.formats.variables import numbers_in
from plumelab.model.bands import LINE_SHAPES, LineShape

_SENSOR_KEYS = ("sensor", "sensortype", "sensorname", "instrument", "instrumentname")
_TELOPS = re.compile(r"(?i)telops|hyper[- ]?cam")
_INTERFEROMETER = re.compile(r"(?i)interferomet|michelson|fourier|ft-?ir|(?<![a-z])i?fts(?![a-z])")
_WIDTH_PER_SIGMA = np.sqrt(8 * np.log(2))


def line_shape_in(fields: Mapping[str, Any], notes: list[str]) -> LineShape | None:
    """From a header's, or a file's own, fields: as they state it, or as their sensor implies."""
    by_key = {re.sub(r"[ _]", "", key.lower()): value for key, value in fields.items()}

    def text(*keys: str) -> str:
        return " ".join(text_of(by_key[key]) for key in keys if key in by_key).strip()

    if stated := text("lineshape"):
        for shape in LINE_SHAPES:
            if stated.lower() == shape:
                return shape
        notes.append(f"The line shape “{stated[:40]}” is neither gaussian nor sinc: it is ignored.")
    sensor = text(*_SENSOR_KEYS)
    # A description may name an interferometer for other reasons, such as a library that was used.
    if _INTERFEROMETER.search(sensor) or _TELOPS.search(f"{sensor} {text('description')}"):
        return "sinc"
    return None


def header_widths(header: Header, centres: np.ndarray | None) -> np.ndarray | None:
    """Full widths at half maximum, in the unit of `centres`.

    Mako's headers give each band's `sigma` instead, or `broadcoef`: the width in band spacings, as
    a polynomial in the band's index, constant term first.
    """
    if (widths := header.numbers("fwhm")) is not None or centres is None or len(centres) < 2:
        return widths
    sigma, broadening = (numbers_in(header.get(key, "")) for key in ("sigma", "broadcoef"))
    if sigma is not None and len(sigma) == len(centres):
        return _WIDTH_PER_SIGMA * sigma
    if broadening is None:
        return None
    with np.errstate(all="ignore"):  # widths that make no sense are noted when the cube is opened
        spacings = np.polyval(broadening[::-1], np.arange(len(centres)))
        return spacings * np.abs(np.gradient(centres))
