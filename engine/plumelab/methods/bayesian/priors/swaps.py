"""Exchanging two chemicals' fields over a cluster of pixels.

Where either of two look-alikes explains a roof or a plume, one-chemical moves cannot pass from
one to the other: on the way, both are present or neither is. The sign of the two fields' difference
is an Ising model, so Swendsen and Wang's clusters can flip it, weighed by the evidence.
"""

from typing import Any

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.flags import flagged
from plumelab.core.compiled.scalar import exp32, f32, uniform32


@kernel
def swap_clusters(
    first: np.ndarray, second: np.ndarray, preference: np.ndarray, rho: float, gap: float, key: Any
) -> None:
    """Between framed fields of the same `rho`, whose means differ by `gap`."""
    (rows, cols), width = preference.shape, first.shape[1]
    one, other = first.reshape(-1), second.reshape(-1)
    reached, cluster = np.zeros(len(one), np.bool_), np.empty(len(one), np.uint32)
    # Only clusters in which the two chemicals differ somewhere are worth finding.
    differ = np.empty(len(one), np.bool_)
    for index in range(len(one)):
        differ[index] = (one[index] > 0) != (other[index] > 0)
    for seed in flagged(differ):
        if reached[seed]:
            continue
        cluster[0], reached[seed], size, done, gain = seed, True, 1, 0, 0.0
        while done < size:
            site = np.int64(cluster[done])
            done += 1
            difference, row, col = one[site] - other[site], site // width - 2, site % width
            degree = (row > 0) + (row < rows - 1) + (col > 0) + (col < cols - 1)
            gain -= gap * (1 - rho) * degree * difference
            gain -= (int(one[site] > 0) - int(other[site] > 0)) * preference[row, col]
            for step in (-1, 1, -width, width):
                near = np.uint32(site + step)
                bond = f32(rho) * difference * (one[near] - other[near])  # zero on the frame
                edge = 3 * min(site, site + step) + (abs(step) > 1)
                if bond > 0 and not reached[near] and uniform32(key, edge) > exp32(-bond):
                    cluster[size], reached[near] = near, True
                    size += 1
        if uniform32(key, 3 * seed + 2) * (1 + exp32(f32(-gain))) < 1:
            for member in cluster[:size]:
                one[member], other[member] = other[member], one[member]
