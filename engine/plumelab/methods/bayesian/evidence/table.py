"""What a prior needs of an evidence.

A mixture is numbered by its bits: bit m is set when the evidence's chemical m is in it. Pixels
are those of `Problem.window`, row after row.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from plumelab.core.curve import Curve

MOST_TABULATED = 12  # chemicals; beyond this, pixels × 2^M is never allocated


class MixtureEvidence(Protocol):
    """Evidence that can be given for every mixture of a few chemicals."""

    chemicals: np.ndarray  # indices into `Problem.chemicals`: all, or `Problem.shortlist`
    chosen: dict[str, float]  # values it picked from the data, for `Findings.chosen`
    curves: dict[str, Curve]  # how it picked them

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of pixels, each with float32 (2^M, pixels) log Bayes factors against "no gas".

        The first row is zero. Values at pixels that are not active are ignored.
        """
        ...


def mixture_bits(chemicals: int) -> np.ndarray:
    """(2^M, M): whether each mixture holds each chemical."""
    return (np.arange(2**chemicals)[:, None] >> np.arange(chemicals) & 1).astype(bool)
