"""The black margin of a clipped or reprojected scene, which files often do not declare."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plumelab.model.cube import ALL, PixelSource, row_blocks

_LEAST_CONTACT = 0.1  # of the shorter side; a shadow that merely touches the edge is data


@dataclass(eq=False)
class WithoutBorder:
    """NaN in each connected area that is zero in every band and runs along the image's edge."""

    stored: PixelSource
    found: bool = False  # whether any read so far has met such an area

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.stored.shape

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        values = self.stored.read(rows, cols, bands)
        # Most images have no zero, and are spared the pass that finds the border.
        if not (values[..., :1] == 0).any() or not _black(values).any():
            return values
        border = self._border[rows, cols]
        if not (values[border] == 0).any():
            return values
        self.found = True
        return np.where(border[..., None], np.float32(np.nan), values)

    @cached_property
    def _border(self) -> np.ndarray:
        from scipy import ndimage

        rows, cols, bands = self.shape
        blocks = row_blocks(rows, cols * bands)
        black = np.concatenate([_black(self.stored.read(block, ALL, ALL)) for block in blocks])
        areas, count = ndimage.label(black)
        edge = np.concatenate([areas[0], areas[-1], areas[1:-1, 0], areas[1:-1, -1]])
        is_border = np.bincount(edge, minlength=count + 1) > _LEAST_CONTACT * min(rows, cols)
        return is_border[areas] & black


def _black(values: np.ndarray) -> np.ndarray:
    """Pixels with no band above or below zero; a band may be missing."""
    return np.asarray(~(np.abs(values) > 0).any(axis=2))
