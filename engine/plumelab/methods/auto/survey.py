"""The search: outline what looks like gas, take it out of the background, and look again."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from plumelab.background.cells import grown
from plumelab.background.clutter import estimate_clutter
from plumelab.methods.auto import verdict
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.outline import Claims, outline
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.pixel_evidence import Template
from plumelab.methods.auto.preparation import Start
from plumelab.methods.auto.scene import Footprint, Scene, widened
from plumelab.methods.auto.seeds import Seed, cell_seeds, pixel_seeds, seed_footprint
from plumelab.methods.auto.splitting import could_be_same, split
from plumelab.runs.monitor import Monitor

_ROUNDS = 4
_SURROUNDINGS = 16  # pixels
_MOST_SPLITS = 6  # in depth
_SEEDS_PER_ROUND = (60, 2e-4)  # at most this many, and so many more for each pixel


class Survey:
    """Unless `cleaning`, the background stays as it starts."""

    def __init__(self, start: Start, cleaning: bool, monitor: Monitor) -> None:
        self.scene, self.cells, self.pool, self.clean, self.oddness = start
        self.cleaning, self.monitor = cleaning, monitor
        self.plumes: dict[int, Patch] = {}
        self.claims = Claims.none(self.scene.analysed.shape)
        self._keys = count(1)
        self._stage, self._fraction = "Searching for plumes", 0.0

    def run(self, changed: Callable[[], None]) -> None:
        """`changed` is called whenever there is something new to show."""
        for round_ in range(_ROUNDS):
            self._fraction = 1 - 0.5**round_
            seeds = cell_seeds(
                self.scene, self.cells, self.cells.touching(self._unclaimed()) & ~self._covered()
            )
            if round_ == 1:
                seeds += pixel_seeds(self.scene, self._unclaimed())
            found = self._follow(seeds, changed)
            if round_ and not found:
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
        return self.scene.analysed & ~grown(self.claims.owner > 0)

    def _follow(self, seeds: list[Seed], changed: Callable[[], None]) -> bool:
        searched, before = self._unclaimed(), set(self.plumes)
        most = _SEEDS_PER_ROUND[0] + int(_SEEDS_PER_ROUND[1] * searched.size)
        for seed in sorted(seeds, reverse=True):
            if not most:
                break
            if start := seed_footprint(self.scene, self.cells, seed, searched):
                self.monitor.step(self._stage, self._fraction)
                most -= 1
                for tried in (start, *self._trace(start)):
                    window = widened(tried.window, 2, searched.shape)
                    searched[window] &= ~grown(grown(tried.on(window).mask))
                changed()
        return bool(set(self.plumes) - before)

    def _trace(self, start: Footprint) -> list[Footprint]:
        """Follow one seed to its plumes, if any. Returns the ground that was covered."""
        naming = name(self.scene, start)
        if not (naming and verdict.promising(naming)):
            return []
        patch = self._outlined(Patch(start, naming))
        if patch and patch.naming.fit.gases != naming.fit.gases:
            patch = self._outlined(patch)
        if not patch:
            return []
        self._admit(patch)
        return [patch.footprint]

    def _near(self, footprint: Footprint) -> Scene:
        """The scene, with a background that favours the ground around a plume."""
        cells, side = self.cells, self.cells.side
        rows, cols = (slice(span.start // side, -(-span.stop // side)) for span in footprint.window)
        window = widened((rows, cols), _SURROUNDINGS // side, cells.counts.shape)
        around = self.clean[window] & (cells.counts[window] >= 0.7 * cells.typical_count)
        clutter = self.scene.clutter.favouring(cells.means[window][around], cells.typical_count)
        return replace(self.scene, clutter=clutter)

    def _outlined(self, patch: Patch, scene: Scene | None = None) -> Patch | None:
        fit, scene = patch.naming.fit, scene or self.scene
        footprint = outline(
            scene, Template.of(scene, fit), fit.signal, patch.footprint, self.claims
        )
        naming = name(scene, footprint, patch.naming) if footprint.area else None
        return Patch(footprint, naming) if naming else None

    def _admit(self, patch: Patch, depth: int = 0) -> None:
        if not verdict.promising(patch.naming):
            return
        parts = split(self.scene, patch.footprint, patch.naming) if depth < _MOST_SPLITS else []
        for footprint, naming in parts:
            # Until it is outlined with its own gases, a part gives way to any neighbour.
            self._admit(
                Patch(replace(footprint, support=footprint.support * 0.9), naming), depth + 1
            )
        if not parts and verdict.is_gas(self.scene, patch.footprint, patch.naming):
            self._keep(patch)

    def _keep(self, patch: Patch) -> None:
        """Record a plume, joined to any that it touches and cannot be told from."""
        window = widened(patch.footprint.window, 2, self.claims.owner.shape)
        near = grown(grown(patch.footprint.on(window).mask))
        for key in np.unique(self.claims.owner[window][near]).tolist():
            if key and could_be_same(patch.naming, self.plumes[key].naming):
                patch = self._joined(patch, self._take(key))
        key = next(self._keys)
        self.plumes[key] = patch
        self.claims.add(key, patch.footprint)

    def _joined(self, first: Patch, second: Patch) -> Patch:
        small, large = sorted((first, second), key=lambda patch: patch.naming.ranking.energy)
        rows, cols = (
            slice(min(one.start, other.start), max(one.stop, other.stop))
            for one, other in zip(small.footprint.window, large.footprint.window, strict=True)
        )
        main, extra = large.footprint.on((rows, cols)), small.footprint.on((rows, cols)).mask
        profile = np.where(main.mask, main.profile, extra.astype(np.float32))
        both = Patch(replace(main, mask=main.mask | extra, profile=profile), large.naming)
        return self._outlined(both) or large

    def _take(self, key: int) -> Patch:
        """Remove a plume, and return it without the pixels that others have won."""
        patch = self.plumes.pop(key)
        footprint = patch.footprint.only(self.claims.owner[patch.footprint.window] == key)
        self.claims.release(key, patch.footprint)
        return Patch(footprint, patch.naming)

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
                if patch.footprint.area and (outlined := self._outlined(patch, self._near(patch.footprint))):
                    self._admit(outlined)
