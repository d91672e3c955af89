"""Counting what the chains visit, without keeping their draws."""

from functools import partial
from itertools import groupby

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plumelab.core.compiled import kernel
from plumelab.core.threads import Job, Team

_FIRST_WARM_UP = 25
_MIXTURE_SLOTS = 8
_CHUNK = 8192


def warm_up_for(sweeps: int) -> int:
    """It doubles as the run grows, staying between a quarter and a half of it."""
    if sweeps < 2 * _FIRST_WARM_UP:
        return 0 if sweeps <= _FIRST_WARM_UP else _FIRST_WARM_UP
    return _FIRST_WARM_UP << (sweeps // (2 * _FIRST_WARM_UP)).bit_length() - 1


def _phase(sweep: int) -> tuple[int, int]:
    """The warm-up at this sweep, and how many of the two counts it adds to."""
    warm_up = warm_up_for(sweep)
    return warm_up, 1 + (sweep >= max(2 * warm_up, _FIRST_WARM_UP))


class PosteriorCounts:
    """How often each chemical and mixture was drawn at each pixel. The warm-up doubles as the run
    grows, so there are two counts: since its present end, and since its next.

    Each pixel's commonest mixtures are kept in a few slots by the space-saving algorithm (Metwally
    et al., 2005), which cannot lose one that has more than an eighth of the draws.
    """

    def __init__(self, chemicals: int, pixels: int, mixture_type: np.dtype, team: Team) -> None:
        self._team = team
        self._jobs: list[Job] = []
        self._state: dict[str, np.ndarray] = {
            "draws": np.zeros(2, np.int64),
            "inclusions": np.zeros((2, chemicals, pixels), np.uint32),
            "common": np.zeros((2, pixels, _MIXTURE_SLOTS), mixture_type),
            "visits": np.zeros((2, pixels, _MIXTURE_SLOTS), np.uint32),
        }

    def add(self, mixtures: np.ndarray, first: int) -> None:
        """Count (sweeps, chains, pixels) mixtures from sweep `first`; the very first is one.

        The work is put off until it is needed, so the array must not change.
        """
        for (warm_up, counts), group in groupby(range(first, first + len(mixtures)), _phase):
            state, sweeps = self.state(), list(group)
            if warm_up != warm_up_for(sweeps[0] - 1):
                for values in state.values():
                    values[0], values[1] = values[1], 0
            draws = mixtures[sweeps[0] - first :][: len(sweeps)].reshape(-1, mixtures.shape[2])
            state["draws"][:counts] += len(draws)
            arrays = [state[name][:counts] for name in ("inclusions", "common", "visits")]
            starts = range(0, draws.shape[1], _CHUNK)
            self._jobs = [partial(_count, draws, start, *arrays) for start in starts]

    def take_jobs(self) -> list[Job]:
        """The counting that was put off, which the caller must now do, on any threads."""
        jobs, self._jobs = self._jobs, []
        return jobs

    def state(self) -> dict[str, np.ndarray]:
        if self._jobs:
            self._team.run(self.take_jobs())
        return self._state

    def inclusion(self) -> np.ndarray:
        """(chemicals, pixels)."""
        state = self.state()
        return np.divide(state["inclusions"][0], state["draws"][0], dtype=np.float32)

    def most_probable(self) -> np.ndarray:
        draws, common, visits = (self.state()[name][0] for name in ("draws", "common", "visits"))
        best = np.zeros(len(common), common.dtype)
        # "No gas" has no slot: it has the draws that the slots do not. Usually that is most.
        counted = np.einsum("ps->p", visits)
        gassy = np.flatnonzero(counted > draws // 2)
        slot = visits[gassy].argmax(1)
        wins = visits[gassy, slot] > draws - counted[gassy]
        best[gassy[wins]] = common[gassy, slot][wins]
        return best


@kernel
def _count(
    mixtures: np.ndarray, first: int, inclusions: np.ndarray, common: np.ndarray, visits: np.ndarray
) -> None:
    for pixel in range(first, min(first + _CHUNK, mixtures.shape[1])):
        for draw in range(len(mixtures)):
            if not mixtures[draw, pixel]:
                continue
            for count in range(len(common)):
                mixture, chosen = np.uint64(mixtures[draw, pixel]), 0
                for slot in range(_MIXTURE_SLOTS):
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
