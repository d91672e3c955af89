import json
import sqlite3
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import spectral
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer
from rasterio.warp import transform

from plumelab.core.errors import PlumelabError
from plumelab.formats.geolocation import from_lonlat
from plumelab.model.cube import Georeference
from plumelab.model.layers import Layers
from plumelab.reports.exports import export_all, export_map, export_plumes
from plumelab.results.result import InputFile
from tests.reports.made_up import ODD_NAMES, UTM, blank, surveyed, with_plumes


def geojson(result, folder):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    path = export_plumes(result, folder / "plumes.geojson")
    return json.loads(path.read_text("utf-8"), parse_constant=refuse)


def signed_area(ring):
    x, y = (np.array(ring) - ring[0]).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


@pytest.mark.parametrize(("name", "data"), [("map.tif", "map.tif"), ("map.hdr", "map.img")])
def test_gdal_finds_the_values_where_the_cube_was(tmp_path, name, data):
    result = with_plumes(georeference=UTM)
    result.analysed[0] = False
    export_map(result, "column-density", tmp_path / name)
    expected = np.asarray(result.column_density)
    expected[0] = np.nan
    with rasterio.open(tmp_path / data) as image:
        np.testing.assert_array_equal(image.read().transpose(1, 2, 0), expected)
        assert image.crs.to_epsg() == 32631 and image.transform[:6] == UTM.transform
        assert image.descriptions == result.chemicals


def test_pixels_not_analysed_are_missing_rather_than_clear(tmp_path):
    result = with_plumes(georeference=UTM)
    result.analysed[:2] = False
    with rasterio.open(export_map(result, "present", tmp_path / "map.tif")) as image:
        first = image.read(1, masked=True)
    assert first.mask.sum() == 120 and first.sum() == 200


def test_odd_names_cannot_break_an_envi_header(tmp_path):
    result = with_plumes(("a}\nlines = 1", *ODD_NAMES[1:]), synthetic=True)
    image = spectral.envi.open(str(export_map(result, "present", tmp_path / "map.hdr")))
    assert image.shape == (40, 60, 3) and len(image.metadata["band names"]) == 3
    assert image.metadata["synthetic"] == "1"


def test_a_large_library_exports_only_the_gases_found(tmp_path):
    result = with_plumes([f"gas {place}" for place in range(500)], georeference=UTM)
    with rasterio.open(export_map(result, "column-density", tmp_path / "map.tif")) as image:
        assert image.descriptions == ("gas 0", "gas 1")


def test_geojson_is_in_degrees_with_the_findings_attached(tmp_path):
    collection = geojson(with_plumes(georeference=UTM), tmp_path)
    named, unknown = collection["features"]
    ((ring,),) = named["geometry"]["coordinates"]
    assert "crs" not in collection and ring[0] == ring[-1] and signed_area(ring) > 0
    # The plume's top-left corner is on that crossing, and it is 40 m wide and 20 m high.
    np.testing.assert_allclose(np.min(ring, 0), (3, -20 / 0.9996 / 110_574), atol=1e-7)
    np.testing.assert_allclose(np.max(ring, 0), (3 + 40 / 0.9996 / 111_319.5, 0), atol=1e-7)
    assert named["properties"]["ammonia mean_ppm_m"] == 140
    assert unknown["properties"]["gases"] is None


def test_a_plume_across_the_antimeridian_is_cut(tmp_path):
    pacific = Georeference((10.0, 0.0, 833_800.0, 0.0, -10.0, 1000.0), "EPSG:32660")
    polygons = geojson(with_plumes(georeference=pacific), tmp_path)["features"][0]["geometry"]
    longitudes = [np.array(outer)[:, 0] for (outer,) in polygons["coordinates"]]
    assert sorted(round(each.mean()) for each in longitudes) == [-180, 180]
    assert all(np.ptp(each) < 0.01 for each in longitudes)


def test_without_a_crs_there_is_no_geometry_to_be_taken_for_degrees(tmp_path):
    present = np.random.default_rng(2).random((40, 60, 3)) < (0.7, 0.1, 0)
    collection = geojson(replace(blank(), present=Layers.from_dense(present)), tmp_path)
    assert collection["plumelab"]["coordinates"].startswith("pixels")
    areas, holes = {}, 0
    for feature in collection["features"]:
        assert feature["geometry"] is None and "crs" not in collection
        polygons = feature["local_geometry"]["coordinates"]
        assert all(signed_area(outer) > 0 for outer, *_ in polygons)
        holes += sum(len(polygon) - 1 for polygon in polygons)
        rings = (ring for polygon in polygons for ring in polygon)
        areas[feature["properties"]["gases"]] = sum(map(signed_area, rings))
    first, second = present[..., 0], present[..., 1]
    assert holes and areas == {
        "ammonia": (first & ~second).sum(),
        "ethylene": (second & ~first).sum(),
        "ammonia + ethylene": (first & second).sum(),
    }


def read(path, layer):
    """GDAL's reading of a layer: its system, the bounds of each feature, and its fields."""
    about, _, _, fields = pyogrio.raw.read(path, layer=layer)
    bounds = pyogrio.read_bounds(path, layer=layer)[1].T
    return about["crs"], bounds, dict(zip(about["fields"], fields, strict=True))


BENT = tuple(
    (row, col, 5e5 + 2 * col + row**2 / 50, 4e6 - 2 * row + col**2 / 90)
    for row in (0, 20, 40)
    for col in (0, 30, 60)
)


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "kml"])
@pytest.mark.parametrize(
    "place",
    [
        Georeference((1.8, 0.9, 385e3, 0.9, -1.8, 3745e3), "EPSG:32611"),
        Georeference((6.0, 0.0, 6.5e6, 0.0, -6.0, 1.8e6), "EPSG:2229"),
        Georeference((2e-5, 0.0, 241.0, 0.0, -2e-5, -33.0), "EPSG:4326"),
        Georeference((2.0, 0.0, 5e5, 0.0, -2.0, 4e6), "EPSG:32633", (), BENT),
    ],
    ids=["turned", "feet", "east of 180", "control points"],
)
def test_gdal_finds_sources_and_outlines_where_it_puts_their_pixels(tmp_path, place, suffix):
    def degrees(rows, cols):
        x, y = np.reshape(place.transform, (2, 3)) @ [cols, rows, np.ones(len(rows))]
        if place.control_points:
            points = [GroundControlPoint(*each) for each in BENT]
            x, y = GCPTransformer(points).xy(rows, cols, offset="ul")
        longitude, latitude = transform(place.crs, "EPSG:4326", x, y)
        return np.transpose([(np.array(longitude) + 180) % 360 - 180, latitude])

    path = export_plumes(surveyed(georeference=place), tmp_path / f"plumes.{suffix}")
    one_layer = suffix == "geojson"
    crs, outlines, _ = read(path, 0 if one_layer else "outlines")
    _, sources, _ = read(path, 0 if one_layer else "sources")
    corners = degrees([5, 5, 15, 15], [10, 30, 10, 30])
    assert crs == "EPSG:4326" and len(outlines) == 2 + one_layer
    np.testing.assert_allclose(outlines[0], [*corners.min(0), *corners.max(0)], rtol=0, atol=1e-7)
    np.testing.assert_allclose(sources[-1, :2], degrees([10], [10.5])[0], rtol=0, atol=1e-7)


def test_an_outline_follows_a_swath_that_wanders(tmp_path):
    def degrees(rows, cols):
        return 10 + 1e-4 * (cols + 3 * np.sin(rows / 3)), 50 - 1e-4 * rows

    rows, cols = np.mgrid[:40, :60]
    result = surveyed(georeference=from_lonlat(*degrees(rows, cols), []))
    outline, _, source = geojson(result, tmp_path)["features"]
    ((ring,),) = outline["geometry"]["coordinates"]
    apart = np.abs(np.array(ring) - degrees(9.5, 29.5)).max(1)  # the middle of a straight side
    assert apart.min() < 2e-5
    np.testing.assert_allclose(
        source["geometry"]["coordinates"], degrees(9.5, 10), rtol=0, atol=2e-5
    )


def test_a_geopackage_keeps_odd_text_and_says_what_was_not_found(tmp_path):
    gas = 'a" REAL); DROP TABLE outlines; --'
    path = export_plumes(surveyed((gas, "b", "c"), georeference=None), tmp_path / "a.gpkg")
    _, bounds, fields = read(path, "outlines")
    assert bounds[0].tolist() == [10, 5, 30, 15] and fields[f"{gas} rate_kg_h"][0] == 13
    assert (fields["plume_name"][0], fields["review"][0]) == (ODD_NAMES[0], "doubtful")
    with sqlite3.connect(path) as database:
        about = [text for (text,) in database.execute("SELECT text FROM about")]
    assert {"Analyst: Plume 3: rejected", "c: not detected above 14 ppm·m"} <= set(about)


def test_kml_shows_the_analysts_words_as_text_and_needs_degrees(tmp_path):
    root = ElementTree.parse(export_plumes(surveyed(), tmp_path / "a.kml"))
    mark = root.find(".//{*}Placemark")
    assert ODD_NAMES[0] in mark.findtext("{*}name")
    assert "&lt;b&gt;&amp;amp;" in mark.findtext("{*}description")
    with pytest.raises(PlumelabError, match="needs latitude and longitude"):
        export_plumes(with_plumes(), tmp_path / "b.kml")
    assert [path.name for path in tmp_path.iterdir()] == ["a.kml"]


def test_nothing_found_is_an_empty_collection(tmp_path):
    assert geojson(blank(georeference=UTM), tmp_path)["features"] == []
    assert not len(read(export_plumes(blank(georeference=UTM), tmp_path / "a.gpkg"), "outlines")[1])


def test_no_export_replaces_the_cube(tmp_path):
    (cube := tmp_path / "flight.img").write_bytes(b"radiance")
    result = with_plumes(cube_files=(InputFile(str(cube), 8, ""),))
    with pytest.raises(PlumelabError, match="is an input"):
        export_map(result, "present", tmp_path / "flight.hdr", overwrite=True)
    assert cube.read_bytes() == b"radiance"


def test_a_clash_stops_a_folder_export_before_it_writes(tmp_path):
    (tmp_path / "plumes.geojson").write_text("mine")
    with pytest.raises(PlumelabError, match="already exists"):
        export_all(with_plumes(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["plumes.geojson"]
