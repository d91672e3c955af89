"""One map per chemical, stored so that hundreds of empty maps cost nothing."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from plumelab.core.errors import PlumelabError
from plumelab.core.wording import listed
from plumelab.model.gas_lookup import gas_index

Window = tuple[slice, slice]


def bounding_window(mask: np.ndarray) -> Window | None:
    """The smallest rows and columns that hold every non-zero value, if there is one."""
    rows, cols = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    if not rows.size:
        return None
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(cols[0]), int(cols[-1]) + 1)


@dataclass(eq=False)
class Layers:
    """A (rows, cols, layers) array held as rectangular patches; the rest is zero.

    `numpy.asarray(layers)` gives the whole array, and indexing works as it does on that array.
    A gas's name may stand for its index: `layers["ammonia"]` is that gas's map.
    """

    shape: tuple[int, int, int]
    dtype: DTypeLike
    patches: dict[int, list[tuple[Window, np.ndarray]]] = field(default_factory=dict)
    names: tuple[str, ...] = ()  # one per layer, once a result or a truth holds them
    not_searched: Mapping[str, str] = field(default_factory=dict)  # gases, each with the reason

    def __repr__(self) -> str:
        held = listed(self.names[at] if self.names else f"layer {at}" for at in self.occupied)
        size = " × ".join(map(str, self.shape))
        filled = f"non-zero for {held}" if held else "all zero"
        return f"<Layers: {size} {np.dtype(self.dtype)}, {filled}>"

    def _ipython_key_completions_(self) -> list[str]:
        return [name for name in self.names if name not in self.not_searched]

    @classmethod
    def from_dense(cls, values: np.ndarray) -> "Layers":
        rows, cols, count = values.shape
        layers = cls((rows, cols, count), values.dtype)
        for index in range(count):
            layers.add(index, values[..., index])
        return layers

    def add(self, index: int, values: np.ndarray, origin: tuple[int, int] = (0, 0)) -> None:
        """Add 2-D `values`, whose top-left pixel is at `origin`, to one layer."""
        if box := bounding_window(values):
            rows, cols = (
                slice(span.start + at, span.stop + at) for span, at in zip(box, origin, strict=True)
            )
            patch = values[box].astype(self.dtype, copy=False)
            self.patches.setdefault(index, []).append(((rows, cols), patch))

    def without(self, mask: np.ndarray) -> "Layers":
        """A copy that is zero in a (rows, cols) mask."""
        kept = replace(self, patches={})
        for index, patches in self.patches.items():
            for window, values in patches:
                kept.add(index, values * ~mask[window], (window[0].start, window[1].start))
        return kept

    @property
    def occupied(self) -> list[int]:
        """The layers that are not all zero."""
        return sorted(self.patches)

    def plane(self, gas: int | str) -> np.ndarray:
        """One gas's (rows, cols) map, by its index, name, formula or CAS number."""
        if isinstance(gas, str):
            index = gas_index(gas, self.names, self.not_searched)
        else:
            index = _within(gas, self.shape[2], "map")
        plane = np.zeros(self.shape[:2], self.dtype)
        for window, values in self.patches.get(index, ()):
            plane[window] += values
        return plane

    def planes(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each occupied layer in turn."""
        return ((index, self.plane(index)) for index in self.occupied)

    def at(self, row: int, col: int) -> np.ndarray:
        """Every layer's value at one pixel."""
        row, col = _within(row, self.shape[0], "row"), _within(col, self.shape[1], "column")
        found = np.zeros(self.shape[2], self.dtype)
        for index, patches in self.patches.items():
            for (rows, cols), values in patches:
                if rows.start <= row < rows.stop and cols.start <= col < cols.stop:
                    found[index] += values[row - rows.start, col - cols.start]
        return found

    def largest(self) -> np.ndarray:
        """The maximum over layers, at least zero: for `present`, where there is any gas."""
        top = np.zeros(self.shape[:2], self.dtype)
        for _, plane in self.planes():
            np.maximum(top, plane, out=top)
        return top

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        dense = np.zeros(self.shape, dtype or self.dtype)
        for index, plane in self.planes():
            dense[..., index] = plane
        return dense

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = (..., key) if isinstance(key, str) else key if isinstance(key, tuple) else ()
        # One layer of hundreds should not cost the memory of them all.
        if parts and isinstance(parts[-1], str):
            return self.plane(parts[-1])[parts[:-1]]
        if parts and isinstance(parts[-1], int | np.integer):
            *place, index = parts
            simple = all(isinstance(each, slice | int) for each in place) and len(place) == 2
            if simple or (len(place) == 1 and place[0] is Ellipsis):
                return self.plane(int(index))[tuple(place)]
        return np.asarray(self)[key]


class _NoSuchIndex(PlumelabError, IndexError):
    """Also what the same index would raise on an array."""


def _within(index: int, count: int, noun: str) -> int:
    if not -count <= operator.index(index) < count:
        raise _NoSuchIndex(f"There is no {noun} {index}: there are {count}, counted from 0.")
    return index % count
