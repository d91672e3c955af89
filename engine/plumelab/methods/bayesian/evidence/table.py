"""What a prior needs of an evidence.

A mixture is numbered by its bits: bit m is set when the evidence's chemical m is in it. Pixels
run row after row.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

MOST_TABULATED = 12  # chemicals; beyond this, pixels × 2^M is never allocated


class MixtureEvidence(Protocol):
    """Evidence that can be given for every mixture of a few chemicals."""

    count: int  # of chemicals, M

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of pixels, each with float32 (2^M, pixels) log Bayes factors against "no gas".

        The first row is zero. Values at pixels that are not active are ignored.
        """
        ...


def mixture_bits(chemicals: int) -> np.ndarray:
    """(2^M, M): whether each mixture holds each chemical."""
    return (np.arange(2**chemicals)[:, None] >> np.arange(chemicals) & 1).astype(bool)
