import numpy as np
import pytest

from plumelab.formats.libraries import load_library
from plumelab.model.signature import Signature
from plumelab.model.synonyms import known_gas
from plumelab.physics.air import air_depth, methane_depth
from plumelab.physics.response import Response, band_average
from plumelab.physics.starter import starter_signatures
from plumelab.simulate.scenes import even_bands

SIGNATURES = {each.name: each for each in starter_signatures()}


def test_every_gas_is_marked_modelled_and_has_a_valid_cas_number():
    assert {"TEP", "DMMP", "Sarin", "1,1-Difluoroethane", "Ammonia", "SF6"} < set(SIGNATURES)
    for signature in SIGNATURES.values():
        assert signature.modelled and signature.formula and "modelled" in signature.label
        *digits, check = map(int, signature.cas.replace("-", ""))
        assert sum(place * digit for place, digit in enumerate(digits[::-1], 1)) % 10 == check
        assert (signature.absorption >= 0).all()


@pytest.mark.parametrize(
    ("name", "km_per_mol"), [("Ammonia", 140), ("Acetone", 178.6), ("TEP", 1760), ("Methane", 33)]
)
def test_the_area_is_the_listed_strength(name, km_per_mol):
    signature = SIGNATURES[name]
    # By the gas law: a ppm·m at 296 K and 1 atm is P/RT × 1e-6 mol/m².
    moles_per_cm2 = 101325 / (8.314462 * 296) * 1e-6 / 1e4
    area = np.trapezoid(signature.absorption, signature.wavenumber)
    assert area == pytest.approx(km_per_mol * 1e5 * moles_per_cm2, rel=0.02)


def test_usual_sensors_are_covered_and_no_two_gases_are_alike():
    averaged = band_average(starter_signatures(), even_bands(256, 7.4, 13.6))
    assert np.isfinite(averaged).all()
    assert np.triu(np.corrcoef(averaged.T), 1).max() < 0.9


@pytest.mark.parametrize("span", [(7.5, 13.5), (7.8, 13.4)])
@pytest.mark.parametrize("name", [n for n, each in SIGNATURES.items() if each.uncertainty < 0.3])
def test_checked_models_match_measurements(shared, name, span):
    model, library = SIGNATURES[name], load_library(shared / "data" / "gases")
    if model.cas in library:
        measured = library[model.cas]
    else:
        gases = np.load(shared / "data" / "scene-parts" / "gases.npz")
        (at,) = (n for n, each in enumerate(gases["names"]) if known_gas(each).cas == model.cas)
        measured = Signature(name, gases["wavenumber"], np.log(10) * gases["absorbance"][at])
    ours, truth = band_average([model, measured], even_bands(128, *span)).T
    assert ours @ truth / np.linalg.norm(ours) / np.linalg.norm(truth) > np.cos(np.radians(8))
    assert ours @ truth / (ours @ ours) == pytest.approx(1, abs=0.1)
    assert np.linalg.norm(ours - truth) / np.linalg.norm(truth) < 1.1 * model.uncertainty


@pytest.mark.parametrize("span", [(7.9, 13), (8, 12), (8, 14)])
def test_methanes_wing_matches_the_measurement(shared, span):
    measured = load_library(shared / "data" / "gases" / "pnnl")["74-82-8"]
    ours, truth = band_average([SIGNATURES["Methane"], measured], even_bands(128, *span)).T
    assert ours @ truth / np.linalg.norm(ours) / np.linalg.norm(truth) > np.cos(np.radians(4))
    assert ours @ truth / (ours @ ours) == pytest.approx(1, abs=0.08)


def test_methane_has_a_q_branch_between_resolved_manifolds():
    methane = SIGNATURES["Methane"]

    def strongest(centre, reach):
        return methane.absorption[np.abs(methane.wavenumber - centre) < reach].max()

    assert strongest(1305.7, 0.6) == methane.absorption.max()
    for manifold in (1283.0, 1288.5, 1311.4, 1316.8, 1322.1, 1327.3):  # P(4), P(3), R(0) to R(3)
        assert strongest(manifold, 0.6) > 8 * strongest(manifold + 2.4, 0.3)


def test_methane_is_as_strong_as_measured(shared):
    measured = load_library(shared / "data" / "gases" / "pnnl")["74-82-8"]
    model, truth = band_average([SIGNATURES["Methane"], measured], even_bands(256, 7.5, 12)).T
    assert np.corrcoef(model, truth)[0, 1] > 0.98
    assert model @ truth / (model @ model) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("step", [0.25, 1.0])
def test_the_air_holds_the_same_methane(step):
    response = Response.of(even_bands(40, 7.5, 8.2), step)
    kilometre = 1900 * response.absorption([SIGNATURES["Methane"]])[0]
    assert np.allclose(methane_depth(response.wavenumber), kilometre, atol=0.05 * kilometre.max())
    assert np.corrcoef(np.diff(air_depth(response.wavenumber)), np.diff(kilometre))[0, 1] > 0.5
