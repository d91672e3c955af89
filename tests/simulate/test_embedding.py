import importlib
import pickle
from dataclasses import dataclass, replace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as changed

from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.truth import read_truth
from plumelab.model.atmosphere import Atmosphere
from plumelab.model.cube import Cube
from plumelab.model.library import Library
from plumelab.model.plume import Plume
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck
from plumelab.runs.pipeline import identify
from plumelab.simulate.embedding import embed
from plumelab.simulate.scenes import even_bands, simulate_plumes, simulate_scene

LIBRARY = load_library("starter")
BANDS = even_bands(40)
AIR = stock_atmosphere(BANDS, 290)
SCENE = simulate_scene(60, 80, BANDS, seed=1)
BOX = Plume(centre=(30, 40), size=(21, 31), chemicals={"Ammonia": 400.0}, temperature=295.0)
CROWD = (
    changed(BOX, shape="ellipse", profile="gaussian"),
    Plume(shape="wind", centre=(25, 55), size=(20, 60), angle=30, chemicals={"SF6": 8.0}),
    Plume(centre=(36, 36), size=(14, 14), chemicals={"SF6": 3.0, "TEP": 9.0}, temperature=320.0),
)
CROWDED, _ = embed(SCENE, LIBRARY, CROWD, AIR)


def flat_scene(kelvin=305.0, shape=(3, 3)):
    """Black ground through `AIR`, with too few pixels for any noise to be put back."""
    spectrum = AIR.transmittance * planck(BANDS.wavelength, kelvin) + AIR.path_radiance
    return Cube.from_array(np.tile(spectrum, (*shape, 1)), BANDS.wavelength, BANDS.fwhm)


def by_quadrature(layers, ground=305.0):
    """Equation 1.7, one layer after another, on a fine grid in wavelength."""
    microns = np.linspace(7.6, 13, 120_000)
    expected = []
    for centre, width, passed, glow in zip(
        BANDS.wavelength, BANDS.fwhm, AIR.transmittance, AIR.path_radiance, strict=True
    ):
        near = microns[np.abs(microns - centre) < 3 * width]
        radiance = planck(centre, ground)
        for chemicals, kelvin in layers:
            depth = sum(
                amount * np.interp(1e4 / near, LIBRARY[gas].wavenumber, LIBRARY[gas].absorption)
                for gas, amount in chemicals.items()
            )
            radiance = np.exp(-depth) * radiance - np.expm1(-depth) * planck(centre, kelvin)
        response = 0.5 ** (4 * ((near - centre) / width) ** 2)
        expected.append(passed * np.average(radiance, weights=response) + glow)
    return np.array(expected)


@pytest.mark.parametrize(
    "layers",
    [
        [({"TEP": 5.0}, 295.0)],
        [({"Ammonia": 5000.0}, 295.0)],
        [({"SF6": 3000.0, "DMMP": 40.0}, 330.0)],
        [({"SF6": 30.0}, 280.0), ({"Ethylene": 900.0, "SF6": 10.0}, 325.0)],
        [({"TEP": 50.0}, 280.0), ({"DMMP": 90.0}, 280.0), ({"Sarin": 70.0}, 320.0)],
    ],
)
def test_radiance_equals_the_layered_integral(layers):
    plumes = [
        Plume(centre=(1, 1), size=(3, 3), chemicals=gases, temperature=kelvin)
        for gases, kelvin in layers
    ]
    cube, expected = flat_scene(), by_quadrature(layers)
    signal = np.abs(expected - cube.spectrum(1, 1)).max()
    assert (
        np.abs(embed(cube, LIBRARY, plumes, AIR)[0].spectrum(1, 1) - expected).max() < signal / 100
    )


@pytest.mark.parametrize("gases", [["SF6"], ["SF6", "Ethylene"], ["SF6", "Ethylene", "Ammonia"]])
@pytest.mark.parametrize("amount", [1.0, 40.0, 1e5])
def test_tapered_plumes_match_a_uniform_one_of_the_same_local_amounts(gases, amount):
    cube = flat_scene(shape=(1, 21))
    uniform = Plume(centre=(0, 10), size=(1, 21), chemicals={}, temperature=280.0)
    plumes = [
        changed(uniform, centre=(0, 10 + at), profile="gaussian", chemicals={gas: amount * 9**at})
        for at, gas in enumerate(gases)
    ]
    tapered, truth = embed(cube, LIBRARY, plumes, AIR)
    for col in (0, 1, 4, 9):
        local = dict(zip(gases, truth.column_density.at(0, col).tolist(), strict=True))
        expected, _ = embed(cube, LIBRARY, [changed(uniform, chemicals=local)], AIR)
        assert np.allclose(tapered.spectrum(0, col), expected.spectrum(0, col), atol=5e-4)


def test_the_signal_changes_sign_with_contrast_and_vanishes_without_it():
    cube = flat_scene(300.0)
    cold, level, warm = (
        embed(cube, LIBRARY, [changed(BOX, centre=(1, 1), temperature=kelvin)], AIR)[0].read()
        - cube.read()
        for kelvin in (290.0, 300.0, 310.0)
    )
    assert cold.max() <= 0 <= warm.min() and cold.min() < -0.1 and warm.max() > 0.1
    assert np.abs(level).max() < 1e-5


@pytest.mark.parametrize("amount", [60.0, 1e4])
def test_the_sensor_is_as_noisy_under_a_plume_as_beside_it(amount):
    plume = Plume(centre=(30, 40), size=(61, 81), chemicals={"TEP": amount})
    exact = simulate_scene(60, 80, BANDS, seed=1, noise=0)
    under = (
        embed(SCENE, LIBRARY, [plume], AIR)[0].read()
        - embed(exact, LIBRARY, [plume], AIR)[0].read()
    )
    beside = SCENE.read() - exact.read()
    assert np.allclose(under.std((0, 1)), beside.std((0, 1)), rtol=0.08)
    standard = (under / under.std((0, 1))).reshape(-1, len(BANDS))
    assert np.abs(np.corrcoef(standard.T) - np.eye(len(BANDS))).max() < 0.07
    assert abs(np.mean(standard[1:] * standard[:-1])) < 0.01
    assert np.mean(standard**4) == pytest.approx(3, abs=0.1)


@given(st.slices(60), st.slices(80), st.slices(40))
def test_any_window_gives_the_values_of_the_whole(rows, cols, bands):
    assert np.array_equal(CROWDED.read(rows, cols, bands), WHOLE[rows, cols, bands])


WHOLE = CROWDED.read()


def test_only_plume_pixels_change_and_the_truth_adds_overlaps():
    before = SCENE.read().copy()
    cube, truth = embed(SCENE, LIBRARY, CROWD, AIR)
    assert np.array_equal((cube.read() != before).any(-1), truth.plume_id > 0)
    assert np.array_equal(SCENE.read(), before) and not SCENE.plumes
    assert truth.chemicals == ("Ammonia", "SF6", "TEP")
    amounts = np.asarray(truth.column_density)
    assert set(np.unique(amounts[..., 1])) == {0, 3, 8, 11} and amounts[30, 40, 0] == 400
    assert np.array_equal(np.asarray(truth.present), amounts > 0)
    assert cube.synthetic and cube.plumes[1].temperature == 295


def test_it_pickles_and_the_seed_changes_only_the_noise():
    assert np.array_equal(pickle.loads(pickle.dumps(CROWDED)).read(), WHOLE)
    assert 0 < np.abs(embed(SCENE, LIBRARY, CROWD, AIR, seed=1)[0].read() - WHOLE).max() < 0.06


def test_embedding_in_two_steps_equals_one():
    cube, truth = embed(embed(SCENE, LIBRARY, CROWD[:1], AIR)[0], LIBRARY, CROWD[1:], AIR)
    assert np.array_equal(cube.read(), WHOLE) and truth.plume_id.max() == 3


@dataclass(eq=False)
class FlightLine:
    shape = (14_000, 512, 40)
    values_read: int = 0

    def read(self, rows, cols, bands):
        down, across = np.arange(14_000)[rows] % 59, np.arange(512)[cols] % 80
        values = SCENE.read(bands=bands)[np.ix_(down, across)]
        self.values_read += values.size
        return values


def test_a_flight_line_is_not_read():
    line = FlightLine()
    cube, truth = embed(Cube(line, BANDS), LIBRARY, [changed(BOX, centre=(13_000, 300))])
    assert cube.spectrum(13_000, 300).sum() < line.read([13_000], [300], slice(None)).sum() - 0.3
    assert line.values_read < np.prod(line.shape) / 200 and (truth.plume_id > 0).sum() == 21 * 31


def test_missing_values_and_dead_bands_stay_unusable():
    values = SCENE.read().copy()
    values[..., 20], values[30, 40, :20], values[31, 40, :20] = 0, np.nan, -9999
    values[..., 22] = (values[..., 21] + values[..., 23]) / 2
    cube, _ = embed(Cube.from_array(values, BANDS.wavelength), LIBRARY, [BOX])
    assert (
        np.isnan(cube.spectrum(30, 40)[:20]).all() and (cube.spectrum(31, 40)[:20] == -9999).all()
    )
    assert not cube.band(20).any() and cube.bad_bands == (20, 22)


@pytest.mark.parametrize("shape", [(1, 1), (1, 60), (4, 5)])
def test_tiny_cubes(shape):
    scene = simulate_scene(*shape, BANDS)
    cube, _ = embed(scene, LIBRARY, [changed(BOX, centre=(0, 0), temperature=270.0)])
    assert np.isfinite(cube.read()).all() and (cube.read() - scene.read()).min() < -0.3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"centre": (200, 60)}, "Plume 2: it covers no pixel.*60 rows and 80 columns"),
        ({"centre": (5.5, 5.5), "size": (0.5, 0.5)}, "between pixel centres"),
        ({"size": (0, 5), "name": "leak"}, r"Plume 2 \(leak\).*size"),
        ({"centre": (np.nan, 5)}, "finite"),
        ({"shape": "polygon"}, "three"),
        ({"temperature": 25.0}, "kelvin"),
        ({"chemicals": {"Ammonia": -1.0}}, "amount of Ammonia"),
        ({"chemicals": {"Amonia": 1.0}}, "Did you mean Ammonia"),
        ({"chemicals": {"Ammonia": 1.0, "NH3": 2.0}}, "Ammonia twice"),
    ],
)
def test_bad_plumes_are_named(changes, message):
    with pytest.raises(PlumelabError, match=message):
        embed(SCENE, LIBRARY, [BOX, changed(BOX, **changes)], AIR)


def test_unfit_signatures_and_cubes_are_refused():
    gas = LIBRARY["Ammonia"]
    unscaled = Library.from_signatures([replace(gas, quantitative=False)])
    short = replace(gas, wavenumber=gas.wavenumber + 2000)
    for cube, library, message in [
        (SCENE, unscaled, "no absolute scale"),
        (SCENE, Library.from_signatures([short]), "covers none of the bands"),
        (replace(SCENE, thermal=False), LIBRARY, "only in thermal radiance"),
        (Cube.from_array(np.full((60, 80, 40), np.nan), BANDS.wavelength), LIBRARY, "no valid"),
    ]:
        with pytest.raises(PlumelabError, match=message):
            embed(cube, library, [BOX])


def test_a_partial_signature_absorbs_where_it_was_measured():
    gas = LIBRARY["Ammonia"]
    kept = gas.wavenumber < 1000
    part = replace(gas, wavenumber=gas.wavenumber[kept], absorption=gas.absorption[kept])
    cube, _ = embed(SCENE, Library.from_signatures([part]), [BOX])
    whole, microns = embed(SCENE, LIBRARY, [BOX])[0].read(), BANDS.wavelength
    np.testing.assert_allclose(cube.read()[..., microns > 10.4], whole[..., microns > 10.4], 1e-5)
    np.testing.assert_allclose(
        cube.read()[..., microns < 9.6], SCENE.read()[..., microns < 9.6], 1e-4
    )
    assert "only where its spectrum was measured" in cube.notes[-1]


@pytest.mark.parametrize("path_km", [0.3, 1.0])
@pytest.mark.parametrize("amount", [300.0, 5000.0])
def test_methane_is_dimmed_by_the_airs_own(path_km, amount):
    """`simulate_plumes` puts the plume and the air together line by line."""
    library = load_library("starter")
    plume = Plume(centre=(20, 20), size=(9, 9), chemicals={"Methane": amount}, temperature=290.0)
    conditions = {"effects": ["wide_range"], "noise": 1e-5, "path_km": path_km}
    (on, truth), (off, _) = (
        simulate_plumes(library, plumes, 40, 40, 100, **conditions) for plumes in ([plume], [])
    )
    ours, _ = embed(off, library, [plume], stock_atmosphere(off.bands, 290, path_km))
    found, true = ((each.read() - off.read())[truth.plume_id > 0].mean(0) for each in (ours, on))
    assert found @ true / (true @ true) == pytest.approx(1, abs=0.05)


def test_measured_ammonia_and_sf6_come_back(shared):
    library = load_library(shared / "data" / "gases")
    plumes = [
        changed(BOX, centre=(30, 40), chemicals={"7664-41-7": 200.0}),
        changed(BOX, centre=(70, 150), chemicals={"SF6": 5.0}),
    ]
    cube, truth = embed(simulate_scene(100, 200), library, plumes)
    result = identify(cube, library, truth=truth, plume_temperature=295)
    assert result.score.mcc > 0.95
    amounts = {gas: amount.mean for each in result.plumes for gas, amount in each.amounts.items()}
    assert amounts == pytest.approx(dict(zip(truth.chemicals, (200, 5), strict=True)), rel=0.2)


def test_thick_plumes_equal_those_of_an_independent_simulator(shared, tmp_path, monkeypatch):
    """It forms the radiance at fine resolution, where embedding has only the bands to go on."""
    monkeypatch.syspath_prepend(shared / "tools")
    generator = importlib.import_module("make_scene")
    recipe = replace(generator.RECIPES["nonlinear"], shape=(40, 300), noise=0)
    generator.make_scene(recipe, tmp_path / "on")
    generator.make_scene(replace(recipe, depth=0), tmp_path / "off")
    on, off = (open_cube(tmp_path / name / "cube.hdr") for name in ("on", "off"))
    truth = read_truth(tmp_path / "on" / "truth.h5")
    with h5py.File(tmp_path / "on" / "truth.h5") as file:
        passed = file["transmittance"][:]
    air = Atmosphere(passed, (1 - passed) * planck(on.bands.wavelength, 292), 292, "known")
    pixel = tuple(np.median(np.argwhere(truth.plume_id == 7), axis=0).astype(int))
    amounts = dict(zip(truth.chemicals, truth.column_density.at(*pixel).tolist(), strict=True))
    plume = Plume(centre=pixel, size=(9, 9), chemicals=amounts, temperature=297.0)
    ours, inside = embed(off, load_library(tmp_path / "on" / "library"), [plume], air)
    error, signal = ((each.read() - on.read())[inside.plume_id > 0] for each in (ours, off))
    assert np.linalg.norm(error) < 0.05 * np.linalg.norm(signal)


def test_a_hot_source_cools_as_its_gas_thins():
    far = Plume(centre=(0, 0), size=(3, 13), chemicals={"SF6": 4.0}, temperature=295.0)
    hot = changed(far, profile="gaussian", chemicals={"Ammonia": 300.0}, source_temperature=395.0)
    cube, _ = embed(flat_scene(shape=(1, 7)), LIBRARY, [far, hot], AIR)
    for col in (0, 2, 6):
        share = np.exp(-2 * (col / 6.5) ** 2)
        layers = [(far.chemicals, 295), ({"Ammonia": 300 * share}, 295 + 100 * share**2)]
        assert np.allclose(cube.spectrum(0, col), by_quadrature(layers), atol=0.01)
