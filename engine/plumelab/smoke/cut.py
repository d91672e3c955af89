"""The exact most probable state of an Ising model, by PyMaxflow's minimum cut."""

import maxflow
import numpy as np

from plumelab.errors import PlumelabError
from plumelab.smoke.grid import Couplings


def _cut(field: np.ndarray, edges: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """`edges` holds (first nodes, second nodes, couplings). Ties go to the low state."""
    if not field.size:
        return np.zeros(0, bool)
    network = maxflow.GraphFloat(field.size, sum(len(first) for first, _, _ in edges))
    nodes = network.add_nodes(field.size)
    for first, second, weights in edges:
        if (weights < 0).any():
            raise PlumelabError("A graph cut needs couplings that are not negative.")
        if len(first):
            network.add_edges(first, second, weights, weights)
    network.add_grid_tedges(nodes, np.maximum(-field, 0), np.maximum(field, 0))
    network.maxflow()
    return network.get_grid_segments(nodes)


def cut_graph(field: np.ndarray, edges: np.ndarray, couplings: np.ndarray) -> np.ndarray:
    """True where the state maximising Σ h_i s_i + Σ J_ij s_i s_j is high."""
    return _cut(field, [(edges[:, 0], edges[:, 1], couplings)])


def cut_grid(field: np.ndarray, couplings: Couplings) -> np.ndarray:
    """`cut_graph` for an image. Absent (NaN) pixels come back low.

    A pixel whose field outweighs its undecided neighbours is settled first and folded into their
    fields. That is exact, and leaves a much smaller network to cut.
    """
    if min(np.min(weights, initial=0) for weights in couplings) < 0:
        raise PlumelabError("A graph cut needs couplings that are not negative.")
    undecided = ~np.isnan(field)
    high = np.zeros(field.shape, bool)
    field = np.nan_to_num(field)
    while True:
        before = np.count_nonzero(undecided)
        settled = undecided & (np.abs(field) > couplings.pull(undecided.astype(field.dtype)))
        high |= settled & (field > 0)
        field += couplings.pull(np.sign(field) * settled)
        undecided &= ~settled
        if np.count_nonzero(settled) <= max(before // 8, field.size // 50):
            break
    nodes = (np.cumsum(undecided, dtype=np.int32) - 1).reshape(field.shape)
    edges = []
    for weights, first, second in (
        (couplings.across, np.s_[:, :-1], np.s_[:, 1:]),
        (couplings.down, np.s_[:-1], np.s_[1:]),
    ):
        both = undecided[first] & undecided[second]
        edges.append(
            (nodes[first][both], nodes[second][both], np.broadcast_to(weights, both.shape)[both])
        )
    high[undecided] = _cut(field[undecided], edges)
    return high
