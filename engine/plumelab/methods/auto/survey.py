"""The search: outline what looks like gas, take it out of the background, and look again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from plumelab.background.cells import grown
from plumelab.methods.auto import verdict
from plumelab.methods.auto.anomalies import anomalies
from plumelab.methods.auto.ground import Ground
from plumelab.methods.auto.ledger import Ledger
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.seeds import Seed, cell_seeds, pixel_seeds, seed_footprint
from plumelab.methods.auto.tracing import outlined, parts_of, without_ground
from plumelab.runs.monitor import Monitor
from plumelab.scene.layers import Window

_ROUNDS = 4
_LARGE = 2500  # pixels
_GLARING = 80.0  # times the oddness of ordinary ground
_SMALL = 200  # pixels; a larger patch is tried again with each new background
_TRIES, _TRIES_PER_PIXEL = 80, 6e-4  # leads followed in each round, at most
_MOSTLY = 0.7
_SAME_SCORE = 0.03  # relative


class _DeadEnd(NamedTuple):
    score: float
    considered: list[tuple[Window, np.ndarray]]


class Survey:
    """`oddness` is the first look's. `changed` is called when there is something new to show."""

    def __init__(
        self,
        ground: Ground,
        oddness: np.ndarray,
        monitor: Monitor,
        changed: Callable[[], None],
    ) -> None:
        self.ground, self.ledger = ground, Ledger(ground.scene.analysed.shape)
        self.leads_left = False  # whether the last search was cut short
        self._oddness, self._monitor, self._changed = oddness, monitor, changed
        self._dismissed = np.zeros_like(self.scene.analysed)  # small things that are not gas
        self._disproved = np.zeros_like(self._dismissed)  # large ones, on which gas may yet lie
        self._most_tries = _TRIES + int(_TRIES_PER_PIXEL * self.scene.analysed.sum())
        self._dead_ends: dict[tuple[int, ...], _DeadEnd] = {}
        self._done = self._shown = 0.0

    @property
    def scene(self) -> Scene:
        return self.ground.scene

    def run(self) -> None:
        refined_on = None
        for round_ in range(_ROUNDS):
            self._done, entries = 1 - 0.5**round_, self.ledger.entries
            self._step()
            seeds = cell_seeds(self.scene, self.ground.cells, self._open_cells(), self._step)
            # The costlier searches wait until the plain plumes are out of the background.
            if round_ == 1:
                seeds += pixel_seeds(self.scene, self._unclaimed(), self._step)
            self._follow(seeds)
            if round_ == 1:
                self._follow_anomalies()
            covered = self._covered()
            if (
                self.ground is refined_on
                and self.ledger.entries == entries
                and self.ground.lacks_only(covered)
            ):
                break
            self.ground = refined_on = self.ground.using(~grown(covered))
            self._refine()

    def _step(self, share_of_leads: float = 0.0) -> None:
        """Each round counts for half of what is left."""
        self._shown = max(self._shown, self._done + share_of_leads * (1 - self._done) / 2)
        self._monitor.step("Searching for plumes", self._shown)

    def _covered(self) -> np.ndarray:
        return self.ground.cells.touching(self.ledger.claims.owner > 0)

    def _unclaimed(self) -> np.ndarray:
        return self.scene.analysed & ~self._dismissed & ~grown(self.ledger.claims.owner > 0)

    def _open_cells(self) -> np.ndarray:
        return self.ground.cells.touching(self._unclaimed()) & ~self._covered()

    def _follow(self, seeds: list[Seed]) -> None:
        searched, tries = self._unclaimed(), min(len(seeds), self._most_tries)
        leads = self._new_leads(seeds, searched)
        for tried_count, (seed, start) in enumerate(islice(leads, tries)):
            self._step(tried_count / tries)
            entries, considered = self.ledger.entries, [start]
            naming = name(self.scene, start) if verdict.worth_naming(self.scene, start) else None
            if naming and verdict.promising(naming):
                considered += filter(None, [self._trace(self.scene, Patch(start, naming))])
            margins = [each.with_margin(searched.shape) for each in considered]
            for window, mask in margins:
                searched[window] &= ~mask
            if self.ledger.entries == entries:
                self._dead_ends[seed.place] = _DeadEnd(seed.score, margins)
        self.leads_left = next(leads, None) is not None

    def _new_leads(
        self, seeds: list[Seed], searched: np.ndarray
    ) -> Iterator[tuple[Seed, Footprint]]:
        """The strongest first. One that the background has not changed would only fail again."""
        for seed in sorted(seeds, reverse=True):
            earlier = self._dead_ends.get(seed.place)
            if earlier and abs(seed.score / earlier.score - 1) < _SAME_SCORE:
                for window, mask in earlier.considered:
                    searched[window] &= ~mask
            elif start := seed_footprint(self.scene, self.ground.cells, seed, searched):
                yield seed, start

    def _follow_anomalies(self) -> None:
        searched, claims, ground = self._open_cells(), self.ledger.claims, self.ground
        # Something so odd may rule even the differences between neighbours, and hide itself.
        glaring = ground.clean & (self._oddness > _GLARING)
        if glaring.sum() > 0.01 * ground.clean.sum():
            ground = ground.using(ground.clean & ~grown(glaring))
        scene = ground.scene
        for start, signal in islice(
            anomalies(scene, ground.cells, self._oddness, searched), self._most_tries
        ):
            self._step()
            if not verdict.may_be_gas(scene, start, signal):
                continue
            if patch := outlined(scene, Patch(start, None, signal), claims, widenings=2):
                tried = patch.footprint
                if verdict.is_unknown_gas(scene, patch, claims.owner, final=False):
                    tried = self._trace(scene, replace(patch, naming=name(scene, tried))) or tried
                searched &= ~grown(ground.cells_under(tried))

    def _trace(self, scene: Scene, start: Patch) -> Footprint | None:
        """Follow one lead to its plumes, if any. Returns the pixels that were considered."""
        patch = outlined(scene, start, self.ledger.claims, widenings=2)
        if not patch:
            return None
        large = patch.footprint.area > _LARGE
        # Outlining a whole field takes long, so a large patch must first show that it is none.
        if large and not verdict.worth_growing(scene, patch, self.ledger.claims.owner):
            return patch.footprint
        # Most leads are roofs, which fit worse once outlined and gain nothing from another try.
        hopeful = not patch.identified or (patch.naming and verdict.promising(patch.naming))
        if not hopeful and patch.footprint.area < _SMALL:
            self._judge(scene, patch, self.ledger.claims.owner, final=False)
            return patch.footprint
        if large or (hopeful and not patch.same_gases(start)):
            patch = outlined(scene, patch, self.ledger.claims)
        if not patch:
            return None
        if mended := without_ground(self.ground, patch, self.ledger):
            self.ground, patch = mended
            scene = self.scene
        self._admit(scene, patch, final=False)
        return patch.footprint

    def _refine(self) -> None:
        """Outline, name and judge each plume again, against the ground around it."""
        for key in list(self.ledger.plumes):
            if key in self.ledger.plumes and (patch := self.ledger.take(key)).footprint.area:
                self._step()
                scene = self.ground.near(patch.footprint)
                refined = outlined(scene, patch, self.ledger.claims)
                if refined and (mended := without_ground(self.ground, refined, self.ledger)):
                    self.ground, refined = mended
                    scene = self.ground.near(refined.footprint)
                if refined:
                    self._admit(scene, refined, final=True)

    def _admit(self, scene: Scene, patch: Patch, final: bool) -> None:
        """Keep those of its parts that are gas."""
        parts = parts_of(scene, patch)
        foreign = self.ledger.claims.owner
        if len(parts) > 1:
            foreign = foreign > 0
            foreign[patch.footprint.window] |= patch.footprint.mask
        for part in parts:
            self._judge(scene, part, foreign, final)

    def _judge(self, scene: Scene, patch: Patch, foreign: np.ndarray, final: bool) -> None:
        window, mask = patch.footprint.window, patch.footprint.mask
        # What has been taken out of the background, and still failed, is not hiding in it.
        strictly = final or bool(self._disproved[window][mask].mean() > _MOSTLY)
        if plume := verdict.judged(scene, patch, foreign, strictly):
            self.ledger.keep(scene, plume)
            self._changed()
        elif patch.footprint.area < _SMALL:
            self._dismissed[window] |= mask
        elif final:
            self._disproved[window] |= mask
