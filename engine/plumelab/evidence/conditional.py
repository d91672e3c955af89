"""What a sampler needs of an evidence: the odds for one chemical, given the others."""

from typing import Protocol

import numpy as np

from plumelab.compiled import parallel_kernel, prange
from plumelab.errors import PlumelabError
from plumelab.evidence.table import MixtureEvidence

MOST_SAMPLED = 64  # chemicals, one for each bit of a mixture's number
MOST_TABLE_VALUES = 2**28


class ConditionalOdds(Protocol):
    chemicals: np.ndarray

    def log_odds(self, chemical: int, mixtures: np.ndarray, out: np.ndarray) -> None:
        """Fill float32 `out` from uint64 `mixtures`, both (chains, pixels)."""
        ...


class TabulatedOdds:
    """The odds of any `MixtureEvidence`, from its whole table."""

    def __init__(self, evidence: MixtureEvidence, pixels: int) -> None:
        self.chemicals = evidence.chemicals
        if pixels << len(self.chemicals) > MOST_TABLE_VALUES:
            raise PlumelabError(
                f"{pixels:,} pixels × {2 ** len(self.chemicals):,} mixtures is past this sampler's "
                f"limit of {MOST_TABLE_VALUES:,}. Choose fewer chemicals, or a region."
            )
        self._table = np.empty((2 ** len(self.chemicals), pixels), np.float32)
        for span, block in evidence.blocks():
            self._table[:, span] = block

    def log_odds(self, chemical: int, mixtures: np.ndarray, out: np.ndarray) -> None:
        _look_up(self._table, np.uint64(1 << chemical), mixtures, out)


@parallel_kernel
def _look_up(table: np.ndarray, bit: np.uint64, mixtures: np.ndarray, out: np.ndarray) -> None:
    for chain in prange(len(mixtures)):
        for pixel in range(mixtures.shape[1]):
            mixture = mixtures[chain, pixel]
            out[chain, pixel] = table[mixture | bit, pixel] - table[mixture & ~bit, pixel]
