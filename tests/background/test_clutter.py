import numpy as np
import pytest

from plumelab.background.cells import cells_of
from plumelab.background.clutter import estimate_clutter
from plumelab.background.usable import UsableData
from plumelab.model.cube import Cube


def test_averaging_removes_the_noise_but_not_the_ground():
    rng, bands = np.random.default_rng(0), 20
    noise, material = np.linspace(0.01, 0.03, bands), 0.05 * np.sin(np.arange(bands))
    fields = rng.normal(size=(6, 6, 1)).repeat(40, 0).repeat(40, 1)
    values = 9 + fields * material + noise * rng.normal(size=(240, 240, bands))
    values[rng.random((240, 240)) < 0.01] = np.nan
    cells = cells_of(UsableData(Cube.from_array(values, np.linspace(8, 12, bands))))
    clutter = estimate_clutter(cells, cells.pool)
    for pixels in (1, 16, 64):
        true = fields.var() * np.outer(material, material) + np.diag(noise**2) / pixels
        whitening = clutter.whitening(pixels)
        # The model errs on the wide side, since it allows for some clutter in every mode.
        ratios = np.linalg.eigvalsh(whitening.T @ true @ whitening)
        assert 0.75 < ratios.min() < ratios.max() < 1.2
    assert clutter.denoised(material) == pytest.approx(material, abs=1e-3)


def test_a_small_background_mask_on_a_large_cube_still_gives_the_noise():
    values = np.random.default_rng(0).standard_normal((1000, 1000, 6), "f4") * 0.01 + 9
    allowed = np.zeros((1000, 1000), bool)
    allowed[40:72, 80:112] = True
    cells = cells_of(UsableData(Cube.from_array(values, np.linspace(8, 12, 6))), allowed=allowed)
    whitening = estimate_clutter(cells, cells.pool).whitening()
    assert np.linalg.eigvalsh(1e-4 * whitening.T @ whitening) == pytest.approx(1, abs=0.2)
