"""The plug-in step: with β fixed, choose the smoothing that best predicts held-out images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from plumelab.core.curve import Curve
from plumelab.core.monitor import Monitor
from plumelab.mrf.grid import Couplings
from plumelab.mrf.variants import VARIANTS
from plumelab.smoke.scores import ImageScore, PixelCounts
from plumelab.smoke.settings import SmokeSettings
from plumelab.smoke.smoothing import Smoothing

UNIFORM_CURVE, ADAPTIVE_CURVE = "Uniform λ", "Adaptive λ"
# In ±1 coding. Gibbs chains stop mixing beyond about 2, whereas a graph cut goes on smoothing.
_COUPLINGS = {
    "most-probable": (0, 0.25, 0.5, 1, 1.5, 2, 3, 4.5, 7, 10),
    "marginal": (0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.25, 1.5, 1.75, 2),
}


@dataclass(frozen=True, eq=False)
class HeldOut:
    """An image's log odds under a β that never saw it."""

    name: str
    log_odds: np.ndarray
    edges: Couplings | None
    labels: np.ndarray

    def counts(self, smoothing: Smoothing) -> PixelCounts:
        return PixelCounts.of(self.labels, smoothing.mask(self.log_odds, self.edges))

    def score(self, smoothing: Smoothing) -> ImageScore:
        return ImageScore(self.name, self.counts(Smoothing()), self.counts(smoothing))


def tune(
    images: Sequence[HeldOut], prevalence: float, settings: SmokeSettings, monitor: Monitor
) -> tuple[Smoothing, dict[str, Curve]]:
    """`prevalence` is the log odds of smoke over all pixels.

    The intercept already counts it once per pixel and smoothing counts it again, which erodes
    the rarer class; a shift of the intercept compensates.
    """
    variant = VARIANTS[settings.variant]
    couplings = [value / variant.half_range**2 for value in _COUPLINGS[settings.decision]]
    if settings.coupling is not None:
        couplings = [settings.coupling]
    shifts = [0.0]
    if settings.shift:
        reach = np.copysign(max(abs(prevalence), 1), -prevalence)
        shifts = [float(reach * share) for share in (0.5, 0, 0.25, 0.75, 1, -0.25)]
    forms = (False, True) if settings.adaptive else (False,)
    all_counts: dict[Smoothing, PixelCounts] = {}
    most = (len(forms) + 1) * len(couplings) + len(shifts)

    def loss(smoothing: Smoothing) -> float:
        if smoothing not in all_counts:
            parts = []
            for done, image in enumerate(images):
                monitor.step("Tuning λ", min((len(all_counts) + done / len(images)) / most, 1))
                parts.append(image.counts(smoothing))
            all_counts[smoothing] = PixelCounts.pooled(parts)
        counts = all_counts[smoothing]
        return float(np.nan_to_num(counts.error if settings.criterion == "error" else -counts.iou))

    def trace(base: Smoothing) -> list[Smoothing]:
        row = [replace(base, coupling=float(coupling)) for coupling in couplings]
        for count in range(1, len(row) + 1):
            show(row[:count])
        return row

    def show(row: list[Smoothing], chosen: Smoothing | None = None) -> None:
        name = ADAPTIVE_CURVE if row[0].adaptive else UNIFORM_CURVE
        curves[name] = Curve(
            "coupling λ",
            "held-out error rate" if settings.criterion == "error" else "held-out IoU",
            tuple(smoothing.coupling for smoothing in row),
            tuple(abs(loss(smoothing)) for smoothing in row),
            chosen.coupling if chosen and chosen in row else None,
        )
        monitor.curve(name, curves[name])

    curves: dict[str, Curve] = {}
    best = min(trace(Smoothing(0, shifts[0], False, variant, settings.decision)), key=loss)
    best = min((replace(best, shift=shift) for shift in shifts), key=loss)
    rows = [trace(replace(best, adaptive=adaptive)) for adaptive in forms]
    best = min((smoothing for row in rows for smoothing in row), key=loss)
    for row in rows:
        show(row, best)
    return best, curves
