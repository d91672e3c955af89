"""Which cells the background is taken from, as plumes are found and ruled out."""

from dataclasses import dataclass, replace

import numpy as np

from plumelab.background.cells import Cells, grown
from plumelab.background.clutter import estimate_clutter
from plumelab.methods.auto.scene import Footprint, Scene, widened

_SURROUNDINGS = 16  # pixels
_LEAST_SHARE = 0.2  # of the pool; a background is not cut down further
_NEGLIGIBLE_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Ground:
    scene: Scene  # whose clutter comes from the clean cells
    cells: Cells
    pool: np.ndarray  # the cells that may serve as background
    clean: np.ndarray  # those that do
    fixed: bool  # whether plumes are to stay in it

    def using(self, clean: np.ndarray) -> "Ground":
        clean = clean & self.pool
        if (
            self.fixed
            or clean.sum() < _LEAST_SHARE * self.pool.sum()
            or (clean == self.clean).all()
        ):
            return self
        scene = replace(self.scene, clutter=estimate_clutter(self.cells, clean))
        return replace(self, scene=scene, clean=clean)

    def lacks_only(self, plumes: np.ndarray) -> bool:
        """Whether little is left out but these cells and their margins."""
        needless = self.pool & ~self.clean & ~grown(grown(plumes))
        return self.fixed or bool(needless.sum() <= _NEGLIGIBLE_SHARE * self.pool.sum())

    def near(self, footprint: Footprint) -> Scene:
        """The scene, with a background that favours the ground around a plume."""
        cells = self.cells
        window = widened(
            cells.holding(footprint.window), _SURROUNDINGS // cells.side, self.pool.shape
        )
        around = self.clean[window] & cells.full[window]
        clutter = self.scene.clutter.favouring(cells.means[window][around], cells.typical_count)
        return replace(self.scene, clutter=clutter)

    def cells_under(self, *footprints: Footprint) -> np.ndarray:
        under = np.zeros_like(self.pool)
        for footprint in footprints:
            window = self.cells.holding(footprint.window)
            pixels, _ = self.cells.pixels_of(window, under[window])
            under[window] |= self.cells.touching(footprint.on(pixels).mask)
        return under
