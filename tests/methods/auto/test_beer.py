import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize

from plumelab.background.clutter import Clutter, GroundModes
from plumelab.background.unknown_ground import UnknownGround
from plumelab.methods.auto.beer import CENTRE_ERROR, UNIFORM, WIDTH_ERROR, BeerModel, Spread
from plumelab.methods.auto.beer_fit import Average, Errors, Fitter, TemperaturePrior
from plumelab.methods.auto.beer_mixtures import Yardstick, best_subsets
from plumelab.methods.auto.variance import likeliest_scales
from plumelab.model.bands import Bands
from plumelab.model.signature import Signature
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck

BANDS = Bands.from_centres(np.linspace(8.2, 12, 40))
WAVENUMBER = np.arange(780, 1280, 0.05)
LINES = ((950, 3.0), (1050, 12.0), (880, 1.5))


def absorption(centre, width):
    return 0.01 * np.exp(-(((WAVENUMBER - centre) / width) ** 2))


def model(bands=BANDS):
    signatures = [Signature(str(line), WAVENUMBER, absorption(*line)) for line in LINES]
    return BeerModel(signatures, bands, stock_atmosphere(bands))


def test_the_share_absorbed_is_the_band_average_of_the_exponential():
    amounts = np.array([300.0, 80.0, 900.0])
    microns = 1e4 / WAVENUMBER
    lost = 1 - np.exp(-amounts @ [absorption(*line) for line in LINES])
    response = np.exp(
        -4 * np.log(2) * ((microns - BANDS.wavelength[:, None]) / BANDS.fwhm[:, None]) ** 2
    )
    expected = np.trapezoid(response * lost, microns) / np.trapezoid(response, microns)
    assert model().absorbed((0, 1, 2), amounts, np.ones(1))[0] == pytest.approx(expected, abs=2e-3)


def test_slopes_and_response_errors_match_finite_differences():
    beer, amounts = model(), np.array([200.0, 100.0])
    spread = Spread(np.float32([0.5, 2]), np.float32([0.7, 0.3]))
    absorbed, slopes = beer.linearised((0, 1), amounts, spread)
    more, _ = beer.linearised((0, 1), amounts + np.array([1, 0]), spread)
    assert slopes[0] == pytest.approx(more - absorbed, abs=1e-5)
    moved, widened, *_ = beer.response_errors((0, 1), amounts, spread)
    for change, bands in (
        (moved / CENTRE_ERROR, Bands(BANDS.wavelength + 0.02 * BANDS.fwhm, BANDS.fwhm)),
        (widened / WIDTH_ERROR, Bands(BANDS.wavelength, BANDS.fwhm * np.exp(0.02))),
    ):
        other, _ = model(bands).linearised((0, 1), amounts, spread)
        assert np.linalg.norm((other - absorbed) / 0.02 - change) < 0.1 * np.linalg.norm(change)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_mixture_that_enumeration_does(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(9, 40)) + 1.5 * rng.normal(size=40)
    spectrum = rng.uniform(1, 3, 3) @ columns[rng.choice(9, 3, replace=False)] + rng.normal(size=40)
    scale, exact = Yardstick(40, 9, spectrum @ spectrum), {}
    for size in range(1, 7):
        for gases in itertools.combinations(range(9), size):
            amounts, misfit, *_ = np.linalg.lstsq(columns[list(gases)].T, spectrum)
            if (amounts > 0).all():
                exact[gases] = scale.log_evidence(size, misfit[0]), amounts
    found = best_subsets(columns, spectrum, scale)
    assert found[0].gases == max(exact, key=lambda gases: exact[gases][0])
    for subset in (each for each in found if 0 < len(each.gases) < 7):
        assert subset.log_evidence == pytest.approx(exact[subset.gases][0])
        assert subset.amounts == pytest.approx(exact[subset.gases][1], rel=1e-5)


@pytest.mark.parametrize("kelvin", [285.0, 330.0])
def test_the_fit_agrees_with_a_general_least_squares_solver(kelvin):
    beer, count = model(), len(BANDS)
    ground = (
        beer.atmosphere.transmittance * planck(BANDS.wavelength, 305)
        + beer.atmosphere.path_radiance
    )
    no_variety = GroundModes(np.zeros((count, 0)), np.zeros((0, count)))
    clutter = Clutter(ground, 100 * np.eye(count), np.zeros(count), 1, no_variety, 10**4)

    def signal(amounts, temperature):
        return beer.absorbed((0, 1), amounts, np.ones(1))[0] * (beer.source(temperature) - ground)

    offset = signal(np.array([400.0, 150.0]), kelvin) + np.random.default_rng(0).normal(
        0, 0.01, count
    )
    prior = TemperaturePrior(kelvin + 3, 5.0)
    unknown_ground = UnknownGround(*np.zeros((2, count, count)), np.eye(count))
    fitter = Fitter(
        beer, clutter, unknown_ground, Average(offset, 1, 1, UNIFORM), Errors(novelty=0)
    )
    fit = fitter.fit((0, 1), np.array([100.0, 100.0]), prior.kelvin, prior)
    peer = least_squares(
        lambda x: np.append(100 * (offset - signal(x[:2], x[2])), (x[2] - prior.kelvin) / 5),
        [400, 150, kelvin],
        diff_step=1e-3,
    )
    errors = np.sqrt(np.linalg.inv(peer.jac.T @ peer.jac).diagonal())
    assert (np.abs(np.append(fit.amounts, fit.temperature) - peer.x) < 0.3 * errors).all()
    assert np.sqrt(fit.covariance.diagonal()) == pytest.approx(errors, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_errors_scales_are_as_likely_as_an_optimiser_can_make_them(seed):
    rng, index = np.random.default_rng(seed), np.arange(80)
    kernels = np.array([np.eye(80), np.exp(-np.abs(index - index[:, None]) / 6)])
    known = 0.1 * np.eye(80)
    residual = rng.multivariate_normal(np.zeros(80), known + np.tensordot([3, 40], kernels, 1))

    def cost(logs):
        covariance = known + np.tensordot(np.exp(logs), kernels, 1)
        return (
            np.linalg.slogdet(covariance)[1] + residual @ np.linalg.solve(covariance, residual)
        ) / 2

    scales = likeliest_scales(residual, known, kernels, [1, 1], [1e-6] * 2, [np.inf] * 2)
    assert cost(np.log(scales)) < minimize(cost, [1, 1]).fun + 2 < cost([0, 0]) - 10
