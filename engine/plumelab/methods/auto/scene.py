"""What every step of the method works from, and the shape it gives a plume."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from plumelab.background.cells import grown
from plumelab.background.clutter import Clutter, GroundModes
from plumelab.background.usable import UsableData
from plumelab.evidence.beer import BeerModel
from plumelab.scene.cube import row_blocks
from plumelab.scene.layers import Window, bounding_window
from plumelab.threads import thread_map

_BLOCK_VALUES = 2**18  # so that a block and its products stay in the processor's cache
_USUAL_PIXELS = 100_000
_JUDGED_TOGETHER = 6  # pixels
_WORTH_THREADS = 4  # blocks


@dataclass(frozen=True, eq=False)
class Footprint:
    """Maps on a window of the image."""

    window: Window
    mask: np.ndarray
    profile: np.ndarray  # the amount of gas, as a multiple of the fitted amounts
    weights: np.ndarray  # the signed signal expected of each pixel; zero outside the mask
    reliability: np.ndarray  # 1 for a pixel that fits, and less for one that does not
    support: np.ndarray  # each pixel's log likelihood with this plume in it

    @classmethod
    def uniform(cls, window: Window, mask: np.ndarray) -> "Footprint":
        flat = mask.astype(np.float32)
        return cls(window, mask, flat, flat, flat, np.zeros_like(flat))

    @property
    def area(self) -> int:
        return int(self.mask.sum())

    @property
    def origin(self) -> tuple[int, int]:
        return self.window[0].start, self.window[1].start

    def broad_profile(self) -> np.ndarray:
        """The profile without its fine detail, which may only mirror an error in the contrast."""
        weights = self.mask * self.reliability
        total, count = (
            ndimage.uniform_filter(each, 9) for each in (self.profile * weights, weights)
        )
        return total / (np.maximum(count, 0) + 1e-6)

    def on(self, window: Window) -> "Footprint":
        """The same maps, cut or padded to another window."""
        maps = (self.mask, self.profile, self.weights, self.reliability, self.support)
        return Footprint(window, *(moved(each, self.window, window) for each in maps))

    def with_margin(self, shape: tuple[int, ...]) -> tuple[Window, np.ndarray]:
        """Its mask with two more pixels all round, in an image of this shape."""
        window = widened(self.window, 2, shape)
        return window, grown(grown(moved(self.mask, self.window, window)))

    def joined(self, other: "Footprint") -> "Footprint":
        """Both together, with the other's amounts scaled to match in signal."""
        rows, cols = (
            slice(min(one.start, two.start), max(one.stop, two.stop))
            for one, two in zip(self.window, other.window, strict=True)
        )
        main, extra = self.on((rows, cols)), other.on((rows, cols))
        own, theirs = (
            np.abs(each.weights[each.mask]).mean() / each.profile[each.mask].mean()
            for each in (main, extra)
        )
        maps = (
            np.where(main.mask, first, second)
            for first, second in (
                (main.profile, extra.profile * np.float32(theirs / (own + 1e-30))),
                (main.weights, extra.weights),
                (main.reliability, extra.reliability),
                (main.support, extra.support),
            )
        )
        return Footprint((rows, cols), main.mask | extra.mask, *maps)

    def only(self, part: np.ndarray) -> "Footprint":
        """Those of its pixels that are in `part`, on the smallest window that holds them."""
        mask = self.mask & part
        box = bounding_window(mask) or (slice(0, 0), slice(0, 0))
        maps = (self.profile, self.weights, self.reliability, self.support)
        return Footprint(offset(box, self.origin), mask[box], *((m * mask)[box] for m in maps))


def offset(window: Window, origin: tuple[int, int]) -> Window:
    rows, cols = (slice(s.start + at, s.stop + at) for s, at in zip(window, origin, strict=True))
    return rows, cols


def widened(window: Window, margin: int, shape: tuple[int, ...]) -> Window:
    rows, cols = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(window, shape, strict=False)
    )
    return rows, cols


def moved(values: np.ndarray, source: Window, target: Window) -> np.ndarray:
    """A map on one window, as a map on another; zero where the first does not reach."""
    result = np.zeros([span.stop - span.start for span in target], values.dtype)
    rows, cols = (
        slice(max(old.start, new.start), min(old.stop, new.stop))
        for old, new in zip(source, target, strict=True)
    )
    if rows.start < rows.stop and cols.start < cols.stop:
        inside_target = offset((rows, cols), (-target[0].start, -target[1].start))
        result[inside_target] = values[offset((rows, cols), (-source[0].start, -source[1].start))]
    return result


@dataclass(frozen=True, eq=False)
class Scene:
    data: UsableData
    analysed: np.ndarray
    model: BeerModel
    clutter: Clutter
    given_temperature: float | None

    @property
    def thermal(self) -> bool:
        return self.model.atmosphere is not None

    @cached_property
    def extra_proof(self) -> float:
        """Log odds to add to a threshold, since a large scene gives chance more places to try."""
        return float(np.log(max(np.count_nonzero(self.analysed) / _USUAL_PIXELS, 1)))

    @cached_property
    def pixel_whitening(self) -> np.ndarray:
        return self.clutter.whitening(1).astype(np.float32)

    @cached_property
    def outline_whitening(self) -> np.ndarray:
        """For pixels that are judged together, and so share their ground's departure from the
        mean. Taken as independent, a whole field that leans a gas's way would seem to hold it."""
        lasting = self.clutter.lasting
        variance = self.clutter.variance(1) + (_JUDGED_TOGETHER - 1) * (lasting - lasting.min())
        return (self.clutter.transform / np.sqrt(variance)).astype(np.float32)

    def _blockwise(
        self, window: Window, function: Callable[[slice, np.ndarray], np.ndarray]
    ) -> list[np.ndarray]:
        """`function` gets rows, counted from the window's top, and their (n, bands) radiance
        minus the mean."""
        rows, cols = window
        mean = self.clutter.mean.astype(np.float32)

        def apply(block: slice) -> np.ndarray:
            values = self.data.read(slice(rows.start + block.start, rows.start + block.stop), cols)
            return function(block, (values - mean).reshape(-1, len(mean)))

        row_values = (cols.stop - cols.start) * len(mean)
        blocks = list(row_blocks(rows.stop - rows.start, row_values, _BLOCK_VALUES))
        return list((thread_map if len(blocks) >= _WORTH_THREADS else map)(apply, blocks))

    def maps(self, window: Window, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(k, rows, cols) from a function that takes centred (n, bands) pixels to (k, n)."""
        values = np.hstack(self._blockwise(window, lambda _, pixels: function(pixels)))
        values = values.reshape(len(values), -1, window[1].stop - window[1].start)
        return values * self.data.valid[window]

    def filtered(self, window: Window, filters: np.ndarray) -> np.ndarray:
        """(k, rows, cols): each centred pixel's product with (k, bands) `filters`."""
        single = filters.astype(np.float32)
        return self.maps(window, lambda pixels: single @ pixels.T)

    def weighted_sum(self, window: Window, weights: np.ndarray) -> np.ndarray:
        """Σ weight × (radiance − mean)."""
        weights = (weights * self.data.valid[window]).astype(np.float32)
        sums = self._blockwise(window, lambda rows, pixels: weights[rows].ravel() @ pixels)
        return np.sum(sums, axis=0, dtype=float)

    def ground_beneath(self, signals: np.ndarray) -> GroundModes:
        """For pixels that hold (k, bands) `signals` in amounts of about one."""
        whitened = signals @ self.pixel_whitening
        gram = whitened @ whitened.T + np.eye(len(signals))
        gauges = self.pixel_whitening @ np.linalg.solve(gram, whitened).T
        filters, spectra = self.clutter.ground
        return GroundModes(filters - gauges @ (signals @ filters), spectra)
