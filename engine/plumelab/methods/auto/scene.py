"""What every step of the method works from, and the shape it gives a candidate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plumelab.background.candidates import Search
from plumelab.background.clutter import Clutter, GroundModes
from plumelab.background.maps import dilated, moved, offset, widened
from plumelab.background.usable import UsableData
from plumelab.core.threads import thread_map
from plumelab.methods.auto.beer import BeerModel
from plumelab.methods.auto.beer_fit import TemperaturePrior
from plumelab.model.cube import row_blocks
from plumelab.model.layers import Window, bounding_window

_BLOCK_VALUES = 2**19  # so that a block and its products stay in the processor's cache
_JUDGED_TOGETHER = 3  # pixels


@dataclass(frozen=True, eq=False)
class Footprint:
    """Maps on a window of the image."""

    window: Window
    mask: np.ndarray
    weights: np.ndarray  # each pixel's share in the mean spectrum, signed as its signal is
    profile: np.ndarray  # the amount of gas, as a multiple of the fitted amounts
    heat: np.ndarray  # K above the fitted temperature
    contrast: np.ndarray  # K, of the plume against each pixel's ground; only its ratios matter

    @classmethod
    def of(cls, window: Window, mask: np.ndarray, weights: np.ndarray | float = 1.0) -> "Footprint":
        flat = mask.astype(np.float32)
        return cls(window, mask, flat * weights, flat, np.zeros_like(flat), flat)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def origin(self) -> tuple[int, int]:
        return self.window[0].start, self.window[1].start

    def _maps(self) -> tuple[np.ndarray, ...]:
        return self.mask, self.weights, self.profile, self.heat, self.contrast

    def on(self, window: Window) -> "Footprint":
        """The same maps, cut or padded to another window."""
        return Footprint(window, *(moved(each, self.window, window) for each in self._maps()))

    def only(self, part: np.ndarray) -> "Footprint":
        """Its pixels in a mask on its window, on the smallest window that holds them."""
        mask = self.mask & part
        box = bounding_window(mask) or np.s_[0:1, 0:1]
        return Footprint(offset(box, self.origin), *((each * mask)[box] for each in self._maps()))

    def with_margin(self, margin: int, shape: tuple[int, ...]) -> tuple[Window, np.ndarray]:
        """Its mask with more pixels all round, in an image of this shape."""
        window = widened(self.window, margin, shape)
        return window, dilated(moved(self.mask, self.window, window), margin)

    def joined(self, other: "Footprint") -> "Footprint":
        rows, cols = (
            slice(min(one.start, two.start), max(one.stop, two.stop))
            for one, two in zip(self.window, other.window, strict=True)
        )
        own, theirs = self.on((rows, cols)), other.on((rows, cols))
        pairs = zip(own._maps(), theirs._maps(), strict=True)
        return Footprint((rows, cols), *(np.where(own.mask, *pair) for pair in pairs))


@dataclass(frozen=True, eq=False)
class SceneModel:
    data: UsableData
    analysed: np.ndarray
    model: BeerModel
    search: Search
    clean: np.ndarray  # the cells that the background comes from
    given_temperature: float | None
    spill: float  # see `optics.spill`
    places: int  # at which gas is sought, each one more chance of a false alarm
    air_near_ground: TemperaturePrior | None = None  # its temperature, as other plumes show it

    @property
    def thermal(self) -> bool:
        return self.model.atmosphere is not None

    @property
    def clutter(self) -> Clutter:
        return self.search.clutter

    @cached_property
    def outline_whitening(self) -> np.ndarray:
        """For pixels that are judged together, and so share their ground's departure from the
        mean. Taken as independent, a whole field that leans a gas's way would seem to hold it."""
        clutter_variance = self.clutter.clutter_variance
        variance = self.clutter.variance(1) + (_JUDGED_TOGETHER - 1) * (
            clutter_variance - clutter_variance.min()
        )
        return self.clutter.transform / np.sqrt(variance)

    def _blockwise(self, window: Window, function: Callable[[slice, np.ndarray], Any]) -> list[Any]:
        """`function` gets rows, counted from the window's top, and their radiance."""
        rows, cols = window

        def apply(block: slice) -> Any:
            own = slice(rows.start + block.start, rows.start + block.stop)
            return function(block, self.data.read(own, cols))

        row_values = (cols.stop - cols.start) * len(self.clutter.mean)
        blocks = list(row_blocks(rows.stop - rows.start, row_values, _BLOCK_VALUES))
        return list((thread_map if len(blocks) > 3 else map)(apply, blocks))

    def filtered(self, window: Window, filters: np.ndarray) -> np.ndarray:
        """(k, rows, cols): each centred pixel's product with (k, bands) `filters`."""
        single, valid = filters.astype(np.float32), self.data.valid[window]
        level = (single @ self.clutter.mean).astype(np.float32)[:, None, None]
        scores = np.empty((len(single), *valid.shape), np.float32)

        def score(rows: slice, values: np.ndarray) -> None:
            own = scores[:, rows]
            np.matmul(single, values.swapaxes(1, 2), out=own.swapaxes(0, 1))
            own -= level
            own *= valid[rows]

        self._blockwise(window, score)
        return scores

    def weighted_sum(self, window: Window, weights: np.ndarray) -> np.ndarray:
        """Σ weight × (radiance − mean)."""
        weights = (weights * self.data.valid[window]).astype(np.float32)
        mean = self.clutter.mean.astype(np.float32)

        def total(rows: slice, values: np.ndarray) -> np.ndarray:
            used = weights[rows] != 0
            return weights[rows][used] @ (values[used] - mean)

        return np.sum(self._blockwise(window, total), axis=0, dtype=float)

    def blind_to(self, signals: np.ndarray, filters: np.ndarray) -> np.ndarray:
        """(bands, n) filters, made to pass over (k, bands) signals in amounts of about one."""
        whitening = self.clutter.transform
        whitened = signals @ whitening
        gram = whitened @ whitened.T + np.eye(len(signals))
        return filters - whitening @ np.linalg.solve(gram, whitened).T @ (signals @ filters)

    def ground_beneath(self, signals: np.ndarray) -> GroundModes:
        filters, spectra = self.clutter.ground
        return GroundModes(self.blind_to(signals, filters), spectra)
