"""One absorption spectrum of one chemical."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plumelab.model.names import gas_label
from plumelab.model.synonyms import molar_mass

# Relative errors of a spectrum's shape and strength, on a sensor's bands.
CALIBRATED_UNCERTAINTY = 0.03  # PNNL, NIST's quantitative database, HITRAN
SINGLE_CELL_UNCERTAINTY = 0.1  # one sample's spectrum, with the baseline taken off
CHART_UNCERTAINTY = 0.3  # traced from paper, or modelled with no measurement to check against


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
    uncertainty: float = CALIBRATED_UNCERTAINTY  # relative, in shape and strength

    def __repr__(self) -> str:
        span = " to ".join(f"{each:.0f}" for each in (*self.wavenumber[:1], *self.wavenumber[-1:]))
        return f"<Signature of {self.label}: {len(self.wavenumber):,} points, {span} cm⁻¹>"

    @property
    def label(self) -> str:
        return gas_label(self.name, self.modelled)

    @property
    def molar_mass(self) -> float | None:
        """g/mol, if the gas or its formula is known."""
        return molar_mass(self.name, self.cas, self.formula)
