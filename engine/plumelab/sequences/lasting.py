"""Leaks that are in every frame, which no comparison between frames can show."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.maps import dilated
from plumelab.methods import auto
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.sequences.reference import Reference

_MOSTLY = 0.5  # of a plume's signal in the frames' mean
_PLAINLY = 3.0  # standard deviations
_FRINGE = 3  # pixels
_ANY_AMOUNT = 30.0  # times a plume's mean signal: more than its densest pixel has


@dataclass(frozen=True, eq=False)
class Lasting:
    findings: Findings  # of method auto, in the frames' mean
    steady: tuple[PlumeFinding, ...]  # those of its plumes that no frame is clear of


def without_lasting_gas(
    reference: Reference, mean: np.ndarray, problem: Problem
) -> tuple[Reference, Lasting]:
    """Where the reference itself holds gas, put the ground that the rest of the view suggests.

    `problem` is that of a cube holding `mean`.
    """
    prepared = prepare(problem)
    findings, scene = auto.run(problem, prepared), prepared.scene
    clutter, bands = scene.clutter, problem.data.band_index
    own = np.searchsorted(np.setdiff1d(range(problem.cube.shape[2]), problem.cube.bad_bands), bands)
    values, counts, steady = reference.values.copy(), reference.counts.copy(), []
    known = np.isfinite(values[..., 0]) & scene.data.valid
    for plume in findings.plumes:
        mask = (findings.plume_id == plume.id) & known
        signal = np.array(plume.fitted if plume.gases else plume.observed)
        if not (mask.any() and signal.size):
            continue
        whitening = clutter.whitening(plume.area)
        matched = whitening @ (signal @ whitening)
        in_mean, left = (
            (each[mask][:, own] - clutter.mean) @ matched for each in (mean, reference.values)
        )
        # Weighted by the signal, since a plume may be bright on sky and dark on ground.
        if left @ in_mean > _MOSTLY * (in_mean @ in_mean):
            steady.append(plume)
        else:
            pattern = in_mean - left  # gas alone, whereas `in_mean` has the ground as well
            level = left @ pattern / np.abs(pattern).sum() / clutter.spread(matched, plume.area)
            if level < _PLAINLY:
                continue
        gases = scene.search.signatures[[problem.chemicals.index(gas) for gas in plume.gases]]
        signals = np.vstack([signal, *(each / np.linalg.norm(each) for each in gases)])
        signals[1:] *= np.linalg.norm(signal)
        filters, spectra = scene.ground_beneath(_ANY_AMOUNT * signals)
        under = dilated(mask, _FRINGE) & known
        pixels = values[under]
        pixels[:, own] = (pixels[:, own] - clutter.mean) @ filters @ spectra + clutter.mean
        values[under], counts[under] = pixels, 1
    return replace(reference, values=values, counts=counts), Lasting(findings, tuple(steady))
