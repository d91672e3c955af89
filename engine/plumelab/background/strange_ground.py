"""Taking out of single pixels the ground that one Gaussian does not expect: roofs, water, sky."""

import numpy as np

from plumelab.background.candidates import Search
from plumelab.background.statistics import Background
from plumelab.background.stepwise import NOVELTIES


class StrangeGround:
    """Gives each pixel's ground a tail as heavy as its own spectrum asks for.

    The `search` holds the shapes of the gases that may be there, and `background` is its clutter.
    """

    def __init__(self, search: Search, background: Background) -> None:
        self._stepwise, self._mean = search.stepwise_at(1), background.mean.astype(np.float32)
        whitening = background.whitening
        variances, axes = np.linalg.eigh(
            whitening @ search.unknown_ground.beyond(search.clutter) @ whitening
        )
        # For each novelty and axis, the share of the variance that the usual background has.
        self._usual = (1 / (1 + np.outer(NOVELTIES, variances.clip(0)))).astype(np.float32)
        self._into = (whitening @ axes).astype(np.float32)
        self._back = (axes.T @ np.linalg.inv(whitening)).astype(np.float32)

    def removed(self, pixels: np.ndarray, in_plume: np.ndarray) -> np.ndarray:
        """(n, bands) radiance, less the expected departure of its ground from the usual.

        In a plume, what is clearly gas is held out of that estimate, which would bend its spectrum.
        """
        rest = pixels - self._mean
        if in_plume.any():
            found = self._stepwise.by_gases(rest[in_plume])
            rest[in_plume] -= found.signals * (found.log_odds > 0)[:, None]
        rest = rest @ self._into
        likelihoods = np.log(self._usual).sum(1) - np.square(rest) @ self._usual.T
        return pixels - (rest * (1 - self._usual)[likelihoods.argmax(1)]) @ self._back
