import importlib.util
from functools import partial

import numpy as np
import pytest
from scipy import ndimage

import plumelab
from plumelab import Cube, Library, PlumelabError, Signature, identify
from plumelab.methods.bayesian.evidence.linear import LinearEvidence
from plumelab.methods.bayesian.priors import gmrf
from plumelab.methods.bayesian.priors.independent import enumerate_posterior, log_prior_by_size


def whitened(result, cube):
    """From the three datasets that are promised to be enough to recompute a result."""
    root = np.linalg.inv(np.linalg.cholesky(result.background_covariance))
    pixels = cube.read().reshape(-1, cube.shape[2]) - result.background_mean
    return pixels @ root.T, root @ result.signatures


def plain_models(shared):
    spec = importlib.util.spec_from_file_location("plain", shared / "tools/plain_models.py")
    spec.loader.exec_module(plain := importlib.util.module_from_spec(spec))
    return plain


def line_library(count):
    wavenumber, rng = np.arange(700, 1400, 1.0), np.random.default_rng(0)
    curves = np.exp(-(((wavenumber - rng.uniform(810, 1230, (count, 3, 1))) / 6) ** 2)).sum(1)
    return [Signature(f"gas {n}", wavenumber, curve / 1e3) for n, curve in enumerate(curves)]


def test_sbims_converges_and_beats_bims(two_plumes):
    cube, library, truth = two_plumes
    bims, sbims = (
        identify(cube, library, method=m, preset="thesis", truth=truth) for m in ("bims", "sbims")
    )
    assert sbims.converged
    assert sbims.convergence.sweeps < sbims.settings.max_sweeps
    assert sbims.score.mcc > max(0.95, bims.score.mcc)
    assert {name.split(":")[0] for name in sbims.traces} == {
        *("log posterior", "log likelihood", "area", "α√u", "α", "u", "ρ")
    }


def test_plumes_are_kept_out_of_the_background_unless_asked(two_plumes):
    cube, library, truth = two_plumes
    clean, everything = (
        identify(cube, library, method="bims", preset="thesis", background=b)
        for b in ("clean", "all")
    )
    assert not clean.background_mask[truth.plume_id > 0].any()
    np.testing.assert_allclose(everything.background_mean, cube.read().mean((0, 1), float))


@pytest.mark.parametrize("require_gas", [False, True])
def test_sampled_bims_equals_enumeration(two_plumes, require_gas):
    cube, library, _ = two_plumes
    shared = {"method": "bims", "preset": "thesis", "prior_b": 3.0, "require_gas": require_gas}
    exact = identify(cube, library, **shared)
    sampled = identify(cube, library, sample=True, min_sweeps=1500, **shared)
    assert np.abs(np.subtract(exact.inclusion, sampled.inclusion)).mean() < 0.02
    # Where two mixtures are nearly tied, any finite run may rank either first.
    decisive = (np.abs(np.subtract(exact.inclusion, 0.5)) > 0.2).all(-1)
    assert decisive.sum() > 300
    assert np.equal(exact.most_probable, sampled.most_probable)[decisive].mean() > 0.995
    assert exact.present.largest().all() == sampled.present.largest().all() == require_gas


def test_a_library_too_large_to_enumerate_is_sampled_to_the_same_answer(two_plumes):
    cube, library, _ = two_plumes
    wide = Library.from_signatures([*library.signatures, *line_library(11)])
    region = plumelab.region_mask(plumelab.Region(centre=(20, 20), size=(9, 21)), cube.shape[:2])
    result = identify(cube, wide, method="bims", preset="thesis", region=region, min_sweeps=800)
    pixels, signatures = whitened(result, cube)
    pixels = pixels[region.ravel()]
    evidence = LinearEvidence(signatures, pixels @ signatures, (pixels**2).sum(1))
    exact, _ = enumerate_posterior(evidence, len(pixels), log_prior_by_size(14, 1, 1))
    assert result.traces
    assert np.abs(result.inclusion[region] - exact.T).mean() < 0.01
    assert not result.inclusion[~region].any()


def test_past_64_chemicals_a_shortlist_keeps_those_present(two_plumes):
    cube, library, truth = two_plumes
    wide = Library.from_signatures([*line_library(80), *library.signatures])
    result = identify(cube, wide, method="bims", preset="classic", truth=truth, max_sweeps=30)
    assert "considered the 64" in " ".join(result.notes)
    assert result.score.dice > 0.7
    assert not result.converged


@pytest.mark.parametrize(
    ("method", "most"),
    [("bims", 64), ("sbims", 64), ("npbims", 10), ("snpbims", 10), ("fused-lasso", 12)],
)
def test_preset_thesis_refuses_rather_than_shortlists(two_plumes, method, most):
    wide = Library.from_signatures(line_library(most + 1))
    with pytest.raises(PlumelabError, match=f"every candidate.*take {most} here, not {most + 1}"):
        identify(two_plumes[0], wide, method=method, preset="thesis")


def test_preset_thesis_can_be_recomputed_from_the_result(shared, two_plumes):
    cube, library, _ = two_plumes
    values = cube.read().copy()
    values[:, 30] += 0.02 * values[0, 0]  # a stripe, which must stay
    values[5, 7, 30] += 40
    cube = Cube.from_array(values, cube.bands.wavelength, cube.bands.fwhm)
    result, plain = identify(cube, library, method="bims", preset="thesis"), plain_models(shared)
    expected = plain.bims(plain.log_bayes_factors(*whitened(result, cube)))
    assert np.argwhere(~result.analysed).tolist() == [[5, 7]]
    kept = result.analysed
    np.testing.assert_allclose(result.inclusion[kept], expected[kept.ravel()], atol=2e-3)


def test_a_method_that_the_preset_does_not_change_says_so(two_plumes):
    result = identify(*two_plumes[:2], method="ace", preset="thesis")
    assert "Preset thesis has no effect on method ace." in result.notes


def test_sbims_equals_the_plain_sampler(shared, two_plumes):
    plain = plain_models(shared)
    cube, library, _ = two_plumes
    result = identify(cube, library, method="sbims", preset="thesis", min_sweeps=400)
    evidence = plain.log_bayes_factors(*whitened(result, cube)).reshape(*cube.shape[:2], -1)
    difference = np.abs(plain.sbims(evidence, 2500)[0] - result.inclusion)
    assert difference.mean() < 0.001
    assert (difference > 0.5).mean() < 0.001


def test_draws_do_not_depend_on_how_many_threads_share_a_chain(two_plumes, monkeypatch):
    monkeypatch.setattr("plumelab.core.threads.available_cores", lambda: 12)
    run = partial(identify, *two_plumes[:2], method="sbims", preset="thesis", max_sweeps=25)
    whole = run().sampler_state["field"]
    monkeypatch.setattr(gmrf, "_BAND_PIXELS", 1)
    monkeypatch.setattr(gmrf, "_BAND_ROWS", 16)
    one, many = (run(threads=threads).sampler_state["field"] for threads in (1, 12))
    np.testing.assert_array_equal(one, many)
    assert not np.array_equal(one, whole)


@pytest.mark.parametrize("others", [0, 11])
def test_draws_do_not_depend_on_how_the_evidence_is_cut(two_plumes, monkeypatch, others):
    cube, library, _ = two_plumes
    wide = Library.from_signatures([*library.signatures, *line_library(others)])
    run = partial(identify, cube, wide, method="bims", preset="thesis", sample=True, max_sweeps=5)
    whole = run()
    monkeypatch.setattr("plumelab.methods.bayesian.sampling.chain._SPAN", 1000)
    for name, trace in run().traces.items():
        np.testing.assert_allclose(trace, whole.traces[name], rtol=1e-6)


def test_prior_mean_moves_only_its_own_chemical(two_plumes):
    cube, library, _ = two_plumes
    absent = library["DMMP"].name
    areas = [
        identify(cube, library, method="sbims", keep=absent, alpha0={absent: mean}).traces
        for mean in (-40, 5)
    ]
    areas = [each[f"area: {absent}"] for each in areas]
    assert areas[0][:, 50:].mean() < areas[1][:, 50:].mean()
    with pytest.raises(PlumelabError, match="radon, which is not a candidate"):
        identify(cube, library, method="sbims", alpha0={"radon": 1})


def test_missing_pixels_inside_a_plume_are_left_out(two_plumes):
    cube, library, truth = two_plumes
    values = cube.read().copy()
    holes = ndimage.binary_dilation(np.random.default_rng(0).random(cube.shape[:2]) < 0.02)
    values[holes] = np.nan
    damaged = Cube.from_array(values, cube.bands.wavelength, cube.bands.fwhm)
    result = identify(damaged, library, method="sbims", truth=truth)
    assert not result.inclusion[holes].any()
    assert result.score.mcc > 0.95


def test_libraries_that_cannot_work_are_refused_by_name(two_plumes):
    cube, library, _ = two_plumes
    first = library.signatures[0]
    twin = Signature("twin", first.wavenumber, 2 * first.absorption)
    far = Signature("far", np.arange(2000, 3000.0), np.ones(1000))
    with pytest.raises(PlumelabError, match=f"cannot tell.*{first.name} and twin"):
        identify(cube, Library.from_signatures([first, twin]), method="bims")
    with pytest.raises(PlumelabError, match=r"far \(3.334–5 µm\), as .* covers none"):
        identify(cube, Library.from_signatures([far]), method="bims")
    result = identify(cube, Library.from_signatures([first, far]), method="bims")
    assert result.chemicals == (first.name,)


def test_the_likelihood_trace_is_that_of_the_last_draw(two_plumes):
    cube, library, _ = two_plumes
    result = identify(cube, library, method="sbims", preset="thesis", max_sweeps=30)
    pixels, signatures = whitened(result, cube)
    evidence = LinearEvidence(signatures, pixels @ signatures, (pixels**2).sum(1))
    table = np.hstack([block for _, block in evidence.blocks()])
    expected = np.take_along_axis(table, result.sampler_state["mixtures"].astype(int), 0).sum(1)
    np.testing.assert_allclose(result.traces["log likelihood"][:, -1], expected, atol=0.5)


def test_hot_pixels_are_left_out_and_reported(two_plumes):
    cube, library, _ = two_plumes
    values = cube.read().copy()
    values[[5, 50], [7, 40], [30, 60]] += 40
    damaged = Cube.from_array(values, cube.bands.wavelength)
    result = identify(damaged, library, method="bims", preset="thesis")
    assert np.argwhere(~result.analysed).tolist() == [[5, 7], [50, 40]]
    assert "Hot pixels left out: 2." in result.notes
