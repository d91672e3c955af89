"""Making an earlier run's edits again, on those of a new run's plumes that are the same."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import counted
from plumelab.model.findings import PlumeFinding
from plumelab.model.review import Edit, Subject, mask_of
from plumelab.results.result import Result, same_cube
from plumelab.runs.editing import Inputs, apply_edit, plume_mask

_SAME_OUTLINE = 0.6  # shared pixels, over those of either


def carry_over(
    result: Result, earlier: Result, inputs: Inputs | None, monitor: Monitor = SILENT
) -> tuple[Result, list[Edit]]:
    """The result with the edits of `earlier`, and those that found no plume to apply to."""
    if not same_cube(result, earlier):
        raise PlumelabError("That review is of another cube, so it cannot be carried over.")
    lost = []
    for edit in earlier.edits:
        monitor.step("Carrying the review over")
        if (aimed := _aimed(edit, result)) is None:
            lost.append(edit)
            continue
        try:
            result = apply_edit(result, aimed, inputs, monitor)
        except Stopped:
            raise
        except PlumelabError:
            lost.append(edit)
    if lost:
        note = (
            f"{counted(len(lost), 'edit')} of an earlier review did not fit this run's plumes, and "
            f"went unmade: {'; '.join(each.text for each in lost)}."
        )
        result = dataclasses.replace(result, notes=(note, *result.notes))
    return result, lost


def _aimed(edit: Edit, result: Result) -> Edit | None:
    among = result.plumes if edit.candidate is None else result.rejected
    found = [_match(subject, among, result) for subject in edit.subjects]
    places = [place for place in found if place is not None]
    if len(places) < len(found):
        return None
    # A verdict on one gas is no verdict on another.
    if edit.action in ("mark", "gases") and {*among[places[0]].gases} != {*edit.subjects[0].gases}:
        return None
    if edit.candidate is not None:
        return replace(edit, candidate=places[0])
    return replace(edit, plumes=tuple(among[place].id for place in places))


def _match(subject: Subject, among: tuple[PlumeFinding, ...], result: Result) -> int | None:
    then = mask_of(subject.pixels, result.analysed.shape)
    area, overlaps = int(then.sum()), {}
    for place, each in enumerate(among):
        if _SAME_OUTLINE <= each.area / max(area, 1) <= 1 / _SAME_OUTLINE:
            now = plume_mask(result, each)
            overlaps[place] = np.count_nonzero(then & now) / np.count_nonzero(then | now)
    best = max(overlaps, key=overlaps.__getitem__, default=None)
    return best if best is not None and overlaps[best] >= _SAME_OUTLINE else None
