"""The background that every method starts from: the scene without what looks like gas.

A plume that is in the covariance hides itself, and the larger it is the better. So the most
anomalous cells are left out at first, and come back unless absorption bands explain them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import LARGE, LEAST_SCORE, SUSPECT_ODDS, Candidate, Search
from plumelab.background.cells import Cells, cells_of
from plumelab.background.clutter import TooFewNeighbours, estimate_clutter
from plumelab.background.maps import dilated
from plumelab.background.moments import whitening_of
from plumelab.background.robust import column_medians, thinned
from plumelab.background.selection import forward_selection, unit_directions
from plumelab.background.unknown_ground import USUAL_NOVELTY, UnknownGround
from plumelab.background.usable import UsableData
from plumelab.background.wide_plumes import HIDDEN, clear_end, hidden_mixture
from plumelab.core.monitor import SILENT, Monitor
from plumelab.model.bands import Bands
from plumelab.model.cube import row_blocks

SHAPE_DEPTHS = (0.2, 2.5, 10.0)  # optical depths in a gas's strongest band, thin to saturated
_EXTREME = 5.0  # times the median squared distance
COMPACT = 0.12  # of the scene
_ANOMALIES = 64
_TRIMMED = 0.2  # of the cells, at each pass
_ROUNDS = 4
_SETTLED = 0.03  # of the cells
_LEAST_SHARE = 0.1  # of the pool; a background is not cut down further
_MOST_RANKING_CELLS = 5000


Test = Callable[[Candidate, int], bool]
"""Of a candidate, and the number of pixels that it extends over."""


@dataclass(frozen=True, eq=False)
class Screening:
    search: Search  # whose clutter comes from the clean cells
    clean: np.ndarray
    pool: np.ndarray  # the cells that may yet serve

    def using(self, clean: np.ndarray) -> "Screening":
        cells = self.search.cells
        clean = clean & self.pool
        too_few = (clean & cells.full).sum() < max(_LEAST_SHARE * cells.pool.sum(), 16)
        if too_few or (clean == self.clean).all():
            return self
        clutter, unknown_ground = (
            estimate_clutter(cells, clean),
            UnknownGround.of(cells, self.search.bands, clean),
        )
        return Screening(
            replace(self.search, clutter=clutter, unknown_ground=unknown_ground), clean, self.pool
        )

    @cached_property
    def candidates(self) -> list[Candidate]:
        """At all scales but the finest, where a plume is too small to bend the background."""
        return self.search.candidates(self.search.cells.scales[1:])

    @property
    def banded(self) -> list[Candidate]:
        return [each for each in self.candidates if each.banded]

    def suspects(
        self, among: list[Candidate], may_be_gas: Test = lambda *_: True, tries: int = 1
    ) -> np.ndarray:
        """The cells in or beside those of these candidates that pass a test, which is tried on so
        many in any one place."""
        side = self.search.cells.side
        suspect, failures = np.zeros(self.clean.shape, bool), np.zeros(self.clean.shape, int)
        for each in sorted(
            among, key=lambda each: (not each.like_gas, each.gas_odds <= SUSPECT_ODDS)
        ):
            row, col = each.row // side, each.col // side
            if suspect[row, col] or failures[row, col] >= tries:
                continue
            window, mask = self.search.extent(each)
            kept = may_be_gas(each, int(np.count_nonzero(mask)) * side**2)
            (suspect if kept else failures)[window] += mask
        return dilated(suspect)

    def is_compact(self, pixels: int) -> bool:
        return pixels < COMPACT * int(np.count_nonzero(self.pool)) * self.search.cells.side**2

    def resembles_gas(self, candidate: Candidate, pixels: int) -> bool:
        """Sky and whole fields resemble some gas once they are out of the background, so a wide
        candidate must be plainly one, or as plainly as a few bands can show."""
        plain = candidate.plain or candidate.gas_odds > 1.5 * len(self.search.bands)
        # A gas of the library may be mixed with one that it lacks.
        partly = (candidate.banded and candidate.like_gas) or candidate.gas_odds > SUSPECT_ODDS
        return plain or (partly and self.is_compact(pixels))

    def strength(self, among: np.ndarray) -> np.ndarray:
        """Per chemical, its gains over the cells in a mask, on a scale that faint plumes share."""
        scale, clutter = self.search.cells.scale, self.search.clutter
        whitening = clutter.whitening(scale.pixels)
        directions = unit_directions(self.search.signatures, whitening)
        count = directions.shape[1]
        rows, cols = (thinned(axis, _MOST_RANKING_CELLS) for axis in np.nonzero(among))
        strength = np.zeros(count)
        for block in row_blocks(len(rows), count, 2**20):
            whitened = (scale.means[rows[block], cols[block]] - clutter.mean) @ whitening
            chosen, gains = forward_selection(whitened.astype(np.float32), directions)
            weights = np.log1p(np.maximum(gains - 4.5 - 2 * np.log(2 * count), 0))
            strength += np.bincount(chosen.ravel(), weights.ravel(), count)
        return strength


def unscreened(cells: Cells, bands: Bands, signatures: np.ndarray, shapes: np.ndarray) -> Screening:
    """With every cell of the pool in the background. The arrays are as for `Search`."""
    clutter = estimate_clutter(cells, cells.pool)
    return Screening(
        Search(
            cells, clutter, UnknownGround.of(cells, bands, cells.pool), bands, signatures, shapes
        ),
        cells.pool,
        cells.pool,
    )


def screen(
    whole: Screening,
    contrast: np.ndarray,
    monitor: Monitor = SILENT,
    thick_plumes: Callable[[Screening], np.ndarray] | None = None,
) -> Screening:
    """Leave out all that has absorption bands, minerals too, for the caller to let back.

    `contrast` is the air's radiance minus the scene's mean, in each band. `thick_plumes` gives the
    cells of any that are so saturated as to show no bands.
    """
    cells = whole.search.cells
    screening = _without_outliers(_without_outliers(_without_extremes(whole)))
    # A harsher cut shows more plumes. It also makes whole fields stand out, so those stay in.
    probe = _most_ordinary(_most_ordinary(screening))
    faint = probe.suspects(probe.banded, lambda _, pixels: probe.is_compact(pixels))
    screening = screening.using(screening.clean & ~faint)
    if thick_plumes:
        screening = replace(screening, pool=cells.pool & ~thick_plumes(screening))
    pool = screening.pool
    ratio, weights = hidden_mixture(screening.search)
    if ratio > HIDDEN:
        seen = tuple(np.flatnonzero(weights).tolist())
        screening = replace(screening, search=replace(screening.search, widespread=seen))
    for _ in range(_ROUNDS):
        if ratio < HIDDEN:
            break
        # The less of the gas is left in the background, the better its map.
        free = pool & (screening.clean | ~_plain_plumes(screening, weights, contrast))
        screening = screening.using(clear_end(screening.search, free, weights, contrast))
        ratio = hidden_mixture(screening.search)[0]
    for _ in range(_ROUNDS):
        monitor.step("Looking for plume-free pixels")
        # A large plume's faint edge comes back with the ground, and would then hide all of it.
        strong = [
            each for each in screening.candidates if each.strongly_banded and not each.like_gas
        ]
        pool = pool & ~screening.suspects(
            strong, lambda _, pixels: pixels > 2 * LARGE and whole.is_compact(pixels)
        )
        clean = pool & ~screening.suspects(screening.banded)
        if np.count_nonzero(clean != screening.clean) < _SETTLED * cells.pool.sum():
            break
        screening = screening.using(clean)
    return screening


def _plain_plumes(screening: Screening, weights: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The cells of all that is plainly gas, and cannot be a gap in a wide plume of this mixture:
    a gap shows that mixture, with the opposite sign to a plume at the air's temperature."""
    signatures = screening.search.signatures

    def is_gap(each: Candidate) -> bool:
        signature = signatures[each.gas]
        return bool(weights[each.gas] and (signature @ each.filter) * (signature @ contrast) < 0)

    return screening.suspects(
        [each for each in screening.candidates if each.plain and not is_gap(each)]
    )


class Suspects(NamedTuple):
    suspect: np.ndarray  # (rows, cols): pixels in or beside something like the library's gases
    strength: np.ndarray  # per chemical, how much of those it explains; for shortlisting


def library_suspects(
    data: UsableData,
    signatures: np.ndarray,
    contrast: np.ndarray,
    allowed: np.ndarray,
    monitor: Monitor = SILENT,
    region: np.ndarray | None = None,
) -> Suspects:
    """For the methods that judge pixel by pixel, and have only (chemicals, bands) `signatures`.

    The background comes from the `allowed` pixels. Chemicals are ranked on the suspects, or on
    `region` if there is one.
    """
    cells = cells_of(data, monitor, allowed)
    depths = np.abs(signatures) / np.abs(signatures).max(1, keepdims=True)
    shapes = np.vstack([signatures, *(-np.expm1(-peak * depths) for peak in SHAPE_DEPTHS[1:])])
    try:
        screening = screen(unscreened(cells, data.bands, signatures, shapes), contrast, monitor)
    except TooFewNeighbours:
        # Noise cannot be told from ground, so nothing can stand out.
        return Suspects(np.zeros(cells.shape, bool), np.zeros(len(signatures)))
    suspect = screening.suspects(screening.banded, screening.resembles_gas)
    ranked = suspect if region is None else cells.touching(region & data.valid)
    ranked = ranked if ranked.any() else cells.scale.coverage > 0
    return Suspects(cells.enlarged(suspect), screening.strength(ranked))


def _without_extremes(whole: Screening) -> Screening:
    """Without the cells that are far from the median by a yardstick that no plume can bend."""
    search = whole.search
    cells, noise = search.cells, search.clutter.noise(search.cells.scale.pixels)
    whitening = whitening_of(
        np.diag(noise.diagonal()) + USUAL_NOVELTY * search.unknown_ground.covariance
    )
    centre = column_medians(thinned(cells.scale.means[cells.pool], 1000))
    whitened = (cells.scale.means - centre) @ whitening.astype(np.float32)
    distance = np.vecdot(whitened, whitened) * cells.scale.coverage
    return whole.using(~dilated(distance > _EXTREME * np.median(distance[cells.pool])))


def _along_ground_modes(screening: Screening) -> np.ndarray:
    """(rows, cols, modes): the cells, whitened, in the modes in which the scene varies."""
    scale, clutter = screening.search.cells.scale, screening.search.clutter
    filters = clutter.whitening(scale.pixels)[:, clutter.varied].astype(np.float32)
    along = scale.means @ filters - clutter.mean.astype(np.float32) @ filters
    return along * np.sqrt(scale.coverage)[..., None]


def _without_outliers(screening: Screening) -> Screening:
    """Without the most anomalous cells, and all that lean far the way of one of them."""
    along = _along_ground_modes(screening)
    anomaly = np.vecdot(along, along)
    along = along.reshape(anomaly.size, -1)
    peaks = np.flatnonzero((anomaly == dilated(anomaly)) & (anomaly > 0))
    anomalies = unit_directions(along[peaks[np.argsort(-anomaly.ravel()[peaks])[:_ANOMALIES]]])
    blocks = row_blocks(len(along), _ANOMALIES)
    leaning = np.concatenate([(along[block] @ anomalies).max(1, initial=0) for block in blocks])
    return screening.using(screening.clean & ~dilated(leaning.reshape(anomaly.shape) > LEAST_SCORE))


def _most_ordinary(screening: Screening) -> Screening:
    anomaly = np.square(_along_ground_modes(screening)).sum(2)
    return screening.using(
        screening.clean & (anomaly <= np.quantile(anomaly[screening.clean], 1 - _TRIMMED))
    )
