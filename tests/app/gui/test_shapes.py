import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumelab.model.plume import Region
from plumelab.simulate.regions import outline, region_mask
from plumelab_app.gui.state import shapes

numbers = st.floats(10, 40)
regions = st.builds(
    Region,
    shape=st.sampled_from(["rectangle", "ellipse", "wind"]),
    centre=st.tuples(numbers, numbers),
    size=st.tuples(numbers, numbers),
    angle=st.floats(-180, 180),
)
regions |= regions.map(lambda region: shapes.as_shape(region, "polygon"))


@given(regions)
def test_a_grip_left_where_it_is_changes_nothing(region):
    for grip in shapes.grips(region, zoom=2):
        assert outline(grip.pull(grip.point)) == pytest.approx(outline(region), abs=0.1)


@given(regions, st.tuples(st.floats(-500, 500), st.floats(-500, 500)))
def test_a_shape_cannot_be_dragged_off_the_image(region, by):
    assert region_mask(shapes.moved(region, by, (50, 60)), (50, 60)).any()


@given(regions)
def test_what_can_be_clicked_is_what_is_embedded(region):
    mask = region_mask(region, (50, 50))[::3, ::3]
    hit = [[shapes.contains(region, (r, c)) for c in range(0, 50, 3)] for r in range(0, 50, 3)]
    assert np.count_nonzero(mask != hit) <= 0.1 * mask.sum() + 2


def test_resizing_a_turned_shape_keeps_the_opposite_corner():
    region = Region(centre=(20, 20), size=(10, 20), angle=30)
    _, anchor, _, _, corner = shapes.grips(region, zoom=1)
    _, moved_anchor, _, _, moved = shapes.grips(corner.pull((25, 45)), zoom=1)
    assert moved_anchor.point == pytest.approx(anchor.point, abs=0.02)
    assert moved.point == pytest.approx((25, 45), abs=0.02)


def test_wind_blows_along_the_drag():
    points = outline(shapes.spanning("wind", (40, 10), (10, 50)))
    assert (points[0] + points[-1]) / 2 == pytest.approx((40, 10), abs=0.1)
