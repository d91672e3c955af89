import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from plumelab.mrf.autologistic import all_states
from plumelab.mrf.graph import Graph
from plumelab.mrf.minimum_cut import minimum_cut


@given(st.integers(0, 10**6), st.integers(1, 9), st.booleans())
def test_it_is_the_smallest_of_the_best_sets(seed, nodes, tied):
    random = np.random.default_rng(seed)
    edges = random.integers(nodes, size=(random.integers(20), 2))  # with loops and repeats
    supply, capacities = random.normal(0, 2, nodes), 2 * random.random(len(edges))
    if tied:
        supply, capacities = supply.round(), capacities.round()
    sets = all_states(nodes).astype(bool)
    worth = sets @ supply - (sets[:, edges[:, 0]] != sets[:, edges[:, 1]]) @ capacities
    best = sets[worth > worth.max() - 1e-9]
    assert_array_equal(minimum_cut(supply, edges, capacities), best.all(0))


@pytest.mark.parametrize("strength", [5, 12, 40])
@pytest.mark.parametrize("grid", [True, False])
def test_it_is_what_scipys_flow_leaves_in_reach(grid, strength):
    random, nodes = np.random.default_rng(strength), 70 * 90
    edges = Graph.grid(70, 90).edges if grid else random.integers(nodes, size=(nodes, 2))
    supply = random.integers(-20, 21, nodes) + np.linspace(-4, 4, nodes).astype(int)
    capacities = random.integers(strength, size=len(edges))
    source, sink, every = nodes, nodes + 1, np.arange(nodes)
    tails = np.r_[edges[:, 0], edges[:, 1], np.where(supply > 0, source, every)]
    heads = np.r_[edges[:, 1], edges[:, 0], np.where(supply > 0, every, sink)]
    room = np.r_[capacities, capacities, abs(supply)].astype(np.int32)
    network = sparse.csr_array((room, (tails, heads)), shape=(nodes + 2, nodes + 2))
    left = network - maximum_flow(network, source, sink).flow
    reached = np.isin(every, breadth_first_order(left > 0, source)[0])
    assert 0 < reached.sum() < nodes
    assert_array_equal(minimum_cut(supply, edges, capacities), reached)


def test_an_empty_graph():
    assert minimum_cut(np.zeros(0), np.zeros((0, 2), int), np.zeros(0)).shape == (0,)
