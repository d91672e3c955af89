"""The survey: follow every candidate, strongest first, and give each a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from plumelab.background.candidates import LARGE, Candidate
from plumelab.background.cells import cell_sums
from plumelab.background.learned import Learned, learned_places
from plumelab.background.maps import dilated
from plumelab.background.screening import Screening
from plumelab.core.monitor import Monitor
from plumelab.methods.auto import verdict
from plumelab.methods.auto.beer_fit import Fit
from plumelab.methods.auto.behaviour import AnyBands
from plumelab.methods.auto.identification import first_identification
from plumelab.methods.auto.retrieval import Retrieval, core_of, refitted, retrieved
from plumelab.methods.auto.scene import Footprint, SceneModel
from plumelab.methods.auto.splitting import parts_of
from plumelab.methods.auto.temperature import shared_ambient
from plumelab.methods.auto.verdict import Judged

WORTH_FITTING = 7.0  # log odds, from the stepwise fit
MOST_REJECTED = 200  # that are kept
_WORTH_A_LOOK = 3.0  # log odds for bands, in a place that is large and like no other
_HIDDEN = 0.01  # variance that a plume may add to the background, in units of the noise
_SAME_LEAK = 0.5  # the gap between two puffs, over the side of a square as large as both


class PlumeSurvey:
    """`changed` is called when there is something new to show."""

    def __init__(self, scene: SceneModel, monitor: Monitor, changed: Callable[[], None]) -> None:
        self.scene, self._monitor, self._changed = scene, monitor, changed
        self.plumes: dict[int, Judged] = {}
        self.rejected: list[Judged] = []
        self._labels = np.zeros(scene.analysed.shape, np.int32)  # each pixel's key in `plumes`
        self._examined = ~scene.analysed
        self._without_plumes: SceneModel | None = None
        self._tried: list[tuple[Candidate, Retrieval | None]] = []
        self._tried_within: set[tuple[int, int]] = set()

    def run(self, candidates: list[Candidate]) -> None:
        self.name(candidates)
        self.finish()

    def name(self, candidates: list[Candidate]) -> None:
        """The library has its say on every candidate before anything is called unknown."""
        for done, each in enumerate(sorted(candidates, key=lambda each: -each.gas_odds)):
            self._monitor.step("Searching for plumes", 0.7 * done / len(candidates))
            least = WORTH_FITTING if each.like_gas else verdict.doubt(self.scene)
            worth_fitting = (each.gas_odds > least or self._is_large(each)) and self._is_new(each)
            self._tried.append((each, self._name(each) if worth_fitting else None))

    def finish(self, earlier: Sequence[Judged] = ()) -> None:
        """Judge the rest. Plumes of an `earlier` survey that this one lacks are kept."""
        self._share_the_air()
        self._examined = ~self.scene.analysed
        for plume in self.plumes.values():
            self._mark(plume.footprint)
        for done, (each, retrieval) in enumerate(
            sorted(self._tried, key=lambda pair: -pair[0].odds)
        ):
            self._monitor.step("Searching for plumes", 0.7 + 0.3 * done / len(self._tried))
            listed = each.banded or len(self.rejected) < MOST_REJECTED
            if listed and not self._examined[each.row, each.col]:
                self._classify(each, retrieval)
        for plume in earlier:
            if not self._labels[plume.footprint.window][plume.footprint.mask].any():
                self._keep(plume)

    def find_learned(self, screening: Screening) -> None:
        """Broad bands pass for a solid's in a few pixels, so such a plume may have been learned as
        ground. Each place that may be one is judged against a background that lacks it."""

        def without(places: list[Learned]) -> SceneModel:
            left_out = np.zeros_like(screening.clean)
            for each in places:
                left_out[each.window] |= each.mask
            search = screening.using(screening.clean & ~dilated(left_out)).search
            return replace(self.scene, search=search, analysed=free)

        free = self.scene.analysed & (self._labels == 0)
        clear = screening.clean & ~self.scene.search.cells.touching(self._labels > 0)
        places = learned_places(screening.search, clear)
        jointly = without(places)
        for place in places:
            self._monitor.step("Searching for plumes", 1)
            core = core_of(jointly, place.candidate)
            if not core.area or self._labels[core.window][core.mask].any():
                continue
            if AnyBands.of(jointly, core).log_odds > _WORTH_A_LOOK:
                judged = verdict.by_behaviour(without([place]), core, least=_WORTH_A_LOOK)
                if judged.is_gas:
                    self._keep_unknown(judged, core)

    def in_background(self, named: bool) -> np.ndarray:
        """The cells of the named plumes, or else the others, that the background has learned and
        so partly hides."""
        cells, clean = self.scene.search.cells, self.scene.clean
        hidden = np.zeros_like(clean)
        for plume in (each for each in self.plumes.values() if bool(each.gases) == named):
            window = cells.holding(plume.footprint.window)
            placed = plume.footprint.on(cells.pixels_of(window, clean[window])[0])
            energy = cell_sums(placed.weights**2, cells.side)
            # A large plume that has been learned hides its own energy too.
            learned = cell_sums(placed.mask, cells.side)[clean[window]].sum()
            allowed = _HIDDEN * np.count_nonzero(clean) * cells.side**2
            if energy[clean[window]].sum() > allowed or learned > max(LARGE, allowed / 3):
                hidden[window] |= energy > 0
        return hidden

    def _share_the_air(self) -> None:
        """Measure each plume again, with what the others say of the air's temperature."""
        retrievals = {
            key: each.retrieval
            for key, each in self.plumes.items()
            if each.gases and each.retrieval
        }
        found = {key: each.temperatures for key, each in retrievals.items() if each.temperatures}
        for key in found if len(found) > 1 else ():
            self._monitor.step("Searching for plumes", 0.7)
            air = shared_ambient(
                self.scene, [each for other, each in found.items() if other != key]
            )
            retrieval = replace(
                retrievals[key], scene=replace(retrievals[key].scene, air_near_ground=air)
            )
            retrieval = refitted(retrieval, search=False)
            self.plumes[key] = replace(
                self.plumes[key], footprint=retrieval.footprint, retrieval=retrieval
            )

    def _is_large(self, candidate: Candidate) -> bool:
        """Whether it is extremely anomalous, and was kept out of the background for its size."""
        side = self.scene.search.cells.side
        return (
            candidate.anomalous
            and not self.scene.clean[candidate.row // side, candidate.col // side]
        )

    def _is_new(self, candidate: Candidate) -> bool:
        """Inside a plume, a strong candidate is tried once for each gas that the plume lacks."""
        key = int(self._labels[candidate.row, candidate.col])
        if not key:
            return not self._examined[candidate.row, candidate.col]
        new = candidate.gas not in self.plumes[key].gases and candidate.like_gas
        new &= (key, candidate.gas) not in self._tried_within
        self._tried_within.add((key, candidate.gas))
        return new and candidate.gas_odds > verdict.doubt(self.scene)

    def _mark(self, footprint: Footprint) -> None:
        window, mask = footprint.with_margin(2, self._labels.shape)
        self._examined[window] |= mask

    def _name(self, candidate: Candidate) -> Retrieval | None:
        """Keep its plumes, if it has any, and return the library's best account of it."""
        core = core_of(self.scene, candidate)
        self._mark(core)
        if not (core.area and (identification := first_identification(self.scene, core))):
            return None
        start = Retrieval(self.scene, core, identification)
        host = self.plumes.get(int(self._labels[candidate.row, candidate.col]))
        if not verdict.promising(identification) or (
            host and host.gases >= set(identification.fit.gases)
        ):
            return start
        retrieval = retrieved(start) or start
        self._mark(retrieval.footprint)
        parts = map(verdict.by_spectrum, parts_of(retrieval)) if retrieval is not start else ()
        # Gas that is plain in its core is not dropped because its outline went astray.
        for judged in list(filter(None, parts)) or filter(
            None, [verdict.by_core(start, retrieval)]
        ):
            self._keep(judged)
        return retrieval

    def _classify(self, candidate: Candidate, retrieval: Retrieval | None) -> None:
        # Every rejected candidate holds on to its scene, so they share one mask of the image.
        scene = self._without_plumes = self._without_plumes or replace(
            self.scene, analysed=self.scene.analysed & (self._labels == 0)
        )
        if not (core := core_of(scene, candidate)).area:
            return
        self._mark(core)
        if candidate.plain and self._join_as_source(scene, core):
            return
        judged = verdict.by_behaviour(scene, core, retrieval)
        self._mark(judged.footprint)
        if judged.is_gas:
            self._keep_unknown(judged, core)
        elif judged.verdict != "nothing":
            self.rejected.append(judged)

    def _keep_unknown(self, plume: Judged, core: Footprint) -> None:
        """Unless it is the fringe of a named one."""
        if not self._host(plume.scene, core):
            self._keep(plume)

    def _host(self, scene: SceneModel, core: Footprint) -> tuple[int, Fit, Fit] | None:
        """The key and fit of a plume nearby that has all of this core's gases; and its own fit."""
        hosts = {
            key: each.retrieval.identification.fit
            for key, each in self.plumes.items()
            if each.gases and each.retrieval and self._near(core, each.footprint, key)
        }
        own = first_identification(scene, core) if hosts else None
        for key, fit in hosts.items():
            if own and set(fit.gases) >= set(own.fit.gases):
                return key, fit, own.fit
        return None

    def _join_as_source(self, scene: SceneModel, core: Footprint) -> bool:
        """A hot source glows where the rest of its plume absorbs, so the outline stops short."""
        if not (found := self._host(scene, core)):
            return False
        (key, fit, own), mask = found, core.mask.astype(np.float32)
        heat = mask * np.float32(own.temperature - fit.temperature)
        profile = mask * np.float32(own.amounts.sum() / fit.amounts.sum())
        source, host = replace(core, profile=profile, heat=heat, contrast=heat), self.plumes[key]
        self.plumes[key] = _on(host, host.footprint.joined(source))
        self._labels[core.window][core.mask] = key
        self._without_plumes = None
        return True

    def _keep(self, plume: Judged) -> None:
        """A pixel goes to the plume that has the other's gases too, or else the greater signal."""
        window, signal = plume.footprint.window, np.abs(plume.footprint.weights)
        owners, free = self._labels[window], np.ones_like(plume.footprint.mask)
        for key in filter(None, np.unique(owners[plume.footprint.mask]).tolist()):
            other = self.plumes[key]
            if other.gases >= plume.gases:
                free &= owners != key
            elif not other.gases < plume.gases:
                free &= (owners != key) | (signal > np.abs(other.footprint.on(window).weights))
        if (plume.footprint.mask & free).sum() < 0.1 * plume.footprint.area:
            return
        plume = _on(plume, plume.footprint.only(free))
        for key, other in list(self.plumes.items()):
            if other.gases == plume.gases and self._near(plume.footprint, other.footprint, key):
                plume = _joined(self._take(key), plume)
        key, footprint = max(self.plumes, default=0) + 1, plume.footprint
        losers = np.unique(self._labels[footprint.window][footprint.mask]).tolist()
        self.plumes[key], self._labels[footprint.window][footprint.mask] = plume, key
        for loser in filter(None, losers):
            old = self.plumes.pop(loser)
            if (left := old.footprint.only(self._labels[old.footprint.window] == loser)).area:
                self.plumes[loser] = _on(old, left)
        self._without_plumes = None
        self._changed()

    def _take(self, key: int) -> Judged:
        plume = self.plumes.pop(key)
        self._labels[plume.footprint.window][plume.footprint.mask] = 0
        return plume

    def _near(self, footprint: Footprint, other: Footprint, key: int) -> bool:
        gap = int(_SAME_LEAK * np.sqrt(footprint.area + other.area)) + 1
        window, mask = footprint.with_margin(gap, self._labels.shape)
        return bool((self._labels[window][mask] == key).any())


def _on(plume: Judged, footprint: Footprint) -> Judged:
    retrieval = (
        plume.retrieval and replace(plume.retrieval, footprint=footprint)
        if plume.gases
        else plume.retrieval
    )
    return replace(plume, footprint=footprint, retrieval=retrieval)


def _joined(first: Judged, second: Judged) -> Judged:
    """Two puffs of one leak."""
    small, large = sorted((first, second), key=lambda each: each.footprint.area)
    both = _on(large, large.footprint.joined(small.footprint))
    if not (both.gases and both.retrieval):
        return both
    return verdict.by_spectrum(refitted(both.retrieval)) or both
