"""From a method's pixel decisions, which do not change, to a list of measured plumes."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from plumelab.background.maps import dilated, labelled
from plumelab.core.wording import counted
from plumelab.methods.auto.regions import judged_region, measured_region
from plumelab.methods.auto.results import plume_findings
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.verdict import Judged
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings
from plumelab.model.layers import bounding_window

LEAST_AREA = 9  # pixels; less is speckle
_MOST_PLUMES = 40
_FRINGE = 3  # pixels around a screened plume, whose calls belong to it
_HELD = 0.3  # share of a patch on which a gas must be called, to be one of its gases
_MOST_GASES = 4


class Patch(NamedTuple):
    judged: Judged  # as a plume of the gases that the method called
    best: frozenset[int]  # the gases that the whole library would name


def footprint_of(mask: np.ndarray) -> Footprint:
    window = bounding_window(mask)
    assert window
    return Footprint.of(window, mask[window])


def with_fringes(plume_id: np.ndarray) -> np.ndarray:
    return np.where(plume_id > 0, plume_id, dilated(plume_id, _FRINGE))


def best_gases(scene: SceneModel, footprint: Footprint) -> tuple[int, ...]:
    """The library's best account, even of what it cannot explain."""
    retrieval = judged_region(scene, footprint).retrieval
    return retrieval.identification.fit.gases if retrieval else ()


def judged_patches(
    scene: SceneModel, findings: Findings, screened: np.ndarray | None = None
) -> list[Patch]:
    """The largest first. A patch in one of the numbered `screened` plumes takes all of it."""
    called = findings.present.largest()
    known = np.zeros(called.shape, np.int32) if screened is None else with_fringes(screened)
    labels = np.where(known > 0, known, labelled(called & (known == 0)) + known.max()) * called
    areas = np.bincount(labels[called], minlength=1)
    shares = np.zeros((findings.present.shape[2], len(areas)))
    for gas, plane in findings.present.planes():
        shares[gas] = np.bincount(labels[plane], minlength=len(areas)) / np.maximum(areas, 1)
    patches = []
    for label in np.argsort(-areas, kind="stable")[:_MOST_PLUMES]:
        if areas[label] < LEAST_AREA:
            break
        first, *others = np.argsort(-shares[:, label], kind="stable")[:_MOST_GASES].tolist()
        gases = (first, *(gas for gas in others if shares[gas, label] >= _HELD))
        # Amounts and rates need the faint parts too, which single pixels do not show.
        whole = labels == label
        footprint = footprint_of(whole if screened is None else whole | (screened == label))
        own = judged_region(scene, footprint)
        patches.append(Patch(measured_region(scene, footprint, gases, own), own.gases))
    return patches


def with_plumes(findings: Findings, patches: list[Patch], problem: Problem) -> Findings:
    judged = (patch.judged for patch in patches)
    listed = plume_findings(judged, problem.spectra, problem.cube.shape, problem.cube.thermal)
    notes = findings.notes
    if left := np.count_nonzero(findings.present.largest() & (listed.plume_id == 0)):
        notes += (
            f"Gas is also called in {counted(int(left), 'pixel')} outside the listed plumes, which "
            f"are the {_MOST_PLUMES} largest patches of at least {LEAST_AREA} pixels.",
        )
    return replace(
        findings,
        plumes=listed.plumes,
        plume_id=listed.plume_id,
        column_density=listed.column_density,
        notes=notes,
    )


def with_screening(
    findings: Findings, first: Findings, patches: list[Patch], problem: Problem
) -> Findings:
    """With the screening's negatives, and its plumes that the method passed over.

    Those are listed with no gas called, so that a method's silence never reads as clear air.
    """
    assert findings.plume_id is not None
    plume_id, plumes = findings.plume_id.copy(), list(findings.plumes)
    doubts = {}
    if any(patch.judged.verdict != "named" for patch in patches):
        doubts = dict.fromkeys(problem.chemicals, "it may be in a plume that fits poorly")
    doubts |= {
        problem.chemicals[gas]: "the screening sees it in a plume, where this method does not"
        for gas in {*first.present.occupied, *(gas for patch in patches for gas in patch.best)}
    }
    for plume in first.plumes:
        if plume_id[where := first.plume_id == plume.id].any():
            continue
        if plume.identified:
            gases = " and ".join(plume.mixtures[0].chemicals)
            reason = f"This method finds no plume here, but the screening finds one of {gases}."
            nameless: dict[str, object] = {
                name: {} for name in ("inclusion", "alternatives", "amounts")
            }
            plume = msgspec.structs.replace(
                plume,
                identified=False,
                verdict="unidentified",
                reason=reason,
                mixtures=(),
                **nameless,
            )
        plumes.append(msgspec.structs.replace(plume, id=len(plumes) + 1))
        plume_id[where] = len(plumes)
    withheld = doubts | first.withheld_limits
    called = {problem.chemicals[gas] for gas in findings.present.occupied}

    def open_(name: str) -> bool:
        return name not in called and name not in problem.passed_over

    return replace(
        findings,
        plume_id=plume_id,
        plumes=tuple(plumes),
        rejected=first.rejected,
        thermal_contrast=first.thermal_contrast,
        detection_limits={
            name: limit
            for name, limit in first.detection_limits.items()
            if open_(name) and name not in withheld
        },
        withheld_limits={name: reason for name, reason in withheld.items() if open_(name)},
        chosen=first.chosen | findings.chosen,
        notes=(*findings.notes, *first.notes),
    )
