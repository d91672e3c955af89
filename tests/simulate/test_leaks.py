import pytest

import plumelab
from tests.results.test_rates import DENSITY

FILE = """
[[plume]]
shape = "{shape}"
profile = "{profile}"
centre = [30, 45]
size = [25, 80]
leak = {{ rates = {{ ammonia = 18.0 }}, wind = {wind}, pixel_size = 2.0 }}
"""


def plumes_in(folder, shape="wind", profile="gaussian", wind=3.0):
    (path := folder / "plumes.toml").write_text(FILE.format(**locals()))
    return plumelab.read_plumes(path)


@pytest.mark.parametrize("kind", ["wind gaussian", "wind turbulent", "rectangle uniform"])
def test_the_wind_carries_the_rate_asked_for(tmp_path, kind):
    plumes = plumes_in(tmp_path, *kind.split())
    cube, truth = plumelab.embed(plumelab.simulate_scene(60, 96, 32), "starter", plumes)
    section = truth.column_density.plane(0)[:, 10:60].sum(0).mean() * 1e-6 * 2.0  # m² of pure gas
    assert section * 3.0 * DENSITY * 3600 == pytest.approx(18, rel=0.04)
    assert cube.plumes[0].leak is None
    plumelab.write_plumes(tmp_path / "again.toml", plumes)
    assert plumelab.read_plumes(tmp_path / "again.toml") == plumes


def test_a_leak_needs_a_wind(tmp_path):
    with pytest.raises(plumelab.PlumelabError, match=r"plumes.toml.*`wind`"):
        plumes_in(tmp_path, wind=0.0)
