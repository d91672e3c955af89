import multiprocessing
import threading

import numpy as np
import pytest

import plumelab
from plumelab.physics.starter import starter_signatures
from tests.app.gui.driver import Driver
from tests.smoke.conftest import example, model, quick  # noqa: F401


@pytest.fixture
def open_window(qtbot, tmp_path):
    """Opens windows that share one home, and afterwards checks that they left nothing running."""
    threads, children = set(threading.enumerate()), set(multiprocessing.active_children())
    drivers = []

    def open_one():
        drivers.append(Driver(tmp_path / "home"))
        return drivers[-1]

    yield open_one
    for driver in drivers:
        if driver.window.isVisible():
            driver.close()
        driver.window.deleteLater()
        assert not driver.dialogs.answers, "a question that was expected was never asked"
    assert set(multiprocessing.active_children()) <= children
    ours = ("plumelab", "supervisor")
    assert not [t for t in set(threading.enumerate()) - threads if t.name.startswith(ours)]


@pytest.fixture
def app(open_window):
    return open_window()


@pytest.fixture(scope="session")
def files(two_plumes, tmp_path_factory):
    """A user's folder: a clean cube, one with two plumes, its truth, and a PNNL-style library."""
    folder = tmp_path_factory.mktemp("analyst")
    cube, _, truth = two_plumes
    plumelab.write_cube(folder / "clean.hdr", plumelab.simulate_scene(60, 96, seed=4))
    plumelab.write_cube(folder / "plumes.hdr", cube)
    plumelab.write_truth(folder / "truth.h5", truth)
    for each in starter_signatures():
        if each.name in ("Ammonia", "SF6", "DMMP"):
            (home := folder / "library" / each.name).mkdir(parents=True)
            table = np.c_[each.wavenumber, each.absorption / np.log(10)][::-1]
            np.savetxt(home / f"{each.name.upper()}_25T.TXT", table, "%.6g")
    return folder
