"""A genetic search over subsets."""

from collections.abc import Callable, Iterator

import numpy as np

POPULATION = 20
_ELITE = 2
_TOURNAMENT = 3


def evolve(
    cost: Callable[[np.ndarray], float], initial: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the best subset and its cost after each generation, for as long as asked.

    `initial` is boolean, (some, items); random subsets fill the first generation. Parents win
    tournaments, a child takes each item from either parent, and about two items then flip.
    """
    items = initial.shape[1]
    densities = random.uniform(0.1, 0.6, (POPULATION, 1))
    population = np.vstack([initial, random.random((POPULATION, items)) < densities])
    while True:
        costs = np.array([cost(subset) for subset in population])
        population = population[costs.argsort(kind="stable")]
        yield population[0], float(costs.min())
        # The population is in order, so a tournament's winner is its smallest index.
        entrants = random.integers(len(population), size=(2, POPULATION - _ELITE, _TOURNAMENT))
        mothers, fathers = population[entrants.min(axis=2)]
        children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        children ^= random.random(children.shape) < min(2 / items, 0.25)
        population = np.vstack([population[:_ELITE], children])
