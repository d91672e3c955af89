import pickle
import tracemalloc

import numpy as np
import pytest
import spectral

import plumelab
from plumelab import Cube, PlumelabError, Region, look
from plumelab.physics.atmosphere import stock_atmosphere
from plumelab.physics.planck import planck

MICRONS = np.linspace(8, 12, 21)


@pytest.fixture(scope="module")
def cube():
    random = np.random.default_rng(0)
    fields = random.normal(size=(30, 40, 4)).cumsum(0).cumsum(1) * [0.05, 0.02, 0.01, 0.005]
    noise = random.normal(size=(30, 40, 21)) * np.linspace(0.005, 0.05, 21)
    values = 9 + fields @ random.normal(size=(4, 21)) / 4 + noise
    return Cube.from_array(values.astype("f4"), MICRONS)


def assert_equal_but_for_sign(ours, theirs):
    signs = np.sign((ours * theirs).sum((0, 1)))
    np.testing.assert_allclose(ours * signs, theirs, atol=1e-3 * theirs[..., -1].std())


def test_components_equal_spectral_pythons(cube, monkeypatch):
    strips = [slice(start, start + 6) for start in range(0, 30, 6)]
    monkeypatch.setattr("plumelab.look.components._strips", lambda cube: strips)
    values = cube.read().astype(float)
    found = spectral.mnf(spectral.calc_stats(values), spectral.noise_from_diffs(values))
    assert_equal_but_for_sign(look.mnf(cube, 5).read(), found.reduce(values, num=5).real)
    theirs = spectral.principal_components(values).reduce(num=5).transform(values).real
    assert_equal_but_for_sign(look.principal_components(cube, 5).read(), theirs)


def test_fill_and_bad_bands_stay_out_of_the_components(cube):
    values = cube.read().copy()
    values[3, 4], values[5, 6, 2], values[..., 7] = -9999, np.nan, 0
    ours = look.mnf(Cube.from_array(values, MICRONS), 1).read()[..., 0]
    assert np.argwhere(np.isnan(ours)).tolist() == [[3, 4], [5, 6]]
    known = np.isfinite(ours)
    assert abs(np.corrcoef(ours[known], look.mnf(cube, 1).read()[known, 0])[0, 1]) > 0.99


def test_classes_are_the_materials_from_dark_to_bright():
    random, true = np.random.default_rng(1), np.arange(60)[None].repeat(30, 0) // 20
    materials = np.array([[9], [8], [10]]) + 0.2 * random.normal(size=(3, 21))
    values = materials[true] + 0.02 * random.normal(size=(30, 60, 21))
    classes = look.class_map(Cube.from_array(values, MICRONS), 3).read()[..., 0]
    np.testing.assert_array_equal(classes, np.array([2, 1, 3])[true])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(B3 - b1) / (b3 + b1)", lambda b: (b[2] - b[0]) / (b[2] + b[0])),
        ("-b1^2 + 2^-1 * b2 - 1 - 2", lambda b: -(b[0] ** 2) + 0.5 * b[1] - 3),
        ("b1 / 2 / 4 + 2 ** 3 ** .5e0", lambda b: b[0] / 8 + 2 ** (3**0.5)),
        ("um(10.05) - cm(1250)", lambda b: b[10] - b[0]),
        ("where(b1 > 9, log(b2), 4)", lambda b: np.where(b[0] > 9, np.log(b[1]), 4)),
        ("max(b3, 9)", lambda b: b[2].clip(9)),
        ("(b1 > 9) - (b2 > 9)", lambda b: 1.0 * (b[0] > 9) - (b[1] > 9)),
        ("bt(b11)", lambda b: 1438.777 / np.log1p(1191.043 / b[10])),
        ("b1 + 9^9^9^9", lambda b: b[0] * np.nan),
    ],
)  # fmt: skip
def test_arithmetic(cube, formula, expected):
    ours = look.band_arithmetic(cube, formula).read()[..., 0]
    np.testing.assert_allclose(ours, expected(np.moveaxis(cube.read(), 2, 0)), 1e-5, 1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        *("", "3", "b0", "b22", "b1 +", "(b1", "b1 b2", "um(3)", "um(b1)", "bt(2)", "min(b1)"),
        *("b1.real", "b1[0]", "print(b1)", "lambda: b1", "b1 if b2 else b3", "b1 + ٣"),
        *("(" * 30 + "b1" + ")" * 30, "-" * 400 + "b1", "b1+" * 200 + "b1"),
    ],
)
def test_what_is_not_a_formula_is_refused(cube, formula):
    with pytest.raises(PlumelabError):
        look.band_arithmetic(cube, formula)


def test_temperature_and_emissivity_of_known_ground():
    random, microns = np.random.default_rng(2), np.linspace(7.9, 12.6, 90)
    bands = plumelab.Bands.from_centres(microns)
    air, sky = stock_atmosphere(bands, 290), stock_atmosphere(bands, 275, 6).path_radiance
    kelvin = 300 + 0.5 * random.normal(size=(50, 60)).cumsum(1)
    true = np.full((50, 60, 90), 0.985)
    true[:12] -= 0.2 * np.exp(-(((microns - 8.9) / 0.4) ** 2))  # quartz sand
    leaving = true * planck(microns, kelvin[..., None]) + (1 - true) * sky
    seen = leaving * air.transmittance + air.path_radiance + 0.01 * random.normal(size=true.shape)
    cube = Cube.from_array(seen, microns)
    assert np.abs(look.surface_temperature(cube).read()[..., 0] - kelvin).max() < 1.5
    assert np.abs(look.brightness(cube, 19).read()[..., 0] - kelvin)[:12].min() > 4
    window = (microns > 8.5) & (microns < 12)
    errors = (look.emissivity(cube).read() - true)[..., window]
    assert np.abs(errors[:12].mean((0, 1))).max() < 0.04


def test_a_view_is_saved_in_place_and_pickles(cube, tmp_path):
    place = plumelab.Georeference((2, 0, 500_000, 0, -2, 4_000_000), "EPSG:32611")
    view = look.mnf(plumelab.as_cube(cube.read(), wavelengths=MICRONS, georeference=place), 3)
    for name in ("mnf.tif", "mnf.hdr"):
        pickle.loads(pickle.dumps(view.remembering())).save(tmp_path / name)
        stored = plumelab.open_raster(tmp_path / name)
        np.testing.assert_allclose(stored.read(), view.read(), atol=1e-4)
        assert stored.georeference.transform == pytest.approx(place.transform)
        assert stored.band_names[2].startswith("MNF 3")
    colours = look.bands(cube, 9, 4, 0).figure(clip=0).values
    green = cube.band(4)
    np.testing.assert_allclose(colours[..., 1], (green - green.min()) / np.ptp(green), atol=1e-5)


def test_memory_does_not_grow_with_the_cube(cube):
    class Long:
        shape = 300_000, 40, 21

        def read(self, rows, cols, bands):
            return cube.read()[np.arange(300_000)[rows] % 30][:, cols, bands]

    tracemalloc.start()
    look.mnf(Cube(Long(), cube.bands)).read(slice(0, None, 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * np.prod(Long.shape) / 10


def test_regions_profiles_and_histograms(cube):
    values, box = cube.read().astype(float), Region(centre=(10, 20), size=(5, 7))
    inside, mask = values[8:13, 17:24].reshape(-1, 21), np.eye(30, 40, dtype=bool)
    regions = {"box": box, "diagonal": mask, "outside": Region(centre=(-9, -9), size=(3, 3))}
    rows = look.region_statistics(look.bands(cube, 4), regions).rows
    band = inside[:, 4]
    assert rows[0][1:6] == pytest.approx(
        (band.mean(), band.std(ddof=1), band.min(), band.max(), 35)
    )
    assert rows[2][5] == 0 and np.isnan(rows[2][1])
    np.testing.assert_allclose(look.region_spectra(cube, regions).lines[1].y, values[mask].mean(0))

    line = look.profile(look.bands(cube, 4), (32, 32), (0, 0)).lines[0]
    np.testing.assert_allclose(line.y, [*[np.nan] * 3, *values[mask][::-1, 4]])
    assert line.x[-1] == pytest.approx(32 * 2**0.5)

    counts = look.histogram(look.bands(cube, 4)).lines[0]
    assert np.average(counts.x, weights=counts.y) == pytest.approx(values[..., 4].mean(), abs=2e-3)
