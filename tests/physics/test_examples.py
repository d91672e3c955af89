import numpy as np
import pytest

from plumelab.errors import PlumelabError
from plumelab.physics.examples import example
from plumelab.physics.visibility import assess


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


def test_an_unknown_example_lists_the_others():
    with pytest.raises(PlumelabError, match="demo, linear"):
        example("lineer")
