import numpy as np
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist

from plumelab.scoring.similarity import similarity


def test_all_four_tables_match_scipy():
    random = np.random.default_rng(0)
    signatures, covariance = random.random((12, 4)), np.cov(random.normal(size=(12, 30)))
    plain, whitened = signatures.T, np.linalg.solve(sqrtm(covariance), signatures).T
    found = similarity(signatures, covariance)
    assert np.allclose(found.correlation, 1 - cdist(plain, plain, "correlation"))
    assert np.allclose(found.cosine, 1 - cdist(plain, plain, "cosine"))
    assert np.allclose(found.whitened_correlation, 1 - cdist(whitened, whitened, "correlation"))
    assert np.allclose(found.whitened_cosine, 1 - cdist(whitened, whitened, "cosine"))


def test_a_flat_signature_has_a_cosine_but_no_correlation():
    found = similarity(np.column_stack([np.full(7, 0.1), np.arange(7.0)]), np.eye(7))
    assert np.isnan(found.correlation[0, 1])
    assert np.isfinite(found.cosine).all()
