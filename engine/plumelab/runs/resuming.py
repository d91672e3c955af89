"""Deciding whether a saved run may be carried on, perhaps by another version or processor."""

import numpy as np

from plumelab.core.errors import CannotResume
from plumelab.methods.problem import Problem
from plumelab.model.emission import RATE_SETTINGS
from plumelab.model.settings import Settings
from plumelab.results.result import Result

# These decide only when a run ends or how it is summarised, so they may change on resuming.
_FREE = {"threads", "min_sweeps", "max_sweeps", "target_rhat", "target_draws", "decision"}
_MOST_DOUBTFUL = 1e-3  # share of the pixels that one version may call hot and another not
_MOST_SHIFT = 0.3  # of the background's mean, in its own standard deviations


def take_up(earlier: Result, problem: Problem) -> None:
    """Give `problem` the pixels that the earlier run chose, or raise if it is another problem."""
    changed = [
        name.replace("_", " ")
        for name in Settings.__struct_fields__
        if name not in (*_FREE, *RATE_SETTINGS)
        and getattr(earlier.settings, name) != getattr(problem.settings, name)
    ]
    if earlier.chemicals != problem.chemicals:
        changed.append("the chemicals")
    elif not (_same_inputs(earlier, problem) and _adopt_pixels(earlier, problem)):
        changed.append("the cube, its masks or the signatures")
        if any(each.modelled for each in earlier.provenance.chemicals.values()):
            changed[-1] += " (the starter library's were corrected after 0.2.0)"
    if changed:
        raise CannotResume(f"Cannot resume a run after changing: {', '.join(changed)}.")


def _same_inputs(earlier: Result, problem: Problem) -> bool:
    peaks = np.abs(earlier.signatures).max(0)
    return bool(
        earlier.analysed.shape == problem.analysed.shape
        and np.array_equal(earlier.bands.wavelength, problem.bands.wavelength)
        and _same_mask(earlier.region, problem.region)
        and _same_mask(earlier.allowed_background, problem.allowed_background)
        and np.allclose(earlier.backdrop, problem.data.backdrop, 1e-5, 0, equal_nan=True)
        and np.mean(earlier.analysed != problem.analysed) <= _MOST_DOUBTFUL
        and (np.abs(earlier.signatures - problem.signals) <= 1e-4 * peaks).all()
    )


def _adopt_pixels(earlier: Result, problem: Problem) -> bool:
    """Whether they then give the same background, which the mean over bands cannot show."""
    problem.analysed, problem.background_mask = earlier.analysed, earlier.background_mask
    return bool(np.linalg.norm(problem.background.whiten(earlier.background_mean)) < _MOST_SHIFT)


def _same_mask(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)
