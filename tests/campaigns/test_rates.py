import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from plumelab.campaigns.rates import Limit, RateCurve, trials_to_establish, wilson_interval


def curve(*successes, trials=10):
    count = len(successes)
    return RateCurve(10.0 ** np.arange(count), np.array(successes), np.full(count, trials))


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_equals_scipys(trials, share):
    successes = round(share * trials)
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-12)


def test_the_number_of_positions_that_can_establish_a_rate():
    needed = trials_to_establish(0.9)
    assert wilson_interval(needed - 1, needed - 1)[0] < 0.9 <= wilson_interval(needed, needed)[0]


def test_the_limit_is_interpolated_in_the_logarithm():
    assert curve(0, 8, 10).limit(0.9).amount == pytest.approx(10**1.5)


def test_the_range_claims_nothing_between_the_amounts_tried():
    few, many = curve(0, 0, 10, 10).limit(0.9), curve(0, 0, 50, 50, trials=50).limit(0.9)
    assert (few.low, few.high, many.low, many.high) == (10, None, 10, 100)


def test_limits_off_the_grid_say_so():
    assert curve(0, 3, 8).limit(0.9) == Limit(None)
    assert curve(10, 10).limit(0.9) == Limit(1.0, at_most=True)


def test_luck_at_a_small_amount_does_not_set_the_limit_and_a_later_fall_is_reported():
    limit = curve(9, 2, 10, 10, 4).limit(0.9)
    assert 10 < limit.amount < 100 and limit.lost_above == 1000


def test_the_range_covers_a_known_limit():
    amounts, random = np.geomspace(1, 100, 15), np.random.default_rng(0)
    rate, true_limit = amounts**3 / (amounts**3 + 10**3), 10 * 9 ** (1 / 3)
    limits = [
        RateCurve(amounts, random.binomial(100, rate), np.full(15, 100)).limit(0.9)
        for _ in range(200)
    ]
    assert np.median([each.amount for each in limits]) == pytest.approx(true_limit, rel=0.05)
    assert np.mean([each.low < true_limit < each.high for each in limits]) > 0.93
