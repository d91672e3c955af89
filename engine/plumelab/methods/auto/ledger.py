"""The plumes found so far, and which pixels each holds."""

from dataclasses import replace

import numpy as np

from plumelab.methods.auto.naming import name
from plumelab.methods.auto.outline import Claims
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Scene
from plumelab.methods.auto.splitting import one_plume

_UNPROVEN = 0.3


class Ledger:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.plumes: dict[int, Patch] = {}
        self.claims = Claims.none(shape)
        self.entries = 0  # ever made; the newest plume's key

    def patches(self) -> list[Patch]:
        return [patch for patch in map(self._remainder, self.plumes) if patch.footprint.area]

    def signal(self) -> np.ndarray:
        """Each pixel's signal-to-noise, less where it is not seen to follow the ground's
        temperature as a gas's does and a stripe's does not."""
        signal = np.zeros_like(self.claims.support)
        for patch in self.patches():
            trust = 1 if patch.naming and patch.naming.measured else _UNPROVEN
            signal[patch.footprint.window] += trust * np.abs(patch.footprint.weights)
        return signal

    def keep(self, scene: Scene, patch: Patch) -> None:
        """Record a plume, joined to any that it touches and cannot be told from."""
        window, near = patch.footprint.with_margin(self.claims.owner.shape)
        for key in np.unique(self.claims.owner[window][near]).tolist():
            if key and one_plume(scene, patch, self.plumes[key]):
                patch = _joined(scene, patch, self.take(key))
        self.entries += 1
        self.plumes[self.entries] = patch
        self.claims.add(self.entries, patch.footprint)

    def take(self, key: int) -> Patch:
        patch = self._remainder(key)
        self.claims.release(key, self.plumes.pop(key).footprint)
        return patch

    def _remainder(self, key: int) -> Patch:
        """A plume without the pixels that others have since won."""
        patch = self.plumes[key]
        own = self.claims.owner[patch.footprint.window] == key
        return replace(patch, footprint=patch.footprint.only(own))


def _joined(scene: Scene, first: Patch, second: Patch) -> Patch:
    small, large = sorted((first, second), key=lambda patch: patch.footprint.area)
    if not small.footprint.area:
        return large
    both = large.footprint.joined(small.footprint)
    return replace(large, footprint=both, naming=name(scene, both, large.naming) or large.naming)
