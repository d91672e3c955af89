import numpy as np
from numpy.testing import assert_array_equal

from plumelab.model.cube import Cube

COUNTS = np.arange(24).reshape(2, 3, 4)


def test_indexes_count_from_either_end():
    cube = Cube.from_array(COUNTS, [8, 9, 10, 11])
    for index in (0, 1, -1, -2):
        assert_array_equal(cube.band(index), COUNTS[..., index])
        assert_array_equal(cube.spectrum(index, index), COUNTS[index, index])


def test_masked_values_are_missing():
    cube = Cube.from_array(np.ma.masked_equal(COUNTS, 5), [8, 9, 10, 11])
    assert_array_equal(cube.read(), np.where(COUNTS == 5, np.nan, COUNTS))
