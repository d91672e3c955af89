import numpy as np
import pytest

import plumelab
from plumelab.background.artefacts import find_artefacts
from plumelab.background.repair import RepairedData
from plumelab.background.usable import UsableData

NOISE = 0.01


@pytest.fixture(scope="module")
def sound():
    """A scene with a small plume, which must never be taken for damage."""
    library = plumelab.load_library("starter")
    plume = plumelab.Plume(centre=(30, 30), size=(5, 2), chemicals={library["SF6"].name: 30.0})
    cube, _ = plumelab.embed(plumelab.simulate_scene(90, 120, 40, seed=2), library, [plume])
    return plumelab.Cube.from_array(np.array(cube.read()), cube.bands.wavelength)


def inspect(sound, values):
    data = UsableData(plumelab.Cube.from_array(values, sound.bands.wavelength))
    artefacts = find_artefacts(data)
    return artefacts, RepairedData(data, artefacts)


def test_a_sound_cube_has_no_damage(sound):
    assert not find_artefacts(UsableData(sound))


def test_hot_pixels_are_found_exactly_and_mended(sound):
    values, hot = sound.read().copy(), np.zeros(sound.shape[:2], bool)
    for row, col, bands, gain in (
        (0, 0, 3, 1.1),
        (40, 41, 20, 0.5),
        (40, 42, 7, 9),
        (89, 60, ..., 2),
    ):
        values[row, col, bands] *= gain
        hot[row, col] = True
    artefacts, repaired = inspect(sound, values)
    assert np.array_equal(artefacts.hot_mask, hot)
    assert artefacts.report(corrected=False) == ["Hot pixels left out: 4."]
    error = np.abs(repaired.read() - sound.read())
    assert not error[~hot].any() and error[:89].max() < 10 * NOISE and error.max() < 0.5


@pytest.mark.parametrize("along_rows", [False, True])
def test_stripes_are_levelled_and_dead_detectors_filled(sound, along_rows):
    values = sound.read().copy()
    lines = values if along_rows else values.swapaxes(0, 1)
    lines[10, :, 5] += 0.15
    lines[50, :, 22] = 0
    lines[70] *= 1.03
    artefacts, repaired = inspect(sound, values)
    stripes, others = (artefacts.rows, artefacts.columns)[:: 1 if along_rows else -1]
    assert stripes.marked == 3 and not stripes.widespread and others is None
    whole = repaired.read()
    assert np.quantile(np.abs(whole - sound.read()), 0.9999) < 8 * NOISE
    assert np.allclose(repaired.read(slice(45, 72), slice(9, 55)), whole[45:72, 9:55], atol=1e-5)


def test_a_pattern_in_every_column_is_removed(sound):
    pattern = np.random.default_rng(0).normal(0, 3 * NOISE, sound.shape[1:]).astype(np.float32)
    artefacts, repaired = inspect(sound, sound.read() + pattern)
    assert artefacts.columns.widespread > 1
    assert (repaired.read() - sound.read())[~artefacts.hot_mask].std() < 0.5 * pattern.std()


def test_known_gas_is_kept_out_of_the_pattern(sound):
    pattern = np.random.default_rng(0).normal(0, 3 * NOISE, sound.shape[1:]).astype(np.float32)
    values, gas = sound.read() + pattern, np.zeros(sound.shape[:2], np.float32)
    gas[:50, 70:76] = 1

    def offsets(values):
        data = UsableData(plumelab.Cube.from_array(values, sound.bands.wavelength))
        return find_artefacts(data, gas=gas).columns.offsets[70:76, 20]

    without = offsets(values)
    values[..., 20] -= 2 * NOISE * gas
    assert np.abs(offsets(values) - without).max() < 0.1 * NOISE
