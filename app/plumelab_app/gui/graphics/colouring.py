"""From numbers to colours."""

import functools

import numpy as np
from PySide6.QtGui import QColor, QImage

from plumelab.reports.plots import stretch as stretch
from plumelab_app.gui.graphics.drawings import Picture


@functools.cache
def colour_table(name: str) -> np.ndarray:
    """(256, 4) RGBA bytes of a matplotlib colour map, so that screen and print agree."""
    if name == "gray":  # the first image should not wait for matplotlib's import
        return np.c_[(np.arange(256),) * 3 + (np.full(256, 255),)].astype(np.uint8)
    from matplotlib import colormaps

    return (255 * colormaps[name](np.linspace(0, 1, 256))).round().astype(np.uint8)


def rgba(colour: str, alpha: int = 255) -> tuple[int, int, int, int]:
    parsed = QColor(colour)
    return parsed.red(), parsed.green(), parsed.blue(), alpha


def tint(mask: np.ndarray, colour: str, alpha: int = 255) -> Picture:
    """One colour where `mask` is set, and clear elsewhere."""
    ink = np.array(rgba(colour, alpha), np.uint8).view(np.uint32)
    return Picture((mask.astype(bool, copy=False) * ink)[..., None].view(np.uint8))


def to_bytes(values: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    low, high = levels
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = (values.astype(np.float32) - low) * np.float32(255 / ((high - low) or 1))
    return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def to_image(picture: Picture) -> QImage:
    values = picture.values
    if values.ndim == 2:
        packed = colour_table(picture.colour_map).view(np.uint32)[:, 0]
        coloured = packed[to_bytes(values, picture.levels)] * ~np.isnan(values)
        values = np.ascontiguousarray(coloured)[..., None].view(np.uint8)
    values = np.ascontiguousarray(values)
    rows, cols, channels = values.shape
    layout = QImage.Format.Format_RGBA8888 if channels == 4 else QImage.Format.Format_RGB888
    # The conversion copies, so the image outlives the array, and gives the fastest form to draw.
    return QImage(values.data, cols, rows, cols * channels, layout).convertToFormat(
        QImage.Format.Format_ARGB32_Premultiplied
    )
