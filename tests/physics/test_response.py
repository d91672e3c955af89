import numpy as np
import pytest
from scipy import constants, integrate

from plumelab import Bands, Signature
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.physics.response import band_average


def test_planck_integrates_to_stefan_boltzmann_and_inverts():
    total = integrate.quad(planck, 0.5, 5000, (300.0,), points=[10, 100])[0]
    assert np.pi * total == pytest.approx(constants.sigma * 300**4, rel=1e-5)
    assert brightness_temperature(9.0, planck(9.0, 271.0)) == pytest.approx(271)


def test_a_line_narrower_than_the_grid_keeps_its_area():
    wavenumber = np.arange(700, 1400, 0.005)
    line = np.exp(-(((wavenumber - 1003.07) / 0.02) ** 2))
    bands = Bands.from_centres([9.95, 10.0], 0.06)
    microns = 1e4 / wavenumber
    response = np.exp(-4 * np.log(2) * ((microns - bands.wavelength[:, None]) / 0.06) ** 2)
    expected = np.trapezoid(response * line, microns) / np.trapezoid(response, microns)
    found = band_average([Signature("line", wavenumber, line)], bands)
    np.testing.assert_allclose(found[:, 0], expected, rtol=0.06)


def test_bands_past_the_ends_or_in_a_hole_are_not_filled():
    wavenumber = np.r_[np.arange(900, 980.0), np.arange(1050, 1200.0)]
    flat = Signature("split", wavenumber, np.ones_like(wavenumber))
    found = band_average([flat], Bands.from_centres([8.0, 9.0, 10.0, 10.6, 12.0], 0.05))
    np.testing.assert_allclose(found[:, 0], [np.nan, 1, np.nan, 1, np.nan])
