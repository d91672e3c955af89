"""A sensor's spectral bands."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import counted

LineShape = Literal["gaussian", "sinc"]
LINE_SHAPES: tuple[LineShape, ...] = get_args(LineShape)
# A sinc's full width at half maximum over its resolution, which is centre to first zero.
SINC_WIDTH = 1.2067


@dataclass(frozen=True, eq=False)
class Bands:
    """Band centres and full widths at half maximum, both in µm, in ascending order."""

    wavelength: np.ndarray
    fwhm: np.ndarray
    line_shape: LineShape | None = None  # None where nobody stated it; it is then taken as Gaussian

    def __post_init__(self) -> None:
        if self.line_shape not in (None, *LINE_SHAPES):
            raise PlumelabError(
                f"{self.line_shape!r} is not a line shape; use {' or '.join(LINE_SHAPES)}."
            )

    @classmethod
    def from_centres(
        cls,
        wavelength: ArrayLike,
        fwhm: ArrayLike | None = None,
        line_shape: LineShape | None = None,
    ) -> "Bands":
        """Without widths, the local spacing is a Gaussian's width, or a sinc's resolution."""
        centres = np.asarray(wavelength, float)
        if centres.ndim != 1 or not (np.isfinite(centres) & (centres > 0)).all():
            raise PlumelabError("Wavelengths must be a list of positive numbers.")
        if (np.diff(centres) < 0).any():
            raise PlumelabError("Wavelengths must be in ascending order.")
        if fwhm is None:
            gaps = np.diff(centres)
            # The nearer neighbour sets the width, so that a hole in the range widens no band.
            padded = np.r_[np.inf, np.where(gaps > 0, gaps, np.inf), np.inf]
            nearest = np.minimum(padded[:-1], padded[1:])
            fwhm = np.where(np.isfinite(nearest), nearest, 0.01 * centres)
            fwhm = fwhm * (SINC_WIDTH if line_shape == "sinc" else 1)
        widths = np.broadcast_to(np.asarray(fwhm, float), centres.shape)
        if not (np.isfinite(widths) & (widths > 0)).all():
            raise PlumelabError("Band widths must be positive numbers.")
        return cls(centres, widths.copy(), line_shape)

    @property
    def wavenumber(self) -> np.ndarray:
        """Band centres in cm⁻¹, so descending."""
        return 1e4 / self.wavelength

    def describe(self) -> str:
        if not len(self):
            return "no bands"
        span = f"{self.wavelength[0]:.4g} to {self.wavelength[-1]:.4g} µm"
        return f"{counted(len(self), 'band')} from {span}"

    def __repr__(self) -> str:
        return f"<Bands: {self.describe()}{f', {self.line_shape}' if self.line_shape else ''}>"

    def __len__(self) -> int:
        return len(self.wavelength)

    def __getitem__(self, which: np.ndarray | slice) -> "Bands":
        return Bands(self.wavelength[which], self.fwhm[which], self.line_shape)
