"""The ACE bank against Spectral Python, and every detector's ROC area and false-alarm rate."""

from dataclasses import replace

import numpy as np

from benchmarks._inputs import SEEDS, inputs
from benchmarks.harness import Row, best_time
from plumelab.background.statistics import estimate_background
from plumelab.core.threads import use_threads
from plumelab.methods.detectors.alarms import score_maps
from plumelab.methods.detectors.filters import ace_scorer
from plumelab.methods.problem import Problem
from plumelab.methods.table import DETECTORS
from plumelab.model.cube import ArraySource
from plumelab.model.settings import Settings
from plumelab.scoring.roc import ANY_GAS, result_rocs


def run() -> list[Row]:
    return [*_ace_bank(), *map(_quality, DETECTORS)]


def _ace_bank() -> list[Row]:
    import spectral

    scene = inputs("linear", gases=8)
    radiance = np.ascontiguousarray(scene.cube.read())
    cube, bands = replace(scene.cube, source=ArraySource(radiance)), radiance.shape[2]
    problem = Problem(cube, scene.library, Settings(background="all", background_rank=bands))
    signatures = problem.signatures

    def theirs(values: np.ndarray = radiance) -> np.ndarray:
        statistics = spectral.calc_stats(values)
        return spectral.ace(values, list(statistics.mean + signatures.T), statistics)

    def ours() -> np.ndarray:
        with use_threads(None):
            problem.background = estimate_background(problem.data, problem.data.valid, bands)
            return score_maps(problem, ace_scorer(problem), signatures.shape[1])

    peer, seconds = best_time(theirs), best_time(ours, 7)
    whole = best_time(lambda: scene._replace(cube=cube).identify("ace"))
    # The peer sums a single-precision cube in single precision, which spoils its mean.
    difference = np.abs(np.moveaxis(ours(), 0, -1) - theirs(radiance.astype(float))).max()
    return [
        Row(
            "ACE, 8 gases, 128 × 700 × 85, statistics and scores",
            f"{seconds:.3f} s ({peer / seconds:.0f}×), within {difference:.0e}",
            f"Spectral Python: {peer:.2f} s",
            "10×",
        ),
        Row(
            "The same with bad-data checks, atmosphere, plume screening and thresholds",
            f"{whole:.2f} s ({peer / whole:.0f}×)",
        ),
    ]


def _quality(detector: str) -> Row:
    """Medians over the seeds."""
    figures = []
    for kind in ("linear", "challenge"):
        results = [inputs(kind, seed).identify(detector) for seed in SEEDS]
        area = np.median([result_rocs(result)[ANY_GAS].area for result in results])
        found = np.median([result.score.detection_rate for result in results])
        false = np.median([result.score.false_alarm_rate for result in results])
        figures.append(f"`{kind}`: area {area:.3f}, detects {found:.2f} at {false:.4f}")
    clean = [inputs("clean", seed).identify(detector).score.false_alarm_rate for seed in SEEDS]
    figures.append(f"`clean`: {np.median(clean):.4f}")
    return Row(DETECTORS[detector].title, "; ".join(figures), target="0.001 false alarms")
