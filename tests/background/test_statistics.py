import numpy as np
import pytest

from plumelab import Cube, PlumelabError
from plumelab.background import statistics
from plumelab.background.moments import Population, whitening_of
from plumelab.background.statistics import background_of, estimate_background
from plumelab.background.usable import UsableData


def three_modes(count, bands=30):
    rng = np.random.default_rng(0)
    clutter = rng.normal(size=(count, 3)) * [1, 0.1, 0.03] @ rng.normal(size=(3, bands))
    return (9 + 0.2 * clutter + rng.normal(0, 0.005, (count, bands))).astype("f4")


def test_rejection_keeps_the_modes_above_the_noise_and_averages_the_rest():
    pixels = three_modes(4000)
    found = background_of(pixels)
    exact = np.linalg.eigvalsh(np.cov(pixels, rowvar=False))[::-1]
    assert found.rank == 3
    np.testing.assert_allclose(found.variances, np.r_[exact[:3], np.full(27, exact[3:].mean())])
    np.testing.assert_allclose(np.cov(found.whiten(pixels), rowvar=False), np.eye(30), atol=0.08)


def test_blocks_give_the_statistics_of_the_masked_pixels():
    values = three_modes(90_000).reshape(300, 300, 30)
    mask = np.random.default_rng(1).random((300, 300)) < 0.7
    found = estimate_background(
        UsableData(Cube.from_array(values, np.linspace(8, 12, 30))), mask, 29
    )
    np.testing.assert_allclose(found.mean, values[mask].mean(0, dtype=float))
    np.testing.assert_allclose(found.covariance, np.cov(values[mask], rowvar=False), atol=1e-10)


def test_evenly_spaced_rows_stand_for_a_very_large_mask(monkeypatch):
    monkeypatch.setattr(statistics, "_ENOUGH_PIXELS", 3000)
    values = three_modes(30_000).reshape(300, 100, 30)
    mask = np.zeros((300, 100), bool)
    mask[1::3] = True
    found = estimate_background(UsableData(Cube.from_array(values, np.linspace(8, 12, 30))), mask)
    np.testing.assert_allclose(found.mean, values[1::9].mean((0, 1), dtype=float))


@pytest.mark.parametrize("share", [0.2, 0.9])
@pytest.mark.parametrize("wildest", [1, 1e12])
def test_leaving_spectra_out_equals_starting_without_them(share, wildest):
    pixels, rng = three_modes(6000), np.random.default_rng(1)
    eligible, chosen = rng.random(6000) < 0.8, rng.random(6000) < share
    pixels[~chosen & (np.arange(6000) < 200)] *= wildest
    count, mean, covariance = Population(pixels, eligible).among(chosen)
    kept = pixels[eligible & chosen].astype(float)
    assert count == len(kept)
    np.testing.assert_allclose(mean, kept.mean(0))
    np.testing.assert_allclose(covariance, np.cov(kept, rowvar=False), atol=1e-12)


def test_triangular_whitening_leaves_unit_covariance():
    covariance = np.cov(three_modes(2000, bands=131), rowvar=False)
    whitening = whitening_of(covariance)
    np.testing.assert_allclose(whitening.T @ covariance @ whitening, np.eye(131), atol=1e-6)


def test_a_few_rows_of_data_are_found_among_undeclared_fill():
    values = np.zeros((400, 300, 8), "f4")
    values[203:206] = three_modes(900, bands=8).reshape(3, 300, 8)
    data = UsableData(Cube.from_array(values, np.linspace(8, 12, 8)))
    assert np.flatnonzero(data.valid.all(1)).tolist() == [203, 204, 205] and not data.dropped_bands


def test_fewer_pixels_than_bands_still_whiten():
    assert np.linalg.cond(background_of(three_modes(12)).covariance) < 1e6
    with pytest.raises(PlumelabError, match="at least 4 valid pixels"):
        background_of(three_modes(1))


def test_bad_bands_and_pixels_are_found_and_reported():
    values = three_modes(2500).reshape(50, 50, 30)
    values[..., 2], values[..., 3], values[..., 20] = 0, 7.5, np.nan
    values[..., 11] = 0.6 * values[..., 10] + 0.4 * values[..., 13]
    values[..., 12] = 0.3 * values[..., 10] + 0.7 * values[..., 13]
    values[..., 25] = values[..., 26]
    values[0, 0], values[1, 1], values[2, 2, 5], values[3, 3, 6] = -9999, 0, np.nan, np.inf
    data = UsableData(Cube.from_array(values, np.linspace(8, 12, 30)))
    assert sorted(data.dropped_bands) == [2, 3, 11, 12, 20, 25, 26]
    assert np.argwhere(~data.valid).tolist() == [[0, 0], [1, 1], [2, 2], [3, 3]]
    assert np.isfinite(data.read()).all()
    assert "dead or constant (counting from 1): 3–4" in " ".join(data.report())


@pytest.mark.parametrize("fill", [-1, 0.02, 32.767])
def test_fill_that_was_scaled_band_by_band_is_no_data(fill):
    values = three_modes(900, bands=8).reshape(30, 30, 8)
    values[:, :4] = fill * np.linspace(0.5, 0.9, 8)
    data = UsableData(Cube.from_array(values, np.linspace(8, 12, 8)))
    assert not data.valid[:, :4].any() and data.valid[:, 4:].all()
