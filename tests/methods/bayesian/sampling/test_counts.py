import numpy as np
import pytest

from plumelab.core.threads import Team
from plumelab.methods.bayesian.sampling.counts import PosteriorCounts, warm_up_for


@pytest.mark.parametrize(("dtype", "top_bit"), [(np.uint8, 7), (np.uint64, 63)])
@pytest.mark.parametrize("sweeps", [3, 49, 130])
def test_counts_equal_those_of_the_kept_draws(dtype, top_bit, sweeps):
    rng, bits = np.random.default_rng(sweeps), np.array([0, 1, top_bit], dtype)
    chances = rng.random((20_000, 3)) ** 3  # more pixels than one job counts
    included = rng.random((sweeps, 2, 20_000, 3), "f4") < chances
    draws = np.bitwise_or.reduce(included.astype(dtype) << bits, -1)
    counts = PosteriorCounts(top_bit + 1, 20_000, dtype, Team())
    for done in range(0, sweeps, 7):
        counts.add(draws[done : done + 7], done + 1)
        for job in counts.take_jobs() if done % 3 else ():
            job()

    first = max(warm_up_for(sweeps) - 1, 0)
    np.testing.assert_allclose(counts.inclusion()[bits].T, included[first:].mean((0, 1)), atol=1e-6)
    kept = draws[first:]
    most_visits = np.max([(kept == mixture).sum((0, 1)) for mixture in np.unique(kept[:3])], 0)
    np.testing.assert_array_equal((kept == counts.most_probable()).sum((0, 1)), most_visits)
