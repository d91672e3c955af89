import numpy as np
import pytest

import plumelab
from plumelab.physics.response import band_average
from plumelab.results.confusion import score


class Bench:
    """Plumes on one simulated scene, with the starter library."""

    def __init__(self):
        self.library = plumelab.load_library("starter")
        self.ground = plumelab.simulate_scene(72, 120, 64, seed=11)
        self.ammonia, self.sf6, self.dmmp = (
            self.library[name].name for name in ("ammonia", "SF6", "DMMP")
        )
        bands = self.ground.bands
        peaks = band_average(self.library.signatures, bands).max(0)
        self._peaks = dict(zip(self.library.names, peaks, strict=True))

    def plume(self, *gases, depth=0.3, centre=(30, 40), size=(21, 25), **more):
        amounts = {gas: float(depth / self._peaks[gas]) for gas in gases}
        return plumelab.Plume(centre=centre, size=size, chemicals=amounts, **more)

    def embed(self, *plumes):
        cube, truth = plumelab.embed(self.ground, self.library, list(plumes))
        return self.cube(np.array(cube.read())), truth

    def cube(self, values, thermal=True):
        bands = self.ground.bands
        return plumelab.Cube.from_array(values, bands.wavelength, bands.fwhm, thermal=thermal)

    def run(self, *plumes, **options):
        cube, truth = self.embed(*plumes)
        return plumelab.identify(cube, self.library, truth=truth, **options)

    def mcc(self, truth, result):
        return score(truth, result.chemicals, result).mcc


@pytest.fixture(scope="session")
def bench():
    return Bench()
