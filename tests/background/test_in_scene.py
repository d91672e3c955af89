import numpy as np
import pytest

from plumelab.background.in_scene import estimate_atmosphere
from plumelab.model.bands import Bands
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck

BANDS = Bands.from_centres(np.linspace(8.1, 12.5, 80))
AIR = stock_atmosphere(BANDS, 290.0)


def scene(ground=305.0, spread=1.5, seed=0):
    """Fields of 100 pixels, of which the quartz ones are also the warmer."""
    rng = np.random.default_rng(seed)
    quartz = np.repeat(rng.random(40) < 0.5, 100)[:, None]
    emissivity = 0.99 - 0.15 * quartz * np.exp(-(((BANDS.wavelength - 8.8) / 0.5) ** 2))
    kelvin = ground + spread * (2 * quartz + rng.normal(size=quartz.shape))
    leaving = (
        emissivity * planck(BANDS.wavelength, kelvin) + (1 - emissivity) * 1.5 * AIR.path_radiance
    )
    return AIR.transmittance * leaving + AIR.path_radiance + rng.normal(0, 0.01, leaving.shape)


@pytest.mark.parametrize("ground", [305.0, 280.0])
def test_a_known_atmosphere_is_recovered_by_day_and_night(ground):
    found = estimate_atmosphere(scene(ground), BANDS)
    ratio = found.transmittance / AIR.transmittance
    assert ratio.std() < 0.03 and ratio.mean() == pytest.approx(1, abs=0.08)
    assert found.air_temperature == pytest.approx(290, abs=2.5)


def test_missing_values_are_passed_over_and_a_given_air_temperature_is_kept():
    pixels = scene()
    pixels[::50], pixels[:, 30] = np.nan, 0
    found = estimate_atmosphere(pixels, BANDS, 288.0)
    assert found.air_temperature == 288
    assert np.median(np.abs(found.transmittance / AIR.transmittance - 1)) < 0.08


@pytest.mark.parametrize("pixels", [scene(spread=0)[:100], scene()[:1], np.full((9, 80), np.nan)])
def test_without_a_spread_of_temperatures_the_air_is_taken_as_clear(pixels):
    found = estimate_atmosphere(pixels, BANDS)
    assert (found.transmittance == 1).all() and "clear" in found.source
    assert 280 < found.air_temperature < 306
