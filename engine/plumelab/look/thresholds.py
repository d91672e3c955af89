"""A detector's alarms at another threshold, from the scores that it kept."""

import math
from dataclasses import replace

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.findings import THRESHOLD_SCALE
from plumelab.model.gas_lookup import gas_index
from plumelab.model.layers import Layers
from plumelab.results.result import Result

_NOTE = "The threshold was set by hand"


def with_threshold(result: Result, threshold: float, gas: str = "") -> Result:
    """The result with alarms where the size of `gas`'s score passes `threshold`.

    Other gases' thresholds move in proportion, so that they still share the false alarms.
    """
    if result.scores is None or not result.thresholds:
        raise PlumelabError(f"Method {result.settings.method} has no scores to threshold.")
    if not gas and len(result.thresholds) > 1:
        raise PlumelabError("Say which gas's score the threshold is for.")
    one = len(result.thresholds) == 1
    now = result.thresholds[0 if one else gas_index(gas, result.chemicals, result.not_searched)]
    if not (0 < threshold < math.inf and now > 0):
        raise PlumelabError("A threshold must be a positive number.")
    levels = tuple(each * threshold / now for each in result.thresholds)
    alarms = Layers(result.scores.shape, bool)
    for index, patches in result.scores.patches.items():
        for (rows, cols), scores in patches:
            alarms.add(index, np.abs(scores) > levels[index], (rows.start, cols.start))
    if result.plume_id is None:
        # Those spectra were averaged over the earlier alarms.
        result = replace(result, present=alarms, gas_spectra={})
    else:
        from scipy.ndimage import label

        result = replace(result, plume_id=label(alarms.plane(0), np.ones((3, 3)))[0])
    scale = result.chosen.get(THRESHOLD_SCALE, 1.0) * threshold / now
    chosen = {name: value for name, value in result.chosen.items() if name != THRESHOLD_SCALE}
    notes = [note for note in result.notes if not note.startswith(_NOTE)]
    if not math.isclose(scale, 1):
        chosen[THRESHOLD_SCALE] = scale
        notes.append(
            f"{_NOTE}, to {scale:.3g} times that for a false-alarm rate of "
            f"{result.settings.false_alarm_rate:g}. A replay gives the calibrated one."
        )
    return replace(result, thresholds=levels, chosen=chosen, notes=tuple(notes))
