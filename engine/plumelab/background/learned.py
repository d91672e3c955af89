"""Places whose spectrum the background has learned from them alone.

A plume that is in the background hides from every filter, because the background then varies along
its spectrum. What gives it away is that nearly all of that variation lies in one place.
"""

from typing import NamedTuple

import numpy as np

from plumelab.background.candidates import EDGE_SCORE, Candidate, Search
from plumelab.background.maps import blurred, connected, dilated, widened
from plumelab.background.robust import column_spreads, thinned
from plumelab.model.layers import Window

_REACH = 16  # cells
_MOST_PLACES = 10
_ALIKE = 0.9  # the cosine between two spectra
_BODY = 0.25  # of its peak
_FEWEST_CELLS = 10
_LEAST_SHARE = 0.3


class Learned(NamedTuple):
    candidate: Candidate  # without odds, which mean nothing while it is in the background
    share: float  # of the background's variance along its spectrum
    window: Window
    mask: np.ndarray  # the cells that show it, with either sign


def learned_places(search: Search, clean: np.ndarray) -> list[Learned]:
    """Among the `clean` cells; those with the greatest share first."""
    cells, clutter = search.cells, search.clutter
    whitening = clutter.whitening(cells.scale.pixels)[:, clutter.varied].astype(np.float32)
    along = cells.scale.means @ whitening - clutter.mean.astype(np.float32) @ whitening
    along *= (np.sqrt(cells.scale.coverage) * clean)[..., None]
    broad = np.moveaxis(blurred(np.moveaxis(along, -1, 0), 1.2), 0, -1)
    anomaly, sample = np.vecdot(broad, broad), thinned(along[clean & cells.full], 500)
    peaks = np.argwhere((anomaly == dilated(anomaly)) & (anomaly > 0) & clean)
    places, directions = list[Learned](), list[np.ndarray]()
    # Each place takes a good share of one mode, so there cannot be many more of them than modes.
    for row, col in peaks[np.argsort(-anomaly[*peaks.T])][: 2 * along.shape[2]].tolist():
        window = widened(np.s_[row : row + 1, col : col + 1], _REACH, clean.shape)
        near, start = along[window], np.zeros_like(clean[window])
        start[row - window[0].start, col - window[1].start] = True
        direction, body = _own_spectrum(near, broad[row, col], dilated(start))
        score = near @ direction
        share = float(np.square(score[dilated(body, 2)]).sum() / np.count_nonzero(clean))
        if np.count_nonzero(body) < _FEWEST_CELLS or share < _LEAST_SHARE:
            continue
        if any(abs(each @ direction) > _ALIKE for each in directions):
            continue
        directions.append(direction)
        shown = np.abs(score) > EDGE_SCORE * column_spreads(sample @ direction[:, None])
        peak = np.argwhere(body)[score[body].argmax()] + [span.start for span in window]
        row, col = np.minimum(
            peak * cells.side + cells.side // 2, np.array(cells.shape) - 1
        ).tolist()
        candidate = Candidate(row, col, cells.side, 0, 0, 0, 0, whitening @ direction)
        mask = connected(dilated(shown), body) & shown | body
        places.append(Learned(candidate, share, window, mask))
    return sorted(places, key=lambda each: -each.share)[:_MOST_PLACES]


def _own_spectrum(
    cells: np.ndarray, direction: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A unit spectrum, and the patch of these whitened `cells` about `start` that shows it. Each
    refines the other, which averages away the ground beneath."""
    for _ in range(3):
        level = blurred(cells @ direction, 0.6)
        top = level[start].max()
        body = connected(level > _BODY * top, level == top)
        direction = level[body] @ cells[body]
    return direction / (np.linalg.norm(direction) + 1e-30), body
