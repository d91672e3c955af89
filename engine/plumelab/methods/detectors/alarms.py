"""From a detector's formula to score maps, thresholds and alarms."""

from collections.abc import Callable

import numpy as np

from plumelab.background.statistics import FEWEST_PIXELS
from plumelab.core.errors import PlumelabError
from plumelab.methods.problem import MOST_PROJECTIONS, Problem
from plumelab.model.findings import Findings

Scorer = Callable[[np.ndarray], np.ndarray]
"""From whitened float32 pixels, (n, bands), to scores, (layers, n)."""

_MOST_CALIBRATION_VALUES = 2**24
_RESOLVED = 10  # pixels beyond a quantile for it to be read off rather than extrapolated
_TAIL = 100  # pixels that give the slope of the tail


def detect(problem: Problem, scorer: Scorer, *, names_gases: bool = True) -> Findings:
    """Score the problem's pixels, with a layer per chemical or a single one for any gas."""
    scores = score_maps(problem, scorer, len(problem.chemicals) if names_gases else 1)
    plume_free = _plume_free(problem)
    if problem.region is None:
        clean = np.flatnonzero(plume_free)
        step = -(-clean.size * len(scores) // _MOST_CALIBRATION_VALUES)
        calibration = scores.reshape(len(scores), -1).take(clean[::step], axis=1)
    else:
        most = _MOST_CALIBRATION_VALUES // max(len(scores), len(problem.bands))
        calibration = scorer(problem.background.whiten(sample_pixels(problem, plume_free, most)))
    rate = problem.settings.false_alarm_rate
    if rate * calibration.shape[1] < _RESOLVED:
        problem.notes.append(
            f"{calibration.shape[1]:,} plume-free pixels are too few to measure a false-alarm "
            f"rate of {rate:g}, so the threshold is extrapolated."
        )
    levels = thresholds(np.abs(calibration), rate)
    alarms = np.moveaxis(np.abs(scores) > levels[:, None, None], 0, -1)
    findings = Findings(
        problem.layers(alarms) if names_gases else problem.layers(alarms[..., :0], np.arange(0)),
        scores=problem.layers(np.moveaxis(scores, 0, -1)),
        thresholds=tuple(levels.tolist()),
    )
    if not names_gases:
        from scipy.ndimage import label

        findings.plume_id = label(problem.layers(alarms).plane(0), np.ones((3, 3)))[0]
    return findings


def check_size(problem: Problem, layers: int) -> None:
    if problem.active.size * layers > MOST_PROJECTIONS:
        raise PlumelabError(
            f"{problem.active.size:,} pixels × {layers} chemicals is past a detector's limit of "
            f"{MOST_PROJECTIONS:,} scores. Choose fewer chemicals, a region, or method auto."
        )


def score_maps(problem: Problem, scorer: Scorer, layers: int) -> np.ndarray:
    """float32 (layers, rows, cols) over the problem's window."""
    check_size(problem, layers)
    rows, cols = problem.active.shape
    scores = np.empty((layers, rows, cols), np.float32)
    for block, values in problem.map_blocks("Scoring", lambda y: scorer(y.reshape(-1, y.shape[2]))):
        scores[:, block] = values.reshape(layers, -1, cols)
    return scores


def thresholds(sizes: np.ndarray, rate: float) -> np.ndarray:
    """A level for each layer of (layers, pixels) plume-free score sizes.

    A share `rate` of the pixels passes at least one level, and the layers share the false alarms
    about equally.
    """
    layers, pixels = sizes.shape
    share = min(max(rate / layers, _RESOLVED / pixels), 0.5)
    scale = np.array([_exceeded_by(layer, share) for layer in sizes], np.float32)
    scale[scale == 0] = 1
    return scale * np.float32(_exceeded_by((sizes / scale[:, None]).max(0), rate))


def _exceeded_by(values: np.ndarray, share: float) -> float:
    """The upper quantile; beyond what the values resolve, that of an exponential tail."""
    wanted = share * len(values)
    count = int(min(max(wanted, _TAIL), len(values) - 1)) + 1
    largest = np.sort(np.partition(values, -count)[-count:])[::-1]
    anchor = min(_RESOLVED, count // 2)
    if wanted >= anchor:
        return float(largest[int(wanted)])
    return float(largest[anchor] + (largest.mean() - largest[-1]) * np.log(anchor / wanted))


def _plume_free(problem: Problem) -> np.ndarray:
    """False alarms are counted away from plumes, even where the covariance includes them."""
    mask = problem.background_mask
    if problem.settings.background == "clean" or problem.allowed_background is not None:
        return mask
    clean = mask & ~problem.screening.suspect
    return clean if np.count_nonzero(clean) >= FEWEST_PIXELS else mask


def sample_pixels(problem: Problem, mask: np.ndarray, most: int) -> np.ndarray:
    """The radiance, (n, bands), of at most `most` pixels drawn at random from the cube's `mask`."""
    sites = np.flatnonzero(mask)
    if sites.size > most:
        sites = np.random.default_rng(problem.settings.seed).choice(sites, most, replace=False)
    drawn = np.zeros(mask.shape, bool)
    drawn.flat[sites] = True
    parts = []
    for rows in problem.data.row_blocks():
        problem.monitor.step("Sampling the scene", rows.stop / len(mask))
        if drawn[rows].any():
            parts.append(problem.data.read(rows)[drawn[rows]])
    return np.vstack(parts)
