"""The search: outline what looks like gas, take it out of the background, and look again."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from plumelab.background.cells import grown
from plumelab.methods.auto import verdict
from plumelab.methods.auto.anomalies import anomalies
from plumelab.methods.auto.ground import Ground
from plumelab.methods.auto.ledger import Ledger
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.methods.auto.seeds import Seed, cell_seeds, pixel_seeds, seed_footprint
from plumelab.methods.auto.tracing import outlined, parts_of, without_ground
from plumelab.runs.monitor import Monitor

_ROUNDS = 4
_LARGE = 2500  # pixels
_GLARING = 80.0  # times the oddness of ordinary ground
_SMALL = 200  # pixels; a larger patch is tried again with each new background
_TRIES, _TRIES_PER_PIXEL = 80, 6e-4  # leads followed in each round, at most


class Survey:
    """`oddness` is the first look's. `changed` is called when there is something new to show."""

    def __init__(
        self, ground: Ground, oddness: np.ndarray, monitor: Monitor, changed: Callable[[], None]
    ) -> None:
        self.ground, self.ledger = ground, Ledger(ground.scene.analysed.shape)
        self.leads_left = False  # whether the last search was cut short
        self._oddness, self._monitor, self._changed = oddness, monitor, changed
        self._dismissed = np.zeros_like(self.scene.analysed)  # small things that are not gas
        self._most_tries = _TRIES + int(_TRIES_PER_PIXEL * self.scene.analysed.sum())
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
        searched, cells = self._unclaimed(), self.ground.cells
        ranked = sorted(seeds, reverse=True)
        starts = filter(
            None, (seed_footprint(self.scene, cells, seed, searched) for seed in ranked)
        )
        for tried_count, start in enumerate(islice(starts, self._most_tries)):
            self._step(tried_count / min(len(seeds), self._most_tries))
            naming = name(self.scene, start) if verdict.worth_naming(self.scene, start) else None
            traced = (
                self._trace(self.scene, Patch(start, naming))
                if naming and verdict.promising(naming)
                else None
            )
            for tried in filter(None, (start, traced)):
                window = widened(tried.window, 2, searched.shape)
                searched[window] &= ~grown(grown(tried.on(window).mask))
        self.leads_left = next(starts, None) is not None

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
        large = patch and patch.footprint.area > _LARGE
        # Outlining a whole field takes long, so a large patch must first show that it is none.
        if patch and large and not verdict.worth_growing(scene, patch, self.ledger.claims.owner):
            return patch.footprint
        if patch and (large or not patch.same_gases(start)):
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
            if plume := verdict.judged(scene, part, foreign, final):
                self.ledger.keep(scene, plume)
                self._changed()
            elif part.footprint.area < _SMALL:
                self._dismissed[part.footprint.window] |= part.footprint.mask
