"""An image as its file describes it, before anything is inferred."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from plumelab.model.bands import LineShape
from plumelab.model.cube import ALL, ArraySource, Georeference, PixelSource


@dataclass(frozen=True, eq=False)
class Raster:
    """Bands are in the file's order. Values have its fill masked and its gains applied."""

    source: PixelSource
    band_names: tuple[str, ...] = ()  # empty, or one per band
    georeference: Georeference | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    centres: np.ndarray | None = None  # per band, in `axis_unit`
    widths: np.ndarray | None = None
    axis_unit: str = ""  # as the file words it; empty where it does not say
    value_unit: str = ""  # likewise
    bad_bands: tuple[int, ...] = ()
    synthetic: bool = False
    settled: bool = False  # written by Plumelab, so its units need no checking
    line_shape: LineShape | None = None
    palette_indices: PixelSource | None = None  # of an indexed picture, whose `source` is colours

    @classmethod
    def from_array(
        cls,
        values: ArrayLike,
        band_names: tuple[str, ...] = (),
        georeference: Georeference | None = None,
    ) -> "Raster":
        """Wrap (rows, cols) or (rows, cols, bands) values."""
        return cls(ArraySource(np.atleast_3d(np.asarray(values))), band_names, georeference)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.source.shape

    @property
    def name(self) -> str:
        return self.files[0].name if self.files else "image in memory"

    def read(self, rows: slice = ALL, cols: slice = ALL, bands: slice = ALL) -> np.ndarray:
        return self.source.read(rows, cols, bands)
