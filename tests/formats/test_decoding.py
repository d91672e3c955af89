import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plumelab.formats import sources
from plumelab.formats.sources import Decoding


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8", "i2", "u2", "i4"])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_tiles_give_what_the_whole_array_would(monkeypatch, order, dtype):
    monkeypatch.setattr(sources, "_TILE_VALUES", 40)
    monkeypatch.setattr(sources, "_FAR_APART", 100)
    rng = np.random.default_rng(0)
    values = rng.integers(100, 200, (19, 23, 5)).astype(float)
    odd = [7, 150, 2, 900, *([np.nan, np.inf, -np.inf] if "f" in dtype else [])]
    values.flat[rng.choice(values.size, 42)] = np.resize(odd, 42)
    stored = np.ascontiguousarray(values.transpose(order), dtype).transpose(np.argsort(order))
    gain, offset = np.arange(1.0, 6), np.arange(5.0)
    for valid in (None, (5, 800)):
        low, high = valid or (0, 1000)
        kept = (values >= low) & (values <= high) & ~np.isin(values, (7, 150))
        found = Decoding((7.0, 150.0), gain, offset, valid).apply(stored, slice(None))
        assert found.flags.c_contiguous
        assert_array_equal(found, np.where(kept, values * gain + offset, np.nan))
