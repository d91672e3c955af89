"""Counting what the chains visit, without keeping their draws."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plumelab.compiled import kernel

_FIRST_WARM_UP = 25
_SLOTS = 8
_CHUNK = 16384


def warm_up_for(sweeps: int) -> int:
    """It doubles as the run grows, staying between a quarter and a half of it."""
    if sweeps < 2 * _FIRST_WARM_UP:
        return 0 if sweeps <= _FIRST_WARM_UP else _FIRST_WARM_UP
    return _FIRST_WARM_UP << (sweeps // (2 * _FIRST_WARM_UP)).bit_length() - 1


class Tally:
    """Two running counts: since the warm-up ended, and since the point at which it next will.

    Each pixel's commonest mixtures are kept in a few slots by the space-saving algorithm (Metwally
    et al., 2005), which cannot lose one that has more than an eighth of the draws.
    """

    def __init__(self, chemicals: int, like: np.ndarray) -> None:
        """For (chains, pixels) mixtures of the shape and type of `like`."""
        pixels = like.shape[1]
        self._latest = np.empty_like(like)
        self._jobs: list[Callable[[], None]] = []
        self._state: dict[str, np.ndarray] = {
            "draws": np.zeros(2, np.int64),
            "inclusions": np.zeros((2, chemicals, pixels), np.uint32),
            "common": np.zeros((2, pixels, _SLOTS), like.dtype),
            "visits": np.zeros((2, pixels, _SLOTS), np.uint32),
        }

    def add(self, mixtures: np.ndarray, sweep: int) -> None:
        """Count the mixtures of a sweep, numbered from one. The work is put off until needed."""
        state = self.state()
        if warm_up_for(sweep) != warm_up_for(sweep - 1):
            for counts in state.values():
                counts[0], counts[1] = counts[1], 0
        open_counts = 1 + (sweep >= max(2 * warm_up_for(sweep), _FIRST_WARM_UP))
        state["draws"][:open_counts] += len(mixtures)
        arrays = [state[name][:open_counts] for name in ("inclusions", "common", "visits")]
        self._latest[...] = mixtures
        chunks = range(0, mixtures.shape[1], _CHUNK)
        self._jobs = [partial(_count, self._latest, first, *arrays) for first in chunks]

    def take_jobs(self) -> list[Callable[[], None]]:
        """The counting that was put off, which the caller must now do, on any threads."""
        jobs, self._jobs = self._jobs, []
        return jobs

    def state(self) -> dict[str, np.ndarray]:
        for job in self.take_jobs():
            job()
        return self._state

    def inclusion(self) -> np.ndarray:
        """(chemicals, pixels)."""
        state = self.state()
        return np.divide(state["inclusions"][0], state["draws"][0], dtype=np.float32)

    def most_probable(self) -> np.ndarray:
        draws, common, visits = (self.state()[name][0] for name in ("draws", "common", "visits"))
        best = np.take_along_axis(common, visits.argmax(1)[:, None], 1)[:, 0]
        # "No gas" has no slot: it has the draws that the slots do not.
        empty = draws - visits.sum(1, dtype=np.int64)
        return np.where(empty >= visits.max(1), 0, best)


@kernel
def _count(
    mixtures: np.ndarray, first: int, inclusions: np.ndarray, common: np.ndarray, visits: np.ndarray
) -> None:
    for pixel in range(first, min(first + _CHUNK, mixtures.shape[1])):
        for chain in range(len(mixtures)):
            if not mixtures[chain, pixel]:
                continue
            for count in range(len(common)):
                mixture, chosen = np.uint64(mixtures[chain, pixel]), 0
                for slot in range(_SLOTS):
                    if common[count, pixel, slot] == mixture:
                        chosen = slot
                        break
                    if visits[count, pixel, slot] < visits[count, pixel, chosen]:
                        chosen = slot
                common[count, pixel, chosen] = mixture
                visits[count, pixel, chosen] += 1
                while mixture:
                    inclusions[count, trailing_zeros(mixture), pixel] += 1
                    mixture &= mixture - np.uint64(1)
