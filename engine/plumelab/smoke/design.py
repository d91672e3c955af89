"""Terms as columns of a design matrix, and ridge logistic regression on them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from plumelab.smoke.predictor import Feature, Predictor, Spline

Term = tuple[Spline, ...]

_MAIN_KNOTS = (0.15, 0.38, 0.62, 0.85)  # quantiles
_PAIR_KNOTS = (0.3, 0.7)
_KNOT_PIXELS = 2000
_TURN = 0.5**0.5  # a pair's sum and difference are its plane turned by 45°


@dataclass(frozen=True)
class Penalty:
    """Ridge weights, per unit of mean log loss, on a spline's slope and on its bends."""

    slope: float
    bend: float


class Terms:
    """Makes terms from the sampled features, with knots at their quantiles."""

    def __init__(self, values: dict[Feature, np.ndarray], piecewise: bool) -> None:
        self.values, self.piecewise = values, piecewise
        self._few = {f: v[:: len(v) // _KNOT_PIXELS + 1] for f, v in values.items()}

    def _knots(self, values: np.ndarray, quantiles: Sequence[float]) -> tuple[float, ...]:
        places = (np.array(quantiles) * len(values)).astype(int)
        return tuple(dict.fromkeys(np.sort(values)[places].tolist()))

    def main(self, feature: Feature) -> Term:
        knots = self._knots(self._few[feature], _MAIN_KNOTS) if self.piecewise else ()
        return (Spline(feature, feature, (1.0, 0.0), knots),)

    def pair(self, first: Feature, second: Feature) -> Term:
        splines = []
        for sign in (1, -1):
            mix = _TURN, sign * _TURN
            mixed = mix[0] * self._few[first] + mix[1] * self._few[second]
            splines.append(Spline(first, second, mix, self._knots(mixed, _PAIR_KNOTS)))
        return tuple(splines)

    def design(self, terms: Sequence[Term], pixels: np.ndarray | slice = slice(None)) -> "Design":
        splines = [spline for term in terms for spline in term]
        size = len(next(iter(self.values.values()))[pixels])
        widths = [sum(spline.width for spline in term) for term in terms]
        columns = np.ones((1 + sum(widths), size), np.float32)
        bends, at = np.zeros(len(columns), bool), 1
        for spline in splines:
            pair = self.values[spline.first][pixels], self.values[spline.second][pixels]
            columns[at : at + spline.width] = spline.columns(*pair)
            bends[at + 1 : at + spline.width] = True
            at += spline.width
        means = np.append(np.float32(0), columns[1:].mean(axis=1))
        columns -= means[:, None]
        owners = np.append(-1, np.repeat(np.arange(len(terms)), widths))
        return Design(splines, columns, means, owners, bends)


@dataclass(frozen=True, eq=False)
class Design:
    """`columns` is (columns, pixels): ones, then each spline's, centred on `means`."""

    splines: list[Spline]
    columns: np.ndarray
    means: np.ndarray
    owners: np.ndarray  # the term of each column; −1 for the intercept
    bends: np.ndarray

    def ridge(self, penalty: Penalty) -> np.ndarray:
        return np.where(self.owners < 0, 1e-9, np.where(self.bends, penalty.bend, penalty.slope))

    def columns_of(self, terms: np.ndarray) -> np.ndarray:
        """The indices of the intercept and of the terms where `terms` is true."""
        return np.flatnonzero(np.append(terms, True)[self.owners])

    def straightened(self) -> "Design":
        """Without the bends, for validation; it cannot make a predictor."""
        kept = ~self.bends
        return Design([], self.columns[kept], self.means[kept], self.owners[kept], self.bends[kept])

    def predictor(self, coefficients: np.ndarray, shift: float = 0.0) -> Predictor:
        ends = np.cumsum([spline.width for spline in self.splines])
        parts = zip(self.splines, np.split(coefficients[1:], ends), strict=False)
        used = {spline: tuple(part.tolist()) for spline, part in parts if part.any()}
        intercept = float(coefficients[0] - coefficients @ self.means + shift)
        return Predictor(intercept, tuple(used), tuple(used.values()))


def fit_ridge(
    columns: np.ndarray,
    smoke: np.ndarray,
    weights: np.ndarray,
    ridge: np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Minimise the weighted mean log loss + Σ ridge·β² / 2. The first column is the intercept."""
    from sklearn.linear_model import LogisticRegression

    used = weights > 0
    share = np.average(smoke, weights=weights)
    if len(columns) == 1:
        return np.array([np.log(share / (1 - share))])
    # scikit-learn has one penalty for all columns, so they are scaled to suit it.
    least = ridge[1:].min()
    scales = np.sqrt(least / ridge[1:])
    scaled = columns[1:].compress(used, axis=1) * scales[:, None].astype(np.float32)
    model = LogisticRegression(
        C=1 / (least * used.sum()), solver="newton-cholesky", tol=2e-4, warm_start=True
    )
    if start is not None:
        model.coef_, model.intercept_ = start[None, 1:] / scales, start[:1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it falls back to another solver by itself, and says so
        model.fit(scaled.T, smoke[used], weights[used] / weights[used].mean())
    return np.append(model.intercept_, model.coef_[0] * scales)


def expansion(
    columns: np.ndarray, smoke: np.ndarray, weights: np.ndarray, coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """H and b such that the mean log loss is about β'Hβ / 2 − b'β near `coefficients`."""
    used = weights > 0
    columns, weights = columns.compress(used, axis=1), weights[used] / weights.sum()
    probabilities = expit(coefficients.astype(np.float32) @ columns)
    slopes = columns @ (weights * (smoke[used] - probabilities)).astype(np.float32)
    columns *= np.sqrt(weights * probabilities * (1 - probabilities)).astype(np.float32)
    hessian = (columns @ columns.T).astype(float)
    return hessian, hessian @ coefficients + slopes
