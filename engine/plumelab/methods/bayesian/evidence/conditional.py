"""What a sampler needs of an evidence: the odds for one chemical, given the others."""

from typing import Protocol

import numpy as np

from plumelab.core.compiled import kernel
from plumelab.core.compiled.flags import flagged
from plumelab.core.errors import PlumelabError
from plumelab.methods.bayesian.evidence.table import MixtureEvidence

MOST_SAMPLED = 64  # chemicals, one for each bit of a mixture's number
MOST_TABLE_VALUES = 2**28


class ConditionalOdds(Protocol):
    def log_odds(
        self, chemical: int, mixtures: np.ndarray, out: np.ndarray, first: int = 0
    ) -> None:
        """Fill float32 `out` from unsigned `mixtures`, from pixel `first`. Any thread may call."""
        ...


class TabulatedOdds:
    """The odds of any `MixtureEvidence`, from its whole table."""

    def __init__(self, evidence: MixtureEvidence, pixels: int) -> None:
        if pixels << evidence.count > MOST_TABLE_VALUES:
            raise PlumelabError(
                f"{pixels:,} pixels × {2**evidence.count:,} mixtures is past this sampler's "
                f"limit of {MOST_TABLE_VALUES:,}. Choose fewer chemicals, or a region."
            )
        self._table = np.empty((2**evidence.count, pixels), np.float32)
        for span, block in evidence.blocks():
            self._table[:, span] = block

    def log_odds(
        self, chemical: int, mixtures: np.ndarray, out: np.ndarray, first: int = 0
    ) -> None:
        _look_up(self._table, chemical, mixtures, out, first)


@kernel
def _look_up(
    table: np.ndarray, chemical: int, mixtures: np.ndarray, out: np.ndarray, first: int
) -> None:
    bit = np.uint64(1) << np.uint64(chemical)
    alone, mixed = table[bit, first:], np.empty(len(mixtures), np.bool_)
    for pixel in range(len(mixtures)):
        out[pixel], mixed[pixel] = alone[pixel], mixtures[pixel] & ~bit != 0
    for pixel in flagged(mixed):
        mixture, column = mixtures[pixel], first + pixel
        out[pixel] = table[mixture | bit, column] - table[mixture & ~bit, column]
