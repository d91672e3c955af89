"""A first look for plumes, so that they can be kept out of the background.

It works on the means of small square cells, where noise is lower and there is little to compute.
"""

from dataclasses import dataclass

import numpy as np

from plumelab.background.statistics import Background, background_of
from plumelab.background.usable import UsableData
from plumelab.runs.monitor import SILENT, Monitor
from plumelab.threads import thread_map

_CELL = 4
_MOST_CELLS = 60_000
_FEWEST_CELLS_PER_BAND = 12
_CORE_SHARE = 0.6  # of the cells are taken to be free of gas
_GASES_PER_CELL = 4


@dataclass(frozen=True, eq=False)
class Screening:
    suspect: np.ndarray  # (rows, cols): pixels in or beside something that looks like gas
    strength: np.ndarray  # per chemical, how much of those it explains; for shortlisting


def screen(
    data: UsableData, signatures: np.ndarray, allowed: np.ndarray, monitor: Monitor = SILENT
) -> Screening:
    """Find cells that differ from the `allowed` pixels' core in the way (bands, M) gases would."""
    rows, cols, bands = data.shape
    side = min(_CELL, int(np.sqrt(data.valid.sum() / (_FEWEST_CELLS_PER_BAND * bands))))
    side = max(side, 1, int(np.ceil(np.sqrt(rows * cols / _MOST_CELLS))))
    means, counts = _cell_means(data, side, monitor)
    filled = counts > 0
    cells, weight = means[filled], np.sqrt(counts[filled] / counts.max()).astype(np.float32)
    usable = (_cell_sums(allowed, side) == counts)[filled]
    if usable.sum() < 3 * bands:
        return Screening(np.zeros((rows, cols), bool), np.zeros(signatures.shape[1]))

    # Plumes hide in a covariance that includes them, so first shrink to the most ordinary cells.
    members = usable
    for _ in range(5):
        monitor.step("Looking for plume-free pixels")
        whitened, directions = _whitened(background_of(cells[members]), cells, weight, signatures)
        oddness = _robust_z((whitened**2).sum(1), usable)
        oddness = np.maximum(oddness, np.abs(_robust_z(whitened @ directions, usable)).max(1))
        members = usable & (oddness <= np.quantile(oddness[usable], _CORE_SHARE))

    # Roofs and roads are rare too, but no mixture explains them: they go back in.
    suspect = np.zeros(filled.shape, bool)
    for _ in range(3):
        monitor.step("Looking for plume-free pixels")
        whitened, directions = _whitened(background_of(cells[members]), cells, weight, signatures)
        whitened /= np.sqrt(np.median((whitened[usable] ** 2).sum(1)) / bands)
        chosen, gains = _forward_selection(whitened, directions)
        explained = gains.sum(1)
        unexplained = (whitened**2).sum(1) - explained - bands
        chance = 18 + 2 * gains.shape[1] * np.log(2 * signatures.shape[1])
        gas_like = (explained > chance) & (explained > unexplained)
        suspect[:] = False
        suspect[filled] = gas_like
        suspect = _grown(suspect)
        members = usable & ~suspect[filled]
        if members.sum() < 2 * bands:
            members = usable & ~gas_like
            suspect[filled] = gas_like
    weights = np.log1p(np.maximum(gains - chance / gains.shape[1], 0))
    strength = np.bincount(chosen.ravel(), weights.ravel(), signatures.shape[1])
    return Screening(suspect.repeat(side, 0).repeat(side, 1)[:rows, :cols], strength)


def _cell_sums(values: np.ndarray, side: int) -> np.ndarray:
    rows, cols = (-(-length // side) for length in values.shape[:2])
    by_row = np.zeros((rows, *values.shape[1:]), np.float32)
    sums = np.zeros((rows, cols, *values.shape[2:]), np.float32)
    for offset in range(side):
        part = values[offset::side]
        by_row[: len(part)] += part
    for offset in range(side):
        part = by_row[:, offset::side]
        sums[:, : part.shape[1]] += part
    return sums


def _cell_means(data: UsableData, side: int, monitor: Monitor) -> tuple[np.ndarray, np.ndarray]:
    counts = _cell_sums(data.valid, side)
    means = np.empty((*counts.shape, data.shape[2]), np.float32)
    step = max(1, 16 // side)

    def average(first: int) -> int:
        sums = _cell_sums(data.read(slice(first * side, (first + step) * side)), side)
        means[first : first + step] = sums / np.maximum(counts[first : first + step, :, None], 1)
        return first

    for done in thread_map(average, range(0, len(counts), step)):
        monitor.step("Looking for plume-free pixels", done / len(counts))
    return means, counts


def _whitened(
    background: Background, cells: np.ndarray, weight: np.ndarray, signatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cells with part-empty ones scaled down to the same noise, and unit-length signatures."""
    directions = background.whitening @ signatures
    directions /= np.linalg.norm(directions, axis=0)
    return background.whiten(cells) * weight[:, None], directions.astype(np.float32)


def _robust_z(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    sample = values[among][:: max(1, int(among.sum()) // 2000)]
    centre = np.median(sample, axis=0)
    return (values - centre) / (1.4826 * np.median(np.abs(sample - centre), axis=0) + 1e-30)


def _forward_selection(pixels: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's best few directions, in turn, and the squared length that each explains."""
    gram, products = directions.T @ directions, pixels @ directions
    lengths = np.ones_like(products)
    each = np.arange(len(pixels))
    chosen, gains, basis = [], [], []  # type: ignore[var-annotated]
    for _ in range(max(1, min(_GASES_PER_CELL, len(gram), len(directions) // 4))):
        gain = np.where(lengths > 1e-4, products**2 / np.maximum(lengths, 1e-4), 0)
        best = gain.argmax(1)
        norm = np.sqrt(np.maximum(lengths[each, best], 1e-4))[:, None]
        overlap = (gram[best] - sum(old * old[each, best][:, None] for old in basis)) / norm
        products = products - overlap * products[each, best][:, None] / norm
        lengths = lengths - overlap**2
        chosen.append(best)
        gains.append(gain[each, best])
        basis.append(overlap)
    return np.transpose(chosen), np.transpose(gains)


def _grown(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    tall = padded[:-2] | padded[1:-1] | padded[2:]
    return tall[:, :-2] | tall[:, 1:-1] | tall[:, 2:]
