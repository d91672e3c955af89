"""Marks on a label map. Points are (row, column), whole numbers being pixel centres."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

Point = tuple[float, float]
Part = tuple[slice, slice]


def _box(points: np.ndarray, reach: float, shape: tuple[int, ...]) -> Part:
    low = np.clip(np.floor(points.min(axis=0) - reach), 0, shape).astype(int)
    high = np.clip(np.ceil(points.max(axis=0) + reach) + 1, 0, shape).astype(int)
    return slice(low[0], high[0]), slice(low[1], high[1])


def stroke(labels: np.ndarray, start: Point, end: Point, diameter: float, label: int) -> Part:
    """Label the pixels within a round brush dragged from `start` to `end`; returns their box."""
    radius = max(diameter / 2, 0.7)  # the thinnest line that has no gaps
    part = _box(np.array([start, end]), radius, labels.shape)
    rows, cols = np.ogrid[part]
    rows, cols = rows - start[0], cols - start[1]
    down, across = end[0] - start[0], end[1] - start[1]
    along = np.clip((rows * down + cols * across) / (down**2 + across**2 or 1), 0, 1)
    labels[part][np.hypot(rows - along * down, cols - along * across) <= radius] = label
    return part


def fill(labels: np.ndarray, outline: Sequence[Point], label: int) -> None:
    """Label the inside of a closed outline."""
    if len(outline) < 3:
        return
    inside = Image.new("1", labels.shape[::-1])
    ImageDraw.Draw(inside).polygon([(round(col), round(row)) for row, col in outline], fill=1)
    labels[np.asarray(inside)] = label


def circle(centre: Point, diameter: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return np.array(centre) + diameter / 2 * np.c_[np.sin(angles), np.cos(angles)]
