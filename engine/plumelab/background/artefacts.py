"""Finding hot pixels and stripes: what a sensor adds to single pixels, columns or rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from plumelab.background.neighbours import NeighbourNoise, neighbour_noise
from plumelab.background.stripes import SEGMENTS, Stripes, find_stripes
from plumelab.background.usable import UsableData
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.threads import thread_map
from plumelab.model.cube import row_blocks

_SPIKE = 13.0  # standard deviations, in one band
_GROSS = 15.0  # times the usual difference between neighbours
_ISOLATION = 3.0  # times further from its nearest neighbour than they are from each other
_MOST_HOT = 0.05  # of the pixels; more than this is texture, and is left alone
_FEWEST_ROWS = 16
_AROUND = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]).T


class HotPixels(NamedTuple):
    """In the order of the image's rows."""

    rows: np.ndarray
    cols: np.ndarray
    repaired: np.ndarray  # (n, bands)


def _no_hot_pixels() -> HotPixels:
    return HotPixels(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 0), np.float32))


@dataclass(frozen=True, eq=False)
class Artefacts:
    shape: tuple[int, int]
    hot: HotPixels = field(default_factory=_no_hot_pixels)
    columns: Stripes | None = None
    rows: Stripes | None = None

    def __bool__(self) -> bool:
        return bool(len(self.hot.rows) or self.columns or self.rows)

    @property
    def hot_mask(self) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        mask[self.hot.rows, self.hot.cols] = True
        return mask

    @property
    def patterned_axes(self) -> list[int]:
        """The image's axes along which every line has a stripe: 0 for columns, 1 for rows."""
        kinds = enumerate((self.columns, self.rows))
        return [axis for axis, stripes in kinds if stripes and stripes.widespread]

    def report(self, corrected: bool) -> list[str]:
        """In sentences. If not `corrected`, hot pixels were left out and stripes left in."""
        notes = []
        if count := len(self.hot.rows):
            notes.append(f"Hot pixels {'corrected' if corrected else 'left out'}: {count:,}.")
        for stripes, lines in ((self.columns, "columns"), (self.rows, "rows")):
            if stripes:
                fate = "corrected" if corrected else "found, which only method auto corrects"
                notes.append(f"Stripes along {lines} {fate}: {stripes.summary(lines)}.")
        return notes


def find_artefacts(
    data: UsableData,
    monitor: Monitor = SILENT,
    signatures: np.ndarray | None = None,
    gas: np.ndarray | None = None,
) -> Artefacts:
    """One pass over the cube. An image too small to have neighbours is taken to be sound.

    A line that looks like one of the (chemicals, bands) `signatures` is no stripe. `gas` is
    the strength of any plumes that are known.
    """
    rows, cols, bands = data.shape
    noise = neighbour_noise(data) if min(rows, cols) >= 3 else None
    if noise is None:
        return Artefacts((rows, cols))
    row_segment, col_segment = (
        np.eye(SEGMENTS, dtype=np.float32)[:, np.arange(n) * SEGMENTS // n] for n in (rows, cols)
    )
    sound = data.valid.astype(np.float32)
    column_sums = np.zeros((SEGMENTS, cols, bands))
    row_sums = np.zeros((SEGMENTS, rows, bands), np.float32)

    def inspect(block: slice) -> tuple[slice, HotPixels, np.ndarray, np.ndarray]:
        reach = slice(max(block.start - 1, 0), min(block.stop + 1, rows))
        own = slice(block.start - reach.start, block.stop - reach.start)
        values = data.read(reach)
        hot = _hot_pixels(values, data.valid[reach], own, noise)
        values = values[own]
        if len(hot.rows):
            values = values.copy()
            values[hot.rows, hot.cols] = hot.repaired
        segments = np.flatnonzero(row_segment[:, block].any(1))
        row_sums[:, block] = (col_segment @ values).swapaxes(0, 1)
        sums = row_segment[segments, block] @ values.reshape(len(values), -1)
        return block, hot._replace(rows=hot.rows + block.start), segments, sums

    # Each block is read with a row above and below it, which would double a thin one's cost.
    blocks = row_blocks(rows, cols * bands, max(2**20, _FEWEST_ROWS * cols * bands))
    found = []
    for block, hot, segments, sums in thread_map(inspect, blocks):
        found.append(hot)
        column_sums[segments] += sums.reshape(-1, cols, bands)
        monitor.step("Looking for hot pixels and stripes", block.stop / rows)
    # Each kind of stripe leaks into the other's means, so the rows' are taken out first.
    gas = np.zeros_like(sound) if gas is None else gas
    row_stripes = find_stripes(
        row_sums, col_segment @ sound.T, col_segment @ gas.T, noise, signatures
    )
    if row_stripes:
        for sums, within in zip(column_sums, row_segment > 0, strict=True):
            sums -= sound[within].T @ row_stripes.offsets[within]
    hot = HotPixels(*(np.concatenate(column) for column in zip(*found, strict=True)))
    column_stripes = find_stripes(
        column_sums, row_segment @ sound, row_segment @ gas, noise, signatures
    )
    return Artefacts((rows, cols), hot, column_stripes, row_stripes)


def _unlike_above_and_below(
    values: np.ndarray, valid: np.ndarray, own: slice, noise: NeighbourNoise, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels further than `least` from both. Rows count from the first of `own`."""
    # One distance clears both pixels of a pair, and few are left to need their other one.
    suspect, paired = valid.copy(), len(valid) // 2 * 2
    upper, lower = np.s_[0:paired:2], np.s_[1:paired:2]
    alike = valid[upper] & valid[lower] & (noise.distance(values[upper], values[lower]) <= least)
    suspect[:paired] &= ~alike.repeat(2, 0)
    row, col = np.nonzero(suspect[own])
    at = row + own.start
    other = np.clip(at + 2 * (at % 2) - 1, 0, len(valid) - 1)
    unlike = noise.distance(values[at, col], values[other, col]) > least
    unlike |= (other == at) | ~valid[other, col]
    return row[unlike], col[unlike]


def _hot_pixels(
    values: np.ndarray, valid: np.ndarray, own: slice, noise: NeighbourNoise
) -> HotPixels:
    """Among the rows `own`, counted from the first of them."""
    bands = values.shape[2]
    least = bands + _SPIKE**2 / 3
    row, col = _unlike_above_and_below(values, valid, own, noise, least)

    # Off the image, a pixel's neighbours are those on its other side.
    near_rows, near_cols = (
        length - 1 - np.abs(length - 1 - np.abs(at[:, None] + offsets))
        for at, offsets, length in zip((row + own.start, col), _AROUND, valid.shape, strict=True)
    )
    usable = valid[near_rows, near_cols]
    enough = usable.sum(1) >= 3
    row, col, usable = row[enough], col[enough], usable[enough]
    pixels, around = values[row + own.start, col], values[near_rows[enough], near_cols[enough]]
    nearest = np.where(usable, noise.distance(around, pixels[:, None]), np.inf).min(
        1, initial=np.inf
    )
    mutual = np.where(
        usable & np.roll(usable, 1, 1), noise.distance(around, np.roll(around, 1, 1)), np.inf
    )
    usual = np.minimum(np.sort(mutual, axis=1)[:, 2], nearest / 2)
    isolated = nearest - bands > np.maximum(_ISOLATION * (usual - bands), least - bands)
    row, col, pixels = row[isolated], col[isolated], pixels[isolated]
    ordered = np.sort(np.where(usable[isolated, :, None], around[isolated], np.inf), axis=1)
    expected = ordered[np.arange(len(row)), usable[isolated].sum(1) // 2]

    # A real object, or a puff of gas, is neither so narrow in its spectrum nor so extreme.
    excess = pixels - expected
    scores = noise.band_scores(excess)
    each, band = np.arange(len(row)), np.abs(scores).argmax(1)
    spike = scores[each, band]
    repaired = pixels.copy()
    repaired[each, band] -= spike * noise.alone[band] * np.sqrt(2)
    left = noise.distance(repaired, expected)
    narrow = (np.abs(spike) > _SPIKE / np.sqrt(2)) & (
        left < bands + 0.15 * np.minimum(spike**2, 30 * bands)
    )
    gross = (np.abs(excess) > _GROSS * noise.usual_step).any(1)
    repaired[~narrow] = expected[~narrow]
    hot = narrow | gross
    if hot.sum() > max(_MOST_HOT * valid[own].sum(), 8):
        hot[:] = False
    return HotPixels(row[hot], col[hot], repaired[hot])
