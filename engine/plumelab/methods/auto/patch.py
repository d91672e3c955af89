"""A stretch of the image, and what is thought to be in it."""

from dataclasses import dataclass

import numpy as np

from plumelab.methods.auto.naming import Naming
from plumelab.methods.auto.pixel_evidence import Template, possible_signals
from plumelab.methods.auto.scene import Footprint, Scene


@dataclass(frozen=True, eq=False)
class Patch:
    footprint: Footprint
    naming: Naming | None  # the library's best account of it, good or not
    anomaly: np.ndarray | None = None  # its own spectrum, where that account will not do

    @property
    def identified(self) -> bool:
        return self.anomaly is None

    @property
    def signal(self) -> np.ndarray:
        if self.anomaly is not None:
            return self.anomaly
        assert self.naming
        return self.naming.fit.signal

    def same_gases(self, other: "Patch") -> bool:
        if not (self.naming and other.naming and self.identified and other.identified):
            return False
        return self.naming.fit.gases == other.naming.fit.gases

    def template(self, scene: Scene) -> Template:
        if self.naming and self.identified:
            return Template.of(scene, self.naming.fit)
        return Template.fixed(self.signal)

    def signals(self, scene: Scene) -> np.ndarray:
        """(k, bands): the spectra that it may add to a pixel."""
        if self.naming and self.identified:
            return possible_signals(scene, self.naming.fit)
        return self.signal[None]

    def observed(self, scene: Scene) -> np.ndarray:
        """Its mean radiance minus the ground's."""
        if self.naming is None or not self.identified:
            return self.signal
        average = self.naming.average
        return average.offset + average.total * scene.clutter.mean - self.naming.fit.ground
