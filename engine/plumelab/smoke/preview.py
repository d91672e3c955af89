"""Images and errors as pictures, for the window and the report."""

import re

import numpy as np

from plumelab.formats.rasters import Raster
from plumelab.smoke.labels import CLEAR, SMOKE

SMOKE_COLOUR, CLEAR_COLOUR = "#e69f00", "#56b4e9"
# In the order of `error_classes`.
ERROR_COLOURS = {"found": "#009e73", "missed": "#f0e442", "false alarm": "#e8467c"}

_NAMED_COLOURS = (
    (r"(.*_)?r(ed)?", r"(.*_)?g(reen)?", r"(.*_)?b(lue)?"),
    ("rtoa_b3", "rtoa_b2", "rtoa_b1"),  # Himawari
    ("1", "4", "3"),  # MODIS
    ("b0?4", "b0?3", "b0?2"),  # Sentinel-2 and Landsat 8
)


def colour_bands(raster: Raster) -> tuple[int, ...]:
    """The bands to show as red, green and blue: true colour where they can be recognised."""
    count = raster.shape[2]
    for patterns in _NAMED_COLOURS:
        found = [
            band
            for pattern in patterns
            for band, name in enumerate(raster.band_names)
            if re.fullmatch(pattern, name, re.IGNORECASE)
        ]
        if len(found) == 3:
            return tuple(found)
    return (0, 1, 2) if count in (3, 4) else (count - 1, count // 2, 0)


def colour_picture(
    raster: Raster, bands: tuple[int, ...] | None = None, step: int = 1
) -> np.ndarray:
    """(rows, cols, 3) bytes from every `step`th pixel, each band stretched; black where missing."""
    every = slice(None, None, step)
    channels = []
    for band in bands or colour_bands(raster):
        plane = raster.read(every, every, slice(band, band + 1))[..., 0]
        sample = plane.ravel()[:: plane.size // 50_000 | 1]
        sample = sample[np.isfinite(sample)]
        low, high = map(float, np.percentile(sample, [0.5, 99.5])) if sample.size else (0, 1)
        scaled = np.nan_to_num((plane - low) * (255 / (high - low or 1)))
        channels.append(scaled.clip(0, 255).astype(np.uint8))
    return np.dstack(channels)


def error_classes(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """1 found, 2 missed, 3 false alarm; 0 for the rest."""
    cases = (SMOKE, SMOKE), (SMOKE, CLEAR), (CLEAR, SMOKE)
    classes = np.zeros(labels.shape, np.uint8)
    for number, (truth, call) in enumerate(cases, 1):
        classes[(labels == truth) & (mask == call)] = number
    return classes
