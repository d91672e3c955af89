"""Judging and measuring pixels that something else has outlined: a user, or another method."""

from dataclasses import replace

import numpy as np

from plumelab.methods.auto.naming import first_naming, named_as
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.tracing import Trace, refitted
from plumelab.methods.auto.verdict import Judged, by_behaviour, by_spectrum, promising

_FEWEST_TO_PROFILE = 16  # pixels


def judged_region(scene: Scene, footprint: Footprint) -> Judged:
    """By the survey's judgement, for an outline that is not to change."""
    naming = first_naming(scene, footprint)
    trace = Trace(scene.near(footprint), footprint, naming) if naming else None
    if trace and promising(trace.naming) and footprint.area >= _FEWEST_TO_PROFILE:
        trace = refitted(refitted(trace))
    judged = (trace and by_spectrum(trace)) or by_behaviour(scene, footprint, trace)
    return judged if judged.gases else replace(judged, footprint=footprint)


def measured_region(scene: Scene, footprint: Footprint, gases: tuple[int, ...]) -> Judged:
    """As a plume of these gases, whatever the library's own best account is.

    The verdict is "poor fit" unless the judgement would name the same gases.
    """
    own = judged_region(scene, footprint)
    if own.gases == frozenset(gases):
        return own
    start = own.trace.footprint if own.trace else footprint
    near = scene.near(footprint)
    trace = Trace(near, start, named_as(near, start, tuple(sorted(gases))))
    if np.count_nonzero(footprint.mask) >= _FEWEST_TO_PROFILE:
        trace = refitted(trace, search=False)
    instead = " and ".join(scene.model.names[gas] for gas in sorted(own.gases))
    reason = f"Its spectrum fits {instead} better." if instead else own.reason
    return Judged(near, trace.footprint, "poor fit", reason, trace)
