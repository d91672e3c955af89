"""Detectors that look along directions found in the scene itself, plumes included."""

import warnings

import numpy as np

from plumelab.background.statistics import Background, estimate_background
from plumelab.methods.detectors.alarms import detect, sample_pixels
from plumelab.methods.detectors.filters import energy
from plumelab.methods.problem import Problem
from plumelab.model.findings import Findings

_PURSUED_COMPONENTS, _KEPT_PROJECTIONS, _PURSUIT_PIXELS = 24, 8, 20_000
_GAUSSIAN_LOG_COSH = 0.374567  # E ln cosh x for a standard normal x


def pca(problem: Problem) -> Findings:
    """For each gas, the principal component along which its signature stands out most.

    Scores are in standard deviations of that component, positive along the signature.
    """
    scene = _principal_components(problem)
    sphering = scene.modes / np.sqrt(scene.variances)
    response = sphering.T @ problem.signatures
    best = np.abs(response).argmax(0)
    signs = np.sign(np.take_along_axis(response, best[None], 0))
    filters = _on_whitened(problem, sphering[:, best] * signs).T
    findings = detect(problem, lambda y: filters @ y.T)
    for name, component in zip(problem.chemicals, best, strict=True):
        findings.chosen[f"principal component for {name}"] = int(component) + 1
    return findings


def projection_pursuit(problem: Problem) -> Findings:
    """The squared Mahalanobis distance within the scene's least Gaussian projections.

    FastICA pursues them among the leading principal components, by the negentropy of ln cosh.
    """
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    scene = _principal_components(problem)
    count = min(_PURSUED_COMPONENTS, scene.pixels - 1)
    sphering = (scene.modes / np.sqrt(scene.variances))[:, :count]
    sphered = (sample_pixels(problem, problem.data.valid, _PURSUIT_PIXELS) - scene.mean) @ sphering
    problem.monitor.step("Pursuing projections")
    with warnings.catch_warnings():
        # Directions of pure noise never settle, and are not the ones that are kept.
        warnings.simplefilter("ignore", ConvergenceWarning)
        pursuit = FastICA(whiten=False, max_iter=60, tol=1e-3, random_state=problem.settings.seed)
        projections = pursuit.fit(sphered).components_
    values = sphered @ projections.T
    log_cosh = np.logaddexp(values, -values).mean(0) - np.log(2)
    kept = np.argsort(-np.abs(log_cosh - _GAUSSIAN_LOG_COSH))[:_KEPT_PROJECTIONS]
    span = np.linalg.qr(_on_whitened(problem, sphering @ projections[kept].T)).Q
    return detect(problem, lambda y: energy(y @ span)[None], names_gases=False)


def _principal_components(problem: Problem) -> Background:
    data = problem.data
    return estimate_background(data, data.valid, len(problem.bands), problem.monitor)


def _on_whitened(problem: Problem, filters: np.ndarray) -> np.ndarray:
    """The (bands, k) filters that give on whitened pixels what `filters` give on x − μ."""
    return np.linalg.solve(problem.background.whitening, filters).astype(np.float32)
