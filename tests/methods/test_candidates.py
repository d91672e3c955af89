from dataclasses import replace

import numpy as np
import pytest

from plumelab import Bands, Library, Signature, identify
from plumelab.methods.candidates import candidates_on
from plumelab.methods.table import METHODS

BANDS = Bands.from_centres(np.linspace(8, 12, 81))


def gas(name, *ranges, peak=950, noise=0.0):
    wavenumber = np.concatenate([np.arange(*each, 0.25) for each in ranges])
    curve = np.exp(-(((wavenumber - peak) / 15) ** 2))
    curve += noise * np.random.default_rng(0).standard_normal(len(curve))
    return Signature(name, wavenumber, 1e-3 * np.maximum(curve, 0))


def drifting(signature, size):
    drift = size * (1.5 + np.sin(signature.wavenumber / 120))
    return replace(signature, absorption=signature.absorption + drift)


def test_a_faint_band_on_a_drifting_baseline_is_a_candidate():
    strong, faint = gas("x", (700, 1400), peak=760), gas("x", (700, 1400), peak=1040)
    both = replace(strong, absorption=strong.absorption + faint.absorption / 300)
    assert not candidates_on([drifting(both, 3e-6)], BANDS).left_out


def test_a_partial_signature_is_a_candidate_and_is_noted():
    whole, part = gas("whole", (700, 1400)), gas("part", (900, 1000), (1100, 1150), noise=0.002)
    found = candidates_on([whole, gas("far", (2000, 2100), peak=2050), part], BANDS)
    assert found.signatures == (whole, part)
    assert found.covered[:, 0].all()
    at = [np.abs(BANDS.wavenumber - each).argmin() for each in (850, 950, 1050, 1125, 1200)]
    assert found.covered[at, 1].tolist() == [False, True, False, True, False]
    assert not found.absorption[at[::2], 1].any()
    np.testing.assert_allclose(found.absorption[:, 1], found.absorption[:, 0], atol=3e-6)
    (note,) = found.notes
    assert f"part ({found.covered[:, 1].sum()} of 81 bands)" in note
    assert "far" not in note and "whole" not in note
    assert candidates_on([whole], BANDS).notes == ()


@pytest.mark.parametrize(
    ("unseen", "reason"),
    [
        (gas("x", (1300, 1400), peak=1350), "covers none of the cube's bands"),
        (gas("x", (600, 700), (1300, 1400), peak=1350), "covers none of the cube's bands"),
        (gas("x", (1236, 1400), peak=1250), "covers only 2 of the cube's bands"),
        (gas("x", (1150, 1400), peak=1310), "no absorption in the bands that it covers"),
        (gas("x", (1150, 1400), peak=1350, noise=0.01), "no absorption in the bands that it"),
        (gas("x", (700, 3000), peak=2900), "does not absorb"),
        (drifting(gas("x", (700, 1400), peak=760), 3e-6), "does not absorb"),
        (drifting(gas("x", (700, 1400), peak=760), -3e-6), "does not absorb"),
    ],
)
def test_what_cannot_be_seen_is_left_out_with_its_reason(unseen, reason):
    found = candidates_on([unseen, gas("whole", (700, 1400))], BANDS)
    assert list(found.left_out) == ["x"]
    assert reason in found.left_out["x"]
    assert found.absorption.shape == found.covered.shape == (81, 1)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "rx"])
def test_every_method_finds_a_gas_from_its_own_band_alone(two_plumes, method):
    cube, library, truth = two_plumes
    whole = library["SF6"]
    near = np.abs(whole.wavenumber - 945) < 30
    part = replace(whole, wavenumber=whole.wavenumber[near], absorption=whole.absorption[near])
    result = identify(cube, Library.from_signatures([part]), method=method, max_sweeps=40)
    assert result.chemicals == (whole.name,)
    assert "only part of the range" in " ".join(result.notes)
    if method == "pca":  # which is blind to this plume even with the whole signature
        full = identify(cube, Library.from_signatures([whole]), method=method)
        np.testing.assert_allclose(result.scores.plane(0), full.scores.plane(0), atol=1e-3)
    else:
        assert result.alarms()[truth.plume_id == 2].mean() > 0.5
