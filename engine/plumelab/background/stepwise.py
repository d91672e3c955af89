"""A quick comparison of explanations for many spectra at once: ground, gases or unknown bands."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.clutter import Clutter
from plumelab.background.selection import forward_selection, net_evidence, unit_directions

# How unlike the learned ground a place may be: variances of its emissivity.
NOVELTIES = np.geomspace(1e-8, 1e-3, 11)
_SETBACK = 10.0  # in log evidence


class Explained(NamedTuple):
    """For each spectrum, its best few directions."""

    log_odds: np.ndarray  # against ground alone
    novelty: np.ndarray  # of the ground that is then left
    first: np.ndarray  # the direction that explains most
    signals: np.ndarray  # (n, bands): what the directions explain
    filters: np.ndarray  # (n, bands), matched to that


class Stepwise:
    """For means of so many `pixels`. `strange` is the covariance of ground of novelty 1.

    `shapes` are the library's (k, bands) signals, and `bands` nameless ones.
    """

    def __init__(
        self,
        clutter: Clutter,
        strange: np.ndarray,
        shapes: np.ndarray,
        bands: np.ndarray,
        pixels: float,
    ) -> None:
        whitening = clutter.whitening(pixels)
        variances, axes = np.linalg.eigh(whitening.T @ strange @ whitening)
        self._rotation = (whitening @ axes).astype(np.float32)
        self._back = axes.T * np.sqrt(clutter.variance(pixels)) @ clutter.inverse
        self._shrinks = ((1 + np.outer(NOVELTIES, variances.clip(0))) ** -0.5).astype(np.float32)
        self._clutter, self._shapes, self._bands = clutter, shapes, bands
        self._directions: dict[tuple[int, int], np.ndarray] = {}  # by their number and the novelty

    @cached_property
    def _gases(self) -> np.ndarray:
        return self._shapes.astype(np.float32) @ self._rotation

    @cached_property
    def _anything(self) -> np.ndarray:
        return np.vstack([self._gases, self._bands.astype(np.float32) @ self._rotation])

    def by_gases(self, centred: np.ndarray) -> Explained:
        """Of (n, bands) radiance minus the background's mean."""
        return self._explained(centred, self._gases)

    def by_any_bands(self, centred: np.ndarray) -> Explained:
        """A few bands seldom make all of a gas, so the signals also hold as much of the rest as
        is neither ground nor noise."""
        return self._completed(centred, self._explained(centred, self._anything))

    def by_one_gas(self, centred: np.ndarray) -> Explained:
        """Like `by_any_bands`, but slower and surer, for one spectrum: it may have many bands, all
        of which absorb or all of which emit."""
        found = self._explained(np.array([centred, -centred]), self._anything, one_gas=True)
        best = int(found.log_odds.argmax())
        found, sign = Explained(*(each[[best]] for each in found)), 1 - 2 * best
        found = found._replace(signals=sign * found.signals, filters=sign * found.filters)
        return self._completed(centred[None], found)

    def _completed(self, centred: np.ndarray, found: Explained) -> Explained:
        rest = centred - found.signals
        rest -= self._clutter.denoised(rest)
        rotated = rest.astype(np.float32) @ self._rotation
        real = np.maximum(1 - rest.shape[1] / (np.vecdot(rotated, rotated) + 1e-30), 0)[:, None]
        filters = found.filters + real * rotated @ self._rotation.T
        return found._replace(signals=found.signals + real * rest, filters=filters)

    def least_multiples(self, centred: np.ndarray, signals: np.ndarray, odds: float) -> np.ndarray:
        """(n, k): how much of each of (n, k, bands) `signals` must be added to its spectrum for
        these log odds against ground alone."""
        rotated, precisions = centred.astype(np.float32) @ self._rotation, self._shrinks.T**2
        signals = signals.astype(np.float32) @ self._rotation
        # At each novelty, the log likelihood of ground alone is a parabola in the multiple.
        ground = (np.log(self._shrinks).sum(1) - rotated**2 @ precisions / 2)[:, None]
        slope, bend = (rotated[:, None] * signals) @ precisions, signals**2 @ precisions + 1e-30
        with_gas = (ground + slope**2 / bend / 2).max(2, keepdims=True)
        reach = np.maximum(slope**2 + 2 * bend * (ground - with_gas + odds), 0)
        return ((np.sqrt(reach) - slope) / bend).max(2)

    def _explained(
        self, centred: np.ndarray, columns: np.ndarray, one_gas: bool = False
    ) -> Explained:
        rotated = centred.astype(np.float32) @ self._rotation
        ground = np.log(self._shrinks).sum(1) - np.square(rotated) @ np.square(self._shrinks).T / 2
        best, chosen = np.full(len(rotated), -np.inf), ground.argmax(1)
        start, first, signals = chosen.copy(), chosen.copy(), np.zeros_like(rotated)
        # A gas makes the ground look stranger than it is, so step down while the evidence grows.
        rising = np.zeros(len(rotated), bool)
        for novelty in range(len(NOVELTIES) - 1, -1, -1):
            if not (own := np.flatnonzero(rising | (start == novelty))).size:
                continue
            shrink = self._shrinks[novelty]
            if (key := (len(columns), novelty)) not in self._directions:
                self._directions[key] = unit_directions(columns * shrink)
            directions, whitened = self._directions[key], rotated[own] * shrink
            picks, gains = forward_selection(whitened, directions, one_gas)
            net = net_evidence(gains, len(columns), one_gas)
            evidence = ground[own, novelty] + net.max(1)
            better = evidence > best[own]
            rising[own] = better & (net.max(1) > 0)
            best[own[better]], chosen[own[better]] = evidence[better], novelty
            if one_gas:  # many bands may pay only a few steps further down
                rising[own] = evidence > best.max() - _SETBACK
            needed = np.arange(net.shape[1]) <= net.argmax(1)[:, None]
            used = (directions.T[picks] * needed[..., None])[better]
            gram = used @ used.swapaxes(1, 2) + 1e-5 * np.eye(net.shape[1], dtype=np.float32)
            fitted = used.swapaxes(1, 2) @ np.linalg.solve(gram, used @ whitened[better, :, None])
            first[own[better]], signals[own[better]] = picks[better, 0], fitted[..., 0] / shrink
        filters = signals * self._shrinks[chosen] ** 2 @ self._rotation.T
        return Explained(
            best - ground.max(1), NOVELTIES[chosen], first, signals @ self._back, filters
        )
