"""One number a leak: a plume takes the number of the leak whose ground it covers."""

from dataclasses import dataclass, field

import numpy as np

from plumelab.background.maps import dilated

REACH = 12  # pixels: how far from all that a leak has covered a piece of it may turn up


@dataclass(eq=False)
class Numbering:
    _covered: dict[int, np.ndarray] = field(default_factory=dict)  # the frames seen, per pixel
    _gases: dict[int, frozenset[int]] = field(default_factory=dict)

    def number(self, mask: np.ndarray, gases: frozenset[int]) -> int:
        """Of a plume with this image-sized mask. No `gases` means that it is unidentified."""
        near = dilated(mask, REACH)

        def claim(number: int) -> tuple[bool, int, int]:
            covered, known = self._covered[number], self._gases[number]
            overlap = int(covered[mask].sum())
            # A faint plume may be named differently from frame to frame, but not move as well.
            alike = gases & known or np.count_nonzero(covered[mask]) > mask.sum() / 2
            nearby = int(covered[near].sum()) if alike or not (gases and known) else 0
            return bool(nearby and gases & known), overlap * bool(nearby), nearby

        claims = {number: claim(number) for number in self._covered}
        best = max(claims, key=claims.__getitem__, default=0)
        if not (best and claims[best][2]):
            best = len(self._covered) + 1
            self._covered[best], self._gases[best] = np.zeros(mask.shape, np.uint32), frozenset()
        self._covered[best] += mask
        self._gases[best] |= gases
        return best
