"""What lasts in a view, and each frame with that taken out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plumelab.background.cells import cell_sums
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import Monitor
from plumelab.sequences.alignment import Alignment, align
from plumelab.sequences.clear import clear_frames
from plumelab.sequences.frames import Frames

MOST_FRAMES = 12  # that the reference is learned from; more would lower the noise by under 4%
_CELL = 4  # pixels
_GROUND_MODES = 3  # enough for temperature, sky and path, on which the thermal contrast rests
_SAME_VIEW = 0.7  # correlation


class Steadied(NamedTuple):
    values: np.ndarray  # the frame, with a plain ground in place of its own
    alignment: Alignment  # from the reference to the frame


@dataclass(frozen=True, eq=False)
class Reference:
    """The mean of each pixel's clearest frames, on the first frame's pixels."""

    values: np.ndarray  # (rows, cols, bands)
    counts: np.ndarray  # (rows, cols): the frames in each mean
    clear: dict[int, np.ndarray]  # for each frame that it came from, the cells that served

    @cached_property
    def _image(self) -> np.ndarray:
        return self.values.mean(2)

    @cached_property
    def _ground(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean spectrum, and the (bands, modes) main departures from it."""
        spectra = self.values[np.isfinite(self._image)]
        spectra = spectra[:: len(spectra) // 10_000 + 1]
        modes = np.linalg.eigh(np.cov(spectra.T))[1][:, -_GROUND_MODES:]
        return spectra.mean(0), modes.astype(np.float32)

    def steadied(self, values: np.ndarray, index: int, name: str) -> Steadied:
        alignment = _aligned(self._image, values.mean(2), name)
        lasting = alignment.apply(self.values)
        change = values - lasting
        if index in self.clear:
            # As if from the other frames alone, or its noise would differ from place to place.
            clear = _pixels(self.clear[index], self.counts.shape)
            gain = np.where(clear, self.counts / np.maximum(self.counts - 1, 1), 1)
            change *= alignment.moved(gain.astype(np.float32), 1)[..., None]
        mean, modes = self._ground
        lasting -= mean
        change += lasting @ modes @ modes.T + mean
        return Steadied(change, alignment)


def learn_reference(
    frames: Frames, signatures: np.ndarray, air: np.ndarray, monitor: Monitor
) -> tuple[Reference, np.ndarray]:
    """With the plain mean of the same frames. The arrays are as for `clear_frames`."""
    chosen = np.unique(np.linspace(0, len(frames) - 1, MOST_FRAMES).round().astype(int)).tolist()
    anchor = frames.values(frames.cube(0)).mean(2)

    def aligned(place: int, second_pass: bool) -> tuple[np.ndarray, np.ndarray]:
        monitor.step("Learning the background", (second_pass + place / len(chosen)) / 2)
        values = frames.values(frames.cube(chosen[place]))
        values = _aligned(values.mean(2), anchor, frames.names[chosen[place]]).apply(values)
        missing = np.isnan(values).any(2)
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
    for place in range(len(chosen)):
        values, valid = aligned(place, True)
        masks = valid & _pixels(clear[place], anchor.shape), valid
        for total, count, mask in zip(totals, counts, masks, strict=True):
            np.add(total, values, out=total, where=mask[..., None])
            count += mask
    clearest, mean = (
        total / np.where(count, count, np.nan).astype(np.float32)[..., None]
        for total, count in zip(totals, counts, strict=True)
    )
    return Reference(clearest, counts[0], dict(zip(chosen, clear, strict=True))), mean


def _aligned(image: np.ndarray, target: np.ndarray, name: str) -> Alignment:
    alignment = align(image, target)
    if not alignment.likeness > _SAME_VIEW:
        raise PlumelabError(
            f"{name} does not show the same view as the first frame. Use batch for separate views."
        )
    return alignment


def _pixels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cells.repeat(_CELL, 0).repeat(_CELL, 1)[: shape[0], : shape[1]]
