"""Method auto on one steadied frame, with its plumes numbered as their leaks are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.regions import measured_region
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.survey import PlumeSurvey
from plumelab.methods.auto.verdict import Judged
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.findings import Findings
from plumelab.sequences.alignment import Alignment
from plumelab.sequences.lasting import Lasting
from plumelab.sequences.numbering import Numbering

_NOTE = (
    "This is a frame of a sequence. What the other frames show to be lasting was taken out first, "
    "and the background recorded here is what remained."
)
_STEADY = "It is in the frames' mean, and no frame is clear of it."


@dataclass(eq=False)
class SteadiedProblem(Problem):
    """A steadied frame no longer shows the air's lines, so it is told what the view's are."""

    view: Problem | None = None

    @cached_property
    def atmosphere(self) -> Atmosphere | None:
        assert self.view
        if self.view.atmosphere is None:
            return None
        known = self.view.data.band_index
        return self.view.atmosphere[np.searchsorted(known, self.data.band_index)]


def search_frame(
    problem: Problem, alignment: Alignment, lasting: Lasting, numbering: Numbering
) -> Findings:
    scene, screening, artefacts = prepare(problem)
    cells = scene.search.cells
    survey = PlumeSurvey(scene, problem.monitor, lambda: None)
    survey.run(screening.candidates + scene.search.candidates(cells.scales[:1]))
    found = sorted(survey.plumes.values(), key=lambda each: -each.footprint.area)
    found += _missed(scene, found, alignment, lasting, problem.chemicals)
    pieces: dict[int, list[Judged]] = {}
    for plume in found:
        number = numbering.number(alignment.moved_back(_mask(plume, scene)), plume.gases)
        pieces.setdefault(number, []).append(plume)
    survey.plumes = {number: _as_one(scene, each) for number, each in pieces.items()}

    findings = plume_findings(
        survey.plumes.values(), problem.spectra, scene.data.shape, scene.thermal
    )
    _renumber(findings, {number: _mask(each, scene) for number, each in survey.plumes.items()})
    add_negatives(findings, survey, problem.spectra)
    _allow_for_steady_gas(findings, lasting.findings)
    problem.notes += [_NOTE, *artefacts.report(corrected=True)]
    return FindingsWithBackground(
        **vars(findings),
        background=scene.clutter.background(),
        background_mask=cells.enlarged(scene.clean) & problem.data.valid,
    )


def _mask(plume: Judged, scene: SceneModel) -> np.ndarray:
    mask = np.zeros_like(scene.analysed)
    mask[plume.footprint.window] = plume.footprint.mask
    return mask


def _missed(
    scene: SceneModel,
    found: list[Judged],
    alignment: Alignment,
    lasting: Lasting,
    names: tuple[str, ...],
) -> list[Judged]:
    """A steady leak may be too faint for one frame, which is no reason to call that frame clear."""
    taken = np.any([~scene.analysed, *(_mask(each, scene) for each in found)], axis=0)
    whole, missed = np.s_[0 : taken.shape[0], 0 : taken.shape[1]], []
    assert lasting.findings.plume_id is not None
    for plume in lasting.steady:
        mask = alignment.moved(lasting.findings.plume_id == plume.id, False) & scene.analysed
        if not mask.any() or (mask & taken).any():
            continue
        footprint = Footprint.of(whole, mask).only(mask)
        gases = tuple(names.index(gas) for gas in plume.gases)
        missed.append(
            measured_region(scene, footprint, gases)
            if gases
            else Judged(scene, footprint, "unidentified", _STEADY)
        )
    return missed


def _as_one(scene: SceneModel, pieces: list[Judged]) -> Judged:
    """The pieces of one leak, the largest first, as one plume of all their gases."""
    if len(pieces) == 1:
        return pieces[0]
    footprint = pieces[0].footprint
    for piece in pieces[1:]:
        footprint = footprint.joined(piece.footprint)
    if gases := frozenset().union(*(piece.gases for piece in pieces)):
        return measured_region(scene, footprint, tuple(gases))
    return Judged(scene, footprint, pieces[0].verdict, pieces[0].reason, pieces[0].retrieval)


def _renumber(findings: Findings, masks: dict[int, np.ndarray]) -> None:
    assert findings.plume_id is not None
    numbers, free = np.zeros(len(findings.plumes) + 1, np.int32), dict(masks)
    for plume in findings.plumes:
        own = findings.plume_id == plume.id
        numbers[plume.id] = best = max(free, key=lambda number: free[number][own].sum())
        del free[best]
    findings.plume_id = numbers[findings.plume_id]
    renumbered = (replace(plume, id=int(numbers[plume.id])) for plume in findings.plumes)
    findings.plumes = tuple(sorted(renumbered, key=lambda plume: plume.id))


def _allow_for_steady_gas(findings: Findings, in_mean: Findings) -> None:
    """Gas that never changes is taken out with the ground, so limits must hold in the mean too."""
    for name, limit in list(findings.detection_limits.items()):
        if name in in_mean.detection_limits:
            findings.detection_limits[name] = max(limit, in_mean.detection_limits[name])
        else:
            del findings.detection_limits[name]
            reason = in_mean.withheld_limits.get(name, "it is found")
            findings.withheld_limits[name] = f"in the frames' mean, {reason}"
