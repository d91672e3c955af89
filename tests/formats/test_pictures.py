import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.masks import read_mask
from plumelab.formats.rasters import open_raster, raster_files
from plumelab.formats.truth import read_truth
from plumelab.model.cube import Georeference
from tests.formats.samples import MICRONS, envi, listed, radiance, save

TRANSFORM = (2.0, 0.0, 500000.0, 0.0, -2.0, 4000000.0)
COLOURS = np.random.default_rng(0).integers(0, 256, (40, 50, 3), dtype="u1")
DISC = np.hypot(*np.ogrid[-20:20, -25:25]) < 12


def geotiff(path, values, names=(), **profile):
    rows, cols, bands = values.shape
    place = {"transform": rasterio.Affine(*TRANSFORM), "crs": "EPSG:32611"}
    with rasterio.open(
        path, "w", "GTiff", cols, rows, bands, dtype=values.dtype, **place, **profile
    ) as file:
        file.write(values.transpose(2, 0, 1))
        if names:
            file.descriptions = names
    return path


@pytest.mark.parametrize(
    "profile",
    [
        {"compress": "lzw", "tiled": True},
        {"interleave": "band", "blockysize": 1},
        {"bigtiff": "yes"},
        {"tiled": True, "blockxsize": 16, "blockysize": 16, "endianness": "big"},
        {"tiled": True, "blockxsize": 16, "blockysize": 16, "interleave": "band"},
    ],
)
def test_geotiff(tmp_path, profile):
    values = radiance(40, 30)
    values[1, 2], values[3, 4] = np.nan, -9999
    names = [f"{1000 * each:.1f} Nanometers" for each in MICRONS]
    cube = open_cube(geotiff(tmp_path / "x.tif", values, names, nodata=-9999, **profile))
    values[3, 4] = np.nan
    assert_array_equal(cube.read(), values)
    part = slice(None, 2, -7), slice(1, None, 3), slice(4, 9, 2)
    for each in (part, np.s_[9:35, 14:19, :], np.s_[:, :, 20:], np.s_[39:, 29:, ::-1]):
        assert_array_equal(cube.read(*each), values[each])
    assert_allclose(cube.bands.wavelength, MICRONS)
    assert (cube.georeference.transform, cube.georeference.crs) == (TRANSFORM, "EPSG:32611")


@pytest.mark.parametrize("interleave", ["band", "pixel"])
def test_unwritten_tiles_are_missing(tmp_path, interleave):
    values = np.random.default_rng(0).integers(1, 999, (40, 50, 3), "i2")
    values[16:32] = -1
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    path = geotiff(tmp_path / "x.tif", values, nodata=-1, interleave=interleave, **tiles)
    assert_array_equal(open_raster(path).read(), np.where(values < 0, np.nan, values))


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("interleave", ["band", "pixel"])
def test_truncated_geotiff(tmp_path, interleave, tiled):
    path = geotiff(tmp_path / "x.tif", radiance(256, 256), interleave=interleave, tiled=tiled)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(PlumelabError, match=r"x\.tif"):
        open_raster(path).read()


def test_tiff_with_an_envi_header(tmp_path):
    save(tmp_path / "x.hdr", f"ENVI\nfile type = TIFF\nwavelength = {listed(MICRONS)}\n")
    assert_allclose(open_cube(geotiff(tmp_path / "x.tif", radiance())).bands.wavelength, MICRONS)


def test_a_fourth_band_of_data_is_not_alpha(tmp_path):
    values = np.dstack([COLOURS, COLOURS[..., 0]])
    assert_array_equal(open_raster(geotiff(tmp_path / "x.tif", values)).read(), values)


@pytest.mark.parametrize("name", ["x.png", "x.bmp", "x.tif"])
def test_colour_pictures(tmp_path, name):
    Image.fromarray(COLOURS).save(tmp_path / name)
    raster = open_raster(tmp_path / name)
    assert_array_equal(raster.read(), COLOURS)
    assert raster.georeference is None


def test_transparent_pixels_are_missing(tmp_path):
    Image.fromarray(np.dstack([COLOURS, DISC.astype("u1") * 255])).save(tmp_path / "x.png")
    expected = np.where(DISC[..., None], COLOURS, np.nan)
    assert_array_equal(open_raster(tmp_path / "x.png").read(), expected)


def test_world_file(tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / "x.png")
    save(tmp_path / "x.pgw", "2\n0\n0\n-2\n500001\n3999999\n")
    assert open_raster(tmp_path / "x.png").georeference.transform == TRANSFORM


def test_virtual_rasters_are_not_followed(tmp_path):
    source = f"<SimpleSource><SourceFilename>{geotiff(tmp_path / 'other.tif', COLOURS)}"
    band = f'<VRTRasterBand band="1">{source}</SourceFilename></SimpleSource></VRTRasterBand>'
    save(tmp_path / "x.tif", f'<VRTDataset rasterXSize="50" rasterYSize="40">{band}</VRTDataset>')
    with pytest.raises(PlumelabError, match="known format"):
        open_raster(tmp_path / "x.tif")


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.tif"])
def test_truncated_pictures(tmp_path, name):
    Image.fromarray(COLOURS).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PlumelabError, match=name):
        open_raster(path).read()


def test_a_folder_lists_each_image_once(tmp_path):
    envi(tmp_path, radiance())
    for name in ("a.tif", "a.hdr", "a.tif.aux.xml", "b.PNG", "b.pgw", "._b.png", "notes.txt"):
        save(tmp_path / name, "x")
    assert [path.name for path in raster_files(tmp_path)] == ["a.tif", "b.PNG", "x.hdr"]


def indexed(path, indices, colours, **options):
    image = Image.frombytes("P", indices.shape[::-1], indices.astype("u1").tobytes())
    image.putpalette(colours)
    image.save(path, **options)


def soft_edged_greys(path):
    """As an optimiser stores them: the palette is in no order of brightness."""
    greys = np.where(DISC, 255, np.arange(50))
    indexed(path, 255 - greys, np.repeat(np.arange(256)[::-1], 3).tolist())


WHITE, BLACK, RED = [255] * 3, [0] * 3, [255, 0, 0]
MASKS = {
    "one bit.png": lambda path: Image.fromarray(DISC).save(path),
    "ones.png": lambda path: Image.fromarray(DISC.astype("u1")).save(path),
    "red.png": lambda path: Image.fromarray(DISC[..., None] * np.uint8([200, 0, 0])).save(path),
    "layer.png": lambda path: Image.fromarray(DISC[..., None] * np.uint8([0, 0, 0, 255])).save(
        path
    ),
    "red on white.png": lambda path: indexed(path, DISC, WHITE + RED),
    "black on white.png": lambda path: indexed(path, DISC, WHITE + BLACK),
    "black on white.bmp": lambda path: indexed(path, DISC, WHITE + BLACK),
    "indexed layer.png": lambda path: indexed(path, ~DISC, RED + WHITE, transparency=1),
    "void.png": lambda path: indexed(path, np.where(DISC, 1, 255 * np.eye(40, 50)), RED * 256),
    "soft.png": soft_edged_greys,
    "ringing.jpg": lambda path: Image.fromarray(DISC.astype("u1") * 255).save(path),
    "unknown.tif": lambda path: geotiff(
        path, np.where(DISC, 1, 255).astype("u1")[..., None], nodata=255
    ),
    "x.npy": lambda path: np.save(path, DISC),
    "beside a cube.npz": lambda path: np.savez(path, cube=radiance(40, 50), gt=DISC),
    "x.csv": lambda path: np.savetxt(path, DISC, "%d", ","),
    "x.hdr": lambda path: envi(path.parent, DISC.astype("u1")[..., None], {"wavelength": None}),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks(tmp_path, name):
    MASKS[name](tmp_path / name)
    assert_array_equal(read_mask(tmp_path / name, (40, 50)), DISC)


def test_one_of_several_masks_and_the_wrong_size(tmp_path):
    np.savez(path := tmp_path / "x.npz", inside=DISC, outside=~DISC)
    with pytest.raises(PlumelabError, match=r"x\.npz:NAME"):
        read_mask(path)
    assert_array_equal(read_mask(f"{path}:outside"), ~DISC)
    with pytest.raises(PlumelabError, match=r"40 rows and 50 columns.* 50 and 40"):
        read_mask(f"{path}:outside", (50, 40))


def test_an_indexed_image_keeps_its_colours(tmp_path):
    indexed(tmp_path / "x.png", DISC, WHITE + RED)
    assert_array_equal(open_raster(tmp_path / "x.png").read(), np.array([WHITE, RED])[DISC * 1])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["x.jpg", "x.png", "x.tif"])
def test_exif_orientation(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    options = {"quality": 100, "subsampling": 0} if name == "x.jpg" else {}
    Image.fromarray(COLOURS).save(path := tmp_path / name, exif=exif, **options)
    shown = Image.fromarray(COLOURS)
    shown.getexif()[274] = orientation
    expected, raster = np.asarray(ImageOps.exif_transpose(shown)), open_raster(path)
    assert raster.shape == expected.shape
    for window in (np.s_[:, :], np.s_[3:30:4, 5:], np.s_[::-2, 20:2:-3], np.s_[7:7, :1]):
        assert_allclose(raster.read(*window), expected[window], atol=6 if name == "x.jpg" else 0)


LOPSIDED = np.roll(DISC, (5, -9), (0, 1))
UTM = Georeference(TRANSFORM, "EPSG:32610")


def placed(path, mask, transform, crs=UTM.crs):
    profile = {"height": len(mask), "width": mask.shape[1], "count": 1, "dtype": "uint8"}
    with rasterio.open(
        path, "w", crs=crs, transform=rasterio.Affine(*transform), **profile
    ) as file:
        file.write(mask.astype("u1"), 1)
    return path


@pytest.mark.parametrize(
    ("mask", "transform", "crs"),
    [
        (LOPSIDED[::-1], (2, 0, 500000, 0, 2, 3999920), UTM.crs),
        (LOPSIDED.repeat(3, 0).repeat(2, 1), (1, 0, 500000, 0, -2 / 3, 4000000), UTM.crs),
        (np.pad(LOPSIDED, ((3, 0), (4, 9))), (2, 0, 499992, 0, -2, 4000006), None),
        (LOPSIDED, (2, 0, 500001, 0, -2, 3999999), UTM.crs),
        (LOPSIDED[:, ::-1], (-2, 0, 500100, 0, -2, 14000000), "EPSG:32710"),
    ],
    ids=["south up", "finer", "larger", "half a pixel", "another system"],
)
def test_a_mask_is_put_on_the_images_grid(tmp_path, mask, transform, crs):
    path = placed(tmp_path / "ammonia.tif", mask, transform, crs)
    assert_array_equal(read_mask(path, (40, 50), UTM), LOPSIDED)
    for named in (path, f"SF6={path}", tmp_path):
        assert_array_equal(read_truth(named, (40, 50), UTM).plume_id, LOPSIDED)


@pytest.mark.parametrize(
    ("east", "crs", "covered"),
    [(600000, UTM.crs, "0"), (500050, UTM.crs, "1,000"), (500000, "EPSG:32611", "0")],
)
def test_a_mask_of_another_place_is_refused(tmp_path, east, crs, covered):
    path = placed(tmp_path / "x.tif", DISC, (2, 0, east, 0, -2, 4000000), crs)
    with pytest.raises(PlumelabError, match=f"covers {covered} of the image's 2,000 pixels"):
        read_mask(path, (40, 50), UTM)
