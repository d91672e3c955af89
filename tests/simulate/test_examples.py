import numpy as np
import pytest

from plumelab.background.atmosphere import resolve_atmosphere
from plumelab.core.errors import PlumelabError
from plumelab.formats.cubes import open_cube
from plumelab.simulate.examples import example
from plumelab.simulate.export import embed_recipe, export_example
from plumelab.simulate.plume_file import read_recipe
from plumelab.simulate.visibility import assess


@pytest.mark.parametrize(
    ("name", "shape", "candidates", "mixtures", "depths"),
    [
        ("demo", (128, 320, 85), 6, 3, (0.1, 1)),
        ("linear", (128, 700, 85), 3, 7, (0.15, 0.5)),
        ("realistic", (128, 700, 85), 5, 2, (0.1, 0.4)),
        ("nonlinear", (128, 700, 85), 3, 7, (1.2, 4)),
        ("challenge", (150, 320, 129), 8, 3, (0.08, 0.25)),
    ],
)
def test_each_example_has_its_experiments_layout(name, shape, candidates, mixtures, depths):
    made = example(name)
    cube, truth = made.embedded()
    assert cube.shape == shape and len(made.library) == candidates and not made.cube.plumes
    assert len(np.unique(np.asarray(truth.present)[truth.plume_id > 0], axis=0)) == mixtures
    for plume in made.plumes:
        seen = assess(made.cube, made.library, plume)
        assert seen.visible and depths[0] < seen.optical_depth < depths[1]


@pytest.mark.parametrize(("name", "leaks"), [("town", 3), ("skyline", 2), ("methane", 2)])
def test_field_examples_show_their_leaks_and_their_recipes_remake_them(name, leaks, tmp_path):
    made, written = example(name), export_example(name, tmp_path)
    cube, truth = made.embedded()
    assert truth.plume_id.max() == leaks and tuple(made)[2] == made.plumes
    air = resolve_atmosphere(made.cube, made.atmosphere, made.air_temperature)
    assert all(assess(made.cube, made.library, plume, air).visible for plume in made.plumes)
    clean = open_cube(tmp_path / "clean.hdr")
    again, _ = embed_recipe(clean, made.library, read_recipe(written.recipe))
    for other in (again, open_cube(written.cube)):
        assert np.allclose(other.read(), cube.read(), atol=1e-3)


def test_an_unknown_example_lists_the_others():
    with pytest.raises(PlumelabError, match="town, demo"):
        example("lineer")
