"""Nameless bands against smooth ground, on a background of unit noise."""

import numpy as np
import pytest

from plumelab.background.clutter import Clutter, GroundModes
from plumelab.background.selection import forward_selection, unit_directions
from plumelab.background.stepwise import Stepwise

BANDS = np.arange(120)
SINGLE = np.exp(-(((BANDS - BANDS[:, None]) / 2) ** 2) / 2)
SMOOTH = 1e6 * np.exp(-(((BANDS - BANDS[:, None]) / 12) ** 2)) + 1e5 * np.exp(
    -np.abs(BANDS - BANDS[:, None]) / 6
)


@pytest.fixture(scope="module")
def stepwise():
    no_ground = GroundModes(np.zeros((120, 0)), np.zeros((0, 120)))
    clutter = Clutter(np.zeros(120), np.eye(120), np.zeros(120), 1.0, no_ground, 10_000)
    return Stepwise(clutter, SMOOTH, np.zeros((0, 120)), SINGLE, 1)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_gas_of_many_bands_is_told_from_ground_and_recovered(stepwise, seed, sign):
    rng = np.random.default_rng(seed)
    gas = sign * rng.uniform(15, 30, 8) @ SINGLE[8::14]
    found = stepwise.by_one_gas(gas + rng.normal(size=120))
    assert found.log_odds[0] > 40
    assert np.linalg.norm(found.signals[0] - gas) < 0.1 * np.linalg.norm(gas)


@pytest.mark.parametrize("seed", range(10))
def test_strange_ground_shows_no_gas(stepwise, seed):
    rng = np.random.default_rng(seed)
    ground = rng.multivariate_normal(np.zeros(120), 1e-4 * SMOOTH + np.eye(120))
    assert stepwise.by_one_gas(ground).log_odds[0] < 3


def test_the_bands_of_one_gas_share_a_sign():
    spectrum, directions = 20 * SINGLE[30] - 40 * SINGLE[80], unit_directions(SINGLE)
    assert forward_selection(spectrum[None], directions)[0][0, :2].tolist() == [80, 30]
    picks, gains = forward_selection(spectrum[None], directions, one_gas=True)
    assert picks[0][gains[0] > 1].tolist() == [30]
