"""The search: outline what looks like gas, take it out of the background, and look again."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, islice

import numpy as np

from plumelab.background.cells import grown
from plumelab.background.clutter import estimate_clutter
from plumelab.methods.auto import verdict
from plumelab.methods.auto.anomalies import anomalies
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.outline import Claims, outline
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.preparation import Start
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.methods.auto.seeds import Seed, cell_seeds, pixel_seeds, seed_footprint
from plumelab.methods.auto.splitting import one_plume, split
from plumelab.methods.auto.surfaces import edge_ratio, step_spectrum
from plumelab.runs.monitor import Monitor

_ROUNDS = 4
_CLEARER = 0.1  # a change in `edge_ratio` that is not chance
_SMALL = 200  # pixels; a larger patch is tried again with each new background
_SURROUNDINGS = 16  # pixels
_MOST_SPLITS = 6  # in depth
_TRIES, _TRIES_PER_PIXEL = 40, 3e-4  # leads followed in each round, at most


class Survey:
    """Unless `cleaning`, the background stays as it starts."""

    def __init__(self, start: Start, cleaning: bool, monitor: Monitor) -> None:
        self.scene, self.cells, self.pool, self.clean, self.oddness = start
        self.cleaning, self.monitor = cleaning, monitor
        self.plumes: dict[int, Patch] = {}
        self.claims = Claims.none(self.scene.analysed.shape)
        self._keys = count(1)
        self._dismissed = np.zeros_like(self.scene.analysed)  # small things that are not gas
        self._most_tries = _TRIES + int(_TRIES_PER_PIXEL * self.scene.analysed.sum())
        self._stage, self._fraction = "Searching for plumes", 0.0

    def run(self, changed: Callable[[], None]) -> None:
        """`changed` is called whenever there is something new to show."""
        for round_ in range(_ROUNDS):
            self._fraction = 1 - 0.5**round_
            seeds = cell_seeds(self.scene, self.cells, self._open_cells())
            if round_ == 1:
                seeds += pixel_seeds(self.scene, self._unclaimed())
            newest = max(self.plumes, default=0)
            self._follow(seeds, changed)
            if round_ == 1:
                self._follow_anomalies(changed)
            if round_ and max(self.plumes, default=0) <= newest and self._background_is_current():
                break
            self._update_background()
            self._refine()
            changed()

    def patches(self) -> list[Patch]:
        """The plumes so far, each without the pixels that another has won."""
        owner = self.claims.owner
        patches = [
            replace(patch, footprint=patch.footprint.only(owner[patch.footprint.window] == key))
            for key, patch in self.plumes.items()
        ]
        return [patch for patch in patches if patch.footprint.area]

    def _covered(self) -> np.ndarray:
        return self.cells.touching(self.claims.owner > 0)

    def _unclaimed(self) -> np.ndarray:
        return self.scene.analysed & ~self._dismissed & ~grown(self.claims.owner > 0)

    def _open_cells(self) -> np.ndarray:
        return self.cells.touching(self._unclaimed()) & ~self._covered()

    def _follow(self, seeds: list[Seed], changed: Callable[[], None]) -> None:
        searched = self._unclaimed()
        starts = (
            seed_footprint(self.scene, self.cells, seed, searched)
            for seed in sorted(seeds, reverse=True)
        )
        for start in islice(filter(None, starts), self._most_tries):
            self.monitor.step(self._stage, self._fraction)
            naming = name(self.scene, start) if verdict.worth_naming(self.scene, start) else None
            traced = (
                self._trace(Patch(start, naming)) if naming and verdict.promising(naming) else None
            )
            for tried in filter(None, (start, traced)):
                window = widened(tried.window, 2, searched.shape)
                searched[window] &= ~grown(grown(tried.on(window).mask))
            changed()

    def _follow_anomalies(self, changed: Callable[[], None]) -> None:
        searched = self._open_cells()
        for start, signal in islice(
            anomalies(self.scene, self.cells, self.oddness, searched), self._most_tries
        ):
            self.monitor.step(self._stage, self._fraction)
            if verdict.may_be_gas(self.scene, start, signal):
                patch = self._outlined(Patch(start, None, signal), self.scene)
                if patch is None:
                    continue
                if verdict.is_unknown_gas(self.scene, patch, self.claims.owner, final=False):
                    self._trace(replace(patch, naming=name(self.scene, patch.footprint)))
                searched &= ~self._cells_near(patch.footprint) & ~grown(self._covered())
                changed()

    def _trace(self, start: Patch) -> Footprint | None:
        """Follow one lead to its plumes, if any. Returns the ground that was covered."""
        patch = self._outlined(start, self.scene)
        if patch and not patch.same_gases(start):
            patch = self._outlined(patch, self.scene)
        if patch:
            patch = self._without_ground(patch)
            self._admit(patch, self.scene)
        return patch.footprint if patch else None

    def _without_ground(self, patch: Patch) -> Patch:
        """Mend an outline that has run from a plume out over a rare material beside it.

        Such ground is faint and has an edge. Once it is in the background, the outline lets it go.
        """
        footprint, owner = patch.footprint, self.claims.owner
        if not (self.cleaning and patch.identified and footprint.area > _SMALL):
            return patch
        if (edge := edge_ratio(self.scene, patch, owner)) < 1 + 1.5 * _CLEARER:
            return patch
        core = footprint.only(footprint.profile > footprint.profile.max() / 2.5)
        if core.area > 0.6 * footprint.area:
            return patch
        clean = self.clean | self.pool & self._cells_near(footprint) & ~grown(self._covered())
        clean &= ~grown(self._cells_near(core))
        scene = replace(self.scene, clutter=estimate_clutter(self.cells, clean))
        mended = self._outlined(Patch(core, patch.naming), self._near(core, scene, clean))
        if mended is None or edge_ratio(scene, mended, owner) > edge - _CLEARER:
            return patch
        self.scene, self.clean = scene, clean
        return mended

    def _cells_near(self, footprint: Footprint) -> np.ndarray:
        mask = np.zeros(self.cells.shape, bool)
        mask[footprint.window] = footprint.mask
        return grown(self.cells.touching(mask))

    def _near(self, footprint: Footprint, scene: Scene, clean: np.ndarray) -> Scene:
        """The scene, with a background that favours the ground around a plume."""
        cells, side = self.cells, self.cells.side
        rows, cols = (slice(span.start // side, -(-span.stop // side)) for span in footprint.window)
        window = widened((rows, cols), _SURROUNDINGS // side, cells.counts.shape)
        around = clean[window] & (cells.counts[window] >= 0.7 * cells.typical_count)
        clutter = scene.clutter.favouring(cells.means[window][around], cells.typical_count)
        return replace(scene, clutter=clutter)

    def _outlined(self, patch: Patch, scene: Scene) -> Patch | None:
        footprint = outline(
            scene, patch.template(scene), patch.signal, patch.footprint, self.claims
        )
        if not footprint.area:
            return None
        naming = patch.naming and name(scene, footprint, patch.naming)
        if patch.identified:
            return Patch(footprint, naming) if naming else None
        return Patch(footprint, naming, step_spectrum(scene, footprint, self.claims.owner))

    def _admit(self, patch: Patch, scene: Scene, final: bool = False) -> None:
        """Keep those of its parts that are gas."""
        waiting, parts = [(patch, 0)], []
        while waiting:
            part, depth = waiting.pop()
            # A misfit may be only the sign of a plume that is not all of one kind.
            divisible = part.naming and part.naming.ranking.log_odds > 0 and depth < _MOST_SPLITS
            pieces = split(scene, part.footprint, part.naming) if part.naming and divisible else []
            waiting += [(Patch(*each), depth + 1) for each in pieces]
            parts += [] if pieces else [part]
        foreign = self.claims.owner > 0
        foreign[patch.footprint.window] |= patch.footprint.mask
        for part in parts:
            if plume := verdict.judged(scene, _without_misfits(scene, part), foreign, final):
                self._keep(plume)
            elif part.footprint.area < _SMALL:
                self._dismissed[part.footprint.window] |= part.footprint.mask

    def _keep(self, patch: Patch) -> None:
        """Record a plume, joined to any that it touches and cannot be told from."""
        window = widened(patch.footprint.window, 2, self.claims.owner.shape)
        near = grown(grown(patch.footprint.on(window).mask))
        for key in np.unique(self.claims.owner[window][near]).tolist():
            if key and one_plume(self.scene, patch, self.plumes[key]):
                patch = self._joined(patch, self._take(key))
        key = next(self._keys)
        self.plumes[key] = patch
        self.claims.add(key, patch.footprint)

    def _joined(self, first: Patch, second: Patch) -> Patch:
        small, large = sorted((first, second), key=lambda patch: patch.footprint.area)
        if not small.footprint.area:
            return large
        both = large.footprint.joined(small.footprint)
        naming = name(self.scene, both, large.naming)
        return replace(large, footprint=both, naming=naming or large.naming)

    def _take(self, key: int) -> Patch:
        """Remove a plume, and return it without the pixels that others have won."""
        patch = self.plumes.pop(key)
        footprint = patch.footprint.only(self.claims.owner[patch.footprint.window] == key)
        self.claims.release(key, patch.footprint)
        return replace(patch, footprint=footprint)

    def _background_is_current(self) -> bool:
        """Whether little is left out of it that has since proved not to be gas."""
        needless = self.pool & ~self.clean & ~grown(grown(self._covered()))
        return not self.cleaning or needless.sum() <= 0.002 * self.pool.sum()

    def _update_background(self) -> None:
        if self.cleaning:
            clean = self.pool & ~grown(self._covered())
            if clean.sum() < self.pool.sum() / 5:
                return
            self.clean = clean
            self.scene = replace(self.scene, clutter=estimate_clutter(self.cells, clean))

    def _refine(self) -> None:
        for key in list(self.plumes):
            if key in self.plumes:
                self.monitor.step(self._stage, self._fraction)
                patch = self._take(key)
                scene = self._near(patch.footprint, self.scene, self.clean)
                if patch.footprint.area and (outlined := self._outlined(patch, scene)):
                    self._admit(outlined, scene, final=True)


def _without_misfits(scene: Scene, patch: Patch) -> Patch:
    """Name a plume again without a roof that lies under part of it.

    This must wait until it has been split, since another gas makes a misfit too.
    """
    footprint = patch.footprint
    reliability = footprint.reliability[footprint.mask]
    usual = np.median(reliability)
    if (
        not patch.naming
        or (reliability < 0.7 * usual).mean() < 0.01
        or not verdict.promising(patch.naming)
    ):
        return patch
    stricter = np.minimum(footprint.reliability / usual, 1) ** 5
    footprint = replace(footprint, reliability=stricter)
    return replace(
        patch, footprint=footprint, naming=name(scene, footprint, patch.naming) or patch.naming
    )
