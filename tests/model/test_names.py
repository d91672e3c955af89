import numpy as np
import pytest

from plumelab.model.formula import formula_mass
from plumelab.model.signature import Signature
from plumelab.model.synonyms import gas_key


def gas(name, **facts):
    return Signature(name, np.arange(2.0), np.ones(2), **facts)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("1_1_1-trichloroethane", "1,1,1-trichloroethane"),
        ("1_1_2-Trichloro-1_2_2-trifluoroethane", "1,1,2-Trichloro-1,2,2-trifluoroethane"),
        ("N_N-Dimethylaniline", "N,N-Dimethylaniline"),
        ("2_Methyl_1_propanol", "2-Methyl-1-propanol"),
        ("Formaldehyde__monomer", "Formaldehyde, monomer"),
        ("Ethyl_alcohol", "Ethyl alcohol"),
        ("HFC-134a", "HFC-134a"),
    ],
)
def test_labels_are_as_chemists_write_them(name, label):
    assert (gas(name).name, gas(name).label) == (name, label)


@pytest.mark.parametrize(
    ("formula", "mass"),
    [("SF6", 146.06), ("C8 H10", 106.17), ("(CH3)2CO", 58.08), ("CH₃Cl", 50.49), ("CO", 28.01)]
    + [(text, None) for text in ("", "CFC-11", "HFC134", "F11", "C2H5)", "(CH3", "Xx2", "gas")],
)
def test_formula_mass(formula, mass):
    assert formula_mass(formula) == (mass and pytest.approx(mass, abs=0.02))


def test_molar_mass_comes_from_name_number_or_formula():
    assert gas("Ammonia_anhydrous").molar_mass == pytest.approx(17.03, abs=0.01)
    assert gas("x", cas="306-83-2").molar_mass == pytest.approx(152.93, abs=0.01)
    assert gas("x", formula="GeH4").molar_mass == pytest.approx(76.66, abs=0.03)
    assert gas("x").molar_mass is None


def test_every_scene_gas_has_a_mass(shared):
    names = np.load(shared / "data" / "scene-parts" / "gases.npz")["names"]
    assert [name for name in names if not gas(str(name)).molar_mass] == []


def test_only_empty_prefixes_are_ignored():
    assert gas_key("n-UNDECANE") == gas_key("N-Undecane") == gas_key("Undecane")
    assert gas_key("N-Butylaniline") != gas_key("Butylaniline")
    assert gas_key("iso-pentane") != gas_key("pentane")
