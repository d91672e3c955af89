"""The exact most probable state of an Ising model, by a minimum cut."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plumelab.core.errors import PlumelabError
from plumelab.mrf.grid import Couplings
from plumelab.mrf.minimum_cut import minimum_cut

_FIRST_MARGIN = 16  # pixels round a change of sign that join the network
# The two ends of the edges across, and of those down.
_ENDS = (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1, :], np.s_[1:, :])


def _check(*couplings: np.ndarray | float) -> None:
    if any(np.min(weights, initial=0) < 0 for weights in couplings):
        raise PlumelabError("A graph cut needs couplings that are not negative.")


def cut_graph(field: np.ndarray, edges: np.ndarray, couplings: np.ndarray) -> np.ndarray:
    """True where the state maximising Σ h_i s_i + Σ J_ij s_i s_j is high. Ties go to low."""
    _check(couplings)
    return minimum_cut(field, edges, couplings)


def cut_grid(field: np.ndarray, couplings: Couplings) -> np.ndarray:
    """`cut_graph` for an image. Absent (NaN) pixels come back low.

    Only the pixels near a change of sign are cut; the rest follow their fields. If no edge outside
    the network then joins unlike states, every term is at its best and the answer is exact.
    Otherwise the network grows.
    """
    _check(*couplings)
    field, settled_high, undecided = _settle(field, couplings)
    high, network, margin = field > 0, np.zeros(field.shape, bool), _FIRST_MARGIN
    while True:
        clashes = np.zeros(field.shape, bool)
        for first, second in _ENDS:
            outside = undecided[first] & undecided[second] & ~(network[first] & network[second])
            clashes[first] |= outside & (high[first] != high[second])
        if not clashes.any():
            return settled_high | (high & undecided)
        network |= undecided & _near(clashes, margin)
        high[network] = _cut_pixels(field, couplings, network)
        margin *= 4


def _settle(field: np.ndarray, couplings: Couplings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Decide each pixel whose field outweighs its undecided neighbours, and fold it into theirs.

    Returns the new fields, the pixels decided high, and those still undecided.
    """
    undecided = ~np.isnan(field)
    high, field = np.zeros(field.shape, bool), np.nan_to_num(field)
    while True:
        before = np.count_nonzero(undecided)
        settled = undecided & (
            np.abs(field) > couplings.neighbour_sum(undecided.astype(field.dtype))
        )
        high |= settled & (field > 0)
        field += couplings.neighbour_sum(np.sign(field) * settled)
        undecided &= ~settled
        if np.count_nonzero(settled) <= max(before // 8, field.size // 50):
            return field, high, undecided


def _near(pixels: np.ndarray, side: int) -> np.ndarray:
    """The squares of this side that hold any of `pixels`, and the squares round those."""
    rows, cols = (np.arange(size) // side for size in pixels.shape)
    squares = np.zeros((rows[-1] + 3, cols[-1] + 3), bool)
    down, across = np.divmod(np.flatnonzero(pixels), len(cols))
    squares[rows[down] + 1, cols[across] + 1] = True
    return np.asarray(sliding_window_view(squares, (3, 3)).any(axis=(2, 3)))[:, cols][rows]


def _cut_pixels(field: np.ndarray, couplings: Couplings, kept: np.ndarray) -> np.ndarray:
    nodes = np.zeros(field.shape, np.uint32)
    nodes[kept] = np.arange(np.count_nonzero(kept))
    edges, capacities = [], []
    for weights, (first, second) in zip(couplings, _ENDS, strict=True):
        both = kept[first] & kept[second]
        edges.append(np.stack([nodes[first][both], nodes[second][both]], axis=1))
        capacities.append(np.broadcast_to(weights, both.shape)[both])
    return minimum_cut(field[kept], np.concatenate(edges), np.concatenate(capacities))
