"""Sources and rates, against steady Gaussian plumes whose flux is known in closed form."""

import dataclasses

import h5py
import numpy as np
import pytest
from msgspec.structs import replace

import plumelab
from plumelab.model.cube import Georeference
from plumelab.model.findings import Amount, Mixture, PlumeFinding
from plumelab.model.layers import Layers
from plumelab.results.sources import Gas, find_source

SHAPE, SOURCE = (120, 140), (58.3, 71.6)
# Ammonia at 296 K and 1 atm weighs 0.7012 kg/m³ as an ideal gas.
DENSITY = 17.031e-3 * 101325 / (8.314 * 296)


def column(heading, kg_per_hour=36.0, wind=4.0, pixel=(1.5, 1.5), cut=0.05):
    """ppm·m of a steady plume, ending where it falls below `cut` of its centre line."""
    south, east = ((np.indices(SHAPE).T - SOURCE) * pixel).T
    turn = np.radians(heading)
    along = east * np.sin(turn) - south * np.cos(turn)
    across = east * np.cos(turn) + south * np.sin(turn)
    width = 1.5 + 0.12 * along.clip(0)
    shape = np.exp(-((across / width) ** 2) / 2)
    metres = kg_per_hour / 3600 / DENSITY / (wind * np.sqrt(2 * np.pi) * width) * shape
    return 1e6 * metres * ((along > 0) & (along < 75) & (shape > cut))


@pytest.fixture(scope="module")
def clean():
    cube = plumelab.simulate_scene(40, 48, 48, seed=2)
    return plumelab.identify(cube, "starter", chemicals=["ammonia", "SF6"])


def holding(clean, values, high=1.1, place=None):
    name, mask = clean.chemicals[0], values > 0
    amounts = np.stack([values, 0 * values], -1).astype(np.float32)
    mean = float(values[mask].mean())
    plume = PlumeFinding(
        id=1,
        area=int(mask.sum()),
        centre=SOURCE,
        signal_to_noise=50,
        identified=True,
        mixtures=(Mixture((name,), 1.0),),
        amounts={name: Amount(mean, mean / 1.1, high and mean * high, mean)},
    )
    return dataclasses.replace(
        clean,
        plumes=(plume,),
        plume_id=mask.astype(np.int32),
        present=Layers.from_dense(amounts > 0),
        column_density=Layers.from_dense(amounts),
        analysed=np.ones(SHAPE, bool),
        provenance=replace(clean.provenance, georeference=place),
    )


def only_gas(result):
    [gas] = result.plumes[0].emission.gases.values()
    return gas


@pytest.mark.parametrize("heading", [0, 37, 90, 200, 315])
def test_source_heading_mass_and_rate_of_a_steady_plume(clean, heading):
    values = column(heading)
    result = holding(clean, values).with_rates(wind=4, pixel_size=1.5)
    plume, gas = result.plumes[0], only_gas(result)
    assert np.hypot(*np.subtract(plume.source, SOURCE)) < 2
    assert abs((plume.heading - heading + 180) % 360 - 180) < 2
    assert gas.rate.value == pytest.approx(36, rel=0.025)
    assert gas.mass == pytest.approx(values.sum() * 1e-6 * 1.5**2 * DENSITY, rel=1e-3)
    litres = 10 / DENSITY * result.atmosphere.air_temperature / 296
    assert gas.flow.value == pytest.approx(litres, rel=0.025)
    assert np.allclose(gas.flux[1:-1], litres, rtol=0.12)
    assert not (plume.emission.missing or plume.emission.notes)


def test_the_fringe_beyond_a_tight_outline_is_counted(clean):
    values = column(37, cut=0.25)
    assert values.sum() < 0.92 * column(37, cut=0).sum()
    rate = only_gas(holding(clean, values).with_rates(wind=4, pixel_size=1.5)).rate
    assert rate.value == pytest.approx(36, rel=0.04)


def test_the_interval_holds_the_winds_error_and_the_amounts(clean):
    result = holding(clean, column(90)).with_rates(wind=4, pixel_size=1.5)
    exact, rough = (only_gas(result.with_rates(wind_error=error)).rate for error in (0, 1.2))
    assert exact.high / exact.value == pytest.approx(1.1, abs=0.01)
    assert np.log(rough.high / rough.value) == pytest.approx(np.hypot(0.095, 0.3 * 1.645), abs=0.01)
    unbounded = holding(clean, column(90), high=None).with_rates(wind=4, pixel_size=1.5)
    assert only_gas(unbounded).rate.high is None


@pytest.mark.parametrize("heading", [0, 60, 90])
def test_oblong_pixels_from_the_map(clean, heading):
    place = Georeference((1.2, 0, 500000, 0, -2.0, 4e6), "EPSG:32610")
    result = holding(clean, column(heading, pixel=(2.0, 1.2)), place=place)
    assert only_gas(result.with_rates(wind=4)).rate.value == pytest.approx(36, rel=0.04)
    assert result.with_rates().plumes[0].emission.missing == ("the wind speed",)
    typed = result.with_rates(wind=4, plume_range=3000, ifov=1.0)
    assert typed.plumes[0].emission.pixel_size == 3


def test_what_is_missing_is_said_and_never_written_as_zero(clean, tmp_path):
    result = holding(clean, column(90))
    assert result.with_rates().plumes[0].emission.missing == ("the wind speed", "the pixel size")
    calm = result.with_rates(pixel_size=1.5)
    assert only_gas(calm).mass and only_gas(calm).flow is None
    for name, each in {"calm": calm, "windy": calm.with_rates(wind=4)}.items():
        each.save(tmp_path / name)
        assert plumelab.load_result(tmp_path / name).plumes == each.plumes
    with h5py.File(tmp_path / "calm") as calm, h5py.File(tmp_path / "windy") as windy:
        assert np.isnan(calm["plumes/flow"]).all() and np.isnan(calm["plumes/emission_rate"]).all()
        assert np.allclose(windy["plumes/emission_rate"], [[36, 0]], rtol=0.025)
        assert np.allclose(windy["plumes/source"], [SOURCE], atol=2)
    with pytest.raises(plumelab.PlumelabError, match="new run"):
        result.with_rates(seed=1)


def test_a_limit_as_a_leak(clean):
    assert clean.rate_limits() == {}
    name = clean.chemicals[0]
    # The wind renews a square 20 m a side every 5 s.
    kilograms = clean.negatives().limits[name] * 1e-6 * 20**2 * DENSITY
    limit = clean.with_rates(wind=4, pixel_size=2).rate_limits()[name]
    assert limit == pytest.approx(kilograms / 5 * 3600, rel=1e-3)


def course_of(values, seen=None):
    rows, cols = np.nonzero(values)
    seen = np.ones(values.shape, bool) if seen is None else seen
    return find_source(Gas(rows + 1j * cols, values[rows, cols]), seen)


def test_no_source_is_made_up():
    assert "round" in course_of(np.ones((20, 22))).note
    assert course_of(np.ones((6, 60))).source is None
    entering = course_of(column(90)[:, 78:])
    assert entering.source is None and entering.heading == pytest.approx(90, abs=2)


def test_a_faint_patch_upwind_is_not_the_source():
    values = column(90)
    values[50:56, 55:61] = 0.2 * np.median(values[values > 0])
    assert np.hypot(*np.subtract(course_of(values).source, SOURCE)) < 2


@pytest.mark.parametrize("alike", [True, False])
def test_a_hot_source_is_traced_past_its_stretch_without_contrast(clean, alike):
    values = column(90)
    values[:, :80] = 0
    result, band = holding(clean, values), np.arange(48)
    fitted, other = (np.exp(-((band - at) ** 2) / 2) for at in (20, 30))
    core = PlumeFinding(
        id=0,
        area=4,
        centre=(58.5, 73.5),
        outline=(((57.5, 72.5), (57.5, 74.5), (59.5, 74.5), (59.5, 72.5)),),
        signal_to_noise=9,
        identified=False,
        observed=tuple(0.1 * band + (fitted if alike else other)),
    )
    plume = replace(result.plumes[0], fitted=tuple(-fitted))
    result = dataclasses.replace(result, plumes=(plume,), rejected=(core,)).with_rates()
    assert np.allclose(result.plumes[0].source, SOURCE if alike else (58.3, 80), atol=1.5)
