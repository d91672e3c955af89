"""Equation 2.7 with c integrated out: a function of a mixture's size and its R² alone."""

from functools import lru_cache

import numpy as np

LARGEST_MIXTURE = 16
KNOTS = 2048
DEEPEST_FIT = 30.0  # −ln(1 − R²) at the last knot; single-precision radiance cannot fit better
IMPOSSIBLE = -1e4  # finite, so that differences of log Bayes factors are never NaN


@lru_cache(maxsize=4)
def log_bayes_factor_table(bands: int) -> np.ndarray:
    """(size, knot) log Bayes factors against "no gas", at knots even in √(−ln(1 − R²)).

    BF = ∫ (1 + c)^(−size/2) (1 − R²·c/(1 + c))^(−bands/2) InvGamma(c; ½, bands/2) dc, by the
    trapezium rule in ln c. Sizes run to `LARGEST_MIXTURE`, or to two fewer than the bands.
    """
    step = 0.3
    log_c = np.arange(np.log(bands) - 5, np.log(bands) + DEEPEST_FIT + 14, step)
    c = np.exp(log_c)
    log_prior = 0.5 * (np.log(bands / (2 * np.pi)) - log_c) - bands / (2 * c) + np.log(step)
    unexplained = np.exp(-DEEPEST_FIT * (np.arange(KNOTS + 1) / (KNOTS - 1)) ** 2)
    fit = log_prior - bands / 2 * np.log((1 + np.outer(unexplained, c)) / (1 + c))
    peak = fit.max(1)
    sizes = np.arange(min(LARGEST_MIXTURE, bands - 2) + 1)
    weights = np.exp(np.maximum(fit - peak[:, None], -300))
    table = np.log((1 + c) ** (-sizes[:, None] / 2) @ weights.T) + peak
    table[0] = 0
    return table.astype(np.float32)
