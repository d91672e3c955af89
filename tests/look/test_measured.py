import numpy as np
import pytest

import plumelab
from plumelab import PlumelabError, look
from plumelab.physics.planck import planck

WAVENUMBER = np.arange(760, 1300, 0.5)


def test_measured_ammonia_is_named(shared):
    found = look.explain_spectrum(shared / "data/measured/ammonia-against-sky.csv", "starter")
    assert found.finding.verdict == "named"
    assert found.finding.mixtures[0].chemicals == ("Ammonia",)


@pytest.mark.parametrize("amount", [0, 5])
def test_a_known_amount_before_a_wall_that_has_warmed(two_plumes, amount):
    library, microns, random = two_plumes[1], 1e4 / WAVENUMBER, np.random.default_rng(3)
    gas = library["SF6"]
    passed = np.exp(-amount * np.interp(WAVENUMBER, gas.wavenumber, gas.absorption, 0, 0))
    pair = (
        passed * planck(microns, 305.3) + (1 - passed) * planck(microns, 290),
        planck(microns, 305),
    )
    pair += 0.02 * random.normal(size=(2, len(microns)))
    settings = plumelab.Settings(air_temperature=290, plume_temperature=290)
    found = look.explain_spectrum((microns, *pair), library, settings)
    assert found.finding.mixtures[0].chemicals == ((gas.name,) if amount else ())
    if amount:
        assert found.finding.amounts[gas.name].mean == pytest.approx(amount, rel=0.15)
    # Two spectra's noise, averaged over Gaussian bands six channels wide.
    assert np.median(found.noise) == pytest.approx(0.02 * 2**0.5 / (1.5 * 6) ** 0.5, rel=0.35)


def test_columns_and_units_come_from_the_headings(tmp_path):
    path = tmp_path / "pair.csv"
    path.write_text("nm,sample (microflicks),reference\n9000,950,900\n9100,940,910\n9200,930,920\n")
    np.testing.assert_allclose(np.array(look.read_spectrum(path))[:, 0], [9, 9.5, 9])
    with pytest.raises(PlumelabError, match="channels"):
        look.explain_spectrum(path, "starter")
    path.write_text("9000,950,900\n9100,940,910\n9200,930,920\n")
    with pytest.raises(PlumelabError, match="unit"):
        look.read_spectrum(path)
