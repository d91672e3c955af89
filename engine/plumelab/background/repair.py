"""Reading a cube with its hot pixels and stripes corrected. The cube itself is never changed."""

import numpy as np

from plumelab.background.artefacts import Artefacts
from plumelab.background.robust import thinned
from plumelab.background.statistics import background_of
from plumelab.background.stripes import Stripes
from plumelab.background.usable import UsableData
from plumelab.model.cube import ALL

_SAMPLED_ROWS = 24


class RepairedData(UsableData):
    def __init__(self, data: UsableData, artefacts: Artefacts) -> None:
        vars(self).update(vars(data))
        self._artefacts = artefacts
        self._fills: tuple[dict[int, tuple[np.ndarray, np.ndarray]], ...] = ({}, {})
        self._mean = np.zeros(data.shape[2], np.float32)
        stripes = artefacts.rows, artefacts.columns
        if any(each and each.broken.any() for each in stripes):
            background = background_of(self._sound_pixels())
            precision = np.linalg.inv(background.covariance)
            self._mean = background.mean.astype(np.float32)
            self._fills = tuple(_fills(each, precision) for each in stripes)

    def read(self, rows: slice = ALL, cols: slice = ALL) -> np.ndarray:
        values, artefacts = super().read(rows, cols), self._artefacts
        top, bottom, _ = rows.indices(self.shape[0])
        left, right, _ = cols.indices(self.shape[1])
        hot = artefacts.hot
        inside = np.arange(*np.searchsorted(hot.rows, [top, bottom]))
        inside = inside[(hot.cols[inside] >= left) & (hot.cols[inside] < right)]
        if not (inside.size or artefacts.rows or artefacts.columns):
            return values
        values = values.copy()
        if inside.size:
            values[hot.rows[inside] - top, hot.cols[inside] - left] = hot.repaired[inside]
        if artefacts.rows:
            values -= artefacts.rows.offsets[rows, None]
        if artefacts.columns:
            values -= artefacts.columns.offsets[cols]
        by_line = (values, top), (values.swapaxes(0, 1), left)
        for fills, (lines, first) in zip(self._fills, by_line, strict=True):
            for line, (bands, surprise) in fills.items():
                if 0 <= line - first < len(lines):
                    pixels = lines[line - first]
                    pixels[:, bands] -= (pixels - self._mean) @ surprise
        values[~self.valid[rows, cols]] = 0
        return values

    def _sound_pixels(self) -> np.ndarray:
        """A sample, from lines with no broken detector if there are enough."""
        artefacts, sound = self._artefacts, self.valid.copy()
        if artefacts.rows:
            sound[artefacts.rows.broken.any(1)] = False
        if artefacts.columns:
            sound[:, artefacts.columns.broken.any(1)] = False
        sound = sound if sound.sum() > self.valid.sum() / 4 else self.valid
        rows = np.flatnonzero(sound.any(1))
        rows = thinned(rows, _SAMPLED_ROWS).tolist()
        return np.concatenate([self.read(slice(row, row + 1))[0, sound[row]] for row in rows])


def _fills(
    stripes: Stripes | None, precision: np.ndarray
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each line with broken bands: those, and the matrix that gives their departure from what
    the other bands predict."""
    if stripes is None:
        return {}
    fills = {}
    for line in np.flatnonzero(stripes.broken.any(1)).tolist():
        bands = np.flatnonzero(stripes.broken[line])
        surprise = np.linalg.solve(precision[np.ix_(bands, bands)], precision[bands])
        fills[line] = bands, surprise.T.astype(np.float32)
    return fills
