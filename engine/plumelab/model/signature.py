"""One absorption spectrum of one chemical."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Signature:
    """`absorption` is in natural-log units per ppm·m, at each ascending `wavenumber` (cm⁻¹)."""

    name: str
    wavenumber: np.ndarray
    absorption: np.ndarray
    source: str = ""  # for people, such as "PNNL, 25 °C"
    path: Path | None = None
    formula: str = ""
    cas: str = ""
    modelled: bool = False  # an approximation, to be marked wherever it appears
    quantitative: bool = True  # False where the scale is arbitrary: it names but cannot measure

    def __repr__(self) -> str:
        span = " to ".join(f"{each:.0f}" for each in (*self.wavenumber[:1], *self.wavenumber[-1:]))
        return f"<Signature of {self.label}: {len(self.wavenumber):,} points, {span} cm⁻¹>"

    @property
    def label(self) -> str:
        return f"{self.name} (modelled)" if self.modelled else self.name
