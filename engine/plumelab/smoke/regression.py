"""Estimating β from the sampled pixels: screen terms, search them, fit and average."""

from dataclasses import dataclass

import numpy as np

from plumelab.core.curve import Curve
from plumelab.core.monitor import Monitor
from plumelab.mrf.variants import VARIANTS
from plumelab.smoke.design import Design, Term, Terms, fit_ridge
from plumelab.smoke.folds import NEVER, Folds
from plumelab.smoke.predictor import Predictor
from plumelab.smoke.sample import Sample
from plumelab.smoke.screening import screen
from plumelab.smoke.selection import Submodel, Validator, linear_submodels, log_loss, search
from plumelab.smoke.settings import SEARCH_CURVE, SmokeSettings

_SHARES = np.linspace(0, 1, 11)
_LEAST_WEIGHT = 0.02  # the weight below which a model is not worth fitting


@dataclass(frozen=True)
class Regression:
    predictor: Predictor
    of_folds: list[Predictor]  # each fitted without one fold
    coupling: float  # by pseudolikelihood; else 0
    prevalence: float  # log odds of smoke over all pixels
    searched_share: float  # the searched models' weight, against the straight ones'
    effects: dict[str, float]
    curves: dict[str, Curve]


def regress(sample: Sample, folds: Folds, settings: SmokeSettings, monitor: Monitor) -> Regression:
    return _Regressor(sample, folds, settings, monitor).run()


class _Regressor:
    """A fit is a row of coefficients, one per column of the design and then λ. Fits come stacked:
    first the one to all training pixels, then one without each fold."""

    def __init__(
        self, sample: Sample, folds: Folds, settings: SmokeSettings, monitor: Monitor
    ) -> None:
        self.sample, self.folds, self.settings, self.monitor = sample, folds, settings, monitor
        pixels = sample.pixels
        self.smoke, self.fold = pixels["smoke"], folds.of(pixels)
        self.groups = pixels["image"] if folds.of_image is not None else self.fold
        self.training = self.fold == NEVER if folds.count == 1 else self.fold != NEVER
        clear, smoke = np.bincount(self.smoke, pixels["weight"] * self.training)
        self.prevalence = float(np.log(smoke / clear))
        # Class weights go halfway (in log odds) to balance; the intercept is corrected afterwards.
        self.weights = pixels["weight"].astype(float) * np.exp(-self.prevalence / 2 * self.smoke)
        terms, weights = Terms(sample.values, settings.piecewise), self.weights * self.training
        self.pool: list[Term] = screen(terms, self.smoke, weights, settings.interactions, monitor)
        self.design = terms.design(self.pool)

    def run(self) -> Regression:
        fits, curve = self._searched_fits()
        share = 1.0
        if self.settings.averaging:
            straight = self._straight_fits()
            share = self._searched_share(straight, fits)
            fits = share * fits + (1 - share) * straight
        coupling = max(float(fits[0, -1]), 0.0)
        whole, *of_folds = (self.design.predictor(fit[:-1], self.prevalence / 2) for fit in fits)
        curves = {SEARCH_CURVE: curve} if curve else {}
        effects = self._effects(fits[0, :-1])
        return Regression(whole, of_folds, coupling, self.prevalence, share, effects, curves)

    def _validator(self, design: Design) -> Validator:
        return Validator(design, self.smoke, self.weights, self.fold, self.groups, self.monitor)

    def _searched_fits(self) -> tuple[np.ndarray, Curve | None]:
        """With averaging, each fold has a search that does not use its loss. That keeps
        the held-out scores unbiased, and the mean of the searches varies less than any one."""
        settings, count = self.settings, self.folds.count
        visible_groups = np.ones((count if settings.averaging else 1, self.groups.max() + 1))
        if len(visible_groups) > 1:
            visible_groups[self.fold, self.groups] = 0
        validator = self._validator(self.design)
        submodels, curve = search(
            validator, self.pool, visible_groups, settings.generations, settings.seed, self.monitor
        )
        del validator
        if len(submodels) == 1:
            return self._fit(submodels[0], list(range(count))), curve
        pairs = []
        for number, submodel in enumerate(submodels):
            self.monitor.step("Fitting the chosen terms", number / count)
            pairs.append(self._fit(submodel, [number]))
        wholes, without = np.swapaxes(pairs, 0, 1)
        return np.vstack([wholes.mean(axis=0), without]), curve

    def _straight_fits(self) -> np.ndarray:
        submodels, weights = linear_submodels(
            self._validator(self.design.straightened()), self.pool
        )
        kept, numbers = np.flatnonzero(weights > _LEAST_WEIGHT), list(range(self.folds.count))
        return np.average([self._fit(submodels[at], numbers) for at in kept], 0, weights[kept])

    def _searched_share(self, straight: np.ndarray, searched: np.ndarray) -> float:
        """The smallest share whose held-out loss is within a standard error of the best.

        Knots and interactions readily overfit a few images, hence the one-standard-error rule.
        """
        held = np.flatnonzero(self.fold != NEVER)
        signs = np.where(self.smoke[held], -1, 1)
        plain, flexible = (
            signs * (fits[1:, :-1].astype(np.float32) @ self.design.columns)[self.fold[held], held]
            for fits in (straight, searched)
        )
        _, groups = np.unique(self.groups[held], return_inverse=True)
        blends = (share * flexible + (1 - share) * plain for share in _SHARES)
        losses = np.array([np.bincount(groups, self.weights[held] * log_loss(x)) for x in blends])
        excess = losses - losses[losses.sum(axis=1).argmin()]
        errors = excess.std(axis=1) * np.sqrt(excess.shape[1])
        return float(_SHARES[np.argmax(excess.sum(axis=1) <= errors)])

    def _fit(self, submodel: Submodel, without: list[int]) -> np.ndarray:
        """Uncentred pseudolikelihood is logistic regression with a column of neighbour sums."""
        design = self.design
        kept = design.columns_of(submodel.terms)
        kept = kept[~design.bends[kept]] if submodel.straight else kept
        columns, ridge = design.columns[kept], design.ridge(submodel.penalty)[kept]
        if self.settings.estimator == "pseudolikelihood":
            variant = VARIANTS[self.settings.variant]
            sums = self.sample.pixels["neighbours"] @ (variant.low, variant.high)
            columns = np.vstack([columns, 2 * variant.half_range * sums], dtype=np.float32)
            kept, ridge = np.append(kept, -1), np.append(ridge, ridge[1:].min(initial=1e-4))
        fits = np.zeros((1 + len(without), len(design.columns) + 1))
        fits[0, kept] = whole = fit_ridge(columns, self.smoke, self.weights * self.training, ridge)
        for fit, number in zip(fits[1:], without, strict=True):
            weights = self.weights * (self.fold != number)
            fit[kept] = fit_ridge(columns, self.smoke, weights, ridge, whole)
        return fits

    def _effects(self, coefficients: np.ndarray) -> dict[str, float]:
        sizes = {}
        for number, term in enumerate(self.pool):
            own = self.design.owners == number
            if coefficients[own].any():
                size = (coefficients[own] @ self.design.columns[own]).std()
                sizes[term[0].title(self.sample.bands)] = float(size)
        return dict(sorted(sizes.items(), key=lambda item: -item[1]))
