"""What lasts in a view, and each frame with that taken out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.cells import cell_sums
from plumelab.background.robust import column_medians, thinned
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.sequences.alignment import Alignment, align
from plumelab.sequences.clear import clear_frames
from plumelab.sequences.frames import Frames, band_mean

MOST_FRAMES = 12  # that the reference is learned from; more would lower the noise by under 4%
_CELL = 4  # pixels
_GROUND_MODES = 3  # enough for temperature, sky and path, on which the thermal contrast rests
_SAMPLED = 1000  # pixels
_SAME_VIEW = 0.7  # correlation


class Steadied(NamedTuple):
    values: np.ndarray  # the frame, with a plain ground in place of its own
    alignment: Alignment  # from the reference to the frame
    overall: np.ndarray  # (bands,): the median change from the reference


@dataclass(frozen=True, eq=False)
class Reference:
    """The mean of each pixel's clearest frames, on the first frame's pixels."""

    values: np.ndarray  # (rows, cols, bands)
    counts: np.ndarray  # (rows, cols): the frames in each mean
    clear: dict[int, np.ndarray]  # for each frame that it came from, the cells that served

    @cached_property
    def _image(self) -> np.ndarray:
        return band_mean(self.values)

    @cached_property
    def _ground(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean spectrum, and the (bands, modes) main departures from it."""
        spectra = self.values[np.isfinite(self._image)]
        spectra = spectra[:: len(spectra) // 10_000 + 1]
        modes = np.linalg.eigh(np.cov(spectra.T))[1][:, -_GROUND_MODES:]
        return spectra.mean(0), modes.astype(np.float32)

    def steadied(self, values: np.ndarray, index: int, name: str) -> Steadied:
        """`values` is overwritten."""
        alignment = _aligned(self._image, band_mean(values), name)
        lasting = alignment.apply(self.values)
        values -= lasting
        sample = thinned(values.reshape(-1, values.shape[2]), _SAMPLED)
        overall = column_medians(sample[np.isfinite(sample[:, 0])])
        if index in self.clear:
            # As if from the other frames alone, or its noise would differ from place to place.
            clear = _pixels(self.clear[index], self.counts.shape)
            gain = np.where(clear, self.counts / np.maximum(self.counts - 1, 1), 1)
            values *= alignment.moved(gain.astype(np.float32), 1)[..., None]
        return Steadied(self.on_plain_ground(values, lasting), alignment, overall)

    def on_plain_ground(self, change: np.ndarray, ground: np.ndarray) -> np.ndarray:
        """`change` plus the main modes of `ground`, in place."""
        mean, modes = self._ground
        rest = mean - mean @ modes @ modes.T
        for changed, row in zip(change, ground, strict=True):
            changed += row @ modes @ modes.T + rest
        return change


class Learned(NamedTuple):
    reference: Reference
    mean: np.ndarray  # of the same frames, clear or not
    change: np.ndarray  # those that hold gas minus those that do not, scaled to an even noise


def learn_reference(
    frames: Frames, signatures: np.ndarray, air: np.ndarray, monitor: Monitor
) -> Learned:
    """The arrays are as for `clear_frames`."""
    chosen = np.unique(np.linspace(0, len(frames) - 1, MOST_FRAMES).round().astype(int)).tolist()
    anchor = band_mean(frames.values(frames.cube(0)))

    def aligned(place: int, second_pass: bool) -> tuple[np.ndarray, np.ndarray]:
        monitor.step("Learning the background", (second_pass + place / len(chosen)) / 2)
        values = frames.values(frames.cube(chosen[place]))
        values = _aligned(band_mean(values), anchor, frames.names[chosen[place]]).apply(values)
        missing = np.isnan(values[..., 0])
        values[missing] = 0
        return values, ~missing

    whole = cell_sums(np.ones(anchor.shape), _CELL)
    cells = np.empty((len(chosen), *whole.shape, len(air)), np.float32)
    for place in range(len(chosen)):
        values, valid = aligned(place, False)
        # A cell that lacks a pixel in one frame would seem to change.
        share = np.where(cell_sums(valid, _CELL) == whole, 1 / whole, np.nan)
        cells[place] = cell_sums(values, _CELL) * share[..., None]
    clear = clear_frames(cells, signatures, air)
    totals, counts = np.zeros((2, *values.shape), np.float32), np.zeros((2, *anchor.shape))
    change, balance = np.zeros_like(values), np.zeros(anchor.shape, np.float32)
    for place, weights in enumerate(_contrasts(clear)):
        values, valid = aligned(place, True)
        weights = _pixels(weights, anchor.shape) * valid
        change += weights[..., None] * values
        balance += weights
        masks = valid & _pixels(clear[place], anchor.shape), valid
        for total, count, mask in zip(totals, counts, masks, strict=True):
            np.add(total, values, out=total, where=mask[..., None])
            count += mask
    clearest, mean = (
        total / np.where(count, count, np.nan).astype(np.float32)[..., None]
        for total, count in zip(totals, counts, strict=True)
    )
    change -= balance[..., None] * clearest  # which stands in for a frame that lacks the pixel
    reference = Reference(clearest, counts[0], dict(zip(chosen, clear, strict=True)))
    return Learned(reference, mean, change)


def _contrasts(clear: np.ndarray) -> np.ndarray:
    """Each frame's weight in each cell. They sum to zero, and leave the noise of the difference
    between two halves of the frames. Where all are clear, they alternate."""
    alternate = np.arange(len(clear))[:, None, None] % 2 == 1
    gassy = np.where(clear.all(0) | ~clear.any(0), alternate, ~clear)
    weights = gassy - gassy.mean(0)
    return (weights * 2 / np.sqrt(len(clear) * np.square(weights).sum(0))).astype(np.float32)


def _aligned(image: np.ndarray, target: np.ndarray, name: str) -> Alignment:
    alignment = align(image, target)
    if not alignment.likeness > _SAME_VIEW:
        raise PlumelabError(
            f"{name} does not show the same view as the first frame. Use batch for separate views."
        )
    return alignment


def _pixels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cells.repeat(_CELL, 0).repeat(_CELL, 1)[: shape[0], : shape[1]]
