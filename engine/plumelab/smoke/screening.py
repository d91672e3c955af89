"""Narrowing thousands of possible terms to a pool that the search can afford.

Terms are added a few at a time, by the score test of each against the fit to those already in.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from plumelab.core.monitor import Monitor
from plumelab.smoke.design import Penalty, Term, Terms, fit_ridge
from plumelab.smoke.predictor import Feature

_PIXELS = 8000
_MAIN_ROUNDS, _PAIR_ROUNDS, _PER_ROUND = 5, 2, 8
_PAIRED_FEATURES = 20
_PAIRED_BANDS = 40
_CHUNK_TERMS = 200
PENALTY = Penalty(1e-3, 1e-2)


def screen(
    terms: Terms, smoke: np.ndarray, weights: np.ndarray, interactions: bool, monitor: Monitor
) -> list[Term]:
    """Pixels of zero weight play no part."""
    used = np.flatnonzero(weights)
    # Each class is thinned apart, so that a rare one survives.
    groups = (used[smoke[used] == kind] for kind in (False, True))
    pixels, kept_weights = [], []
    for group in groups:
        pixels.append(some := group[:: 2 * len(group) // _PIXELS + 1])
        kept_weights.append(weights[some] * weights[group].sum() / weights[some].sum())
    screen = _Screen(terms, np.concatenate(pixels), smoke, np.concatenate(kept_weights))
    mains = [terms.main(feature) for feature in terms.values]
    plain = [term for term in mains if term[0].first.kind == "value"]
    if len(mains) <= _MAIN_ROUNDS * _PER_ROUND:
        screen.pool = mains
    elif len(plain) <= _PER_ROUND:
        screen.pool = list(plain)
    rounds = _MAIN_ROUNDS + _PAIR_ROUNDS
    for done in range(_MAIN_ROUNDS):
        monitor.step("Screening terms", done / rounds)
        screen.add_best(mains)
    if interactions:
        ranked = [term[0].first for term in screen.pool]
        pairs = [terms.pair(*pair) for pair in _pairs(ranked, [term[0].first for term in plain])]
        for done in range(_MAIN_ROUNDS, rounds):
            monitor.step("Screening terms", done / rounds)
            screen.add_best(pairs)
    return screen.pool


def _pairs(ranked: Sequence[Feature], bands: Sequence[Feature]) -> list[tuple[Feature, ...]]:
    """Pairs of the leading features, and of all the bands if there are few: two bands can matter
    together and not apart."""
    groups = ranked[:_PAIRED_FEATURES], bands if len(bands) <= _PAIRED_BANDS else ()
    return sorted({pair for group in groups for pair in itertools.combinations(sorted(group), 2)})


class _Screen:
    def __init__(
        self, terms: Terms, pixels: np.ndarray, smoke: np.ndarray, weights: np.ndarray
    ) -> None:
        self.pool: list[Term] = []
        self._terms, self._pixels = terms, pixels
        self._smoke, self._weights = smoke[pixels], weights / weights.sum()

    def add_best(self, candidates: Sequence[Term]) -> None:
        taken = set(self.pool)
        if candidates := [term for term in candidates if term not in taken]:
            statistics = np.fromiter(self._score_statistics(candidates), float)
            self.pool += [candidates[index] for index in (-statistics).argsort()[:_PER_ROUND]]

    def _score_statistics(self, candidates: Sequence[Term]) -> Iterator[float]:
        design = self._terms.design(self.pool, self._pixels)
        ridge = design.ridge(PENALTY)
        fitted = fit_ridge(design.columns, self._smoke, self._weights, ridge)
        probabilities = expit(fitted @ design.columns)
        residuals = (self._weights * (self._smoke - probabilities)).astype(np.float32)
        roots = np.sqrt(self._weights * probabilities * (1 - probabilities)).astype(np.float32)
        inside = design.columns * roots
        inverse = np.linalg.inv(inside @ inside.T + np.diag(ridge))
        for first in range(0, len(candidates), _CHUNK_TERMS):
            chunk = candidates[first : first + _CHUNK_TERMS]
            new = self._terms.design(chunk, self._pixels)
            gradient, new_ridge = new.columns @ residuals, new.ridge(PENALTY)
            outside = new.columns * roots
            shared = outside @ inside.T
            explained = shared @ inverse
            ends = np.searchsorted(new.owners, np.arange(len(chunk) + 1))
            for own in itertools.starmap(slice, itertools.pairwise(ends)):
                information = outside[own] @ outside[own].T - explained[own] @ shared[own].T
                information += np.diag(new_ridge[own])
                yield gradient[own] @ np.linalg.solve(information, gradient[own])
