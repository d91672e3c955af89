import numpy as np
import pytest
from scipy.special import expit, log_ndtr

from plumelab.methods.bayesian.priors import bumps, gmrf
from plumelab.methods.bayesian.priors.checkerboard import _sign, framed, summarise, sweep_window
from plumelab.methods.bayesian.priors.gmrf import RHO, ClippedField, log_determinants
from plumelab.methods.bayesian.priors.slow_patches import SlowPatches
from plumelab.methods.bayesian.priors.spatial import KEYS, PERIOD


def precision_matrix(rows, cols, rho):
    places = np.argwhere(np.ones((rows, cols)))
    adjacent = np.abs(places[:, None] - places).sum(-1) == 1
    return np.diag(adjacent.sum(1)) - rho * adjacent


@pytest.mark.parametrize("shape", [(1, 2), (1, 9), (5, 1), (4, 7)])
def test_determinants_equal_dense_ones(shape):
    expected = [np.linalg.slogdet(precision_matrix(*shape, rho))[1] for rho in RHO]
    np.testing.assert_allclose(log_determinants(*shape), expected, atol=1e-8)


def prior_draws(shape, alpha0, seed=0, draws=60_000):
    """Rows of indicators, α, u and ρ from the prior of section 3.2 as printed."""
    rng, records = np.random.default_rng(seed), []
    for rho in RHO:
        root = np.linalg.cholesky(np.linalg.inv(precision_matrix(*shape, rho)))
        alpha, u = rng.normal(alpha0, 1, draws), rng.gamma(2, 1 / 8, draws)
        field = rng.normal(size=(draws, len(root))) @ root.T / np.sqrt(u)[:, None]
        records.append(np.c_[field + alpha[:, None] > 0, alpha, u, np.full(draws, rho)])
    return rng.permutation(np.vstack(records))


def keys(rng, *shape):
    return rng.integers(2**64, size=shape, dtype=np.uint64)


def update(prior, chemical, log_odds, present, rng, sweep):
    for chain, own in enumerate(keys(rng, len(present), KEYS)):
        prior.update(chain, chemical, log_odds[chain], present[chain], own, sweep)


def by_importance_sampling(log_odds, alpha0):
    records = prior_draws(log_odds.shape, alpha0)
    weights = np.exp(records[:, :-3] @ log_odds.ravel())
    return weights @ records / weights.sum()


@pytest.mark.parametrize(
    ("log_odds", "alpha0"),
    [
        ([[-2, -2, -1, -2], [-1, 6, -2, 0], [-2, 1, -2, -2]], 0.0),
        ([[2, 1, 0], [4, -2, -1], [-1, -3, -2]], -1.5),
        ([[-2, 5, -1, 0.5, -3]], 1.0),
        ([[-1, 0], [0, 0], [0, 4], [-1, 0], [4, -1], [0, -1], [0, 0], [-1, 0]], 0.0),
    ],
)
def test_posterior_equals_prior_importance_sampling(log_odds, alpha0, monkeypatch):
    monkeypatch.setattr(gmrf, "_BAND_PIXELS", 1)
    monkeypatch.setattr(gmrf, "_BAND_ROWS", 4)  # which cuts the last case in two
    log_odds, chains, rng = np.array(log_odds, "f4"), 64, np.random.default_rng(1)
    present = np.zeros((chains, *log_odds.shape), bool)
    prior = ClippedField(present[:, None], np.array([alpha0]), rng)
    records = []
    for sweep in range(1, 1500):
        update(prior, 0, [log_odds] * chains, present, rng, sweep)
        if sweep % PERIOD == 0:
            prior.adapt(sweep)
        traced = [
            [each[name][0] for name in "αuρ"] for each in map(prior.hyperparameters, range(chains))
        ]
        records.append(np.c_[present.reshape(chains, -1), traced])
    found, expected = np.mean(records[200:], (0, 1)), by_importance_sampling(log_odds, alpha0)
    np.testing.assert_allclose(found[:-3], expected[:-3], atol=0.015)
    assert (np.abs(found[-3:] - expected[-3:]) < [0.04, 0.008, 0.008]).all()


@pytest.mark.parametrize(
    ("score", "log_odds"), [(0, 0), (0.4, -1), (-1.6, 3), (2.5, -4), (-6, 21), (11, -63)]
)
def test_a_sign_has_its_conditional_probability_far_into_the_tails(score, log_odds):
    rarer = expit(-np.sign(score or -1) * (log_odds + log_ndtr(score) - log_ndtr(-score)))
    signs = [_sign(*np.float32([score, log_odds, rarer * each])) for each in (0.9999, 1.0001)]
    assert signs == ([-1, 1] if score > 0 else [1, -1])


@pytest.mark.parametrize("shape", [(5, 6), (4, 1), (2, 7)])
def test_the_sums_of_two_bands_are_the_fields(shape):
    values = np.random.default_rng(0).normal(size=shape).astype("f4")
    present, sums = np.empty(shape, bool), np.empty((2, 3))
    for band, out in zip([(0, 1), (1, shape[0])], sums, strict=True):
        summarise(framed(values), *band, present, out)
    flat, degree = values.ravel(), precision_matrix(*shape, 0)
    adjacent = degree - precision_matrix(*shape, 1)
    expected = (degree @ flat).sum(), flat @ degree @ flat, flat @ adjacent @ flat / 2
    np.testing.assert_allclose(sums.sum(0), expected, atol=1e-4)
    np.testing.assert_array_equal(present, values > 0)


def test_a_lone_pixel_follows_its_evidence():
    rng, present = np.random.default_rng(0), np.zeros((64, 1, 1), bool)
    prior, draws = ClippedField(present[:, None], np.zeros(1), rng), []
    for sweep in range(1, 200):
        update(prior, 0, np.ones((64, 1, 1), "f4"), present, rng, sweep)
        draws.append(present.mean())
    assert np.mean(draws[50:]) == pytest.approx(expit(1), abs=0.03)


@pytest.mark.parametrize("window", [(1, 1, 3, 3), (-4, 2, 2, 9), (2, -1, 9, 2)])
def test_a_window_is_drawn_from_its_conditional_and_the_rest_stays(window):
    rng, rho, level = np.random.default_rng(0), 0.9, -1.0
    start, log_odds = rng.normal(size=(2, 4, 4)).astype("f4") * np.float32([[[1]], [[2]]])
    inside = np.zeros((4, 4), bool)
    inside[max(window[0], 0) : window[2], max(window[1], 0) : window[3]] = True
    free, precision = inside.ravel(), precision_matrix(4, 4, rho)
    covariance = np.linalg.inv(precision[free][:, free])
    mean = level - covariance @ precision[free][:, ~free] @ (start[~inside] - level)
    prior = rng.multivariate_normal(mean, covariance, 400_000)
    weights = np.exp((prior > 0) @ log_odds[inside])

    field, draws = framed(start), []
    for key in keys(rng, 30_000):
        sweep_window(field, log_odds, window, *np.float32([rho, (1 - rho) * level]), key, 3, 2)
        draws.append(field[2:6, :4][inside])
    for moment in (np.sign, np.positive, np.square):
        expected = weights @ moment(prior) / weights.sum()
        np.testing.assert_allclose(moment(draws).mean(0), expected, atol=0.025)
    np.testing.assert_array_equal(field[2:6, :4][~inside], start[~inside])


def test_a_wide_bump_is_drawn_from_its_conditional():
    """Against quadrature along the bump, which the image's edge cuts."""
    rng, rho, level = np.random.default_rng(0), 0.999, -3.0
    start, log_odds = rng.normal(level, 0.5, (9, 30)), np.full((9, 30), -2, "f4")
    log_odds[3, 8] = 8
    shapes = bumps.bump_shapes(bumps.WIDE_CORES, bumps.WIDE_REACHES)[:1]
    reach, heights = bumps.WIDE_REACHES[0], np.linspace(-8, 10, 4000)
    bump = shapes[0, reach - 3 :, reach - 8 :][:9, :30]
    fields = start.ravel() + heights[:, None] * bump.ravel()
    energy = np.vecdot((fields - level) @ precision_matrix(9, 30, rho), fields - level)
    weights = np.exp((fields > 0) @ log_odds.ravel() - (energy - energy.min()) / 2)
    expected = weights @ (fields[:, 3 * 30 + 8] > 0) / weights.sum()

    field, present = framed(start), []
    for key in keys(rng, 20_000):
        bumps.lift_peak(field, log_odds, shapes, (0, 0, 16, 16), *np.float32([rho, level]), key)
        present.append(field[5, 8] > 0)
    assert 0.1 < expected < 0.9
    assert np.mean(present) == pytest.approx(expected, abs=0.02)


def test_only_the_patch_on_which_chains_disagree_is_slow():
    present = np.zeros((4, 2, 45, 70), bool)
    present[..., 2:20, 2:20] = True
    present[:2, 1, 36:45, 52:60] = True
    slow = SlowPatches(present.shape)
    for chain, chemical, sweep in np.ndindex(4, 2, PERIOD):
        slow.record(chain, chemical, present[chain, chemical], sweep)
    slow.rank(1)
    assert [slow.of(0), slow.of(1)] == [[], [[32, 48, 200]]]


def test_swaps_leave_the_posterior_of_two_look_alikes_unchanged():
    """Either gas explains the top row, the first a little better; both together add nothing."""
    alone = np.array([[[3.5, 3, 2], [-1, -1, 0]], [[2.5, 3, 1], [-1, 0, -2]]], "f4")
    both, means = alone.max(0) - 1.5, (0.5, -1.0)

    def log_likelihood(first, second):
        return np.where(first & second, both, first * alone[0] + second * alone[1])

    first, second = (prior_draws((2, 3), mean, seed)[:, :6] > 0 for seed, mean in enumerate(means))
    weights = np.exp(
        log_likelihood(*(each.reshape(-1, 2, 3) for each in (first, second))).sum((1, 2))
    )
    expected = weights @ np.c_[first, second] / weights.sum()

    rng, present = np.random.default_rng(3), np.zeros((2, 64, 2, 3), bool)
    prior = ClippedField(present.swapaxes(0, 1), np.array(means), rng)
    records, swapped = [], 0
    for sweep in range(1, 1200):
        for chemical, other in ((0, present[1]), (1, present[0])):
            odds = np.where(other, both - alone[1 - chemical], alone[chemical])
            update(prior, chemical, odds, present[chemical], rng, sweep)
        before = present.copy()
        for (chain, _), key in np.ndenumerate(keys(rng, 64, 3)):
            present[:, chain] = prior.swap(chain, 0, 1, alone[0] - alone[1], key)
        swapped += (before != present).sum()
        records.append(present.mean(1).ravel())
    assert swapped > 5000
    np.testing.assert_allclose(np.mean(records[200:], 0), expected, atol=0.02)
