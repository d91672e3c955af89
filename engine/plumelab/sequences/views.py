"""Images of a sequence: a frame, its difference from another, and an average of frames."""

from collections.abc import Iterable

import numpy as np

from plumelab.model.cube import Cube, row_blocks
from plumelab.sequences.alignment import align


def frame_image(cube: Cube, band: int | None = None) -> np.ndarray:
    """One band, or the mean of the bands that are not marked bad."""
    if band is not None:
        return np.array(cube.band(band))
    rows, cols, bands = cube.shape
    good = np.setdiff1d(np.arange(bands), cube.bad_bands)
    blocks = (cube.read(block)[..., good] for block in row_blocks(rows, cols * bands))
    return np.vstack([np.ma.masked_invalid(each).mean(2).filled(np.nan) for each in blocks])


def difference(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """After allowing for shake and drift."""
    return image - align(reference, image).apply(reference)


def average(image: np.ndarray, others: Iterable[np.ndarray]) -> np.ndarray:
    """Of an image and others, each aligned with it."""
    total, count = np.nan_to_num(image), np.isfinite(image).astype(np.float32)
    for other in others:
        aligned = align(other, image).apply(other)
        total += np.nan_to_num(aligned)
        count += np.isfinite(aligned)
    return total / np.where(count, count, np.nan)
