"""The pixels of a cube with plumes in it, worked out as they are read (equation 1.9)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube, row_blocks
from plumelab.model.embedding_choices import EmbeddingChoices
from plumelab.model.layers import Window
from plumelab.model.plume import Plume
from plumelab.physics.beer import GasColumn, transmittance
from plumelab.physics.planck import planck
from plumelab.simulate.regions import plume_kelvin

_BLOCK_VALUES = 2**16  # temporaries of this size stay in the processor's cache


@dataclass(frozen=True, eq=False)
class PlumeLayer:
    window: Window
    weights: np.ndarray  # over the window: column density relative to the peak
    column: GasColumn
    emission: np.ndarray  # per band, what the sensor sees if it is opaque: τa·B(Tp) + path radiance
    cooling: tuple[Plume, Atmosphere] | None = None  # for a plume with a source temperature

    def emission_at(self, shares: np.ndarray, bands: np.ndarray) -> np.ndarray:
        """`emission` at (n,) shares of the peak: (n, bands), or (bands,) if it does not vary."""
        if not self.cooling:
            return self.emission[bands]
        plume, air = self.cooling
        microns = self.column.grid.bands.wavelength[bands].astype(np.float32)
        glow = planck(microns, plume_kelvin(plume, shares)[:, None])
        return air.transmittance[bands] * glow + air.path_radiance[bands]

    def glows_like(self, other: "PlumeLayer") -> bool:
        return not (self.cooling or other.cooling) and np.array_equal(self.emission, other.emission)

    def meets(self, other: "PlumeLayer") -> bool:
        return all(
            mine.start < theirs.stop and theirs.start < mine.stop
            for mine, theirs in zip(self.window, other.window, strict=True)
        )

    def weights_at(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        down, across = rows - self.window[0].start, cols - self.window[1].start
        height, width = self.weights.shape
        within = (down >= 0) & (down < height) & (across >= 0) & (across < width)
        return self.weights[down * within, across * within] * within


@dataclass(frozen=True, eq=False)
class EmbeddedSource:
    """L = τp·L_off + (1 − τp)·emission + √(1 − τp²)·noise.

    The last term puts back the sensor noise that τp took out of L_off. Where plumes overlap,
    their optical depths add, and a later one lies nearer the sensor.
    """

    original: Cube
    layers: tuple[PlumeLayer, ...]
    noise: np.ndarray  # the sensor's standard deviation, per band
    seed: int
    choices: EmbeddingChoices | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.original.shape

    def read(self, rows: slice, cols: slice, bands: slice) -> np.ndarray:
        values = original = self.original.read(rows, cols, bands)
        spans = zip((rows, cols, bands), self.shape, strict=True)
        row_index, col_index, band_index = (np.arange(*span.indices(n)) for span, n in spans)
        for down, across, layers, shares in self._covered(row_index, col_index, len(band_index)):
            if values is original:
                values = original.copy()
            off = original[down, across]
            passed, glow = _through(layers, shares, band_index)
            site = (row_index[down] * self.shape[1] + col_index[across]) * self.shape[2]
            fresh = _normal(self.seed, site[:, None] + band_index) * self.noise[band_index]
            on = passed * off + glow + np.sqrt(np.maximum(1 - passed**2, 0)) * fresh
            values[down, across] = np.where(off > 0, on, off)  # fill values stay as they are
        return values

    def _covered(
        self, rows: np.ndarray, cols: np.ndarray, bands: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, list[PlumeLayer], np.ndarray]]:
        """Each plume pixel once: its place in what was read, the plumes on it, and their shares."""
        for index, layer in enumerate(self.layers):
            near_rows, near_cols = (
                np.flatnonzero((span.start <= wanted) & (wanted < span.stop))
                for wanted, span in zip((rows, cols), layer.window, strict=True)
            )
            if not (near_rows.size and near_cols.size and bands):
                continue
            below = [other for other in self.layers[:index] if layer.meets(other)]
            stack = [other for other in self.layers[index:] if layer.meets(other)]
            for block in row_blocks(len(near_rows), len(near_cols) * bands, _BLOCK_VALUES):
                box = rows[near_rows[block], None], cols[near_cols]
                lowest = layer.weights_at(*box) > 0
                for other in below:
                    lowest &= other.weights_at(*box) == 0
                down, across = np.nonzero(lowest)
                down, across = near_rows[block][down], near_cols[across]
                shares = np.column_stack([each.weights_at(*box)[lowest] for each in stack])
                for pixels, present in _alike(shares > 0):
                    layers = [stack[at] for at in present]
                    yield down[pixels], across[pixels], layers, shares[pixels][:, present]


def embedding_choices(cube: Cube) -> EmbeddingChoices | None:
    """None unless the cube came from `embed`."""
    return cube.source.choices if isinstance(cube.source, EmbeddedSource) else None


def _alike(inside: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Group the rows of (pixels, plumes) booleans: yield the pixels, and the plumes they share."""
    left = np.arange(len(inside))
    while left.size:
        pattern = inside[left[0]]
        same = (inside[left] == pattern).all(1)
        yield left[same], np.flatnonzero(pattern)
        left = left[~same]


def _through(
    layers: list[PlumeLayer], shares: np.ndarray, bands: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(n, bands) transmittance of the plumes together, and the radiance they add.

    From the sensor inwards, each plume emits what it takes from the transmittance.
    """
    columns = [layer.column for layer in layers]
    passed, glow = np.ones(1), np.zeros(1)
    for index in reversed(range(len(layers))):
        if index and layers[index].glows_like(layers[index - 1]):
            continue  # equally warm plumes act as one
        nearer, passed = passed, transmittance(columns[index:], shares[:, index:], bands)
        glow = glow + (nearer - passed) * layers[index].emission_at(shares[:, index], bands)
    return passed, glow


def _normal(seed: int, counter: np.ndarray) -> np.ndarray:
    """Standard normal values that depend only on the seed and each counter, not on what is read.

    SplitMix64 gives two uniform values, and the Box-Muller transform one normal one.
    """
    bits = counter.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    uniform = (bits.view(np.uint32).astype(np.float32) + 0.5) * np.float32(2.0**-32)
    radius = np.sqrt(-2 * np.log(uniform[..., ::2]))
    return radius * np.cos(np.float32(2 * np.pi) * uniform[..., 1::2])
