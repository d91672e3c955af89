"""Places worth a closer look though no gas of the library points to them."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from plumelab.background.cells import Cells, grown
from plumelab.methods.auto.outline import EIGHT_NEIGHBOURS
from plumelab.methods.auto.scene import Footprint, Scene, widened

_LEAST_ODDNESS = 1.8
_REACH = 12  # cells
_FEWEST_CELLS = 2


def anomalies(
    scene: Scene, cells: Cells, oddness: np.ndarray, searched: np.ndarray
) -> Iterator[tuple[Footprint, np.ndarray]]:
    """Groups of like cells, the oddest first, each with its spectrum less its surroundings'.

    Cells that are cleared from `searched` meanwhile are passed over, and those yielded are cleared.
    """
    peaks = (
        searched
        & (oddness > _LEAST_ODDNESS)
        & (oddness == ndimage.maximum_filter(oddness * searched, 5))
    )
    whitening = scene.clutter.whitening(4 * cells.typical_count).astype(np.float32)
    mean = scene.clutter.mean.astype(np.float32)
    for row, col in np.argwhere(peaks)[np.argsort(-oddness[peaks], kind="stable")].tolist():
        if not searched[row, col]:
            continue
        window = widened((slice(row, row + 1), slice(col, col + 1)), _REACH, searched.shape)
        centred, free = cells.means[window] - mean, searched[window]
        core = np.zeros_like(free)
        core[row - window[0].start :, col - window[1].start :][:2, :2] = True
        core &= free
        group, signal = core, centred[core].mean(0)
        for _ in range(3):
            strength = centred @ (whitening @ (signal @ whitening))
            parts, _ = ndimage.label(
                free & (strength > strength[core].mean() / 2.5), EIGHT_NEIGHBOURS
            )
            group = np.isin(parts, parts[core]) & (parts > 0)
            ring = grown(grown(group)) & ~grown(group) & (cells.counts[window] > 0)
            if not (group.any() and ring.any()):
                break
            signal = centred[group].mean(0) - centred[ring].mean(0)
        searched[window] &= ~grown(group | core)
        if group.sum() >= _FEWEST_CELLS:
            pixels, mask = cells.pixels_of(window, group)
            yield Footprint.uniform(pixels, mask).only(scene.analysed[pixels]), signal.astype(float)
