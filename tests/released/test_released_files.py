"""Files that each release wrote, from its own simulator, still open whole. Never remake them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import plumelab
from plumelab import smoke
from plumelab.campaigns.sweep_file import load_sweep, save_sweep
from plumelab.formats.rasters import open_raster
from plumelab.physics.starter import _AREA_PER_STRENGTH, _Band
from plumelab.project.file import load_project, save_project
from plumelab.project.recovery import Recovery
from plumelab.project.scene import Scene, open_reference
from plumelab.simulate.plume_file import read_recipe
from plumelab.smoke.store import Store

WRITTEN_IN = "/old/survey"
LEAK = plumelab.Plume(
    name="leak",
    shape="ellipse",
    centre=(9, 10),
    size=(7, 9),
    chemicals={"SF6": 20},
    temperature=285,
)
# The starter library's bands up to 0.2.0.
EARLIER_SF6 = [
    (947.9, 400, 0.8, 6, 0.33),
    (946.2, 450, 2, 7, 0.33),
    (943.5, 250, 4, 8, 0.33),
    (930, 45, 3, 7, 0.33),
    (991, 9, 4, 12, 0.3),
    (870, 3, 4, 12, 0.3),
]

RELEASES = sorted(path.name for path in Path(__file__).parent.glob("*.*.*/"))
SINCE_0_2 = pytest.mark.parametrize("release", RELEASES[1:])


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def folder(release, tmp_path):
    return shutil.copytree(Path(__file__).with_name(release), tmp_path / "survey")


def contents(path):
    """Every dataset and attribute, with JSON decoded, read without Plumelab."""

    def of(item):
        found = {f"@{key}": value for key, value in item.attrs.items()}
        if isinstance(item, h5py.Group):
            return found | {name: of(member) for name, member in item.items()}
        value = item[()]
        return found | {"": json.loads(value) if isinstance(value, bytes) else value}

    with h5py.File(path) as file:
        return of(file)


def assert_kept(old, new, folder, where=""):
    """`new` holds all of `old`. It may hold more, and its paths may have moved to `folder`."""
    if isinstance(old, dict):
        for key in old.keys() - {"@version"}:
            assert key in new, f"{where}/{key}"
            assert_kept(old[key], new[key], folder, f"{where}/{key}")
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair, folder, where)
    elif isinstance(old, str) and old.startswith(WRITTEN_IN):
        assert new == old or Path(new) == folder / Path(old).relative_to(WRITTEN_IN), where
    else:
        assert_array_equal(new, old, where)


@pytest.mark.parametrize(
    ("name", "load", "save"),
    [
        ("sbims.h5", plumelab.load_result, plumelab.Result.save),
        ("survey.plumelab", load_project, save_project),
        ("sweep.h5", load_sweep, save_sweep),
        ("truth.h5", plumelab.read_truth, lambda truth, path: plumelab.write_truth(path, truth)),
    ],
)
def test_saving_again_loses_nothing(folder, name, load, save):
    save(load(folder / name), folder / "again.h5")
    assert_kept(contents(folder / name), contents(folder / "again.h5"), folder)


@SINCE_0_2
@pytest.mark.parametrize("name", ["auto.h5", "batch/cube.h5", "recovery/run-6669727374.h5"])
def test_saving_plumes_again_loses_nothing(folder, name):
    plumelab.load_result(folder / name).save(folder / "again.h5")
    stored = contents(folder / name)
    stored.pop("@batch_stamp_1", None)
    assert_kept(stored, contents(folder / "again.h5"), folder)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_version_1_gains_verdicts_and_its_limits_stay_untested(folder):
    result = plumelab.load_result(folder / "auto.h5")
    result.save(folder / "again.h5")
    assert np.isnan(contents(folder / "again.h5")["detection_limit"][""]).all()
    for each in (
        result,
        plumelab.load_result(folder / "again.h5"),
        load_project(folder / "survey.plumelab").results["first"],
        Recovery(folder / "recovery").read()[0].results["first"],
    ):
        assert [plume.verdict for plume in each.plumes] == ["unidentified", "named"]
        text = plumelab.result_summary(each)
        assert "Ammonia (modelled): not detected above 45" in text and text.count("above") == 1
        assert "These limits were computed and not tested" in text and "19 times" not in text
        assert "does not record which of the library's gases were left out" in text


@SINCE_0_2
def test_a_batch_knows_an_earlier_releases_files(folder):
    library = plumelab.load_library("starter").select(["SF6", "Ammonia"])
    earlier = (folder / "batch" / "cube.h5").read_bytes()
    for status in ("done", "reused"):
        (row,) = plumelab.run_batch([folder / "cube.hdr"], library, folder / "batch", processes=0)
        assert (row.status, row.error) == (status, "")
    assert [path.read_bytes() for path in folder.glob("batch/plumelab-*/cube.h5")] == [earlier]


def test_a_sampler_carries_on(folder):
    earlier = plumelab.load_result(folder / "sbims.h5")
    options = {"chemicals": earlier.chemicals, "resume": earlier, "max_sweeps": 40}
    with pytest.raises(plumelab.PlumelabError, match="starter library"):
        plumelab.identify(folder / "cube.hdr", "starter", **options)
    starter = plumelab.load_library("starter")
    wavenumber = starter["SF6"].wavenumber
    sf6 = sum(band[1] * _Band(*band).shape(wavenumber) for band in EARLIER_SF6) * _AREA_PER_STRENGTH
    library = plumelab.Library.from_signatures(
        [replace(starter["SF6"], absorption=sf6), starter["Ammonia"]]
    )
    later = plumelab.identify(folder / "cube.hdr", library, **options)
    before, after = (each.traces["log likelihood"] for each in (earlier, later))
    assert after.size > before.size
    assert_array_equal(after[tuple(map(slice, before.shape))], before)


def test_a_project_finds_its_inputs(folder):
    work = load_project(folder / "survey.plumelab")
    cube, reference = open_reference(work.project.cube)
    assert reference == work.project.cube
    scene = Scene.of(work.project, cube, plumelab.load_library(*work.project.library_paths))
    assert scene.region().sum() == np.count_nonzero(~scene.allowed_background()) == 11 * 13
    assert set(scene.truth().chemicals) == {"SF6", *work.project.plumes[0].chemicals}
    named = next(plume for plume in work.results["first"].plumes if plume.identified)
    assert named.mixtures[0].chemicals == ("SF6",)
    assert work.sweeps[0].curve("amf", -5).rate.tolist() == [0, 1]


def test_unsaved_work(folder):
    work, saved_as = Recovery(folder / "recovery").read()
    stored = json.loads((folder / "recovery/project.json").read_bytes())
    assert_kept(stored["project"], msgspec.to_builtins(work.project), folder)
    assert list(work.results) == [run["id"] for run in stored["runs"]]
    assert saved_as.name == "survey.plumelab"


def test_a_plume_file(folder, release):
    recipe = read_recipe(folder / "plumes.toml")
    assert recipe.plumes == (LEAK,)
    assert (recipe.embedding.plumelab_version, list(recipe.embedding.signatures)) == (
        release,
        ["SF6"],
    )


def test_cubes(folder):
    whole = plumelab.open_cube(folder / "cube.hdr")
    rows, cols, bands = whole.shape
    assert (rows, cols, bands) in ((20, 28, 12), (28, 40, 24))
    stored = np.fromfile(folder / "cube.img", "<f4").reshape(rows, bands, cols).transpose(0, 2, 1)
    assert_array_equal(whole.read(), stored)
    for name in ("corner.h5", "corner.tif"):
        corner = plumelab.open_cube(folder / name)
        assert_array_equal(corner.read(), stored[:2, :3])
        assert_array_equal(corner.bands.wavelength, whole.bands.wavelength)
        assert_allclose(corner.bands.fwhm, whole.bands.fwhm)
        assert (corner.thermal, corner.synthetic, corner.bad_bands) == (True, True, (2,))


@SINCE_0_2
def test_maps(folder):
    result = plumelab.load_result(folder / "auto.h5")
    assert_array_equal(open_raster(folder / "amounts.tif").read(), result.column_density)
    assert_array_equal(open_raster(folder / "plume-id.hdr").read()[..., 0], result.plume_id)


def test_a_smoke_model_gives_the_answer_it_gave(folder):
    model = smoke.load_model(path := folder / "smoke-model.json")
    model.save(again := folder / "again.json")
    stored, saved = (json.loads(each.read_bytes()) | {"version": 0} for each in (path, again))
    assert_kept(stored, saved, folder)
    with np.load(folder / "smoke-answer.npz") as answer:
        found = model.segment(answer["image"])
        assert_allclose(found.log_odds, answer["log_odds"], rtol=1e-3, atol=1e-3)
        assert np.mean(found.mask == answer["mask"]) > 0.99


def test_a_smoke_workspace(folder):
    store = Store(folder / "workspace")
    (entry,) = store.entries
    assert store.image_path(entry).samefile(folder / "workspace/image.png")
    with Image.open(next(folder.glob("workspace/smoke-labels/*.png"))) as painted:
        assert_array_equal(store.labels(entry, (32, 32)), painted)
        clear, smoky = np.bincount(np.ravel(painted))
    assert (entry.use, entry.smoke, entry.clear) == ("train", smoky, clear)
