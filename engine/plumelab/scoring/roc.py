"""Detection rate against false-alarm rate, as a threshold on a score is lowered."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from plumelab.model.names import name_key

if TYPE_CHECKING:
    from plumelab.results.result import Result

ANY_GAS = "Any gas"
_POINTS = 150  # along each axis; the area is exact


@dataclass(frozen=True, eq=False)
class Roc:
    """From (0, 0) to (1, 1). Each point raises an alarm at scores of `threshold` and above."""

    false_alarm_rate: np.ndarray
    detection_rate: np.ndarray
    threshold: np.ndarray
    area: float


def _sorted_sizes(sizes: np.ndarray, where: np.ndarray) -> np.ndarray:
    """`np.sort(sizes[where])`, without touching the zeros that fill most maps."""
    positive = sizes[where & (sizes != 0)]
    positive.sort()
    ordered = np.zeros(np.count_nonzero(where), sizes.dtype)
    ordered[len(ordered) - len(positive) :] = positive
    return ordered


def roc(gas: np.ndarray, clean: np.ndarray) -> Roc:
    """The curve that separates two sorted, non-empty sets of scores, gas being the higher."""
    # Not scikit-learn's: importing that takes longer than drawing a whole report page.
    # Analysts read the low false-alarm end on a log axis, so that end is kept in detail.
    even = np.linspace(0, 1, _POINTS)
    ranks = np.r_[np.geomspace(1, clean.size, _POINTS) - 1, even * (clean.size - 1)].astype(int)
    levels = clean[::-1][ranks]
    just_above = gas[np.minimum(np.searchsorted(gas, levels, "right"), gas.size - 1)]
    threshold = np.r_[np.inf, levels, just_above, gas[(even * (gas.size - 1)).astype(int)]]
    threshold = np.unique(threshold)[::-1]
    false, detected = (1 - np.searchsorted(side, threshold) / side.size for side in (clean, gas))
    beaten = np.searchsorted(clean, gas) + np.searchsorted(clean, gas, "right")  # ties count half
    return Roc(false, detected, threshold, float(beaten.mean() / (2 * clean.size)))


def result_rocs(result: "Result") -> dict[str, Roc]:
    """Curves for any gas and for each gas that is really present; empty without a truth.

    The score is the size of a detector's output, or else of the inclusion probability, column
    density or coefficient. False alarms are counted on pixels that hold no gas at all.
    """
    candidates = result.scores, result.inclusion, result.coefficients, result.column_density
    layers = next((each for each in candidates if each is not None), None)
    if result.truth is None or layers is None:
        return {}
    truth, analysed = result.truth, result.analysed
    gas = truth.present.largest() & analysed
    clean = analysed & ~gas
    if not (gas.any() and clean.any()):
        return {}
    true_layer = {name_key(name): index for index, name in enumerate(truth.chemicals)}
    # Scores that name no gas mark their alarms in `plume_id`.
    names_gases = result.scores is None or result.plume_id is None
    strongest, curves = np.zeros(gas.shape, layers.dtype), {}

    def curve(score: np.ndarray, holds: np.ndarray) -> Roc:
        return roc(np.sort(score[holds]), _sorted_sizes(score, clean))

    really_present = {
        index: true_layer[key]
        for index, key in enumerate(map(name_key, result.chemicals))
        if names_gases and key in true_layer
    }

    for index in sorted({*layers.occupied, *really_present}):
        score, layer = layers.plane(index), really_present.get(index)
        np.abs(score, out=score)
        if layer is not None and (holds := truth.present.plane(layer) & analysed).any():
            curves[result.labels[index]] = curve(score, holds)
        if result.thresholds:
            score /= result.thresholds[index] or 1.0
        np.maximum(strongest, score, out=strongest)
    return {ANY_GAS: curve(strongest, gas)} | curves
