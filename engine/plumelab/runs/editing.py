"""An analyst's edit, applied to a result: its plume list, its maps, its rates and its limits."""

import dataclasses
import math
from collections.abc import Container, Iterable
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING, TypeVar, get_args

import numpy as np
from msgspec.structs import replace

from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import listed
from plumelab.model.cube import Cube
from plumelab.model.findings import MAP_UNITS, PlumeFinding
from plumelab.model.gas_lookup import gas_index
from plumelab.model.layers import Layers
from plumelab.model.plume import Region
from plumelab.model.review import Edit, Given, Status, Subject, mask_of, pixels_of
from plumelab.results.rates import with_rates
from plumelab.results.result import Result
from plumelab.simulate.regions import region_mask

if TYPE_CHECKING:
    from plumelab.model.library import Library

Inputs = tuple[Cube, "Library"]

_BY_GAS = tuple(name for name in MAP_UNITS if name != "scores")  # scores are not a decision
_IN_DOUBT = ("poor fit", "unidentified")
_REVIEWED = "it may be in a plume that the analyst rejected or changed"
_Value = TypeVar("_Value")


def apply_edit(
    result: Result, edit: Edit, inputs: Inputs | None = None, monitor: Monitor = SILENT
) -> Result:
    """A new result; this one is left as it is. An edit that `measures` needs the `inputs`."""
    if not result.reviewable:
        raise PlumelabError("This run has no plume list to review. Run method auto.")
    subjects = subjects_of(result, edit)
    before = tuple(_subject(result, each) for each in subjects)
    editor = _Editor(result, inputs, monitor)
    text = editor.apply(edit, subjects)
    edited = dataclasses.replace(
        editor.result,
        original=result.original or result,
        edits=(*result.edits, replace(edit, text=text, subjects=before)),
    )
    return with_rates(_with_doubts(edited, result.original or result))


def subjects_of(result: Result, edit: Edit) -> list[PlumeFinding]:
    if (place := edit.candidate) is not None:
        if not 0 <= place < len(result.rejected):
            raise PlumelabError(f"There is no candidate {place + 1} among those judged not gas.")
        return [result.rejected[place]]
    plumes = {plume.id: plume for plume in result.plumes}
    for number in edit.plumes:
        if number not in plumes:
            rejected = any(each.former_id == number for each in result.rejected)
            others = f"The plumes are {listed(map(str, plumes))}." if plumes else "There are none."
            raise PlumelabError(
                f"Plume {number} was rejected. Restore it first."
                if rejected and number
                else f"There is no plume {number}. {others}"
            )
    return [plumes[number] for number in dict.fromkeys(edit.plumes)]


def plume_mask(result: Result, plume: PlumeFinding) -> np.ndarray:
    """Of a plume, or of a rejected candidate, which has only its outline."""
    if plume.id:
        return np.asarray(result.plume_id == plume.id)
    shape = result.analysed.shape
    rings = (region_mask(Region(shape="polygon", vertices=ring), shape) for ring in plume.outline)
    return reduce(np.logical_xor, rings, np.zeros(shape, bool))


def _subject(result: Result, plume: PlumeFinding) -> Subject:
    shown = bool(plume.id) and (plume.given.gases is None or plume.verdict == "named")
    suspects = (*plume.gases, *chain(*plume.alternatives.values())) if shown else ()
    pixels = pixels_of(plume_mask(result, plume))
    return Subject(pixels, plume.gases, suspects, shown and plume.verdict in _IN_DOUBT)


def _with_doubts(edited: Result, original: Result) -> Result:
    """An edit can withdraw a limit but never earn one, since only a run tests for absence."""
    sets_limits = original.detection_limits or original.withheld_limits
    withheld = dict(original.negatives().withheld) if sets_limits else {}
    subjects = [each for edit in edited.edits for each in edit.subjects]
    rejected = [each for each in edited.rejected if each.former_id]
    reason = ""
    if any(each.verdict in _IN_DOUBT for each in edited.plumes):
        reason = "it may be in a plume that is unidentified or fits poorly"
    elif any(each.unexplained for each in subjects) or any(
        each.verdict in _IN_DOUBT for each in rejected
    ):
        reason = _REVIEWED
        # The run's own reasons may speak of a plume that is no longer listed.
        withheld = {name: why for name, why in withheld.items() if "plume" not in why}
    if reason and sets_limits:
        withheld = dict.fromkeys(edited.chemicals, reason) | withheld
    suspects = chain(*(each.suspects for each in subjects), *(each.gases for each in rejected))
    withheld |= dict.fromkeys(suspects, _REVIEWED)
    named = {edited.chemicals[gas] for gas in edited.present.occupied}

    def without(values: dict[str, _Value], *names: Container[str]) -> dict[str, _Value]:
        return {gas: each for gas, each in values.items() if not any(gas in n for n in names)}

    return dataclasses.replace(
        edited,
        withheld_limits=without(withheld, named),
        detection_limits=without(original.detection_limits, named, withheld),
        not_searched=without(original.not_searched, named),
    )


class _Editor:
    def __init__(self, result: Result, inputs: Inputs | None, monitor: Monitor) -> None:
        self._inputs, self._monitor = inputs, monitor
        self._before, shape = result, result.analysed.shape
        ids = np.zeros(shape, np.int32) if result.plume_id is None else result.plume_id.copy()
        self._ids, self.result = ids, dataclasses.replace(result, plume_id=ids)

    def apply(self, edit: Edit, subjects: list[PlumeFinding]) -> str:
        """Returns what was done, in words."""
        if edit.action == "add":
            new = self._measure(None, self._free(self._drawn(edit)), "drawn by the analyst")
            return f"Plume {new}: drawn"
        if edit.action == "merge":
            return self._merge(subjects)
        if len(subjects) != 1:
            raise PlumelabError("Choose one plume.")
        plume = subjects[0]
        if edit.action == "promote" and edit.candidate is not None:
            return self._promote(edit.candidate, edit.given)
        if edit.candidate is not None and edit.action not in ("name", "comment"):
            raise PlumelabError("It is not a plume. Promote it first.")
        number = plume.id or plume.former_id
        title = f"Plume {number}" if number else f"Candidate {(edit.candidate or 0) + 1}"
        return f"{title}: {self._change(plume, edit)}"

    def _change(self, plume: PlumeFinding, edit: Edit) -> str:
        mask, given = plume_mask(self.result, plume), edit.given
        match edit.action:
            case "mark":
                return self._mark(plume, edit.status)
            case "name":
                name = " ".join(edit.words.split())
                self._swap(plume, replace(plume, name=name))
                return f"named “{name}”" if name else "name removed"
            case "comment":
                self._swap(plume, replace(plume, comment=edit.words.strip()))
                return "comment changed"
            case "source":
                return self._move_source(plume, given)
            case "redraw":
                self._measure(plume, self._free(self._drawn(edit), plume.id), "outline redrawn")
                return "outline redrawn"
            case "split":
                return self._split(plume, mask, self._drawn(edit))
            case "gases":
                gases = self._known(given.gases)
                chosen = (
                    "left to the data" if gases is None else f"set to {listed(gases) or 'none'}"
                )
                changed, text = replace(plume.given, gases=gases), f"gases {chosen}"
            case "temperature":
                kelvin = given.temperature
                if kelvin is not None and not 100 <= kelvin <= 2000:
                    raise PlumelabError(f"{kelvin:g} is not a temperature from 100 to 2000 kelvin.")
                chosen = "left to the data" if kelvin is None else f"set to {kelvin:g} K"
                changed, text = replace(plume.given, temperature=kelvin), f"temperature {chosen}"
            case _:
                raise PlumelabError(f"Plume {plume.id} is a plume already.")
        self._measure(replace(plume, given=changed), mask, text)
        return text

    def _mark(self, plume: PlumeFinding, status: Status) -> str:
        if status not in get_args(Status):
            raise PlumelabError(f"A status is {listed(get_args(Status), 'or')}, not {status!r}.")
        if status != "rejected":
            self._swap(plume, replace(plume, status=status))
            return status if status == "confirmed" else f"marked {status}"
        self._remove(plume.id)
        gone = replace(plume, id=0, former_id=plume.id, status=status, emission=None)
        self.result.rejected += (gone,)
        return status

    def _move_source(self, plume: PlumeFinding, given: Given) -> str:
        source, heading, shape = given.source, given.heading, self._ids.shape
        # A source may lie outside the image, but not absurdly far.
        if source and not all(-n <= at <= 2 * n for at, n in zip(source, shape, strict=True)):
            raise PlumelabError(f"The source, {source}, is too far from the image.")
        if heading is not None and not math.isfinite(heading):
            raise PlumelabError("The heading must be a number of degrees.")
        fixed = replace(plume.given, source=source, heading=heading and heading % 360)
        text = "source placed" if source else "source left to the data"
        if heading is not None:
            text = "source and heading set" if source else "source's heading set"
        self._swap(plume, replace(plume, given=fixed, changes=_noted(plume.changes, text)))
        return text

    def _promote(self, place: int, given: Given) -> str:
        rejected = self.result.rejected
        candidate, self.result.rejected = rejected[place], rejected[:place] + rejected[place + 1 :]
        mask = self._free(plume_mask(self.result, candidate))
        if given.gases is not None:
            gases = self._known(given.gases)
            candidate = replace(candidate, given=replace(candidate.given, gases=gases))
        change = "restored" if candidate.former_id else "promoted from those judged not gas"
        plume = replace(candidate, id=candidate.former_id, status="unreviewed")
        if given.gases is None and self._put_back(plume, mask):
            return f"Plume {plume.id}: {change}"
        return f"Plume {self._measure(plume, mask, change)}: {change}"

    def _put_back(self, plume: PlumeFinding, mask: np.ndarray) -> bool:
        """As the method left it, if it was never measured again."""
        result, original = self.result, self.result.original
        own = original and next((each for each in original.plumes if each.id == plume.id), None)
        if not (original and own and own.observed == plume.observed and own.area == mask.sum()):
            return False
        if (own.amounts, own.mixtures, own.reason) != (plume.amounts, plume.mixtures, plume.reason):
            return False
        self._clear(mask)
        for name in _BY_GAS:
            layers = getattr(original, name)
            for gas, values in layers.planes() if layers else ():
                getattr(result, name).add(gas, values * mask)
        self._ids[mask] = plume.id
        self._list(replace(plume, former_id=0))
        return True

    def _list(self, plume: PlumeFinding) -> None:
        self.result.plumes = tuple(sorted((*self.result.plumes, plume), key=lambda each: each.id))

    def _merge(self, plumes: list[PlumeFinding]) -> str:
        if len(plumes) < 2:
            raise PlumelabError("Choose two or more plumes to merge.")
        first, *others = plumes = sorted(plumes, key=lambda each: each.id)
        mask = np.isin(self._ids, [each.id for each in plumes])
        chosen = [each.given.gases for each in plumes]
        held = tuple(dict.fromkeys(gas for each in plumes for gas in each.gases))
        merged = replace(
            first,
            name=next((each.name for each in plumes if each.name), ""),
            comment="\n".join(dict.fromkeys(each.comment for each in plumes if each.comment)),
            status=first.status if len({each.status for each in plumes}) == 1 else "unreviewed",
            given=replace(first.given, gases=held if any(chosen) else None),
        )
        for each in others:
            self._remove(each.id)
        text = f"merged with plume {listed(str(each.id) for each in others)}"
        self._measure(merged, mask, text, held)
        return f"Plume {first.id}: {text}"

    def _split(self, plume: PlumeFinding, mask: np.ndarray, part: np.ndarray) -> str:
        if not ((mask & part).any() and (mask & ~part).any()):
            raise PlumelabError(f"Draw round some of plume {plume.id}, but not all of it.")
        self._measure(plume, mask & ~part, "outline split")
        given = replace(plume.given, source=None, heading=None)
        piece = replace(plume, id=0, name="", comment="", changes=(), given=given)
        new = self._measure(piece, mask & part, f"split from plume {plume.id}")
        return f"plume {new} split off"

    def _drawn(self, edit: Edit) -> np.ndarray:
        return mask_of(edit.pixels, self._ids.shape)

    def _free(self, mask: np.ndarray, own: int = 0) -> np.ndarray:
        free = mask & self.result.analysed & np.isin(self._ids, (0, own))
        if not free.any():
            raise PlumelabError("The outline holds no analysed pixel outside the other plumes.")
        return free

    def _known(self, gases: Iterable[str] | None) -> tuple[str, ...] | None:
        names, left_out = self.result.chemicals, self.result.not_searched
        if gases is None:
            return None
        unknown = {name: why for name, why in left_out.items() if name not in names}
        return tuple(dict.fromkeys(names[gas_index(gas, names, unknown)] for gas in gases))

    def _new_id(self) -> int:
        """Never one that has stood for another plume."""
        result = self.result
        used = [each.id for each in (*result.plumes, *(result.original or self._before).plumes)]
        used += [number for edit in result.edits for number in edit.plumes]
        return max(used, default=0) + 1

    def _swap(self, old: PlumeFinding, new: PlumeFinding) -> None:
        result = self.result
        result.plumes = tuple(new if each is old else each for each in result.plumes)
        result.rejected = tuple(new if each is old else each for each in result.rejected)

    def _clear(self, mask: np.ndarray, names: Iterable[str] = _BY_GAS) -> None:
        for name in names:
            if layers := getattr(self.result, name):
                setattr(self.result, name, layers.without(mask))

    def _remove(self, number: int, keeping: np.ndarray | bool = False) -> None:
        self._clear((mask := self._ids == number) & ~np.asarray(keeping))
        self._ids[mask] = 0
        self.result.plumes = tuple(each for each in self.result.plumes if each.id != number)

    def _measure(
        self,
        plume: PlumeFinding | None,
        mask: np.ndarray,
        change: str,
        held: tuple[str, ...] = (),
    ) -> int:
        """Put `plume` on these pixels, measured again, and return its id."""
        from plumelab.runs.remeasuring import remeasure

        if self._inputs is None:
            raise PlumelabError("Measuring a plume again needs the cube and the library.")
        result, given = self.result, plume.given if plume else Given()
        held = held or (plume.gases if plume else ())
        found = remeasure(self._before, *self._inputs, mask, given, held, self._monitor)
        unused = found.finding.amounts and found.finding.temperature_basis != "given"
        if change.startswith("temperature") and given.temperature and unused:
            raise PlumelabError(" ".join(found.finding.notes[:1]) or "That temperature cannot fit.")
        number = (plume.id if plume else 0) or self._new_id()
        self._remove(number, keeping=mask)
        self._ids[mask] = number
        # A Bayesian method's own probabilities and coefficients stand where the plume still is.
        own = result.settings.method == "auto"
        amounts = "column_density" if result.provenance.thermal else "coefficients"
        if getattr(result, amounts) is None:
            setattr(result, amounts, Layers(result.present.shape, np.float32))
        for name in ("present", amounts, *["inclusion"] * own):
            self._clear(mask, [name])
            layers, measured = getattr(result, name), getattr(found.maps, name)
            for gas, values in measured.planes() if layers and measured else ():
                layers.add(result.chemicals.index(found.chemicals[gas]), values, found.origin)
        kept = {name: getattr(plume, name) for name in ("name", "comment", "status") if plume}
        if plume and plume.status == "confirmed" and given.gases is None:
            # What was confirmed is those gases.
            kept["status"] = "confirmed" if {*found.finding.gases} == {*held} else "unreviewed"
        changes = _noted(plume.changes if plume else (), change)
        self._list(replace(found.finding, id=number, given=given, changes=changes, **kept))
        return number


def _noted(changes: tuple[str, ...], change: str) -> tuple[str, ...]:
    """A later choice of gases, temperature or source takes the earlier one's place."""
    topic = next(filter(change.startswith, ("gases", "temperature", "source")), change)
    kept = [each for each in changes if not each.startswith(topic)]
    return tuple(kept if change.endswith("left to the data") else (*kept, change))
