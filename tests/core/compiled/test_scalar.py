import numpy as np
from scipy import stats

from plumelab.core.compiled.scalar import exp32, log32, uniform32


def test_exp_and_log_agree_with_numpy():
    values = np.random.default_rng(0).uniform(-79, 79, 500).astype("f4")
    np.testing.assert_allclose([exp32(x) for x in values], np.exp(values.astype(float)), rtol=1e-5)
    powers = np.exp(values)
    np.testing.assert_allclose([log32(x) for x in powers], np.log(powers), rtol=1e-6, atol=1e-6)


def test_draws_are_uniform_and_unrelated_across_counters_and_keys():
    keys = np.random.default_rng(1).integers(2**64, size=2, dtype=np.uint64)
    first, second = np.array([[uniform32(key, n) for n in range(20_000)] for key in keys])
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.025
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.025
