import numpy as np
import pytest
from scipy import ndimage

from plumelab.background import maps, optics

SHAPES = [(1, 9), (7, 1), (30, 45), (150, 70)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0.7, 3.0, 12.0])
def test_the_blur_is_scipys(shape, sigma):
    values = np.random.default_rng(0).normal(size=shape)
    expected = ndimage.gaussian_filter(values, sigma, mode="constant", truncate=3)
    assert maps.blurred(values, sigma) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("reach", [1, 2, 5])
def test_dilation_is_scipys(shape, reach):
    values = np.random.default_rng(0).random(shape)
    assert np.array_equal(
        maps.dilated(values, reach), ndimage.maximum_filter(values, 2 * reach + 1)
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0, 0.2, 0.45, 1])
def test_the_parts_of_a_mask_are_scipys(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    expected, count = ndimage.label(mask, np.ones((3, 3)))
    labels = maps.labelled(mask)
    assert np.array_equal(labels > 0, mask)
    assert len(set(zip(labels[mask], expected[mask], strict=True))) == count
    assert len(set(labels[mask])) == count


@pytest.mark.parametrize("spill", [0.0, 0.1, 0.2])
def test_the_blur_of_the_optics_is_read_from_edges_and_undone(spill):
    def seen(image):
        for axis in (0, 1):
            image = ndimage.convolve1d(image, [spill, 1 - 2 * spill, spill], axis)
        return image

    fields = np.random.default_rng(0).normal(size=(12, 12)).repeat(10, 0).repeat(10, 1)
    assert optics.spill(seen(fields)) == pytest.approx(spill, abs=0.01)
    puff = np.exp(-np.square(np.indices((21, 21)) - 10).sum(0) / 8)
    (sharp,) = optics.sharpened(seen(puff)[None], np.ones(puff.shape, bool), spill)
    assert sharp.sum() == pytest.approx(puff.sum())
    assert np.abs(sharp - puff).max() <= np.abs(seen(puff) - puff).max() / 3
