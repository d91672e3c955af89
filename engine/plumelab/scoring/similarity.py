"""How alike signatures are, before and after whitening (the thesis's tables 1.1 and 1.2)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Similarity:
    """Each matrix is (chemicals, chemicals); NaN where a signature is flat or zero."""

    correlation: np.ndarray
    cosine: np.ndarray
    whitened_correlation: np.ndarray
    whitened_cosine: np.ndarray  # what decides whether a method can tell two gases apart


def cosines(columns: np.ndarray) -> np.ndarray:
    """The cosine of the angle between each pair of columns."""
    with np.errstate(invalid="ignore"):
        unit = columns / np.linalg.norm(columns, axis=0)
    return np.clip(unit.T @ unit, -1, 1)


def _correlations(columns: np.ndarray) -> np.ndarray:
    return cosines(np.where(np.ptp(columns, axis=0) > 0, columns - columns.mean(0), 0))


def similarity(signatures: np.ndarray, covariance: np.ndarray) -> Similarity:
    """Compare the columns of S, (bands, chemicals), and those of Z = Σ^(−1/2)·S.

    The symmetric root keeps the bands in place, which a correlation over bands needs.
    """
    variances, modes = np.linalg.eigh(covariance)
    whitened = (modes / np.sqrt(variances)) @ modes.T @ signatures
    return Similarity(
        _correlations(signatures), cosines(signatures), _correlations(whitened), cosines(whitened)
    )
