"""Files written by other software, against other software's readers."""

import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.formats.masks import read_mask
from plumelab.formats.rasters import open_raster
from plumelab.model.library import peak

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize(
    ("name", "shortest", "divisor"),
    [
        ("envi/AV320250308t200738_rdn.img", 0.38975, 1),
        ("envi/caltech_425_7_7_nm", 0.37686, 1),
        ("envi/corn-kernel-hyperspectral.raw", 0.366551, 1),
        ("envi/envi_wl_implicit_um.bsq", 0.4, 1),
        ("envi/example2.img", 1e4 / 3999.7, 1),
        ("envi/image.dat", 0.37819, 65535),
        ("envi/toy.bil", 0.42216, 1),
        ("envi/4_noimage_agg256.dat", None, 1),
        ("geotiff/caltech_4_100_150_nm_epsg4087.tif", 0.47202, 1),
    ],
)
def test_rasters_agree_with_gdal(shared, name, shortest, divisor):
    path = shared / "data/cubes" / name
    raster = open_raster(path)
    with rasterio.open(path) as peer:
        expected = peer.read(masked=True).astype(float).filled(np.nan).transpose(1, 2, 0)
        assert_allclose(raster.read(), expected / divisor, rtol=1e-6)
        if not peer.transform.is_identity:
            assert_allclose(raster.georeference.transform, tuple(peer.transform)[:6])
    if shortest:
        assert open_cube(path).bands.wavelength[0] == pytest.approx(shortest, rel=1e-5)


def test_containers(shared):
    folder = shared / "data/cubes"
    with h5py.File(folder / "hdf5/ex.h5") as file:
        counts = file["SJER/Reflectance/Reflectance_Data"][()]
    assert_allclose(open_cube(folder / "hdf5/ex.h5").read(), counts / 1e4, rtol=1e-6)
    with h5py.File(emit := next(folder.glob("hdf5/EMIT*"))) as file:
        stored = file["reflectance"][()]
    assert_array_equal(open_raster(emit).read(), np.where(stored == -9999, np.nan, stored))
    with h5py.File(newer := folder / "matlab/Sandiego.mat") as file:
        assert_array_equal(open_raster(newer).read(), file["hsi"][()].T)
        assert_array_equal(read_mask(newer), file["hsi_gt"][()].T > 0)
    older = folder / "matlab/an_hsi_img_for_tgt_det_demo.mat"
    arrays = scipy.io.loadmat(older)
    order = np.argsort(arrays["wavelengths"][:, 0])
    assert_array_equal(open_cube(older).read(), arrays["hsi_sub"][..., order])


def test_files_that_are_not_cubes(shared):
    for name, cause in (("not_envi/max_iv.hdr", "not an ENVI"), ("envi/speclib.sli", "library")):
        with pytest.raises(PlumelabError, match=cause):
            open_cube(shared / "data/cubes" / name)
    assert len(load_library(shared / "data/cubes/envi/speclib.sli")) == 7


def test_images_and_masks(shared):
    folder = shared / "data/masks-and-images"
    for path in folder.glob("burn-scars/*/*/*.tif"):
        with rasterio.open(path) as peer:
            assert_array_equal(
                open_raster(path).read(), peer.read().transpose(1, 2, 0).astype("f4")
            )
    for path in folder.glob("himawari-smoke/*.nc"):
        raster = open_raster(path)
        kelvin = raster.read()[..., raster.band_names.index("tmpr_b14")]
        assert 180 < np.nanmin(kelvin) < np.nanmax(kelvin) < 400


def test_gases(shared):
    import jcamp

    folder = shared / "data/gases"
    library = load_library(folder)
    assert (len(library), library.skipped) == (16, ())
    for path in folder.glob("nist/*.jdx"):
        peer, signature = jcamp.readfile(path), library.with_source(path.stem, "NIST")[path.stem]
        assert_allclose(signature.wavenumber, peer["x"])
        assert_allclose(signature.absorption, np.log(10) * peer["y"], rtol=1e-6)
    text = load_library(folder / "pnnl/Ammonia_anhydrous/NH3_25T.TXT")["Ammonia_anhydrous"]
    assert_allclose(peak(text), peak(library["ammonia"]), rtol=1e-4)
    # Two laboratories measured acetone, so their absolute scales check each other.
    assert_allclose(*map(peak, library.sources("acetone")), rtol=0.05)
    sections = np.array(
        (next(folder.glob("hitran/*")).read_text().split("\n", 1)[1]).split(), float
    )
    assert_allclose(library["carbon disulfide"].absorption, sections * 2.4794e15, rtol=1e-4)
