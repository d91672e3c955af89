"""Judging and measuring pixels that something else has outlined: a user, or another method."""

from dataclasses import replace

import numpy as np

from plumelab.methods.auto.identification import first_identification, named_as
from plumelab.methods.auto.retrieval import Retrieval, refitted
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.verdict import Judged, by_behaviour, by_spectrum, promising

_FEWEST_TO_PROFILE = 16  # pixels


def judged_region(scene: SceneModel, footprint: Footprint) -> Judged:
    """By the survey's judgement, for an outline that is not to change."""
    identification = first_identification(scene, footprint)
    retrieval = Retrieval(scene, footprint, identification) if identification else None
    if retrieval and promising(retrieval.identification) and footprint.area >= _FEWEST_TO_PROFILE:
        retrieval = refitted(refitted(retrieval))
    judged = (retrieval and by_spectrum(retrieval)) or by_behaviour(scene, footprint, retrieval)
    return judged if judged.gases else replace(judged, footprint=footprint)


def measured_region(
    scene: SceneModel, footprint: Footprint, gases: tuple[int, ...], own: Judged | None = None
) -> Judged:
    """As a plume of these gases, whatever the library's `own` account of the region is.

    The verdict is "poor fit" unless the judgement would name the same gases.
    """
    own = own or judged_region(scene, footprint)
    if own.gases == frozenset(gases):
        return own
    start = own.retrieval.footprint if own.retrieval else footprint
    retrieval = Retrieval(scene, start, named_as(scene, start, tuple(sorted(gases))))
    if np.count_nonzero(footprint.mask) >= _FEWEST_TO_PROFILE:
        retrieval = refitted(retrieval, search=False)
    instead = " and ".join(scene.model.names[gas] for gas in sorted(own.gases))
    reason = f"Its spectrum fits {instead} better." if instead else own.reason
    return Judged(scene, retrieval.footprint, "poor fit", reason, retrieval)
