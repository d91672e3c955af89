import os
import time
from dataclasses import fields, replace

import h5py
import numpy as np
import pytest

from plumelab import (
    CannotResume,
    Cube,
    Monitor,
    PlumelabError,
    identify,
    load_result,
    open_cube,
    write_cube,
)
from plumelab.methods.problem import Problem
from plumelab.methods.table import METHODS
from plumelab.model.cube import ArraySource
from plumelab.model.layers import Layers
from plumelab.runs.provenance import describe_file


class StopAfter(Monitor):
    def __init__(self, sweeps):
        self.left = sweeps

    def trace(self, rows):
        self.left -= next(iter(rows.values())).shape[1]
        self.stop_requested = self.left <= 0


def assert_same(first, second):
    for name in (
        "present",
        "inclusion",
        "most_probable",
        "coefficients",
        "column_density",
        "scores",
    ):
        if isinstance(getattr(first, name), Layers):
            np.testing.assert_array_equal(*(np.asarray(getattr(r, name)) for r in (first, second)))
    np.testing.assert_equal(first.traces, second.traces)
    assert (first.convergence, first.plumes) == (second.convergence, second.plumes)


@pytest.mark.parametrize("method", METHODS)
def test_a_result_is_the_same_on_one_thread_and_after_a_file(two_plumes, method, tmp_path):
    cube, library, truth = two_plumes
    one, many = (
        identify(cube, library, method=method, truth=truth, threads=threads, max_sweeps=40)
        for threads in (1, 2)
    )
    assert_same(one, many)
    one.save(tmp_path / "result.h5")
    loaded = load_result(tmp_path / "result.h5")
    assert_same(one, loaded)
    for field in fields(one):
        assert (getattr(one, field.name) is None) == (getattr(loaded, field.name) is None)
    assert (loaded.settings, loaded.provenance) == (one.settings, one.provenance)
    assert loaded.score.mcc == one.score.mcc


def refusal_of(method, damage):
    """The message that a method must give; None where it must give a result."""
    match damage, method:
        case "all missing", _:
            return "has no valid pixel: all are missing or fill values"
        case "one pixel" | "few pixels", "auto":
            return "Method auto needs at least 16 pairs of nearby background pixels"
        case "one pixel", _:
            return "The background needs at least 4 valid pixels, and there are 1"
        case "one band", "auto":
            return "Method auto needs at least 6 usable bands to tell gas from ground"
        case "one band", "ace-subspace":
            return "Subspace ACE needs at least 2 usable bands"
        case "one band", _ if not METHODS[method].is_detector:
            return "1 usable bands cannot tell gases apart; 3 is the least"
    return None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "damage", ["all missing", "one pixel", "one row", "few pixels", "one band"]
)
def test_degenerate_cubes_give_a_result_or_a_message(two_plumes, method, damage):
    cube, library, _ = two_plumes
    values = {
        "all missing": np.full((5, 5, cube.shape[2]), np.nan),
        "one pixel": cube.read()[:1, :1],
        "one row": cube.read()[20:21],
        "few pixels": cube.read()[:4, :5],
        "one band": cube.read()[..., :1],
    }[damage]
    small = Cube.from_array(values, cube.bands.wavelength[: values.shape[2]], 0.06)
    if refusal := refusal_of(method, damage):
        with pytest.raises(PlumelabError, match=refusal):
            identify(small, library, method=method, max_sweeps=20)
    else:
        result = identify(small, library, method=method, max_sweeps=20)
        assert result.present.shape[:2] == values.shape[:2]
        assert result.inclusion is None or np.isfinite(result.inclusion).all()


@pytest.mark.parametrize(
    "settings", [{"method": "sbims"}, {"method": "bims", "sample": True}, {"method": "abims"}]
)
@pytest.mark.parametrize("stop_at", [10, 60])
def test_a_stopped_run_resumes_to_the_unbroken_result(two_plumes, tmp_path, settings, stop_at):
    cube, library, _ = two_plumes
    checkpoint = tmp_path / "checkpoint.h5"
    stopped = identify(cube, library, monitor=StopAfter(stop_at), checkpoint=checkpoint, **settings)
    assert stopped.convergence.sweeps == stop_at
    resumed = identify(cube, library, resume=load_result(checkpoint), checkpoint=checkpoint)
    assert_same(resumed, identify(cube, library, **settings))
    assert not checkpoint.exists()


def test_extending_adds_sweeps_and_other_changes_are_refused(two_plumes):
    cube, library, _ = two_plumes
    first = identify(cube, library, method="sbims", max_sweeps=33)
    longer = identify(cube, library, resume=first, max_sweeps=50)
    assert_same(longer, identify(cube, library, method="sbims", max_sweeps=50))
    with pytest.raises(CannotResume, match="seed"):
        identify(cube, library, resume=first, seed=1)
    with pytest.raises(CannotResume, match="the cube"):
        identify(Cube.from_array(cube.read()[::-1], cube.bands.wavelength), library, resume=first)
    with pytest.raises(CannotResume, match="masks"):
        identify(cube, library, resume=first, background_mask=np.indices(cube.shape[:2])[0] > 5)
    first.traces.pop(f"area: {first.chemicals[0]}")
    with pytest.raises(CannotResume, match="does not match"):
        identify(cube, library, resume=first, max_sweeps=50)


def test_a_cube_with_other_spectra_but_the_same_mean_image_does_not_resume(two_plumes):
    cube, library, _ = two_plumes
    first = identify(cube, library, method="sbims", max_sweeps=10, atmosphere="none")
    values = cube.read().copy()
    values[..., 10] += 0.05
    values[..., 20] -= 0.05
    with pytest.raises(CannotResume, match="the cube"):
        identify(replace(cube, source=ArraySource(values)), library, resume=first)


def test_a_resumed_sampler_keeps_its_shortlist_and_its_pixels(two_plumes):
    cube, library, _ = two_plumes
    first = identify(cube, library, method="sbims", max_sweeps=10, keep="DMMP")
    first.analysed[3, 4] = False  # as if another version had called it hot
    assert not identify(cube, library, resume=first, max_sweeps=20).analysed[3, 4]
    for kept, name in enumerate(first.chemicals):
        earlier = replace(first, traces={f"area: {name}": first.traces[f"area: {name}"]})
        assert Problem(cube, library, resume=earlier).shortlist(1).tolist() == [kept]


def test_the_file_has_the_published_layout(two_plumes, tmp_path):
    cube, library, _ = two_plumes
    path = tmp_path / "result.h5"
    result = identify(cube, library, method="sbims", max_sweeps=12)
    result.save(path)
    with pytest.raises(PlumelabError, match="already exists"):
        result.save(path)
    with h5py.File(path, "r+") as file:
        assert tuple(file["chemicals"].asstr()) == library.names
        assert file["present"].shape == file["inclusion"].shape == (60, 96, 3)
        assert file["signatures"].shape == (len(file["wavelength"]), 3)
        assert file["background/covariance"].shape == 2 * file["background/mean"].shape
        assert not file["converged"][()]
        file.attrs["version"] = 99
    with pytest.raises(PlumelabError, match="newer Plumelab"):
        load_result(path)


@pytest.mark.parametrize(
    "change", [{"chains": 1}, {"prior_a": float("nan")}, {"colour": 1}, {"method": "x"}]
)
def test_bad_settings_are_refused(two_plumes, change):
    with pytest.raises(PlumelabError, match=next(iter(change))):
        identify(*two_plumes[:2], **change)


@pytest.mark.parametrize("keep_date", [False, True])
def test_a_cube_that_is_overwritten_during_a_run_is_refused(two_plumes, tmp_path, keep_date):
    cube, library, _ = two_plumes
    header, data = sorted(write_cube(tmp_path / "cube.hdr", cube))
    before, opened = data.stat(), open_cube(header)
    describe_file(data)  # so that the run's own hash is that of the first contents

    class Overwriter(Monitor):
        def begin(self, problem):
            time.sleep(0.2)
            with data.open("r+b") as file:
                file.write(np.float32(9).tobytes())
            if keep_date:
                os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(PlumelabError, match=r"cube\.img changed while it was being analysed"):
        identify(opened, library, method="rx", monitor=Overwriter())
    if not keep_date:
        with pytest.raises(PlumelabError, match="has changed since it was opened"):
            identify(opened, library, method="rx")
    identify(header, library, method="rx")
