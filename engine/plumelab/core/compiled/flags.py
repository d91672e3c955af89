"""For work on a few elements of many: a loop that vectorises flags them, and a second does it."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plumelab.core.compiled import kernel


@kernel
def flagged(flags: np.ndarray) -> np.ndarray:
    """`np.flatnonzero` of contiguous booleans, as uint32, passing over eight at a time."""
    whole = len(flags) // 8 * 8
    words, places, found = flags[:whole].view(np.uint64), np.empty(len(flags), np.uint32), 0
    for index in range(len(words)):
        word = words[index]
        while word:
            places[np.uint64(found)] = 8 * index + np.int64(trailing_zeros(word)) // 8
            word &= word - np.uint64(1)
            found += 1
    for index in range(whole, len(flags)):
        places[found] = index
        found += flags[index]
    return places[:found]
