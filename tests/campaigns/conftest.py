import pytest

from plumelab.core.monitor import Monitor
from plumelab.formats.cubes import write_cube
from plumelab.formats.libraries import load_library
from plumelab.model.plume import Plume
from plumelab.simulate.embedding import embed
from plumelab.simulate.scenes import simulate_scene


@pytest.fixture(scope="session")
def library():
    return load_library("starter").select(["SF6", "Ammonia", "TEP"])


@pytest.fixture(scope="session")
def scene():
    return simulate_scene(70, 100, 30, seed=1, built=False)


@pytest.fixture
def write_scene(library):
    def write(path, gas="SF6", seed=0):
        amount = {"SF6": 15.0, "TEP": 30.0}[gas]
        plume = Plume(centre=(20, 30), size=(11, 13), chemicals={gas: amount}, temperature=285.0)
        path.parent.mkdir(parents=True, exist_ok=True)
        cube, _ = embed(simulate_scene(50, 70, 30, seed, built=False), library, [plume])
        write_cube(path, cube, overwrite=True)
        return path

    return write


@pytest.fixture
def when_past():
    """A monitor that stops a campaign, or calls `action`, once a share of its jobs is done."""

    class Trigger(Monitor):
        def __init__(self, share, action=None):
            self.share, self.action, self.fired = share, action, False

        def progress(self, stage, fraction=None):
            if not self.fired and (fraction or 0) >= self.share:
                self.fired = True
                if self.action:
                    self.action()
                else:
                    self.stop_requested = True

    return Trigger
