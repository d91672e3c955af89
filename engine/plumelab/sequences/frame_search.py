"""Method auto on one steadied frame, with its plumes numbered as their leaks are."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from plumelab.background.artefacts import Artefacts, find_artefacts
from plumelab.background.candidates import Candidate
from plumelab.background.cells import cell_sums, cells_of
from plumelab.background.maps import dilated
from plumelab.background.repair import RepairedData
from plumelab.background.stepwise import Stepwise
from plumelab.core.wording import listed
from plumelab.methods.auto.limits import detection_limits
from plumelab.methods.auto.preparation import prepare
from plumelab.methods.auto.regions import measured_region
from plumelab.methods.auto.results import add_negatives, plume_findings
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.survey import PlumeSurvey
from plumelab.methods.auto.verdict import Judged, doubt
from plumelab.methods.problem import FindingsWithBackground, Problem
from plumelab.model.findings import Findings
from plumelab.sequences.alignment import Alignment
from plumelab.sequences.lasting import Lasting
from plumelab.sequences.leaks import KnownLeak, follow, on_image
from plumelab.sequences.numbering import REACH, Numbering

_NOTE = (
    "This is a frame of a sequence. What the other frames show to be lasting was taken out first, "
    "and the background recorded here is what remained."
)
_STEADY = "It is in the frames' mean, and no frame is clear of it."
_DRIFT = 0.2  # for each band: the rise in squared anomaly that the background no longer fits
_FRINGE = 3  # pixels


class _Background:
    """What one frame's screening has learned, for the frames after it."""

    def __init__(self, scene: SceneModel) -> None:
        self._scene, self._usual = scene, _usual_anomaly(scene)
        self._limits: np.ndarray | None = None

    def under(self, problem: Problem, gas: np.ndarray) -> tuple[SceneModel, Artefacts] | None:
        """Another frame with this background; None if it no longer fits. `gas` is where any is
        expected."""
        search, monitor = self._scene.search, problem.monitor
        artefacts = find_artefacts(problem.data, monitor, search.signatures, gas.astype(np.float32))
        data = RepairedData(problem.data, artefacts) if artefacts else problem.data
        if (cells := cells_of(data, monitor)).side != search.cells.side:
            return None
        scene = dataclasses.replace(
            self._scene,
            data=data,
            analysed=problem.analysed,
            search=dataclasses.replace(search, cells=cells),
            clean=self._scene.clean & cells.pool,
        )
        rise = (_usual_anomaly(scene) - self._usual).max() / data.shape[2]
        return (scene, artefacts) if rise < _DRIFT else None

    def limits(self, scene: SceneModel, *conditions: object) -> np.ndarray:
        if self._limits is None:
            self._limits = detection_limits(scene, *conditions)  # type: ignore[arg-type]
        return self._limits


def _usual_anomaly(scene: SceneModel) -> np.ndarray:
    """The median's square, at a scale that noise rules and at one that drift does."""
    scales = scene.search.cells.scale, scene.search.cells.scales[-1]
    return np.square([np.median(scene.search.scores(s)[1][s.coverage > 0]) for s in scales])


class FrameSearch:
    """Follows the leaks that are known, and searches the rest of each frame for others."""

    def __init__(self, lasting: Lasting, leaks: list[KnownLeak]) -> None:
        self.lasting, self._leaks, self._numbering = lasting, leaks, Numbering()
        self._background: _Background | None = None

    def findings(self, problem: Problem, alignment: Alignment, overall: np.ndarray) -> Findings:
        """`overall` is the whole view's change from the reference."""
        for scene, artefacts in self._scenes(problem, alignment):
            followed, changed = self._followed(scene, alignment)
            survey = _surveyed(scene, list(followed.values()), problem)
            # Gas that was taken for part of a stripe leaves its negative along the line.
            if not (survey.plumes and artefacts.patterned_axes):
                break
        new = list(survey.plumes.values())
        self._remember(followed, changed, new, alignment)
        found = [*followed.values(), *new]
        found += [each for each in changed.values() if not _overlaps(each, found)]
        found.sort(key=lambda each: -each.footprint.area)
        found += _missed(scene, found, alignment, self.lasting, problem.chemicals)
        pieces: dict[int, list[Judged]] = {}
        for plume in found:
            number = self._numbering.number(alignment.moved_back(_mask(plume)), plume.gases)
            pieces.setdefault(number, []).append(plume)
        survey.scene = scene
        survey.plumes = {number: _as_one(scene, each) for number, each in pieces.items()}

        findings = plume_findings(
            survey.plumes.values(), problem.spectra, scene.data.shape, scene.thermal
        )
        _renumber(findings, {number: _mask(each) for number, each in survey.plumes.items()})
        assert self._background
        add_negatives(findings, survey, problem.spectra, self._background.limits)
        _allow_for_steady_gas(findings, self.lasting.findings)
        _allow_for_gas_everywhere(findings, scene, overall)
        problem.notes += [_NOTE, *self.lasting.cautions, *artefacts.report(corrected=True)]
        return FindingsWithBackground(
            **vars(findings),
            background=scene.clutter.background(),
            background_mask=scene.search.cells.enlarged(scene.clean) & problem.data.valid,
        )

    def unseen(self) -> list[str]:
        """Cautions of the leaks that the frames show together, and none so far shows alone."""
        return [
            f"The frames together show {listed(leak.names)} about row {row:.0f}, column "
            f"{col:.0f}, too faint to outline in any one of them."
            for leak in self._leaks
            if leak.unseen
            for row, col in [np.argwhere(leak.ground).mean(0)]
        ]

    def _scenes(
        self, problem: Problem, alignment: Alignment
    ) -> Iterator[tuple[SceneModel, Artefacts]]:
        """The frame with the background that is known, if that fits, and then with its own."""
        if self._background:
            gas = np.any([~problem.analysed, *(leak.ground for leak in self._leaks)], axis=0)
            if known := self._background.under(problem, alignment.moved(gas, False)):
                yield known
        scene, _, artefacts = prepare(problem)
        self._background = _Background(scene)
        yield scene, artefacts

    def _followed(
        self, scene: SceneModel, alignment: Alignment
    ) -> tuple[dict[KnownLeak, Judged], dict[KnownLeak, Judged]]:
        """The plumes of known leaks: those that still have their gases, and those that do not."""
        same: dict[KnownLeak, Judged] = {}
        changed: dict[KnownLeak, Judged] = {}
        for leak in self._leaks:
            # Where plumes of different gases touch, each keeps to its own side.
            theirs = np.zeros_like(leak.ground)
            for other in (each for each in self._leaks if each.gases != leak.gases):
                theirs |= dilated(other.ground, _FRINGE)
            own, theirs = (alignment.moved(each, False) for each in (leak.ground, theirs))
            free = _outside(scene, list(same.values()), spared=own)
            free = dataclasses.replace(free, analysed=free.analysed & (own | ~theirs))
            if seen := follow(free, leak, alignment):
                (same if seen[1] else changed)[leak] = seen[0]
        return same, changed

    def _remember(
        self,
        followed: dict[KnownLeak, Judged],
        changed: dict[KnownLeak, Judged],
        new: list[Judged],
        alignment: Alignment,
    ) -> None:
        for leak in self._leaks:
            leak.in_last_frame = leak in followed or leak in changed
            leak.unseen &= not leak.in_last_frame
        for leak, plume in followed.items():
            leak.ground = leak.ground | alignment.moved_back(_mask(plume))
        for plume in (each for each in new if each.gases):
            leak = KnownLeak.of(plume, alignment)
            leak.in_last_frame, leak.unseen = True, False
            for old in list(self._leaks):
                alike = old.gases == leak.gases and (old.ground & leak.ground).any()
                if alike or (old in changed and _overlaps(changed[old], [plume])):
                    leak.ground = leak.ground | old.ground
                    self._leaks.remove(old)
            self._leaks.append(leak)


def _mask(plume: Judged) -> np.ndarray:
    return on_image(plume).mask


def _overlaps(plume: Judged, others: list[Judged]) -> bool:
    return any(
        (each.footprint.on(plume.footprint.window).mask & plume.footprint.mask).any()
        for each in others
    )


def _outside(
    scene: SceneModel, plumes: list[Judged], spared: np.ndarray | None = None
) -> SceneModel:
    """Without these plumes, nor the fringe of each where that is not `spared`."""
    analysed = scene.analysed.copy()
    for footprint in (each.footprint for each in plumes):
        window, mask = footprint.with_margin(_FRINGE, analysed.shape)
        analysed[window] &= ~mask if spared is None else ~mask | spared[window]
        analysed[footprint.window] &= ~footprint.mask
    return dataclasses.replace(scene, analysed=analysed)


def _surveyed(scene: SceneModel, followed: list[Judged], problem: Problem) -> PlumeSurvey:
    """Of all but the plumes that were followed, and their gases' traces beside them."""
    beside = [(each.gases, dilated(_mask(each), REACH)) for each in followed]

    def is_new(candidate: Candidate) -> bool:
        return not any(
            candidate.like_gas and candidate.gas in gases and near[candidate.row, candidate.col]
            for gases, near in beside
        )

    rest, scales = _outside(scene, followed), scene.search.cells.scales
    if followed:
        free = cell_sums(~rest.analysed & scene.analysed, scales[0].side) == 0
        without = [scales[0]._replace(coverage=scales[0].coverage * free)]
        for scale in scales[1:]:
            without.append(without[-1].coarser(scale.pixels))
        scales = without
    survey = PlumeSurvey(rest, problem.monitor, lambda: None)
    survey.run(list(filter(is_new, scene.search.candidates(scales))))
    return survey


def _missed(
    scene: SceneModel,
    found: list[Judged],
    alignment: Alignment,
    lasting: Lasting,
    names: tuple[str, ...],
) -> list[Judged]:
    """A steady leak may be too faint for one frame, which is no reason to call that frame clear."""
    taken = np.any([~scene.analysed, *(_mask(each) for each in found)], axis=0)
    whole, missed = np.s_[0 : taken.shape[0], 0 : taken.shape[1]], []
    for plume, where in lasting.steady:
        mask = alignment.moved(where, False) & scene.analysed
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


def _allow_for_steady_gas(findings: Findings, lasting: Findings) -> None:
    """Gas that never changes is taken out with the ground, so limits must hold there too."""
    for name, limit in list(findings.detection_limits.items()):
        if name in lasting.detection_limits:
            findings.detection_limits[name] = max(limit, lasting.detection_limits[name])
        else:
            del findings.detection_limits[name]
            reason = lasting.withheld_limits.get(name, "it is found")
            findings.withheld_limits[name] = f"in what the frames share, {reason}"


def _allow_for_gas_everywhere(findings: Findings, scene: SceneModel, overall: np.ndarray) -> None:
    """Gas that fills the view passes for the frame's background, so the change from the reference
    is judged against the noise alone."""
    search, variance = scene.search, scene.clutter.clutter_variance
    noise = dataclasses.replace(
        scene.clutter, clutter_variance=np.full_like(variance, variance.min())
    )
    unknown, pixels = search.unknown_ground, search.cells.scales[-1].pixels
    stepwise = Stepwise(noise, unknown.covariance, search.shapes, unknown.bands, pixels)
    if (found := stepwise.by_gases(overall[None])).log_odds[0] > doubt(scene):
        name = scene.model.names[found.first[0] % len(search.signatures)]
        reason = f"the whole view differs from the other frames, most in the bands of {name}"
        findings.withheld_limits |= dict.fromkeys(findings.detection_limits, reason)
        findings.detection_limits.clear()
