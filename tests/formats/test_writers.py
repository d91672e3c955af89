import dataclasses
import subprocess
import sys

import h5py
import numpy as np
import pytest
import rasterio
import spectral
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from plumelab.core.errors import PlumelabError, Stopped
from plumelab.core.monitor import Monitor
from plumelab.formats.cubes import open_cube, write_cube
from plumelab.formats.envi import write_envi
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster, open_raster
from plumelab.formats.truth import read_truth, write_truth
from plumelab.model.cube import Cube, Georeference
from plumelab.model.layers import Layers
from plumelab.model.truth import Truth
from tests.formats.samples import MICRONS, envi, radiance

NAMES = ["out.h5", "out.hdr", "out.tif"]
TURNED = Georeference((1.6, 1.2, 500000.0, 1.2, -1.6, 4000000.0), "EPSG:32611")


@pytest.mark.parametrize("thermal", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_round_trip(tmp_path, name, thermal):
    values = radiance(21, 21) * 100  # which inference alone would take for microflicks
    values[1, 2] = np.nan
    cube = Cube.from_array(values, MICRONS, 0.31, thermal=thermal)
    cube = dataclasses.replace(cube, bad_bands=(2, 5), synthetic=True, georeference=TURNED)
    write_cube(tmp_path / name, cube)
    again = open_cube(tmp_path / name)
    assert_array_equal(again.read(), values)
    assert_array_equal(again.bands.wavelength, MICRONS)
    assert_allclose(again.bands.fwhm, 0.31)
    assert (again.thermal, again.bad_bands, again.synthetic) == (thermal, (2, 5), True)
    assert_allclose(again.georeference.transform, TURNED.transform)
    assert rasterio.CRS.from_user_input(again.georeference.crs).to_epsg() == 32611


def test_other_software_reads_our_envi(tmp_path):
    cube = dataclasses.replace(Cube.from_array(radiance(), MICRONS), georeference=TURNED)
    header, data = write_envi(tmp_path / "out.hdr", cube)
    peer = spectral.open_image(str(header))
    assert_array_equal(peer.open_memmap(), radiance())
    assert_allclose(peer.bands.centers, MICRONS)
    with rasterio.open(data) as peer:
        assert_allclose(tuple(peer.transform)[:6], TURNED.transform)
        assert peer.crs.to_epsg() == 32611


def test_map_info_is_carried_word_for_word(tmp_path):
    words = "{UTM, 1.5, 1.5, 395784.17, 3778085.39, 2, 2, 11, North, WGS-84, rotation=-2}"
    path = envi(tmp_path, radiance(), {"map info": words})
    for name in ("out.h5", "out.tif", "out.hdr"):
        path = write_cube(tmp_path / name, open_cube(path))[0]
    assert f"map info = {words}" in path.read_text()


@pytest.mark.parametrize(("write", "name"), [(write_envi, "x.hdr"), (write_geotiff, "x.tif")])
def test_class_maps_and_awkward_names(tmp_path, write, name):
    classes = np.array([[0, 1], [np.nan, 1]])
    raster = Raster.from_array(classes, ("1,1-x}\nbands = 9",))
    write(tmp_path / name, raster, dtype="u1", nodata=255)
    again = open_raster(tmp_path / name)
    assert_array_equal(again.read()[..., 0], classes)
    assert len(again.band_names) == 1


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_overwritten_or_left_half_written(tmp_path, name):
    written = write_cube(tmp_path / name, Cube.from_array(radiance(), MICRONS))
    before = {path: path.read_bytes() for path in written}
    other, stopped = Cube.from_array(radiance(seed=1), MICRONS), Monitor()
    stopped.stop_requested = True
    with pytest.raises(PlumelabError, match="--overwrite"):
        write_cube(tmp_path / name, other)
    with pytest.raises(PlumelabError, match="is an input"):
        write_cube(tmp_path / name, open_cube(tmp_path / name), overwrite=True)
    with pytest.raises(Stopped):
        write_cube(tmp_path / name, other, overwrite=True, monitor=stopped)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", NAMES)
def test_running_out_of_room(tmp_path, name):
    resource = pytest.importorskip("resource")
    source = envi(tmp_path, radiance(40, 40))
    (folder := tmp_path / "out").mkdir()
    script = "import sys; from plumelab_app.cli.main import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, "convert", source, folder / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (130_000, 130_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(folder.iterdir())


@pytest.mark.parametrize("name", ["out.hdr", "out.tif"])
def test_a_coordinate_system_is_never_taken_for_a_path(tmp_path, name):
    (other := tmp_path / "other.prj").write_text(rasterio.CRS.from_epsg(32611).to_wkt())
    place = Georeference(TURNED.transform, str(other))
    cube = dataclasses.replace(Cube.from_array(radiance(), MICRONS), georeference=place)
    with pytest.raises(PlumelabError, match=r"coordinate system.*cannot be read"):
        write_cube(tmp_path / name, cube)


def test_truth_round_trip(tmp_path):
    amounts = np.zeros((6, 8, 3), "f4")
    amounts[1:3, 2:5, 2] = 150
    ids = (amounts[..., 2] > 0).astype("i2")
    names = ("a", "β", "c")
    truth = Truth(names, Layers.from_dense(amounts > 0), ids, Layers.from_dense(amounts))
    write_truth(tmp_path / "truth.h5", truth)
    with h5py.File(tmp_path / "truth.h5") as file:
        assert_array_equal(file["present"], amounts > 0)
    again = read_truth(tmp_path / "truth.h5")
    assert again.chemicals == names
    assert_array_equal(again.column_density, amounts)
    assert_array_equal(again.present, amounts > 0)
    assert_array_equal(again.plume_id, ids)


def test_truth_from_masks(tmp_path):
    mask = np.zeros((6, 8), bool)
    mask[0, 0] = mask[3:5, 4:6] = True
    for name in ("SF6.png", "painted.png"):
        Image.fromarray(mask).save(tmp_path / name)
    truth = read_truth(f"TEP={tmp_path / 'painted.png'}")
    assert (truth.chemicals, truth.plume_id.max()) == (("TEP",), 2)
    assert_array_equal(truth.present.plane(0), mask)
    assert read_truth(tmp_path / "SF6.png").chemicals == ("SF6",)
    assert read_truth(tmp_path).chemicals == ("SF6", "painted")
    with pytest.raises(PlumelabError, match="NAME="):
        read_truth(tmp_path / "painted.png")


def test_a_cube_is_not_a_truth_file(tmp_path):
    write_cube(tmp_path / "x.h5", Cube.from_array(radiance(), MICRONS))
    with pytest.raises(PlumelabError, match=r"x\.h5 as a truth file: it has no /chemicals"):
        read_truth(tmp_path / "x.h5")
