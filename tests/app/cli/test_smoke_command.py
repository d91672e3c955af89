"""`plumelab smoke`."""

import shutil

import numpy as np
import pytest
from PIL import Image

from plumelab import smoke
from plumelab.formats.envi import write_envi
from plumelab.formats.rasters import Raster, open_raster
from plumelab_app.cli.main import main

QUICK = "--pixels", 1000, "--generations", 0, "--no-interactions"


def plumelab(*words):
    return main(["smoke", *map(str, words)])


@pytest.fixture
def folders(tmp_path):
    assert plumelab("example", "--out", tmp_path, "--count", 5, "--size", 48) == 0
    return tmp_path / "images", tmp_path / "masks"


def test_fit_predict_score(folders, tmp_path, capsys):
    images, masks = folders
    model, out = tmp_path / "model", tmp_path / "new/out"
    assert plumelab("fit", images, masks, "--out", model, *QUICK) == 0
    assert not smoke.load_model(model).training.settings.interactions
    assert plumelab("predict", model, images, "--out", out) == 0
    pairs = ((smoke.read_labels(m), smoke.read_labels(out / m.name)) for m in masks.iterdir())
    overlap = smoke.PixelCounts.pooled(smoke.PixelCounts.of(*pair) for pair in pairs).iou
    assert overlap > 0.7
    capsys.readouterr()
    assert plumelab("score", model, images, masks, "--out", tmp_path / "scores.csv") == 0
    assert f"{overlap:.3f}" in capsys.readouterr().out
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 6


def test_formats_give_the_same_masks(model, example, tmp_path):
    values = open_raster(next(example[0].iterdir())).read()
    (images := tmp_path / "images").mkdir()
    Image.fromarray(values.astype(np.uint8)).save(images / "picture.png")
    write_envi(images / "cube.hdr", Raster.from_array(values))
    model.save(tmp_path / "model")
    assert plumelab("predict", tmp_path / "model", images, "--out", tmp_path / "out") == 0
    for name in ("picture.tif", "cube.tif"):
        assert (smoke.read_labels(tmp_path / "out" / name) == model.segment(values).mask).all()


def write_granule(path, image):
    """Seven solar and two thermal bands in MODIS's 1 km layout, with its flags for bad data."""
    sd = pytest.importorskip("pyhdf.SD")
    counts = np.rint(image.transpose(2, 0, 1).clip(0, 1.5) / 5e-5 + 300).astype(np.uint16)
    counts[:, :2] = 65535  # missing scans
    counts[5, ::2] = 65531  # band 6's dead detectors
    file = sd.SD(str(path), sd.SDC.WRITE | sd.SDC.CREATE)
    for name, bands, kind, part in [
        ("EV_250_Aggr1km_RefSB", "1,2", "reflectance", counts[:2]),
        ("EV_500_Aggr1km_RefSB", "3,4,5,6,7", "reflectance", counts[2:7]),
        ("EV_1KM_Emissive", "21,22", "radiance", counts[7:]),
    ]:
        dataset = file.create(name, sd.SDC.UINT16, part.shape)
        dataset[:], dataset.band_names = part, bands
        setattr(dataset, f"{kind}_scales", [5e-5] * len(part))
        setattr(dataset, f"{kind}_offsets", [300.0] * len(part))
    file.end()


def test_modis_granules_are_fitted_and_segmented(tmp_path, capsys):
    images, masks, unseen, out = (tmp_path / name for name in ("images", "masks", "unseen", "out"))
    for seed, folder in enumerate([images, images, images, unseen]):
        image, labels = smoke.simulate_image(60, 50, 9, seed=seed)
        name = f"MOD021KM.A2024200.18{seed}0.061"
        for each in (folder, masks):
            each.mkdir(exist_ok=True)
        write_granule(folder / f"{name}.hdf", image)
        Image.fromarray(labels * 255).save(masks / f"{name}_mask.png")
    assert plumelab("fit", images, masks, "--out", tmp_path / "model", *QUICK) == 0
    assert "often missing: band 6." in capsys.readouterr().out
    assert plumelab("predict", tmp_path / "model", unseen, "--out", out) == 0
    found = smoke.read_labels(out / f"{name}.tif")
    assert (found[:2] == 255).all() and (found[2:] != 255).all()
    assert smoke.PixelCounts.of(labels, found).iou > 0.7


def test_bad_pairs_are_named_and_the_rest_is_fitted(folders, tmp_path, capsys):
    images, masks = folders
    (masks / "simulated-01.tif").unlink()
    Image.new("L", (9, 7)).save(masks / "simulated-02.tif")
    Image.new("L", (48, 48)).save(images / "grey.png")
    shutil.copy(masks / "simulated-03.tif", masks / "grey.tif")
    assert plumelab("fit", images, masks, "--out", tmp_path / "model", *QUICK) == 1
    errors = capsys.readouterr().err
    assert "simulated-01.tif has no mask" in errors
    assert "simulated-02.tif has 7 rows and 9 columns, but the image has 48 and 48" in errors
    assert "grey.png has 1 band, but the rest of the set has 3" in errors
    assert len(smoke.load_model(tmp_path / "model").training.images) == 3


def test_one_class_is_refused(folders, tmp_path, capsys):
    for mask in folders[1].iterdir():
        Image.new("L", (48, 48)).save(mask)
    assert plumelab("fit", *folders, "--out", tmp_path / "model") == 1
    errors = capsys.readouterr().err
    assert "simulated-01.tif" in errors and "one class only" in errors
    assert not (tmp_path / "model").exists()


def test_an_input_is_never_replaced(folders, capsys):
    assert plumelab("fit", *folders, "--out", folders[1] / "simulated-01.tif", "--overwrite") == 1
    assert "is an input" in capsys.readouterr().err
