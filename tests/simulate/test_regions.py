from math import erfc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from plumelab.model.plume import Plume, Region
from plumelab.simulate.regions import moved_to, outline, plume_profile, region_mask

SHAPE = (60, 80)
POINTS = np.indices(SHAPE).reshape(2, -1).T


def dense(plume, shape=SHAPE):
    window, weights = plume_profile(plume, shape)
    image = np.zeros(shape)
    image[window] = weights
    return image


def test_a_rectangle_covers_exactly_its_size():
    mask = region_mask(Region(centre=(60, 200), size=(31, 41)), (128, 700))
    assert mask.sum() == 31 * 41 and mask[45:76, 180:221].all()


@given(st.integers(1, 20), st.integers(1, 20), st.integers(80, 160), st.sampled_from([0, 90, 180]))
def test_a_rectangle_keeps_its_area_wherever_it_lies(rows, cols, quarters, angle):
    region = Region(centre=(quarters / 4, 40), size=(rows, cols), angle=angle)
    assert region_mask(region, SHAPE).sum() == rows * cols


def test_angles_turn_anticlockwise_on_screen():
    mask = region_mask(Region(centre=(30, 40), size=(3, 41), angle=45), SHAPE)
    assert mask[20, 50] and not mask[40, 50]


@given(st.integers(0, 10**6), st.sampled_from(["rectangle", "ellipse", "wind", "polygon"]))
def test_the_mask_is_what_matplotlib_finds_inside_the_outline(seed, shape):
    random = np.random.default_rng(seed)
    region = Region(
        shape=shape,
        centre=tuple(random.uniform(-10, 80, 2)),
        size=tuple(random.uniform(2, 50, 2)),
        angle=random.uniform(-360, 360),
        vertices=tuple(map(tuple, random.uniform(-10, 90, (random.integers(3, 9), 2)))),
    )
    expected = Path(outline(region)).contains_points(POINTS).reshape(SHAPE)
    curved = shape in ("ellipse", "wind")
    assert (region_mask(region, SHAPE) != expected).sum() <= (6 if curved else 0)


def test_a_gaussian_ellipse_holds_the_mass_that_the_integral_gives():
    plume = Plume(shape="ellipse", centre=(30, 40), size=(40, 60), profile="gaussian", chemicals={})
    image = dense(plume)
    assert image[30, 40] == image.max() == 1
    assert image.sum() == pytest.approx(np.pi * 20 * 30 * (1 - np.exp(-2)) / 2, rel=0.005)


def test_a_wind_blown_plume_widens_and_carries_the_same_mass_through_each_section():
    plume = Plume(
        shape="wind", centre=(100, 150), size=(190, 280), profile="gaussian", chemicals={}
    )
    image = dense(plume, (200, 300))
    assert image[100, 10] == image.max() == 1
    assert (image[:, 200] > 0).sum() > 2 * (image[:, 30] > 0).sum()
    assert np.ptp(image.sum(0)[12:200]) < 0.03 * image.sum(0)[100]


def test_a_concave_polygon_peaks_inside_itself():
    horseshoe = ((5, 5), (5, 70), (50, 70), (50, 55), (20, 55), (20, 20), (50, 20), (50, 5))
    image = dense(Plume(shape="polygon", vertices=horseshoe, profile="gaussian", chemicals={}))
    assert image[35, 38] == 0 and image.max() == pytest.approx(1, abs=0.02)
    assert image[12, 38] > 3 * image[5, 38] > 0


@pytest.mark.parametrize("shape", ["rectangle", "ellipse", "wind", "polygon"])
def test_the_image_edge_cuts_a_plume_without_changing_it(shape):
    corners = ((0, 0), (4, 30), (24, 26), (20, 2))
    plume = Plume(
        shape=shape, size=(20, 30), angle=20, vertices=corners, chemicals={}, profile="gaussian"
    )
    whole, cut = dense(moved_to(plume, (30, 40))), dense(moved_to(plume, (2, 3)))
    assert np.allclose(cut[:32, :43], whole[28:, 37:], atol=1e-6) and cut.any()
    assert not plume_profile(moved_to(plume, (-100, 40)), SHAPE)[1].size


LEAK = {"shape": "wind", "size": (80, 200), "profile": "turbulent", "chemicals": {}}


def test_turbulent_leaks_widen_thin_and_meander_but_keep_their_mass():
    leaks = np.array(
        [dense(Plume(centre=(50, 100), seed=seed, **LEAK), (101, 201)) for seed in range(24)]
    )
    assert (leaks.max(1).argmax(1) < 40).all() and (leaks.max((1, 2)) > 0.9).all()
    sections = leaks[..., [12, 70, 130]]
    mass, rows = sections.sum(1), np.arange(101)[:, None]
    middle = (sections * rows).sum(1) / mass
    width = np.sqrt((sections * rows**2).sum(1) / mass - middle**2).mean(0)
    assert (np.diff(width) > 1.5).all() and (np.diff(sections.max(1).mean(0)) < -0.1).all()
    assert np.allclose(mass.mean(0), mass.mean(), rtol=0.2)
    assert middle[:, 0].std() < 1 and middle[:, 2].std() > 3
    assert 0.15 < mass[:, 2].std() / mass[:, 2].mean() < 0.7  # puffs


@pytest.mark.parametrize("blur", [0, 1.5])
def test_a_turbulent_leak_keeps_its_pattern_when_moved_off_the_edge(blur):
    whole, cut = (
        dense(Plume(centre=centre, blur=blur, **LEAK), (101, 220))
        for centre in ((50, 110), (5, 60))
    )
    assert np.allclose(whole[45:, 50:], cut[:-45, :-50], atol=1e-6)


def test_blur_gives_an_edge_the_error_function():
    image = dense(Plume(centre=(30, 40), size=(31, 31), blur=2, chemicals={}))
    expected = [erfc((col - 55.5) / (2 * 2**0.5)) / 2 for col in range(50, 60)]
    assert np.allclose(image[30, 50:60], expected, atol=0.005)
    assert image.sum() == pytest.approx(31**2, rel=0.005)
