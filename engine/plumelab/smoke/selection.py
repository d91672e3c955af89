"""Choosing terms and their penalty by how well they predict held-out images."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from plumelab.core.curve import Curve
from plumelab.core.monitor import Monitor
from plumelab.smoke.design import Design, Penalty, Term, expansion, fit_ridge
from plumelab.smoke.features import KINDS
from plumelab.smoke.genetic import evolve
from plumelab.smoke.screening import PENALTY
from plumelab.smoke.settings import SEARCH_CURVE

_TERM_COST = 1e-3  # a term must lower the loss by this share to be kept
_SLOPE_PENALTIES = 1e-4, 1e-3, 5e-3
_PENALTIES = [Penalty(*pair) for pair in itertools.product(_SLOPE_PENALTIES, (1e-3, 1e-2, 1e-1))]
_PENALTIES += [Penalty(1e-4, 1e-4), Penalty(1e-5, 1e-5)]
_MISLABELLED = 0.01  # the assumed rate of label noise, which bounds a pixel's loss


@dataclass(frozen=True, eq=False)
class Submodel:
    terms: np.ndarray  # true for those of the pool that are in
    penalty: Penalty
    straight: bool = False


def log_loss(against: np.ndarray) -> np.ndarray:
    """Each pixel's loss, from the log odds against its label, allowing for label noise."""
    return -np.log(0.5 - (0.5 - _MISLABELLED) * np.tanh(against / 2))


@dataclass(frozen=True, eq=False)
class _Fold:
    hessian: np.ndarray  # of the training pixels' loss
    target: np.ndarray
    columns: np.ndarray  # of the held-out pixels, negated where they are smoke
    weights: np.ndarray
    groups: np.ndarray


class Validator:
    """The held-out loss of any subset of a design's terms, in about a millisecond.

    Each fold is fitted once, to all terms. A subset's coefficients then come from the quadratic
    expansion about that fit; its loss on the held-out pixels is exact.
    """

    def __init__(
        self,
        design: Design,
        smoke: np.ndarray,
        weights: np.ndarray,
        fold: np.ndarray,
        groups: np.ndarray,
        monitor: Monitor,
    ) -> None:
        self.design = design
        self.group_count = int(groups.max()) + 1
        self._folds, self._known = [], dict[tuple[bytes, Penalty], np.ndarray]()
        fitted, numbers = None, np.unique(fold[fold >= 0])
        for done, number in enumerate(numbers):
            monitor.step("Fitting the folds", done / len(numbers))
            held = fold == number
            data = design.columns, smoke, weights * ~held
            fitted = fit_ridge(*data, design.ridge(PENALTY), fitted)
            signed = design.columns.compress(held, axis=1) * np.where(smoke[held], -1, 1).astype(
                "f4"
            )
            shares = weights[held] / weights[fold >= 0].sum()
            self._folds.append(_Fold(*expansion(*data, fitted), signed, shares, groups[held]))

    def losses(self, submodel: Submodel) -> np.ndarray:
        """Each group's part of the mean held-out log loss."""
        terms, penalty = submodel.terms, submodel.penalty
        key = terms.tobytes(), penalty
        if key not in self._known:
            kept = self.design.columns_of(terms)
            ridge, losses = np.diag(self.design.ridge(penalty)[kept]), np.zeros(self.group_count)
            for fold in self._folds:
                hessian = fold.hessian.take(kept, axis=0).take(kept, axis=1) + ridge
                _, coefficients, failed = lapack.dposv(hessian, fold.target[kept])
                against = coefficients.astype(np.float32) @ fold.columns[kept]
                losses += np.bincount(fold.groups, fold.weights * log_loss(against), len(losses))
                losses += 1e3 * bool(failed)
            self._known[key] = losses
        return self._known[key]


def _families(pool: list[Term]) -> np.ndarray:
    """Subsets of the pool with and without per-image, neighbourhood and interaction terms."""
    kinds = [(KINDS[term[0].first.kind], KINDS[term[0].second.kind]) for term in pool]
    relative = np.array([[kind.per_image for kind in pair] for pair in kinds])
    windowed = np.array([any(kind.window for kind in pair) for pair in kinds])
    paired = np.array([len(term) > 1 for term in pool])
    every = np.ones(len(pool), bool)
    options = (
        (every, ~relative.any(axis=1), relative.all(axis=1)),
        (every, ~windowed),
        (every, ~paired),
    )
    families = np.unique([a & b & c for a, b, c in itertools.product(*options)], axis=0)
    return families[families.any(axis=1)]


def linear_submodels(validator: Validator, pool: list[Term]) -> tuple[list[Submodel], np.ndarray]:
    """A straight-line model for each family of main effects, and weights to average them by."""
    mains = np.array([len(term) == 1 for term in pool])
    submodels, losses = [], []
    for family in _families(pool):
        if (family <= mains).all():
            options = [Submodel(family, Penalty(slope, slope), True) for slope in _SLOPE_PENALTIES]
            submodels.append(min(options, key=lambda submodel: validator.losses(submodel).sum()))
            losses.append(validator.losses(submodels[-1]).sum())
    # A tenth more loss about halves the weight: a few images cannot rank similar models.
    weights = (min(losses) / np.array(losses)) ** 6
    return submodels, weights / weights.sum()


def search(
    validator: Validator,
    pool: list[Term],
    visible_groups: np.ndarray,
    generations: int,
    seed: int,
    monitor: Monitor,
) -> tuple[list[Submodel], Curve | None]:
    """A genetic search per row of `visible_groups`, which marks the groups in its loss."""
    random = np.random.default_rng(seed)
    initial = _families(pool) if generations else np.ones((1, len(pool)), bool)
    starts = [Submodel(*start) for start in itertools.product(initial, _PENALTIES)]

    def generations_of(visible: np.ndarray) -> Iterator[Submodel]:
        start = min(starts, key=lambda submodel: validator.losses(submodel) @ visible)

        def cost(terms: np.ndarray) -> float:
            loss = validator.losses(Submodel(terms, start.penalty)) @ visible
            return np.log(loss) + _TERM_COST * terms.sum()

        yield start
        for terms, _ in evolve(cost, initial, random):
            yield Submodel(terms, start.penalty)

    searches = list(map(generations_of, visible_groups))
    best, curve, history = list(map(next, searches)), None, list[float]()
    for done in range(generations):
        monitor.step("Searching for terms", done / generations)
        best = list(map(next, searches))
        history.append(float(np.mean([validator.losses(submodel).sum() for submodel in best])))
        curve = Curve("generation", "held-out log loss", tuple(range(1, done + 2)), tuple(history))
        monitor.curve(SEARCH_CURVE, curve)
    return best, curve
