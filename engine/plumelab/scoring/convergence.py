"""Whether chains agree: R-hat and effective draws as in Vehtari et al. (2021).

Each function takes (chains, draws) values. They are written here because ArviZ and scipy.stats
each take longer to import than most runs take.
"""

from collections.abc import Collection
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from plumelab.model.findings import Convergence, Diagnostic

FEWEST_DRAWS = 8


def basic_rhat(draws: np.ndarray) -> float:
    count = draws.shape[1]
    within, between = draws.var(1, ddof=1).mean(), draws.mean(1).var(ddof=1)
    if not within:
        return np.inf if between else 1.0
    return float(np.sqrt((count - 1) / count + between / within))


def rank_rhat(draws: np.ndarray) -> float:
    """The larger of the split R-hats of the ranks and of the ranked distances from the median."""
    folded = np.abs(draws - np.median(draws))
    return max(basic_rhat(_normal_scores(_split(values))) for values in (draws, folded))


def gelman_rubin(draws: np.ndarray) -> float:
    """The potential scale reduction of 1992, with Brooks and Gelman's correction, as R's coda."""
    chains, count = draws.shape
    means, variances = draws.mean(1) - draws.mean(), draws.var(1, ddof=1)
    within, between = variances.mean(), count * means.var(ddof=1)
    if not within:
        return np.inf
    inflation = 1 + 1 / chains
    pooled = ((count - 1) * within + inflation * between) / count
    pooled_variance = (
        (count - 1) ** 2 * variances.var(ddof=1) / chains
        + inflation**2 * 2 * between**2 / (chains - 1)
        + 2 * (count - 1) * inflation * count / chains * np.cov(variances, means**2)[0, 1]
    ) / count**2
    correction = 1 + 2 * pooled_variance / (2 * pooled**2 + pooled_variance)
    return float(np.sqrt(max(correction, 1) * pooled / within))


def effective_draws(draws: np.ndarray) -> float:
    """Bulk effective sample size, by Geyer's initial monotone sequence."""
    scores = _normal_scores(_split(draws))
    chains, count = scores.shape
    power = np.abs(np.fft.rfft(scores - scores.mean(1, keepdims=True), 2 * count)) ** 2
    covariance = np.fft.irfft(power.mean(0))[:count] / count
    pooled = covariance[0] + scores.mean(1).var(ddof=1)
    if not pooled:
        return float(scores.size)
    correlation = 1 - (covariance[0] * count / (count - 1) - covariance) / pooled
    correlation[0] = 1
    pairs = correlation[: count // 2 * 2].reshape(-1, 2).sum(1)[: max(1, (count - 2) // 2)]
    last = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else len(pairs) - 1
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + max(correlation[2 * last], 0)
    return float(scores.size / max(time, 1 / np.log10(chains * count)))


def _split(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    _, which, ties = np.unique(draws, return_inverse=True, return_counts=True)
    twice_rank = 2 * np.cumsum(ties) - ties + 1
    return _quantiles(draws.size)[twice_rank - 2][which].reshape(draws.shape)


@lru_cache(maxsize=2)
def _quantiles(count: int) -> np.ndarray:
    """Blom's score for each whole and half rank."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def diagnose(name: str, draws: np.ndarray, monitored: bool) -> Diagnostic:
    if np.ptp(draws) <= 1e-12 * np.abs(draws).max():
        return Diagnostic(name, None, None, None, monitored)
    # Chains stuck at different values have an infinite R-hat, which JSON cannot hold.
    rhat, thesis = (min(figure(draws), 999.0) for figure in (rank_rhat, gelman_rubin))
    return Diagnostic(name, rhat, thesis, effective_draws(draws), monitored)


def judge(
    traces: dict[str, np.ndarray],
    monitored: Collection[str],
    warm_up: int,
    target_rhat: float,
    target_draws: float,
) -> Convergence:
    """The verdict on the `monitored` traces, with the figures of all."""
    sweeps = next(iter(traces.values())).shape[1] if traces else 0
    if sweeps - warm_up < FEWEST_DRAWS:
        return Convergence(
            False, f"Not converged: {sweeps} sweeps are too few to tell.", sweeps, warm_up
        )
    diagnostics = tuple(
        diagnose(name, draws[:, warm_up:], name in monitored) for name, draws in traces.items()
    )
    moving = [each for each in diagnostics if each.monitored and each.rhat is not None]
    if not moving:
        verdict = f"Converged after {sweeps:,} sweeps: every monitored trace is constant."
        return Convergence(True, verdict, sweeps, warm_up, diagnostics)
    rhat, furthest = max((each.rhat or 0, each.name) for each in moving)
    draws, slowest = min((each.effective_draws or 0, each.name) for each in moving)
    converged = rhat < target_rhat and draws >= target_draws
    if converged:
        state = f"R-hat is at most {rhat:.3f}, with {draws:,.0f} effective draws or more"
    elif rhat >= target_rhat:
        state = f"the chains disagree on {furthest} (R-hat {rhat:.2f}, target {target_rhat:g})"
    else:
        state = f"{slowest} has {draws:,.0f} effective draws of the {target_draws:,g} needed"
    verdict = f"{'Converged' if converged else 'Not converged'} after {sweeps:,} sweeps: {state}."
    return Convergence(converged, verdict, sweeps, warm_up, diagnostics)
