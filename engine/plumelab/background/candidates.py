"""Candidates: the places that stand out in a bank of matched filters, or in their anomaly score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.cells import Cells, Scale
from plumelab.background.clutter import Clutter
from plumelab.background.maps import connected, dilated, reaches_edge, widened
from plumelab.background.selection import unit_directions
from plumelab.background.stepwise import Explained, Stepwise
from plumelab.background.unknown_ground import UnknownGround
from plumelab.core.threads import thread_map
from plumelab.model.bands import Bands
from plumelab.model.cube import row_blocks
from plumelab.model.layers import Window

_BLOCK_VALUES = 2**19
LEAST_SCORE = 5.0  # standard deviations, in a gas's matched filter
_LEAST_ANOMALY = 2.0  # squared Mahalanobis distance per band
SUSPECT_ODDS = 10.0  # log odds for absorption bands, from which a candidate may be gas
# A thick plume may show no bands, so the library is tried on all that is so anomalous and so large.
_EXTREME_ANOMALY = 64.0  # squared Mahalanobis distance per band
LARGE = 400  # pixels
PLAIN_ODDS = 50.0  # log odds that no surface reaches by resembling a gas
EDGE_SCORE = 3.0  # standard deviations, out to which a candidate extends
_LEAST_EXPLAINED = 0.25  # of a cell's anomaly, relative to the share at the candidate's peak


class Candidate(NamedTuple):
    row: int
    col: int
    side: int  # of the squares at the scale that showed it
    gas: int  # the one that explains most of it
    anomaly: float  # its squared Mahalanobis distance per band
    gas_odds: float  # log odds of the library's gases against ground alone
    band_odds: float  # the same, with any other absorption bands allowed as well
    filter: np.ndarray  # (bands,), matched to those gases or bands; of unit variance at its scale

    @property
    def odds(self) -> float:
        return max(self.gas_odds, self.band_odds)

    @property
    def banded(self) -> bool:
        return self.odds > SUSPECT_ODDS

    @property
    def strongly_banded(self) -> bool:
        return self.odds > 2 * SUSPECT_ODDS

    @property
    def anomalous(self) -> bool:
        return self.anomaly > _EXTREME_ANOMALY

    @property
    def plain(self) -> bool:
        return self.gas_odds > PLAIN_ODDS

    @property
    def like_gas(self) -> bool:
        """Whether the library's gases explain most of its bands, or a great deal."""
        return self.gas_odds > max(self.band_odds / 2, 0) or self.plain


@dataclass(frozen=True, eq=False)
class Search:
    """`signatures` are the (chemicals, bands) signals of thin plumes; `shapes` adds thick ones."""

    cells: Cells
    clutter: Clutter
    unknown_ground: UnknownGround
    bands: Bands
    signatures: np.ndarray
    shapes: np.ndarray
    widespread: tuple[int, ...] = ()  # gases that the screening saw in its first background

    @cached_property
    def _by_scale(self) -> dict[float, Stepwise]:
        return {}

    def stepwise(self, pixels: float) -> Stepwise:
        """The one for the scale that is nearest to a mean of so many pixels."""
        nearest = min(
            (scale.pixels for scale in self.cells.scales[:-1]),
            key=lambda each: abs(np.log(each / pixels)),
        )
        if nearest not in self._by_scale:
            self._by_scale[nearest] = self.stepwise_at(nearest)
        return self._by_scale[nearest]

    def stepwise_at(self, pixels: float) -> Stepwise:
        strange = self.unknown_ground.beyond(self.clutter)
        return Stepwise(self.clutter, strange, self.shapes, self.unknown_ground.bands, pixels)

    def scores(self, scale: Scale) -> np.ndarray:
        """(2, rows, cols): the best matched filter's score, and the anomaly score."""
        if scale.side not in self._scores:
            self._scores[scale.side] = self._scored(scale)
        return self._scores[scale.side]

    @cached_property
    def _scores(self) -> dict[int, np.ndarray]:
        return {}

    def _scored(self, scale: Scale) -> np.ndarray:
        whitening = self.clutter.whitening(scale.pixels).astype(np.float32)
        directions = unit_directions(self.signatures, whitening)
        means, coverage = scale.means.reshape(scale.coverage.size, -1), scale.coverage.ravel()
        origin = self.clutter.mean.astype(np.float32)

        def score(block: slice) -> np.ndarray:
            whitened = (means[block] - origin) @ whitening
            matched = np.abs(directions.T @ whitened.T).max(0)
            return np.sqrt(np.array([matched**2, np.vecdot(whitened, whitened)]) * coverage[block])

        blocks = row_blocks(len(means), max(directions.shape), _BLOCK_VALUES)
        return np.hstack(list(thread_map(score, blocks))).reshape(2, *scale.coverage.shape)

    def candidates(self, scales: list[Scale]) -> list[Candidate]:
        """The likeliest to be gas first."""
        for scale in scales:
            self.scores(scale)  # here, since they have threads of their own
        # On a small image, threads only wait for each other.
        mapped = thread_map if self.cells.scale.means.size > 4 * _BLOCK_VALUES else map
        by_scale = mapped(lambda scale: list(self._at_scale(scale)), scales)
        found = [each for own in by_scale for each in own]
        return sorted(found, key=lambda each: -each.odds)

    def _at_scale(self, scale: Scale) -> Iterator[Candidate]:
        matched, anomaly = self.scores(scale)
        peaks = (matched > LEAST_SCORE) & (matched == dilated(matched))
        peaks |= (anomaly**2 > _LEAST_ANOMALY * scale.means.shape[2]) & (
            anomaly == dilated(anomaly)
        )
        all_rows, all_cols = np.nonzero(peaks)
        for block in row_blocks(len(all_rows), len(self.shapes), _BLOCK_VALUES // 4):
            at = all_rows[block], all_cols[block]
            centred = (scale.means[at] - self.clutter.mean) * np.sqrt(scale.coverage[at])[:, None]
            stepwise = self.stepwise(scale.pixels)
            gases = stepwise.by_gases(centred)
            # What is plainly a gas of the library needs no other account.
            open_ = gases.log_odds <= PLAIN_ODDS
            bands = Explained(*(each.copy() for each in gases))
            for whole, part in zip(bands, stepwise.by_any_bands(centred[open_]), strict=True):
                whole[open_] = part
            leading = gases.first % len(self.signatures)
            like_gas = gases.log_odds > bands.log_odds / 2
            filters = np.where(like_gas[:, None], gases.filters, bands.filters)
            filters /= self.clutter.spread(filters, scale.pixels)[:, None] + 1e-30
            rows, cols = (
                np.minimum(index * scale.side + scale.side // 2, length - 1).tolist()
                for index, length in zip(at, self.cells.shape, strict=True)
            )
            odds = (
                leading.tolist(),
                (anomaly[at] ** 2 / centred.shape[1]).tolist(),
                gases.log_odds.tolist(),
                bands.log_odds.tolist(),
            )
            sides = [scale.side] * len(rows)
            yield from map(Candidate._make, zip(rows, cols, sides, *odds, filters, strict=True))

    @cached_property
    def excess(self) -> np.ndarray:
        """Each cell's squared Mahalanobis distance, beyond what noise gives."""
        return np.maximum(self.scores(self.cells.scale)[1] ** 2 - 1.5 * len(self.bands), 0)

    def extent(self, candidate: Candidate) -> tuple[Window, np.ndarray]:
        """The cells about a candidate that show its spectrum, with either sign."""
        cells, scale = self.cells, self.cells.scale
        row, col = candidate.row // cells.side, candidate.col // cells.side
        reach = candidate.side // (2 * cells.side)
        spread = self.clutter.spread(candidate.filter, scale.pixels)
        level, margin = self.clutter.mean @ candidate.filter, 8
        while True:
            window = widened(np.s_[row : row + 1, col : col + 1], margin, cells.pool.shape)
            score = scale.means[window] @ candidate.filter.astype(np.float32) - level
            peak = np.zeros(score.shape, bool)
            peak[row - window[0].start, col - window[1].start] = True
            peak = dilated(peak, reach)
            explained = np.square(score / spread) * scale.coverage[window]
            # Ground that the background lacks leans every way, but less than the candidate does.
            excess = self.excess[window]
            share = min(explained[peak].sum() / (excess[peak].sum() + 1e-9), 1)
            shown = explained > EDGE_SCORE**2 + _LEAST_EXPLAINED * share * excess
            mask = connected(shown | peak, peak)
            if not reaches_edge(mask, window, cells.pool.shape):
                return window, mask
            margin *= 3
