"""What a method reports. Chemicals are numbered in the order of the run's candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec
import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.wording import counted, number, percent
from plumelab.model.emission import Emission
from plumelab.model.layers import Layers
from plumelab.model.review import Given, Status

Verdict = Literal["named", "poor fit", "unidentified", "surface", "air", "sensor", "nothing"]
"""The first three are gas. "nothing" is for a pixel or region that is like its background."""
GAS_VERDICTS = ("named", "poor fit", "unidentified")
LIMIT_SIDE = 10  # pixels; detection limits are for a square plume of this side
THRESHOLD_SCALE = "threshold over the calibrated one"  # in `chosen`, if it was set by hand
MAP_UNITS = {
    "present": "",
    "inclusion": "",
    "most_probable": "",
    "coefficients": "",
    "column_density": "ppm m",
    "scores": "",
}
"""The fields of `Findings` that hold a map for each gas."""


def area_trace(chemical: str) -> str:
    """The name of a sampler's trace of the pixels that hold a chemical."""
    return f"area: {chemical}"


class Amount(msgspec.Struct, frozen=True):
    """A plume's mean column density of one gas, with a 90% interval, in ppm·m."""

    mean: float
    low: float
    high: float | None  # None where the data set no upper limit
    peak: float


class Mixture(msgspec.Struct, frozen=True):
    chemicals: tuple[str, ...]
    probability: float


class PlumeFinding(msgspec.Struct, frozen=True, kw_only=True):
    """A plume, a candidate that is not gas, or the explanation of a pixel or drawn region.

    Spectra are on the bands used.
    """

    id: int  # its value in `plume_id`; 0 for anything but a plume
    area: int  # pixels
    centre: tuple[float, float]  # row, column
    outline: tuple[tuple[tuple[float, float], ...], ...] = ()  # closed rings of (row, column)
    signal_to_noise: float
    identified: bool  # False where no mixture in the library explains it
    verdict: Verdict = "named"
    reason: str = ""  # for the verdict, in a sentence or two
    mixtures: tuple[Mixture, ...] = ()  # the most probable first; no chemicals means "no gas"
    inclusion: dict[str, float] = {}
    alternatives: dict[str, tuple[str, ...]] = {}  # gas: look-alikes the data cannot rule out
    amounts: dict[str, Amount] = {}
    temperature: float | None = None  # kelvin, as used for the amounts
    source_temperature: float | None = None  # kelvin, where it cools from there to `temperature`
    temperature_basis: str = ""  # "given", "fitted" or "assumed"
    contrast: float | None = None  # plume minus ground, kelvin
    observed: tuple[float, ...] = ()  # mean radiance minus background
    fitted: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()  # such as "only amount × contrast is identifiable"

    source: tuple[float, float] | None = None  # row, column; None if its shape shows none
    heading: float | None = None  # where the gas goes: degrees clockwise from the image's top
    source_note: str = ""  # why there is no source, or why it is in doubt
    emission: Emission | None = None  # on every plume of a run made since 0.2.0

    name: str = ""  # the analyst's; like `comment`, plain text that must be escaped
    comment: str = ""
    status: Status = "unreviewed"
    """A "rejected" plume is in `Findings.rejected` with id 0, and keeps the method's verdict."""
    changes: tuple[str, ...] = ()  # what the analyst changed, such as "outline redrawn"
    given: Given = Given()
    former_id: int = 0  # of a plume that the analyst rejected

    @property
    def gases(self) -> tuple[str, ...]:
        """Those that it is said to hold: none if it is unidentified."""
        return self.mixtures[0].chemicals if self.identified and self.mixtures else ()

    def __repr__(self) -> str:
        row, col = self.centre
        facts = [
            f"{self.verdict}, {counted(self.area, 'pixel')} at row {row:.0f}, column {col:.0f}"
        ]
        if self.identified and self.mixtures:
            best = self.mixtures[0]
            facts.append(f"{' + '.join(best.chemicals) or 'no gas'} ({percent(best.probability)})")
        facts += [f"{name} {number(each.mean)} ppm·m" for name, each in self.amounts.items()]
        return f"<PlumeFinding {self.id}: {'; '.join(facts)}>"


class Diagnostic(msgspec.Struct, frozen=True):
    """One trace's convergence after warm-up. The figures are None for a constant trace."""

    name: str
    rhat: float | None  # rank-normalised, split
    gelman_rubin: float | None  # the thesis's figure
    effective_draws: float | None
    monitored: bool  # whether the stopping rule looks at it


class Convergence(msgspec.Struct, frozen=True):
    converged: bool
    verdict: str  # one plain sentence
    sweeps: int = 0  # per chain
    warm_up: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()

    def __repr__(self) -> str:
        return f"<Convergence: {self.verdict}>"


@dataclass(eq=False)
class Findings:
    """Every map has the cube's rows and columns, even if only a region was analysed."""

    present: Layers  # bool: the decision
    inclusion: Layers | None = None
    most_probable: Layers | None = None  # bool: each pixel's most probable mixture
    coefficients: Layers | None = None  # of the linear model: contrast × amount, never ppm·m
    column_density: Layers | None = None  # ppm·m
    scores: Layers | None = None  # a detector's: a layer per chemical, or one for any gas
    thresholds: tuple[float, ...] = ()  # one per layer of `scores`
    plume_id: np.ndarray | None = None  # 0 for none; also marks alarms that name no gas
    plumes: tuple[PlumeFinding, ...] = ()  # by id: strongest first; a review may leave gaps
    rejected: tuple[PlumeFinding, ...] = ()  # candidates that are not gas, strongest first
    thermal_contrast: np.ndarray | None = None  # plume minus ground, kelvin
    detection_limits: dict[str, float] = field(default_factory=dict)  # ppm·m; earned negatives
    withheld_limits: dict[str, str] = field(default_factory=dict)
    """For each gas that was searched for, and neither named nor ruled out: the reason."""
    not_searched: dict[str, str] = field(default_factory=dict)
    """The library's gases that were not chosen, or that the run left out, each with the reason."""
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (chains, sweeps)
    curves: dict[str, Curve] = field(default_factory=dict)
    convergence: Convergence | None = None  # iterative methods only
    chosen: dict[str, float] = field(default_factory=dict)  # values picked from the data
    notes: tuple[str, ...] = ()
    sampler_state: dict[str, np.ndarray] = field(default_factory=dict)  # to resume or extend

    def __repr__(self) -> str:
        alarms = counted(int(np.count_nonzero(self.alarms())), "pixel")
        return f"<Findings: alarms in {alarms}, {counted(len(self.plumes), 'plume')}>"

    def name_maps(self, chemicals: tuple[str, ...], not_searched: Mapping[str, str]) -> None:
        """Let each map be had by its gas's name."""
        for name in MAP_UNITS:
            # A detector that marks `plume_id` has one score, for any gas.
            anonymous = name == "scores" and self.plume_id is not None
            if (layers := getattr(self, name)) is not None and not anonymous:
                setattr(self, name, replace(layers, names=chemicals, not_searched=not_searched))

    def alarms(self) -> np.ndarray:
        """Where anything was found, named or not."""
        named = self.present.largest()
        return named if self.plume_id is None else named | self.nameless()

    def nameless(self) -> np.ndarray:
        """The part of `plume_id` outside named plumes, whose pixels `present` speaks for."""
        assert self.plume_id is not None
        named = [plume.id for plume in self.plumes if plume.identified]
        return (self.plume_id > 0) & ~np.isin(self.plume_id, named)
