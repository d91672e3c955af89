import os
from pathlib import Path

import pytest
from hypothesis import settings

import plumelab

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=5000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Third-party files and reference values that may not be redistributed with the project."""
    if not SHARED.is_dir():
        pytest.skip("the shared folder is absent")
    return SHARED


@pytest.fixture(scope="session")
def two_plumes():
    """A small simulated scene: (cube, library, truth), with ammonia left and SF6 right."""
    library = plumelab.load_library("starter").select(["ammonia", "SF6", "DMMP"])
    ammonia, sf6 = (library[name].name for name in ("ammonia", "SF6"))
    plumes = [
        plumelab.Plume(centre=(20, 25), size=(13, 15), chemicals={ammonia: 900.0}),
        plumelab.Plume(centre=(38, 70), size=(11, 17), chemicals={sf6: 12.0}),
    ]
    cube, truth = plumelab.embed(plumelab.simulate_scene(60, 96, seed=4), library, plumes)
    return cube, library, truth


@pytest.fixture(scope="session")
def two_plumes_on_disk(two_plumes, tmp_path_factory):
    """The arguments that give a command that scene."""
    cube, library, truth = two_plumes
    folder = tmp_path_factory.mktemp("two-plumes")
    plumelab.write_cube(folder / "cube.hdr", cube)
    plumelab.write_truth(folder / "truth.h5", truth)
    chosen = [word for name in library.names for word in ("--chemical", name)]
    return [
        str(folder / "cube.hdr"),
        "--library",
        "starter",
        *chosen,
        "--truth",
        str(folder / "truth.h5"),
    ]
