"""Masks that a command is given are put on the cube's grid."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_array_equal

import plumelab
from plumelab.formats.geotiff import write_geotiff
from plumelab.formats.rasters import Raster
from plumelab.model.cube import Georeference
from plumelab_app.cli.main import main


def test_a_south_up_region_and_truth(tmp_path):
    north_up = Georeference((2, 0, 500000, 0, -2, 4000000), "EPSG:32610")
    south_up = Georeference((2, 0, 500000, 0, 2, 3999920), "EPSG:32610")
    cube, mask, out = (str(tmp_path / name) for name in ("cube.tif", "mask.tif", "out.h5"))
    plumelab.write_cube(cube, replace(plumelab.simulate_scene(40, 50), georeference=north_up))
    inside = np.zeros((40, 50), bool)
    inside[2:15, 5:30] = True
    write_geotiff(mask, Raster.from_array(inside[::-1], (), south_up))
    options = ["--library", "starter", "--chemical", "SF6", "--method", "lasso", "--out", out]
    assert main(["identify", cube, *options, "--region", mask, "--truth", f"SF6={mask}"]) == 0
    result = plumelab.load_result(out)
    assert_array_equal(result.region, inside)
    assert_array_equal(result.truth.plume_id > 0, inside)
