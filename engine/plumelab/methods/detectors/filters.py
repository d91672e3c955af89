"""Detectors that are formulas in a whitened pixel y and a whitened signature z.

Below, r² = y'y and t = z'y / ‖z‖. The sign of t is that of the plume's thermal contrast.
"""

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.methods.detectors.alarms import Scorer, detect, sample_pixels
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings

_TAIL_PIXELS = 50_000
_MOST_FREEDOM = 1e6  # as good as Gaussian


def energy(pixels: np.ndarray) -> np.ndarray:
    """r², kept above zero so that it can divide."""
    return np.maximum(np.einsum("pb,pb->p", pixels, pixels), np.float32(1e-30))


def directions(problem: Problem) -> np.ndarray:
    """(chemicals, bands) whitened signatures of unit length, so that t = directions @ y."""
    signatures = problem.whitened_signatures
    return (signatures / np.linalg.norm(signatures, axis=0)).T.astype(np.float32)


def rx(problem: Problem) -> Findings:
    """r², the squared Mahalanobis distance."""
    return detect(problem, lambda y: energy(y)[None], names_gases=False)


def matched_filter(problem: Problem) -> Findings:
    """z'y / z'z, the gas's least-squares coefficient if it is alone."""
    signatures = problem.whitened_signatures
    filters = (signatures / np.square(signatures).sum(0)).T.astype(np.float32)
    return detect(problem, lambda y: filters @ y.T)


def amf(problem: Problem) -> Findings:
    """t, which has unit variance on the background."""
    unit = directions(problem)
    return detect(problem, lambda y: unit @ y.T)


def glrt(problem: Problem) -> Findings:
    """t² / (1 + r²/N), where N pixels gave the covariance."""
    unit, pixels = directions(problem), problem.background.pixels
    return detect(problem, lambda y: np.square(unit @ y.T) / (1 + energy(y) / pixels))


def ace_scorer(problem: Problem) -> Scorer:
    unit = directions(problem)
    return lambda y: np.square(unit @ y.T) / energy(y)


def ace(problem: Problem) -> Findings:
    """t² / r²."""
    return detect(problem, ace_scorer(problem))


def ace_signed(problem: Problem) -> Findings:
    """t·|t| / r²: positive for a plume warmer than the ground, negative for a cooler one."""
    unit = directions(problem)

    def scorer(y: np.ndarray) -> np.ndarray:
        along = unit @ y.T
        return along * np.abs(along) / energy(y)

    return detect(problem, scorer)


def ace_subspace(problem: Problem) -> Findings:
    """The share of r² within the span of all the signatures."""
    if len(problem.bands) < 2:
        raise PlumelabError("Subspace ACE needs at least 2 usable bands.")
    # Signatures that span most of the bands would explain every pixel.
    chemicals = problem.shortlist(len(problem.bands) // 2)
    _, spread, axes = np.linalg.svd(directions(problem)[chemicals], full_matrices=False)
    span = axes[spread > 1e-5 * spread[0]].T
    return detect(
        problem, lambda y: (energy(y @ span) / (energy(y) + 1e-20))[None], names_gases=False
    )


def ec_glrt(problem: Problem) -> Findings:
    """t·√((ν − 1) / (ν − 2 + r²)), for a multivariate t background with ν degrees of freedom.

    It tends to the adaptive matched filter as ν grows, and to ACE as ν falls to 2.
    """
    unit = directions(problem)
    background = sample_pixels(problem, problem.background_mask, _TAIL_PIXELS)
    freedom = tail_freedom(problem.background.whiten(background))
    findings = detect(
        problem, lambda y: (unit @ y.T) * np.sqrt((freedom - 1) / (freedom - 2 + energy(y)))
    )
    findings.chosen["degrees of freedom ν"] = freedom
    return findings


def tail_freedom(whitened: np.ndarray) -> float:
    """ν by moments: a multivariate t of unit covariance has E r³ / E r = (bands + 1)(ν−2)/(ν−3)."""
    radius = np.sqrt(energy(whitened), dtype=float)
    ratio = np.mean(radius**3) / radius.mean()
    excess = ratio - (whitened.shape[1] + 1)
    return float(2 + ratio / max(excess, ratio / _MOST_FREEDOM))
