from dataclasses import replace

import h5py
import numpy as np
import pytest
import rasterio
import rasterio.warp
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube, position_caveat, write_cube
from plumelab.formats.geolocation import from_lonlat
from plumelab.formats.masks import read_mask
from plumelab.formats.position import pixel_size, system_name, to_lonlat, to_map
from plumelab.formats.raster import Raster
from plumelab.formats.rasters import open_raster
from plumelab.model.cube import Cube, Georeference
from plumelab.reports.exports.maps import export_map

from .samples import MICRONS, envi, listed, radiance

VALUES = radiance(40, 50)
ROWS, COLS = np.mgrid[:40, :50]
PIXEL = 2e-5  # degrees
NAMES = ("out.h5", "out.tif", "out.hdr")


def placed(tmp_path, words):
    return open_cube(envi(tmp_path, VALUES, {"map info": f"{{{words}}}"}))


def swath(west=-118.0):
    """A rolling aircraft's line, whose pixels widen towards the edges."""
    across = COLS + 0.004 * (COLS - 25) ** 2 + 3 * np.sin(ROWS / 2)
    return (west + PIXEL * across + 180) % 360 - 180, 34 - PIXEL * (ROWS + 0.2 * COLS)


def by_gdal(path, rows, cols):
    with rasterio.open(path.with_suffix(".img") if path.suffix == ".hdr" else path) as image:
        points, system = image.gcps
        how = points or image.transform
        x, y = rasterio.transform.xy(how, rows, cols)
        return rasterio.warp.transform(image.crs or system or "EPSG:4326", "EPSG:4326", x, y)


@pytest.mark.parametrize(
    ("words", "where", "metres"),
    [
        ("UTM,1,1,1640416,13779500,6,6,10,North,WGS-84,units=Feet", (-123, 37.947), 1.829),
        ("UTM,1,1,1640416,13779500,6,6,10,North,WGS84,Units = ft", (-123, 37.947), 1.829),
        ("UTM,1,1,500,4200,0.002,0.002,10,North,WGS-84,units=Km", (-123, 37.947), 2),
        ("State Plane (NAD 83),1,1,2000000,500000,2,2,403,units=Meters", (-120.5, 36.5), 2),
        ("UTM,1,1,500000,4200000,2,2,30,North,European 1950", (-3.001, 37.946), 2),
        ("UTM,21,11,500000,4200000,2,2,10,North,WGS-84,rotation=40", (-123, 37.948), 2),
    ],
)
def test_map_info_lands_where_gdal_puts_every_export(tmp_path, words, where, metres):
    cube = placed(tmp_path, words)
    corners = [0, 39], [0, 49]
    ours = to_lonlat(cube.georeference, *corners)
    assert_allclose(np.array(ours)[:, 0], where, atol=1e-3)
    assert pixel_size(cube.georeference) == pytest.approx((metres, metres), rel=1e-3)
    for name in NAMES:
        path = write_cube(tmp_path / name, cube)[0]
        assert_allclose(to_lonlat(open_cube(path).georeference, *corners), ours, 0, 1e-6)
        if name != "out.h5":
            assert_allclose(by_gdal(path, *corners), ours, 0, 1e-6)


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        ("2,2,10,North", "names no datum"),
        ("2,2,10,North,Atlantis", "Atlantis is not known"),
        ("2,2,10,North,WGS-84,units=cubits", "cubits"),
        ("2,5,10,North,WGS-84,rotation=30", "Programs differ"),
    ],
)
def test_a_doubtful_position_is_noted(tmp_path, ending, note):
    assert note in " ".join(placed(tmp_path, f"UTM,1,1,500000,4200000,{ending}").notes)


def test_names_and_ground_sizes():
    mercator = Georeference((10, 0, 0, 0, -10, 8399738), "EPSG:3857")  # at 60° north
    assert system_name(mercator) == "WGS 84 / Pseudo-Mercator (EPSG:3857)"
    assert pixel_size(mercator) == pytest.approx((5, 5), rel=0.01)
    degrees = Georeference((1e-4, 0, 0, 0, -1e-4, 60), "EPSG:4326")
    assert pixel_size(degrees) == pytest.approx((11.14, 5.58), rel=1e-3)
    local = Georeference((2, 0, 0, 0, -2, 0))
    assert pixel_size(local) is None
    with pytest.raises(PlumelabError, match="not tied"):
        to_lonlat(local, 0, 0)


@pytest.mark.parametrize(
    "grid", [(3**0.5, 2.5, 5e5, 1, -2.5 * 3**0.5, 4e6), (2, 1, 5e5, 0, -2, 4e6)]
)
def test_a_grid_that_map_info_cannot_hold(tmp_path, grid):
    place = Georeference(grid, "EPSG:32610")
    cube = replace(Cube.from_array(VALUES, MICRONS), georeference=place)
    path, corners = write_cube(tmp_path / "x.hdr", cube)[0], ([0, 39, 39], [49, 0, 49])
    assert_allclose(by_gdal(path, *corners), to_lonlat(place, *corners), 0, 1e-7)
    assert open_cube(path).georeference == place
    assert "geo points" in position_caveat(path, place)
    assert not position_caveat("x.tif", place)


@pytest.mark.parametrize("sides", [2, 4])
def test_control_points_are_used_and_carried(tmp_path, sides):
    points = [
        (row, col, -80 + 1e-4 * (col + (sides > 2) * row**2 / 100), 40 - 1e-4 * row)
        for row in np.linspace(0, 40, sides)
        for col in np.linspace(0, 50, sides)
    ]
    words = listed([value for r, c, x, y in points for value in (c + 1, r + 1, y, x)])
    path = envi(tmp_path, VALUES, {"geo points": words})
    expected = GCPTransformer([GroundControlPoint(*each) for each in points]).xy(20, 7)
    for name in NAMES:
        path = write_cube(tmp_path / name, open_cube(path))[0]
        place = open_cube(path).georeference
        assert_allclose(place.control_points, points, atol=1e-9)
        assert_allclose(to_lonlat(place, 20, 7), expected, 0, 1e-9)
    assert_allclose(to_lonlat(place.cropped(5, 3), 15, 4), expected, 0, 1e-9)


@pytest.mark.parametrize("west", [-118.0, 179.9995])
@pytest.mark.parametrize("beside", [False, True])
def test_each_pixels_latitude_and_longitude(tmp_path, west, beside):
    longitude, latitude = swath(west)
    stored = latitude.copy()
    stored[3, 20:22] = -9999
    with h5py.File(path := tmp_path / "x.hdf5", "w") as file:
        file["radiance"], file["wavelength"] = VALUES, MICRONS
        if not beside:
            file["location/lon"], file["location/lat"] = longitude, stored
    if beside:
        planes = np.dstack([stored, longitude, ROWS, ROWS])
        envi(tmp_path, planes, {"wavelength": None}, header="x.geo.hdr", data="x.geo.dat")
    cube = open_cube(path)
    assert "2 missing latitudes" in " ".join(cube.notes)
    assert len(cube.georeference.geolocation.cols) < 20
    found = np.array(to_lonlat(cube.georeference, ROWS, COLS))
    assert abs(found).max() <= 180
    assert_allclose((found - (longitude, latitude) + 180) % 360, 180, 0, PIXEL / 2)
    assert pixel_size(cube.georeference, 20, 25)[1] == pytest.approx(1.9, abs=0.1)
    for name in NAMES:
        assert open_cube(write_cube(tmp_path / name, cube)[0]).georeference == cube.georeference


def test_a_swath_is_kept_by_results_maps_and_masks(tmp_path):
    place = from_lonlat(*swath(), [])
    cube = replace(plumelab.simulate_scene(40, 50), georeference=place)
    plumelab.detect(cube, "starter", detector="ace").save(tmp_path / "r.h5")
    with h5py.File(tmp_path / "r.h5") as file:
        assert file.attrs["version"] > 2  # 0.2.0 would take the nearest affine for the position
    result = plumelab.load_result(tmp_path / "r.h5")
    path = export_map(result, "background", tmp_path / "m.tif")
    assert open_raster(path).georeference == place
    assert read_mask(path, cube.shape, place).shape == (40, 50)
    with rasterio.open(path, "r+") as image:
        points, system = image.gcps
        assert_allclose((points[0].x, points[0].y), to_map(place, 0, 0), 0, 1e-9)
        image.gcps = [GroundControlPoint(p.row - 5, p.col, p.x, p.y) for p in points], system
    assert not open_raster(path).georeference.geolocation  # stale, as after a crop

    on_map = Georeference((PIXEL / 8, 0, -118.0005, 0, -PIXEL, 34.0005), "EPSG:4326")
    east = np.tile(np.arange(800) >= 400, (100, 1))
    write_cube(tmp_path / "east.tif", Raster.from_array(east, georeference=on_map))
    mask = read_mask(tmp_path / "east.tif", cube.shape, place)
    assert_array_equal(mask, to_map(place, ROWS, COLS)[0] > -117.9995)


def test_modis_scans_overlap(tmp_path):
    sd = pytest.importorskip("pyhdf.SD")
    longitude, latitude = 10 + 0.01 * COLS, 40 - 0.01 * (ROWS // 10 * 10 + 2 * (ROWS % 10))
    file = sd.SD(str(tmp_path / "x.hdf"), sd.SDC.WRITE | sd.SDC.CREATE)
    counts = file.create("EV_1KM_Emissive", sd.SDC.UINT16, (1, 40, 50))
    counts[:] = np.ones((1, 40, 50), "u2")
    counts.band_names, counts.radiance_scales, counts.radiance_offsets = "31", [1.0], [0.0]
    for name, degrees in (("Longitude", longitude), ("Latitude", latitude)):
        file.create(name, sd.SDC.FLOAT32, (8, 10))[:] = degrees[2::5, 2::5].astype("f4")
    file.end()
    place = open_raster(tmp_path / "x.hdf").georeference
    assert_allclose(to_lonlat(place, ROWS, COLS), (longitude, latitude), 0, 0.003)


@pytest.mark.parametrize(("name", "data"), [("x.tif", "x.tif"), ("x.hdr", "x.img")])
def test_overwriting_leaves_no_stale_sidecar(tmp_path, name, data):
    write_cube(tmp_path / name, cube := Cube.from_array(VALUES, MICRONS))
    (stale := tmp_path / f"{data}.aux.xml").write_text("<GeoTransform>0,1,0,0,0,-1</GeoTransform>")
    write_cube(tmp_path / name, cube, overwrite=True)
    assert not stale.exists()


def test_a_swath_lands_where_gdal_warps_it():
    lonlat = np.array(swath(-118.0))
    west, north = lonlat[0].min(), lonlat[1].max()
    step = np.ptp(lonlat, axis=(1, 2)).max() / 200
    warped = np.full((2, 200, 200), np.nan)
    rasterio.warp.reproject(
        np.array([ROWS, COLS], float),
        warped,
        src_crs=rasterio.CRS.from_epsg(4326),
        src_geoloc_array=lonlat,
        dst_crs="EPSG:4326",
        dst_transform=rasterio.Affine(step, 0, west, 0, -step, north),
        dst_nodata=np.nan,
        resampling=rasterio.warp.Resampling.bilinear,
    )
    row, col = np.nonzero(np.isfinite(warped).all(0))
    assert len(row) > 5000
    # GDAL takes these degrees to be of the pixels' corners, and they are of their centres.
    lon, lat = to_lonlat(from_lonlat(*lonlat, []), *(warped[:, row, col] + 0.5))
    apart = np.hypot(lon - west - (col + 0.5) * step, lat - north + (row + 0.5) * step) / PIXEL
    assert apart.max() < 1
