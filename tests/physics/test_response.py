import numpy as np
import pytest
from scipy import constants, integrate

from plumelab import Bands, Signature
from plumelab.physics.beer import BandAverage, fine_grid, gas_column
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.physics.response import Response, band_average, covered_bands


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


def test_absorption_is_zero_where_it_was_not_measured():
    wavenumber = np.r_[np.arange(900, 980.5, 0.5), np.arange(990, 1100.5, 0.5)]
    response = Response.of(Bands.from_centres(np.linspace(8, 12, 41)))
    (found,) = response.absorption([Signature("split", wavenumber, np.ones_like(wavenumber))])
    fine = response.wavenumber
    measured = (abs(fine - 940) <= 40) | (abs(fine - 1045) <= 55)
    np.testing.assert_allclose(found, measured, atol=1e-9)


def test_coarse_or_widening_samples_have_no_holes():
    bands = Bands.from_centres(np.linspace(3, 13, 41))
    assert covered_bands(1e4 / np.arange(15, 2, -0.05), bands).all()


INTERFEROMETER = 1e4 / np.arange(1100, 900, -5.0)


def sinc_mean(curve, centre, resolution=5.0):
    """By quadrature, of radiance per µm as an interferometer averages it."""

    def shape(wavenumber):
        lobes = abs(wavenumber - centre) / resolution
        taper = 1 if lobes < 4 else (1 + np.cos(np.pi * (lobes - 4) / 4)) / 2
        return np.sinc(lobes) * taper / wavenumber**2

    zeros = centre + resolution * np.arange(-8, 9)
    over = {"a": zeros[0], "b": zeros[-1], "points": zeros, "limit": 200, "epsabs": 1e-14}
    weighted = integrate.quad(lambda wavenumber: shape(wavenumber) * curve(wavenumber), **over)[0]
    return weighted / integrate.quad(shape, **over)[0]


def test_sinc_bands_match_quadrature_for_thin_and_thick_gas():
    def line(wavenumber):
        return np.exp(-(((wavenumber - 1002) / 1.5) ** 2))

    bands = Bands.from_centres(INTERFEROMETER, 1.2067 * 5 * INTERFEROMETER**2 / 1e4, "sinc")
    wavenumber = np.arange(800, 1200, 0.05)
    gas = Signature("line", wavenumber, line(wavenumber))
    thin = [sinc_mean(line, centre) for centre in bands.wavenumber]
    assert min(thin) < -0.05
    np.testing.assert_allclose(band_average([gas], bands)[:, 0], thin, atol=1e-3)

    grid = fine_grid(bands, [gas])
    thick = [sinc_mean(lambda at: np.exp(-4 * line(at)), centre) for centre in bands.wavenumber]
    column = gas_column(grid, ((gas, 4.0),))
    np.testing.assert_allclose(column.table[-1], thick, atol=3e-4)
    averaged = BandAverage(grid.response)(np.exp(-column.depth)[None])
    np.testing.assert_allclose(averaged[0], thick, atol=3e-4)


def test_a_sinc_is_as_wide_as_stated_and_not_shared_with_a_gaussian():
    unstated, gaussian, sinc = (
        Response.of(Bands.from_centres([9.0, 10.0], 0.06, shape)[1:], 0.01)
        for shape in (None, "gaussian", "sinc")
    )
    assert unstated is gaussian
    assert gaussian.weights.min() >= 0 > sinc.weights.min()
    upper_half = sinc.wavenumber[sinc.weights[:, 0] > sinc.weights.max() / 2]
    assert np.ptp(upper_half) == pytest.approx(6, abs=0.03)


def test_a_sinc_finer_than_the_grid_still_averages():
    bands = Bands.from_centres(np.linspace(8, 12, 30), 1e-8, "sinc")
    response = Response.of(bands)
    np.testing.assert_allclose(response.wavenumber @ response.weights, bands.wavenumber, atol=0.1)
