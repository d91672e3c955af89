import h5py
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from plumelab.formats.layers import read_layers, write_layers
from plumelab.model.layers import Layers


@given(st.integers(0, 10**6))
def test_patches_behave_as_a_dense_array_and_survive_a_file(seed):
    rng = np.random.default_rng(seed)
    dense, layers = np.zeros((300, 20, 4), "f4"), Layers((300, 20, 4), "f4")
    for _ in range(5):
        index, row, col = rng.integers([3, 240, 14])
        patch = rng.integers(3, size=(60, 6)).astype("f4")
        dense[row : row + 60, col : col + 6, index] += patch
        layers.add(index, patch, (row, col))
    with h5py.File("memory", "w", driver="core", backing_store=False) as file:
        write_layers(file, "maps", layers)
        np.testing.assert_array_equal(file["maps"], dense)
        np.testing.assert_array_equal(read_layers(file["maps"]), dense)
    np.testing.assert_array_equal(layers.at(row + 3, col + 2), dense[row + 3, col + 2])
    np.testing.assert_array_equal(layers.largest(), dense.max(-1))
    np.testing.assert_array_equal(layers[5:200, :, 1], dense[5:200, :, 1])
    for key in (np.s_[..., -4], np.s_[row, col:, index], np.s_[row, 2], np.s_[row, ..., 1:]):
        np.testing.assert_array_equal(layers[key], dense[key], strict=True)


def test_one_layer_is_indexed_without_making_the_others():
    layers = Layers((1000, 1000, 10**9), "f4")
    layers.add(7, np.ones((2, 3)))
    assert layers[..., 7].sum() == layers[:, :, 7].sum() == 6
