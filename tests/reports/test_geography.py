import numpy as np
import pytest

from plumelab.model.cube import Georeference
from plumelab.reports.drawing.page import drawn
from plumelab.reports.figures import Figure, Map
from plumelab.reports.geography import Geography
from plumelab.reports.tables import TABLES
from tests.reports.made_up import UTM, surveyed

EAST_UP = Georeference((0.0, -2.0, 500_000.0, -2.0, 0.0, 0.0), "EPSG:32631")


@pytest.mark.parametrize(
    ("geography", "text"),
    [
        (Geography(UTM), "100 m · 037° · 50.0 pixels"),
        (Geography(EAST_UP), "100 m · 127° · 50.0 pixels"),
        # At 60° north Mercator's metres are twice the ground's.
        (
            Geography(Georeference((2, 0, 0, 0, -2, 8.4e6), "EPSG:3857")),
            "50.1 m · 037° · 50.0 pixels",
        ),
        (
            Geography(Georeference((1e-3, 0, 179.99, 0, -1e-3, 0), "EPSG:4326")),
            "5.54 km · 037° · 50.0 pixels",
        ),
        (Geography(None, 0.5), "25 m · 50.0 pixels"),
        (Geography(Georeference((2, 0, 0, 0, -2, 0), "nonsense")), "50.0 pixels"),
    ],
)
def test_the_ruler_measures_the_ground(geography, text):
    assert geography.measure_text((40, 0), (0, 30)) == text


def test_tables_give_coordinates():
    result = surveyed()
    for name in ("plumes", "rates"):
        table = TABLES[name].build(result)
        first, *_, last = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
        assert (first["Source map x"], first["Source map y"]) == (500_001, -10)
        assert first["Source longitude"] == pytest.approx(3 + 1 / 0.9996 / 111_319.5, abs=1e-8)
        assert last["Source latitude"] is None and "UTM zone 31N" in table.note
    assert all("Latitude" in TABLES[name].build(result).columns for name in ("amounts", "rejected"))


@pytest.mark.parametrize(
    ("place", "shape", "north"),
    [(UTM, (100, 150), (0, 1)), (EAST_UP, (100, 150), (-1, 0)), (UTM, (600, 150), (-1, 0))],
    ids=["north up", "east up", "laid on its side"],
)
def test_a_maps_bar_arrow_and_ticks_are_true(place, shape, north):
    page = drawn(Figure([Map(np.ones(shape), "K", geography=Geography(place))]))
    axes = page.axes[0]
    arrow, bar = page.artists
    step = np.subtract(*arrow._posA_posB[::-1]) * page.get_size_inches()
    np.testing.assert_allclose(step / np.hypot(*step), north, atol=0.01)
    ends = (bar.get_transform() - axes.transData).transform(bar.get_xydata())[:, 0]
    (stated,) = (text.get_text() for text in page.texts if text.get_text().endswith(" m"))
    assert 2 * np.ptp(ends) == pytest.approx(float(stated[:-2]))
    assert axes.get_xticklabels()
    for label in axes.get_xticklabels():
        point = (label.get_position()[0], axes.get_ylim()[0])[:: 1 if shape[0] > 300 else -1]
        figure, side = label.get_text().split("°\u00a0")
        true = Geography(place).degrees(*point)[side in "NS"]
        assert abs(true) == pytest.approx(float(figure), abs=1e-6)
