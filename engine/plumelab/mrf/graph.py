"""Which nodes are neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from plumelab.core.errors import PlumelabError


@dataclass(frozen=True, eq=False)
class Graph:
    """`size` nodes and (n, 2) `edges`, each listed once. `shape` is set for a whole grid."""

    size: int
    edges: np.ndarray
    shape: tuple[int, int] | None = None

    @classmethod
    def from_edges(cls, size: int, edges: ArrayLike) -> "Graph":
        pairs = np.asarray(edges, np.int64).reshape(-1, 2)
        if pairs.size and not (pairs.min() >= 0 and pairs.max() < size):
            raise PlumelabError(f"Edges must join nodes numbered from 0 to {size - 1}.")
        if (pairs[:, 0] == pairs[:, 1]).any():
            raise PlumelabError("An edge cannot join a node to itself.")
        if len(np.unique(np.sort(pairs, axis=1), axis=0)) < len(pairs):
            raise PlumelabError("List each edge once, in one direction only.")
        return cls(size, pairs)

    @classmethod
    def grid(cls, rows: int, cols: int) -> "Graph":
        """Four neighbours, free borders, nodes along the rows; edges across, then edges down."""
        nodes = np.arange(rows * cols).reshape(rows, cols)
        across = np.stack([nodes[:, :-1].ravel(), nodes[:, 1:].ravel()], axis=1)
        down = np.stack([nodes[:-1].ravel(), nodes[1:].ravel()], axis=1)
        return cls(rows * cols, np.concatenate([across, down]), (rows, cols))

    @classmethod
    def from_points(cls, points: ArrayLike, radius: float) -> "Graph":
        """Join the (n, dimensions) points that lie within `radius` of each other."""
        from scipy.spatial import KDTree

        tree = KDTree(np.asarray(points, float))
        return cls(tree.n, tree.query_pairs(radius, output_type="ndarray"))

    @classmethod
    def union(cls, graphs: Sequence["Graph"]) -> "Graph":
        """The graphs side by side, as for several images; nodes keep their order."""
        firsts = np.cumsum([0, *(graph.size for graph in graphs)])
        edges = [graph.edges + first for graph, first in zip(graphs, firsts, strict=False)]
        return cls(int(firsts[-1]), np.concatenate(edges))

    def subgraph(self, kept: np.ndarray) -> "Graph":
        """Only the nodes where `kept` is true, renumbered."""
        if kept.all():
            return self
        numbers = np.cumsum(kept) - 1
        return Graph(int(kept.sum()), numbers[self.edges[kept[self.edges].all(axis=1)]])

    def weighted(self, weights: ArrayLike) -> sparse.csr_array:
        """The symmetric matrix with one weight per edge, or the same on all."""
        values = np.broadcast_to(np.asarray(weights, float), len(self.edges))
        half = sparse.coo_array((values, tuple(self.edges.T)), shape=(self.size, self.size))
        return sparse.csr_array(half + half.T)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return self.weighted(1.0)
