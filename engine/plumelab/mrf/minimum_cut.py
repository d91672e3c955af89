"""An exact minimum cut, by the method of Boykov and Kolmogorov (2004).

Two trees of unsaturated arcs grow, one from the source and one from the sink. Where they touch,
flow is pushed from root to root. A node that this cuts off, an orphan, is joined to its tree again
if it can be, so that the trees last from one path to the next.
"""

from typing import NamedTuple

import numpy as np

from plumelab.core.compiled import kernel

_SOURCE, _FREE, _SINK = 1, 0, -1  # a node's tree
_ROOT, _NO_ARC = -1, -2  # in place of the arc to a parent
_UNROOTED = 2**30  # in place of a depth


class _Network(NamedTuple):
    """Each edge is two arcs. Indices are unsigned, which spares a test for negative ones."""

    first_arc: np.ndarray  # (nodes + 1,); a node's arcs run up to the next node's first
    head: np.ndarray  # (arcs,) the node that each leads to
    reverse: np.ndarray  # (arcs,)
    room: np.ndarray  # (arcs,) capacity not yet used
    supply: np.ndarray  # (nodes,) room from the source or, if negative, to the sink


class _Forest(NamedTuple):
    tree: np.ndarray
    to_parent: np.ndarray  # an arc
    depth: np.ndarray
    dated: np.ndarray  # how many paths had been found when `depth` was last known to be right
    orphans: np.ndarray  # a stack
    queue: np.ndarray  # (nodes + 1,) a ring of the nodes from which a tree may yet grow
    queued: np.ndarray


def minimum_cut(supply: np.ndarray, edges: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    """The smallest set of nodes that maximises its `supply` less the capacity of its boundary.

    `edges` is (n, 2) and undirected; the (n,) `capacities` must not be negative.
    """
    nodes, arcs = len(supply), 2 * len(edges)
    network = _Network(
        np.zeros(nodes + 1, np.uint32),
        np.empty(arcs, np.uint32),
        np.empty(arcs, np.uint32),
        np.empty(arcs),
        np.array(supply, float),
    )
    _link(network, np.ascontiguousarray(edges, np.uint32), np.array(capacities, float))
    rooted = network.supply != 0
    forest = _Forest(
        np.sign(network.supply).astype(np.int8),
        np.where(rooted, np.int32(_ROOT), np.int32(_NO_ARC)),
        np.zeros(nodes, np.int32),
        np.zeros(nodes, np.int64),
        np.empty(nodes, np.uint32),
        np.empty(nodes + 1, np.uint32),
        np.zeros(nodes, bool),
    )
    _saturate(network, forest)
    return forest.tree == _SOURCE


@kernel
def _link(network: _Network, edges: np.ndarray, capacities: np.ndarray) -> None:
    first_arc, head, reverse, room, _ = network
    for edge in range(len(edges)):
        first_arc[edges[edge, 0]] += 1
        first_arc[edges[edge, 1]] += 1
    for node in range(1, len(first_arc)):
        first_arc[node] += first_arc[node - 1]
    # Each node's arcs are filled from the last, which leaves `first_arc` at the first.
    for edge in range(len(edges) - 1, -1, -1):
        one, other = edges[edge, 0], edges[edge, 1]
        first_arc[one] -= 1
        out = first_arc[one]
        first_arc[other] -= 1
        back = first_arc[other]
        head[out], head[back] = other, one
        reverse[out], reverse[back] = back, out
        room[out] = room[back] = capacities[edge]


@kernel
def _saturate(network: _Network, forest: _Forest) -> None:
    """Push the greatest flow."""
    front = back = paths = 0
    for node in range(len(forest.tree)):
        if forest.tree[node] != _FREE:
            back = _enqueue(forest, back, node)
    while front != back:
        active = forest.queue[front]
        bridge, back = _grow(network, forest, active, back)
        if bridge == _NO_ARC:
            forest.queued[active] = False
            front = front + 1 if front < len(forest.tree) else 0
            continue
        paths += 1
        orphans = _augment(network, forest, bridge)
        while orphans:
            orphan = forest.orphans[orphans - 1]
            orphans -= 1
            if not _adopt(network, forest, orphan, paths):
                orphans, back = _release(network, forest, orphan, orphans, back)


@kernel
def _grow(network: _Network, forest: _Forest, node: int, back: int) -> tuple[int, int]:
    """Claim the free neighbours. Returns any arc from tree to tree, and the queue's new back."""
    tree, depth, dated = forest.tree, forest.depth, forest.dated
    side = tree[node]
    if side == _FREE:
        return _NO_ARC, back
    for arc in range(network.first_arc[node], network.first_arc[node + 1]):
        downstream = arc if side == _SOURCE else network.reverse[arc]
        other = network.head[arc]
        if network.room[downstream] <= 0:
            continue
        if tree[other] == -side:
            return int(np.int64(downstream)), back  # signed, like _NO_ARC
        if tree[other] == _FREE:
            tree[other] = side
            back = _enqueue(forest, back, other)
        elif dated[other] > dated[node] or depth[other] <= depth[node]:
            continue
        # A node of the same tree is moved too, if that brings it nearer a root.
        forest.to_parent[other] = network.reverse[arc]
        depth[other], dated[other] = depth[node] + 1, dated[node]
    return _NO_ARC, back


@kernel
def _augment(network: _Network, forest: _Forest, bridge: int) -> int:
    """Fill the path through `bridge`, and return how many orphans that makes."""
    _, head, reverse, room, supply = network
    to_parent, flow, orphans = forest.to_parent, room[bridge], 0
    ends = (_SOURCE, head[reverse[bridge]]), (_SINK, head[bridge])
    for side, end in ends:
        node = end
        while to_parent[node] != _ROOT:
            up = np.uint32(to_parent[node])
            flow = min(flow, room[reverse[up] if side == _SOURCE else up])
            node = head[up]
        flow = min(flow, side * supply[node])
    room[bridge] -= flow
    room[reverse[bridge]] += flow
    for side, end in ends:
        node = end
        while to_parent[node] != _ROOT:
            up = np.uint32(to_parent[node])
            used = reverse[up] if side == _SOURCE else up
            room[used] -= flow
            room[reverse[used]] += flow
            if room[used] == 0:
                orphans = _cut_off(forest, orphans, node)
            node = head[up]
        supply[node] -= side * flow
        if supply[node] == 0:
            orphans = _cut_off(forest, orphans, node)
    return orphans


@kernel
def _adopt(network: _Network, forest: _Forest, orphan: int, now: int) -> bool:
    """Give it the parent nearest a root of its own tree, if there is any."""
    least = _UNROOTED
    for arc in range(network.first_arc[orphan], network.first_arc[orphan + 1]):
        if _could_be_parent(network, forest, orphan, arc):
            depth = _rooted_depth(network, forest, network.head[arc], now)
            if depth < least:
                best, least = arc, depth
    if least == _UNROOTED:
        return False
    forest.to_parent[orphan], forest.depth[orphan], forest.dated[orphan] = best, least + 1, now
    return True


@kernel
def _release(
    network: _Network, forest: _Forest, orphan: int, orphans: int, back: int
) -> tuple[int, int]:
    """Free it and orphan its children. Returns the new count of orphans and back of the queue."""
    for arc in range(network.first_arc[orphan], network.first_arc[orphan + 1]):
        other = network.head[arc]
        if _could_be_parent(network, forest, orphan, arc):
            back = _enqueue(forest, back, other)
        if forest.to_parent[other] == network.reverse[arc]:
            orphans = _cut_off(forest, orphans, other)
    forest.tree[orphan] = _FREE
    return orphans, back


@kernel
def _could_be_parent(network: _Network, forest: _Forest, node: int, arc: int) -> bool:
    side = forest.tree[node]
    downstream = network.reverse[arc] if side == _SOURCE else arc
    return (forest.tree[network.head[arc]] == side) & (network.room[downstream] > 0)


@kernel
def _rooted_depth(network: _Network, forest: _Forest, node: int, now: int) -> int:
    """Arcs from `node` to its root, unless an orphan is on the way. It dates the nodes passed."""
    to_parent, depth, dated = forest.to_parent, forest.depth, forest.dated
    above, steps = node, 0
    while dated[above] != now and to_parent[above] >= 0:
        above = network.head[np.uint32(to_parent[above])]
        steps += 1
    if to_parent[above] == _NO_ARC:
        return _UNROOTED
    total = steps + depth[above]
    dated[above] = now
    for step in range(steps):
        depth[node], dated[node] = total - step, now
        node = network.head[np.uint32(to_parent[node])]
    return total


@kernel
def _cut_off(forest: _Forest, orphans: int, node: int) -> int:
    """Returns the new count of orphans."""
    forest.to_parent[node], forest.orphans[orphans] = _NO_ARC, node
    return orphans + 1


@kernel
def _enqueue(forest: _Forest, back: int, node: int) -> int:
    """Returns the new back of the queue."""
    if forest.queued[node]:
        return back
    forest.queue[back], forest.queued[node] = node, True
    return back + 1 if back < len(forest.queued) else 0
