"""The sums over κ and c for one node of ψ and a run of pixels, which are always the last axis."""

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.scalar import exp32, f32, log32

_NEGLIGIBLE = 9.0  # nats below a pixel's best κ
_TINY = f32(1e-12)  # of a pixel's unit energy: below what single precision can resolve

# The trapezoid rule in t = ln(2c / bands), where c's prior is exp(−t/2 − e^−t) / √π.
_FIRST_T, _STEP_T = -2.8, 0.7
_TAIL_T = 3.5  # this far past its peak the integrand is geometric, and is summed as such


@kernel
def plausible_kappas(
    residual: np.ndarray, log_weight: np.ndarray, freedom: float, work: np.ndarray
) -> tuple[int, int]:
    """The run of κ nodes that matter to any pixel, judged from outside the signatures' span."""
    count, pixels = residual.shape
    best = work[count]
    for p in range(pixels):
        best[p] = -1e30
    for node in range(count):
        weight, power, score = f32(log_weight[node]), f32(freedom / 2), work[node]
        for p in range(pixels):
            score[p] = weight - power * log32(residual[node, p] + _TINY)
        for p in range(pixels):
            best[p] = max(best[p], score[p])
    first, last = count, 0
    for node in range(count):
        near = np.int32(0)
        for p in range(pixels):
            near = np.int32(near + (work[node, p] > best[p] - f32(_NEGLIGIBLE)))
        if near:
            first, last = min(first, node), node + 1
    return first, last


@kernel
def accumulate(
    residual: np.ndarray,
    along: np.ndarray,
    variance: np.ndarray,
    log_weight: np.ndarray,
    bands: int,
    top: np.ndarray,
    total: np.ndarray,
    work: np.ndarray,
) -> None:
    """Add weight × ∫ Π(variance + c)^(−½) (residual + Σ along² / (variance + c))^(−bands/2) dp(c).

    `residual` is (κ nodes, pixels), `along` (κ nodes, gases, pixels) and `variance`
    (κ nodes, gases). The running sum is total × e^top, in one row or in a row for each κ.
    """
    count, gases, pixels = along.shape
    quadratic, power = work[0], f32(bands / 2)
    for node in range(count):
        row = node if len(top) > 1 else 0
        highest, summed, rest = top[row], total[row], residual[node]
        peak = 1.0
        for p in range(pixels):
            quadratic[p] = 0
        for gas in range(gases):
            peak = max(peak, 2 * variance[node, gas] / bands)
            for p in range(pixels):
                quadratic[p] += along[node, gas, p] * along[node, gas, p]
        for p in range(pixels):
            if quadratic[p] > peak * (rest[p] + _TINY):
                peak = quadratic[p] / (rest[p] + _TINY)
        steps = int((np.log(peak) + _TAIL_T - _FIRST_T) / _STEP_T) + 2

        for step in range(steps):
            t = _FIRST_T + step * _STEP_T
            c = bands / 2 * np.exp(t)
            weight = log_weight[node] + np.log(_STEP_T / np.sqrt(np.pi)) - t / 2 - np.exp(-t)
            if step == steps - 1:
                weight -= np.log(1 - np.exp(-_STEP_T * (gases + 1) / 2))
            for p in range(pixels):
                quadratic[p] = rest[p] + _TINY
            determinant = 1.0
            for gas in range(gases):
                determinant *= variance[node, gas] + c
                precision, values = f32(1 / (variance[node, gas] + c)), along[node, gas]
                for p in range(pixels):
                    quadratic[p] += precision * values[p] * values[p]
            constant = f32(weight - np.log(determinant) / 2)
            for p in range(pixels):
                term, old = constant - power * log32(quadratic[p]), highest[p]
                ratio = exp32(-abs(term - old))
                summed[p] = summed[p] * ratio + f32(1) if term > old else summed[p] + ratio
                highest[p] = max(term, old)
