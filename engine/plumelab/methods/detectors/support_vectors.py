"""A support vector machine for each gas, trained on plumes embedded in the scene's background."""

from dataclasses import dataclass

import numpy as np

from plumelab.methods.detectors.alarms import detect, sample_pixels
from plumelab.methods.detectors.filters import ace, directions, energy
from plumelab.methods.detectors.training import with_gases
from plumelab.methods.preview import Preview
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings

_LOOK_ALIKES = 3
_CLEAN_PIXELS, _PLUME_PIXELS = 6000, 400  # the second for each kind of plume
_RIDGE = 1e-4


@dataclass(frozen=True, eq=False)
class _Features:
    """What a pixel says about one gas, in four numbers that do not depend on the contrast's sign.

    A few strong features generalise from thousands of examples where raw bands would not.
    """

    filters: np.ndarray  # the gas's direction, its part apart from the look-alikes, their span

    @classmethod
    def of(cls, unit: np.ndarray, gas: int, others: list[int]) -> "_Features":
        span = np.linalg.qr(unit[others].T).Q.T
        own = unit[gas] - span.T @ (span @ unit[gas])
        return cls(np.vstack([unit[gas], own / np.sqrt(own @ own + _RIDGE), span], dtype="f4"))

    def __call__(self, pixels: np.ndarray, total: np.ndarray) -> np.ndarray:
        along = self.filters @ pixels.T
        others = np.square(along[2:]).sum(0)
        rest = np.maximum(total - others - along[1] ** 2, 0) / pixels.shape[1]
        return np.log1p(np.sqrt([along[0] ** 2, along[1] ** 2, others, rest]))


@dataclass(frozen=True, eq=False)
class _Machine:
    """A quadratic kernel, written out, so that a pixel costs one small product."""

    features: _Features
    limits: tuple[np.ndarray, np.ndarray]  # of the training features: a quadratic turns beyond
    weights: np.ndarray
    intercept: float

    def decision(self, pixels: np.ndarray, total: np.ndarray) -> np.ndarray:
        values = np.clip(self.features(pixels, total), *self.limits)
        return self.weights @ _quadratic(values) + self.intercept


def _quadratic(values: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(len(values))
    return np.vstack([values, values[first] * values[second]])


def svm(problem: Problem) -> Findings:
    """ln(1 + e^d) of the machine's decision value d, which keeps the score positive."""
    first = ace(problem)  # training takes seconds for a large library
    preview = Preview(problem, lambda: first, "the scores of ACE")
    return preview.during(lambda: _classify(problem, preview))


def _classify(problem: Problem, preview: Preview) -> Findings:
    count = len(problem.chemicals)
    clean = sample_pixels(problem, problem.background_mask, _CLEAN_PIXELS)
    machines = []
    for gas in range(count):
        preview.step("Training on embedded plumes", gas / count)
        machines.append(_train(problem, clean, gas))

    def scorer(pixels: np.ndarray) -> np.ndarray:
        total = energy(pixels)
        return np.logaddexp(0, np.array([each.decision(pixels, total) for each in machines], "f4"))

    return detect(problem, scorer)


def _train(problem: Problem, clean: np.ndarray, gas: int) -> _Machine:
    """The gas alone and beside each look-alike, against clean pixels and the look-alikes alone."""
    from sklearn.svm import LinearSVC

    unit, random = directions(problem), np.random.default_rng([problem.settings.seed, gas])
    nearest = np.argsort(-np.abs(unit @ unit[gas]), kind="stable").tolist()
    others = [other for other in nearest if other != gas][: min(_LOOK_ALIKES, unit.shape[1] // 4)]
    holding = [[gas], [gas], *([gas, other] for other in others)]
    plumes = [
        with_gases(problem, random.choice(clean, _PLUME_PIXELS), gases, random)
        for gases in (*holding, *([other] for other in others))
    ]
    pixels = problem.background.whiten(np.vstack([*plumes, clean]))
    features = _Features.of(unit, gas, others)
    values = features(pixels, energy(pixels))
    labels = np.arange(len(pixels)) < len(holding) * _PLUME_PIXELS
    machine = LinearSVC(dual=False).fit(_quadratic(values).T, labels)
    limits = values.min(1, keepdims=True), values.max(1, keepdims=True)
    return _Machine(features, limits, machine.coef_[0].astype("f4"), float(machine.intercept_[0]))
