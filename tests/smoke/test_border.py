import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster
from plumelab.smoke.images import open_image

ROWS, COLS = np.indices((64, 64))


@pytest.mark.parametrize("border", [COLS < 40, abs(ROWS - 32) + abs(COLS - 32) > 36])
def test_an_undeclared_border_is_as_a_declared_one(tmp_path, model, example, border):
    values = open_image(min(example[0].iterdir())).read().clip(1)
    values[border] = 0
    masks = []
    for name, nodata in (("declared.tif", 0), ("undeclared.tif", None)):
        write_geotiff(tmp_path / name, Raster.from_array(values), dtype="u2", nodata=nodata)
        found = model.segment(tmp_path / name)
        assert any("black border" in each for each in found.cautions) == (nodata is None)
        masks.append(found.mask)
    assert_array_equal(masks[1] == 255, border)
    assert_array_equal(*masks)


def test_shadows_and_a_dark_band_are_data():
    values = np.ones((64, 64, 3), "f4")
    values[20:40, 20:40] = values[:3, 10:13] = values[..., 0] = 0
    raster = open_image(values)
    assert_array_equal(raster.read(), values)
    assert_array_equal(raster.read(bands=slice(1)), values[..., :1])
