"""Masks as people save them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from plumelab import smoke
from plumelab.core.errors import PlumelabError
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster
from plumelab.model.cube import Georeference
from plumelab.smoke.images import open_image

TRUTH = np.zeros((32, 48), np.uint8)
TRUTH[8:24, 16:32] = 1
PARTLY = TRUTH.copy()
PARTLY[:4] = 255


def indexed(labels, colours):
    picture = Image.frombytes("P", labels.shape[::-1], labels.astype("u1").tobytes())
    picture.putpalette(colours)
    return picture


def coded(labels, clear, smoky, unknown=0):
    return np.select([labels == 0, labels == 1], [clear, smoky], unknown)


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        *[(TRUTH, codes) for codes in [(0, 1), (0, 255), (-1, 1), (0, 65535), (0, 7)]],
        *[(PARTLY, (0, 1, fill)) for fill in (255, np.nan, -1, -9999, 65535)],
        (PARTLY, (0, 255, 128)),
    ],
)
def test_codings(labels, codes):
    assert_array_equal(smoke.read_labels(coded(labels, *codes)), labels)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("grey.png", Image.fromarray(TRUTH * 255)),
        ("bits.png", Image.fromarray(TRUTH > 0)),
        ("rgb.png", Image.fromarray(TRUTH * 255).convert("RGB")),
        ("rgba.png", Image.fromarray(TRUTH * 255).convert("RGBA")),
        ("black on white.png", indexed(TRUTH, [255, 255, 255, 0, 0, 0])),
        ("red on green.png", indexed(TRUTH, [0, 255, 0, 255, 0, 0])),
        ("red.png", Image.fromarray(TRUTH[..., None] * np.uint8([128, 0, 0]))),
        ("lossy.jpg", Image.fromarray(TRUTH * 255).convert("RGB")),
    ],
)
def test_pictures(tmp_path, name, picture):
    picture.save(tmp_path / name)
    assert_array_equal(smoke.read_labels(tmp_path / name), TRUTH)


def test_the_void_index_is_unknown(tmp_path):
    indexed(PARTLY, [0, 0, 0, 128, 0, 0, *[0] * 759, 224, 224, 192]).save(tmp_path / "voc.png")
    assert_array_equal(smoke.read_labels(tmp_path / "voc.png"), PARTLY)


def test_labels_are_put_on_their_images_grid(tmp_path):
    def write(name, values, step, top):
        place = Georeference((30, 0, 500000, 0, step, top), "EPSG:32610")
        return write_geotiff(tmp_path / name, Raster.from_array(values, (), place))[0]

    labels = np.tri(6, 8, dtype="u1")
    image = write("image.tif", labels + 5, -30, 4200000)
    south_up, far = write("a.tif", labels[::-1], 30, 4199820), write("b.tif", labels, -30, 4300000)
    assert_array_equal(smoke.LabelledImage(image, south_up).open()[1], labels)
    with pytest.raises(PlumelabError, match=r"b\.tif lies elsewhere"):
        smoke.LabelledImage(image, far).open()


def test_other_arrays_in_a_masks_file_are_not_read_as_labels(tmp_path):
    np.savez(tmp_path / "named.npz", smoke_mask=TRUTH, valid=np.ones_like(TRUTH))
    assert_array_equal(smoke.read_labels(tmp_path / "named.npz"), TRUTH)
    np.savez(tmp_path / "unnamed.npz", TRUTH, np.ones_like(TRUTH))
    with pytest.raises(PlumelabError, match=r"unnamed\.npz holds several images"):
        smoke.read_labels(tmp_path / "unnamed.npz")


def test_soft_edges_are_cut_halfway():
    ramp = np.clip(np.arange(-200, 500, 5), 0, 255)[None]
    assert_array_equal(smoke.read_labels(ramp), ramp > 127)


def test_a_no_data_tag_is_unknown_unless_told_otherwise(tmp_path):
    write_geotiff(path := tmp_path / "m.tif", Raster.from_array(TRUTH), dtype="u1", nodata=0)
    assert_array_equal(smoke.read_labels(path), coded(TRUTH, 255, 1))
    assert_array_equal(smoke.read_labels(path, coding=smoke.MaskCoding(no_data="clear")), TRUTH)


@pytest.mark.parametrize("codes", [(1, 2, 1), (0, 1, 2), (0, 2, 3)])
def test_ambiguous_values_are_asked_about(codes):
    values = coded(PARTLY, *codes)
    with pytest.raises(PlumelabError, match="--smoke-value"):
        smoke.read_labels(values)
    labels = smoke.read_labels(values, coding=smoke.MaskCoding(smoke=(codes[1],)))
    assert_array_equal(labels, PARTLY == 1)


def test_two_colours_are_not_merged():
    colours = np.where(TRUTH[..., None], [255, 0, 0], [0, 255, 0])
    with pytest.raises(PlumelabError, match="several colours"):
        smoke.read_labels(colours)


def folders(tmp_path, masks):
    for kind in ("images", "masks"):
        (tmp_path / kind).mkdir()
    for name, mask in masks.items():
        Image.fromarray(TRUTH).save(tmp_path / "images" / f"{name[0]}.png")
        Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "masks" / name)
    return tmp_path / "images", tmp_path / "masks"


@pytest.mark.parametrize("codes", [(0, 1, 255), (0, 255, 128)])
def test_unknown_is_settled_for_the_whole_folder(tmp_path, codes):
    smoke_free = coded(PARTLY, 0, 0, 255)
    masks = {"a.png": coded(smoke_free, *codes), "b_mask.tif": coded(PARTLY, *codes)}
    items = smoke.labelled_images(*folders(tmp_path, masks))
    assert_array_equal([item.open()[1] for item in items], [smoke_free, PARTLY])


def test_mixed_codings_are_asked_about(tmp_path):
    with pytest.raises(PlumelabError, match=r"a\.png marks pixels with 1, but .*b\.png with 255"):
        smoke.labelled_images(*folders(tmp_path, {"a.png": TRUTH, "b.png": TRUTH * 255}))


def test_images_and_masks_may_share_a_folder(tmp_path):
    for name in ("a.png", "a_mask.png", "b.png"):
        Image.fromarray(TRUTH).save(tmp_path / name)
    first, second = smoke.labelled_images(tmp_path, tmp_path)
    assert first.mask.name == "a_mask.png"
    with pytest.raises(PlumelabError, match=r"b\.png has no mask"):
        second.open()


def test_himawari_labels_are_not_among_its_predictors(shared):
    folder = shared / "data/masks-and-images/himawari-smoke"
    items = smoke.labelled_images(folder, folder)
    assert open_image(items[0].image).band_names == (*(f"rtoa_b{n}" for n in "12345"), "tmpr_b14")
    shares = [np.mean(item.open()[1] == 1) for item in items]
    assert shares == pytest.approx([0.0090, 0.1250], abs=1e-4)
