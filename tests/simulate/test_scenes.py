import numpy as np
import pytest

from plumelab.background.survey import survey
from plumelab.core.errors import PlumelabError
from plumelab.physics.air import air_depth, sky_emissivity
from plumelab.physics.planck import brightness_temperature, planck
from plumelab.simulate.scenes import even_bands, simulate_scene
from plumelab.simulate.terrain import MATERIALS, lay_out


def test_a_seed_fixes_the_scene():
    first, again, other = (simulate_scene(20, 30, 12, seed).read() for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=0.05)


def test_scenes_without_effects_are_those_of_release_0_2():
    values = simulate_scene(40, 60, even_bands(60, 7.4, 13), seed=3).read()
    assert np.allclose(
        values[7, 11, [2, 3, 4, 5, 30]],
        [7.07967, 7.44306, 7.86456, 8.14776, 10.12272],
        rtol=0,
        atol=2e-5,
    )


def test_pixels_equal_the_radiative_transfer_integral():
    cube = simulate_scene(64, 64, 40, seed=3, noise=0)
    shares, kelvin = lay_out(np.random.default_rng(3), (64, 64), True)
    microns = np.linspace(7.5, 13.1, 12000)
    emissivities = np.array([each.emissivity(1e4 / microns) for each in MATERIALS.values()])
    passed, air = np.exp(-air_depth(1e4 / microns, methane_lines=False)), planck(microns, 290)
    offsets = (microns[:, None] - cube.bands.wavelength) / cube.bands.fwhm
    response = 0.5 ** (4 * offsets**2)
    for flat in (kelvin.argmin(), kelvin.argmax(), shares[..., -3:].sum(-1).argmax()):
        pixel = np.unravel_index(flat, kelvin.shape)
        emissivity = shares[pixel] @ emissivities
        ground = emissivity * planck(microns, 304 + float(kelvin[pixel]))
        ground += (1 - emissivity) * sky_emissivity(1e4 / microns, methane_lines=False) * air
        expected = (passed * ground + (1 - passed) * air) @ response / response.sum(0)
        assert np.allclose(cube.spectrum(*pixel), expected, atol=2e-3)


def test_the_scene_is_earthly_and_holds_every_kind_of_ground():
    cube = simulate_scene(96, 200, 30)
    kelvin = brightness_temperature(cube.bands.wavelength, cube.read())
    assert cube.synthetic and 298 < np.median(kelvin) < 304 and 1 < kelvin[..., 15].std() < 4
    shares, _ = lay_out(np.random.default_rng(0), (128, 700), True)
    assert np.allclose(shares.sum(-1), 1, atol=1e-5)
    assert 0.002 < shares[..., -5:].sum(-1).mean() < 0.1  # roads and roofs


@pytest.mark.parametrize(("bands", "noise"), [(85, 0.01), (30, 0.04)])
def test_the_sensor_noise_can_be_recovered(bands, noise):
    noisy, exact = (simulate_scene(80, 100, bands, noise=level) for level in (noise, 0))
    actual = (noisy.read() - exact.read()).std((0, 1))
    assert np.interp(10, noisy.bands.wavelength, actual) == pytest.approx(noise, rel=0.03)
    assert np.allclose(survey(noisy).noise, actual, rtol=0.1)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 50, 5), (50, 1, 5), (3, 3, 200)])
def test_degenerate_sizes(shape):
    values = simulate_scene(*shape).read()
    assert values.shape == shape and (values > 0).all()


@pytest.mark.parametrize("shape", [(0, 5, 5), (10**5, 10**5, 85)])
def test_impossible_sizes_are_refused(shape):
    with pytest.raises(PlumelabError, match="Cannot simulate"):
        simulate_scene(*shape)
