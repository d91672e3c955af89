import numpy as np
import pytest

from plumelab.core.compiled.flags import flagged


@pytest.mark.parametrize("length", [0, 5, 8, 203])
@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_flagged_equals_flatnonzero(length, share):
    flags = np.random.default_rng(0).random(length) < share
    np.testing.assert_array_equal(flagged(flags), np.flatnonzero(flags))
