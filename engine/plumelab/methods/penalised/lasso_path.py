"""The exact LASSO path of each pixel (equation 2.4), and the point on it that BIC picks (2.5).

The solution of ‖y − Zg‖² + η‖g‖₁ is linear in η between knots, where a chemical enters or leaves.
The residual grows with η while the support stays the same, so BIC is least at a knot.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.threads import Team
from plumelab.model.cube import row_blocks

_BATCH_VALUES = 2**14  # pixels × chemicals in one thread's job
_DEPENDENT = 1e-10  # share of a signature outside the active span, below which it is barred
_SPARE_DROPS = 3  # the path ends once BIC could not win even if this many chemicals left
_BY_BIC = -1.0


class LassoFit(NamedTuple):
    coefficients: np.ndarray  # (pixels, chemicals), with exact zeros
    penalty: np.ndarray  # (pixels,) η


def fit_lasso(
    gram: np.ndarray,
    correlation: np.ndarray,
    energy: np.ndarray,
    bands: int,
    penalty: float | None = None,
    require_gas: bool = False,
    absence_odds: float = 1.0,
) -> LassoFit:
    """Fit each pixel from `gram` = Z'Z, `correlation` = Z'y (pixels, chemicals) and `energy` = y'y.

    Without a `penalty`, each pixel takes the η of least RSS/σ² + ln(bands) × non-zeros, and
    each non-zero pays twice the logarithm of the prior `absence_odds` as well.
    `require_gas` keeps every pixel at or beyond the knot that ends its one-chemical stretch,
    where it would otherwise be empty.
    """
    correlation = np.ascontiguousarray(correlation, float)
    explained, rank = explained_energy(gram, correlation)
    fit = LassoFit(np.zeros_like(correlation), np.zeros(len(correlation)))
    price = np.log(bands * absence_odds**2) * noise_variance(energy, explained, bands, rank)
    rule = (
        np.ascontiguousarray(gram, float),
        _BY_BIC if penalty is None else penalty / 2,
        require_gas,
    )
    per_pixel = correlation, explained, price, *fit
    batches = row_blocks(len(correlation), len(gram), _BATCH_VALUES)
    Team().run([partial(_fit_batch, *rule, *(each[at] for each in per_pixel)) for at in batches])
    return fit


def explained_energy(gram: np.ndarray, correlation: np.ndarray) -> tuple[np.ndarray, int]:
    """Each pixel's energy within the span of all signatures, and that span's dimension."""
    norms = np.sqrt(np.diag(gram))
    spread, axes = np.linalg.eigh(gram / np.outer(norms, norms))
    kept = spread > _DEPENDENT * spread[-1]
    along = correlation @ (axes[:, kept] / np.sqrt(spread[kept]) / norms[:, None])
    return np.einsum("pk,pk->p", along, along), int(kept.sum())


def noise_variance(energy: np.ndarray, explained: np.ndarray, bands: int, rank: int) -> np.ndarray:
    """σ² for BIC: the full model's RSS / bands, as in 2.5, while the library is small.

    That estimate falls to zero as the library grows to the number of bands, and BIC would then
    accept everything. Beyond a quarter of the bands the divisor is the residual's own degrees of
    freedom, and five more are added at the whitened background's variance of one.
    """
    residual = np.maximum(energy - explained, 1e-12 * energy)
    return residual / bands if 4 * rank <= bands else (residual + 5) / (bands - rank + 5)


@kernel
def _extend_factor(gram: np.ndarray, active: np.ndarray, row: int, factor: np.ndarray) -> bool:
    """Add `row` to the Cholesky factor of the active signatures, unless it lies in their span."""
    new = active[row]
    rest = gram[new, new]
    for i in range(row):
        value = gram[new, active[i]]
        for j in range(i):
            value -= factor[row, j] * factor[i, j]
        factor[row, i] = value / factor[i, i]
        rest -= factor[row, i] ** 2
    if rest <= _DEPENDENT * gram[new, new]:
        return False
    factor[row, row] = np.sqrt(rest)
    return True


@kernel
def _solve_factored(factor: np.ndarray, size: int, values: np.ndarray) -> None:
    for i in range(size):
        for j in range(i):
            values[i] -= factor[i, j] * values[j]
        values[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            values[i] -= factor[j, i] * values[j]
        values[i] /= factor[i, i]


@kernel
def _follow_path(
    gram: np.ndarray,
    correlation: np.ndarray,
    explained: float,
    price: float,
    target: float,
    require_gas: bool,
    best: np.ndarray,
    work: np.ndarray,
    factor: np.ndarray,
    active: np.ndarray,
) -> float:
    """Walk one pixel's path down from g = 0, leave the chosen g in `best` and return its η/2.

    `price` is σ²·ln(bands), the energy a chemical must explain; `target` is a fixed η/2.
    """
    count = len(gram)
    current, left, direction, drift, free = work[0], work[1], work[2], work[3], work[4]
    level, entering = 0.0, 0
    for m in range(count):
        current[m], left[m], free[m] = 0.0, correlation[m], 1.0
        if abs(left[m]) > level:
            level, entering = abs(left[m]), m
    by_bic = target == _BY_BIC
    if require_gas and level <= target:
        target, first_knot_only = 0.0, True
    else:
        first_knot_only = False
    if level == 0 or level <= target:
        return max(level, target)

    best_level, best_score = level, np.inf if require_gas else 0.0
    size, just_left = 0, -1
    for _ in range(8 * count):
        if by_bic and price * max(size + 1 - _SPARE_DROPS, 1) - explained >= best_score:
            break
        if entering >= 0:
            active[size], free[entering] = entering, 0.0
            size += _extend_factor(gram, active, size, factor)
        for i in range(size):
            direction[i] = 1.0 if left[active[i]] > 0 else -1.0
        _solve_factored(factor, size, direction)
        for m in range(count):
            drift[m] = 0.0
        for i in range(size):
            for m in range(count):
                drift[m] += direction[i] * gram[active[i], m]

        step, entering, leaving = level - max(target, 0.0), -1, -1
        for m in range(count):
            if free[m]:
                for sign in (1.0, -1.0):
                    # A chemical that has just left touches the boundary but moves away from it.
                    if m == just_left and sign * left[m] > 0:
                        continue
                    distance, speed = max(level - sign * left[m], 0.0), 1 - sign * drift[m]
                    if distance < step * speed:
                        step, entering = distance / speed, m
        for i in range(size):
            value = current[active[i]]
            if value * direction[i] < 0 and abs(value) < step * abs(direction[i]):
                step, entering, leaving = -value / direction[i], -1, i

        level -= step
        for m in range(count):
            left[m] -= step * drift[m]
        for i in range(size):
            current[active[i]] += step * direction[i]
        just_left = -1
        if leaving >= 0:
            just_left = active[leaving]
            current[just_left], free[just_left] = 0.0, 1.0
            size -= 1
            for i in range(leaving, size):
                active[i] = active[i + 1]
                _extend_factor(gram, active, i, factor)

        score, non_zeros = 0.0, 0  # (BIC − BIC of g = 0) × σ²
        for i in range(size):
            m = active[i]
            non_zeros += current[m] != 0
            score -= current[m] * (correlation[m] + left[m])
        score += price * non_zeros
        if non_zeros and (score < best_score or not by_bic):
            best_level, best_score = level, score
            for m in range(count):
                best[m] = current[m]
        if (entering < 0 and leaving < 0) or (first_knot_only and non_zeros):
            break
    return best_level


@kernel
def _fit_batch(
    gram: np.ndarray,
    target: float,
    require_gas: bool,
    correlation: np.ndarray,
    explained: np.ndarray,
    price: np.ndarray,
    coefficients: np.ndarray,
    penalty: np.ndarray,
) -> None:
    count = len(gram)
    work, factor = np.empty((5, count)), np.empty((count, count))
    active = np.empty(count, np.int64)
    for p in range(len(correlation)):
        pixel = correlation[p], explained[p], price[p]
        penalty[p] = 2 * _follow_path(
            gram, *pixel, target, require_gas, coefficients[p], work, factor, active
        )
