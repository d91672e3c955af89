"""The leaks that the frames show together, and the gas that is in every one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from plumelab.background.maps import blurred, dilated
from plumelab.core.wording import listed
from plumelab.methods import auto
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.results import plume_findings
from plumelab.methods.auto.scene import SceneModel
from plumelab.methods.auto.survey import PlumeSurvey
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings, PlumeFinding
from plumelab.sequences.alignment import UNMOVED
from plumelab.sequences.derived import DerivedProblem
from plumelab.sequences.leaks import KnownLeak, follow
from plumelab.sequences.reference import Learned, Reference

_MOSTLY = 0.5  # of a plume's signal in the frames' mean
_AGREEING = 3  # frames; so many that agree, while gas moves in the others, are clear of it
_SMOOTHING = 2.0  # pixels
_REACH = 6  # pixels: how far steady gas may lie from what vouches for it
_ALIKE = 0.05  # relative: spectra that differ less are one
_FRINGE = 3  # pixels
_ANY_AMOUNT = 30.0  # times a plume's mean signal: more than its densest pixel has


@dataclass(frozen=True, eq=False)
class Lasting:
    findings: Findings  # of method auto, in what every frame has taken out
    steady: tuple[tuple[PlumeFinding, np.ndarray], ...]  # plumes that no frame is clear of; masks
    cautions: tuple[str, ...]  # of plumes that never change, and that one frame does not show


def changing_leaks(learned: Learned, first: Problem) -> list[KnownLeak]:
    """Those that the frames with gas show together, against the frames without."""
    reference = learned.reference
    values = reference.on_plain_ground(learned.change, reference.values)
    scene, screening, _ = prepare(DerivedProblem.of(first, values))
    # The frames were sorted by what they show, and each way to sort them is a chance for noise.
    scene = replace(scene, places=scene.places * 2 ** len(reference.clear))
    survey = PlumeSurvey(scene, first.monitor, lambda: None)
    survey.run(screening.candidates + scene.search.candidates(scene.search.cells.scales[:1]))
    return [KnownLeak.of(plume, UNMOVED) for plume in survey.plumes.values() if plume.gases]


def without_lasting_gas(
    learned: Learned, leaks: list[KnownLeak], first: Problem
) -> tuple[Reference, Lasting]:
    """Where the reference itself holds gas, put the ground that the rest of the view suggests."""
    reference, problem = learned.reference, DerivedProblem.of(first, learned.mean)
    prepared = prepare(problem)
    findings, scene = auto.run(problem, prepared), prepared.scene
    values = reference.values.copy()

    def take_out(plume: PlumeFinding, mask: np.ndarray, names: Sequence[str]) -> None:
        """Only along the gases' own spectra, so that all else about the ground still cancels."""
        signal, under = _signal(plume), dilated(mask, _FRINGE) & scene.data.valid
        gases = scene.search.signatures[[problem.chemicals.index(gas) for gas in names]]
        signals = [each * np.linalg.norm(signal) / np.linalg.norm(each) for each in gases]
        signals += [signal] * (set(names) == set(plume.gases))
        filters, spectra = scene.ground_beneath(_ANY_AMOUNT * np.array(signals))
        centred, whitening = values[under] - scene.clutter.mean, scene.clutter.whitening(1)
        excess = (centred - centred @ filters @ spectra) @ whitening
        values[under] -= excess @ np.linalg.pinv(signals @ whitening, _ALIKE) @ signals

    @cache
    def in_one_frame() -> np.ndarray:
        return np.asarray(auto.run(first).plume_id) > 0

    steady, cautions = [], []
    moving = {leak: dilated(leak.ground, _REACH) for leak in leaks}
    for plume, mask in _in_reference(findings, scene, learned):
        # Gas in the open air moves. Ground does not, and gets no likelier for being seen again.
        alike = (leak for leak in leaks if set(leak.names) & set(plume.gases))
        if leak := next((each for each in alike if moving[each][mask].mean() > _MOSTLY), None):
            steady.append((plume, mask & moving[leak]))
            take_out(*steady[-1], leak.names)
        elif in_one_frame()[mask].any():
            steady.append((plume, mask & dilated(in_one_frame(), _REACH)))
            take_out(*steady[-1], plume.gases)
        else:
            cautions.append(_caution(plume))
    # A leak that is known from its puffs takes less to see in the mean.
    for leak in leaks:
        never_clear = np.quantile(reference.counts[leak.ground], 0.25) < _AGREEING
        if seen := never_clear and follow(scene, leak, UNMOVED):
            fainter = plume_findings([seen[0]], problem.spectra, scene.data.shape, scene.thermal)
            for plume, mask in _in_reference(fainter, scene, learned):
                take_out(plume, mask & moving[leak], leak.names)
    if len(steady) < len(findings.plumes) and not cautions:
        # The mean of a plume that comes and goes fits poorly, which is no doubt about the rest.
        findings = auto.run(DerivedProblem.of(first, reference.values.copy()))
    lasting = Lasting(findings, tuple(steady), tuple(cautions))
    return replace(reference, values=values), lasting


def _caution(plume: PlumeFinding) -> str:
    row, col = plume.centre
    return (
        f"The frames' mean shows what may be {listed(plume.gases) or 'an unknown gas'} about row "
        f"{row:.0f}, column {col:.0f}. It never changes and the first frame alone does not show "
        "it, so it is taken for ground, but it is not ruled out."
    )


def _signal(plume: PlumeFinding) -> np.ndarray:
    return np.array(plume.fitted if plume.gases else plume.observed)


def _in_reference(
    findings: Findings, scene: SceneModel, learned: Learned
) -> Iterator[tuple[PlumeFinding, np.ndarray]]:
    """Those of the mean's plumes that are mostly in the reference too, each with its mask."""
    clutter = scene.clutter
    assert findings.plume_id is not None
    for plume in findings.plumes:
        mask, signal = findings.plume_id == plume.id, _signal(plume)
        if not (mask.any() and signal.size):
            continue
        whitening = clutter.whitening(plume.area)
        matched = whitening @ (signal @ whitening)
        in_mean, left = np.zeros((2, *mask.shape))
        for scores, values in ((in_mean, learned.mean), (left, learned.reference.values)):
            scores[mask] = (values[mask] - clutter.mean) @ matched
        # Weighted by the signal, since a plume may be bright on sky and dark on ground. That is
        # smoothed, since the two share their noise.
        pattern = blurred(in_mean, _SMOOTHING)
        if np.vdot(left, pattern) > _MOSTLY * np.vdot(in_mean, pattern):
            yield plume, mask
