import shutil
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
from msgspec.structs import replace

import plumelab
from plumelab.core.errors import PlumelabError
from plumelab.model.plume import Plume, Region
from plumelab.project.file import Work, load_project, save_project, work_from_result
from plumelab.project.record import BackgroundEdit, CubeReference, Project, RunRecord
from plumelab.project.recovery import Recovery
from plumelab.project.scene import Scene, open_reference

# Dies with the new file half written: the project is in it, but not yet the result.
KILLED_SAVE = """
import os, signal, sys
from msgspec.structs import replace
from plumelab.project.file import Work, load_project, save_project
from plumelab.results import result_file

def die(group, result):
    group.file.flush()
    os.kill(os.getpid(), signal.SIGKILL)

work = load_project(sys.argv[1])
result_file.write_result = die
changed = Work(replace(work.project, pins=()), work.runs, work.results)
save_project(changed, sys.argv[1], overwrite=True)
"""
FULL_DISK = """
import resource, sys
from plumelab.core.errors import PlumelabError
from plumelab.project.file import load_project, save_project

work = load_project(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    save_project(work, sys.argv[1], overwrite=True)
except PlumelabError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def result(two_plumes):
    cube, library, truth = two_plumes
    return plumelab.identify(cube, library, method="ace", truth=truth)


@pytest.fixture
def work(result, tmp_path):
    (folder := tmp_path / "case").mkdir()
    plumelab.write_cube(folder / "cube.hdr", plumelab.simulate_scene(20, 30))
    project = Project(
        cube=open_reference(CubeReference(path=str(folder / "cube.hdr")))[1],
        library_paths=("starter",),
        plumes=(Plume(centre=(5, 5), size=(4, 4), chemicals={"SF6": 3.0}),),
        selections={"a/b": ("SF6",)},
        pins=((1, 2),),
    )
    runs = (
        RunRecord(id="../a", number=1, project=project),
        RunRecord(id="b", number=2, project=project),
    )
    return Work(project, runs, {"../a": result})


def assert_same(found, work):
    assert (found.project, found.runs, set(found.results)) == (work.project, work.runs, {"../a"})
    assert np.array_equal(found.results["../a"].scores, work.results["../a"].scores)


def test_a_save_killed_half_way_loses_nothing_that_was_saved(work, tmp_path):
    save_project(work, path := tmp_path / "work.plumelab")
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, path]).returncode == -signal.SIGKILL
    assert_same(load_project(path), work)


def test_a_full_disk_is_reported_and_leaves_the_earlier_save(work, tmp_path):
    save_project(work, path := tmp_path / "work.plumelab")
    ended = subprocess.run([sys.executable, "-c", FULL_DISK, path], capture_output=True, text=True)
    assert ended.returncode == 0 and f"Cannot write {path}" in ended.stdout
    assert {each.name for each in tmp_path.iterdir()} == {"case", "work.plumelab"}
    assert_same(load_project(path), work)


def test_inputs_that_move_with_the_project_are_found(work, tmp_path):
    save_project(work, tmp_path / "case" / "work.plumelab")
    copy = shutil.copytree(tmp_path / "case", tmp_path / "elsewhere")
    found = load_project(copy / "work.plumelab")
    assert found.project.cube.path == found.runs[0].project.cube.path == str(copy / "cube.hdr")
    assert found.project.library_paths == ("starter",)
    assert open_reference(found.project.cube)[1].identity == work.project.cube.identity


def test_saving_never_replaces_an_input_or_unasked_an_output(work, tmp_path):
    with pytest.raises(PlumelabError, match="is an input"):
        save_project(work, work.project.cube.path, overwrite=True)
    save_project(work, path := tmp_path / "work.plumelab")
    with pytest.raises(PlumelabError, match="already exists"):
        save_project(work, path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.attrs.update(version=99), "newer Plumelab"),
        (lambda file: file.attrs.update(format="other"), "not a Plumelab project"),
        (lambda file: file.pop("contents"), "as a Plumelab project"),
        (lambda file: (file.pop("contents"), file.update(contents="{")), "as a Plumelab project"),
        (lambda file: file.update(more=h5py.ExternalLink("other.h5", "/")), "another file"),
    ],
)
def test_a_damaged_project_is_refused_with_the_cause(work, tmp_path, damage, cause):
    save_project(work, path := tmp_path / "work.plumelab")
    with h5py.File(path, "r+") as file:
        damage(file)
    with pytest.raises(PlumelabError, match=f"work.plumelab.*{cause}"):
        load_project(path)


def test_recovery_keeps_to_its_folder_and_writes_each_result_once(work, tmp_path):
    (folder := tmp_path / "recovery").mkdir()
    recovery = Recovery(folder)
    recovery.write(work, None)
    (written,) = folder.glob("*.h5")
    inode = written.stat().st_ino
    recovery.write(work, tmp_path / "work.plumelab")
    found, saved_as = Recovery(folder).read()
    assert_same(found, work)
    assert saved_as == tmp_path / "work.plumelab" and written.stat().st_ino == inode
    recovery.forget()
    assert not list(folder.iterdir())


def test_only_a_change_of_scene_makes_a_result_stale(work):
    then = replace(work.project, ticked=("SF6",))
    harmless = replace(then, ticked=None, pins=(), sources={"Ammonia": "NIST"})
    assert harmless.changes_since(then) == []
    assert replace(then, plumes=(), bad_bands=(1,)).changes_since(then) == ["plumes", "bad bands"]
    assert replace(then, sources={"SF6": "NIST"}).changes_since(then) == ["signatures"]


def test_background_edits_apply_in_order_and_truths_combine(two_plumes, tmp_path):
    cube, library, truth = two_plumes
    plumelab.write_truth(tmp_path / "truth.h5", truth)
    large, small = (Region(centre=(10, 10), size=(size, size)) for size in (9, 3))
    project = Project(
        background_edits=(BackgroundEdit(large, False), BackgroundEdit(small, True)),
        truth_file=str(tmp_path / "truth.h5"),
        plumes=(Plume(centre=(50, 10), size=(5, 5), chemicals={"DMMP": 50.0}),),
    )
    plain = plumelab.Cube.from_array(cube.read(), cube.bands.wavelength)
    scene = Scene.of(project, plain, library)
    assert np.count_nonzero(~scene.allowed_background()) == 81 - 9
    both = scene.truth()
    areas = {both.chemicals[index]: plane.sum() for index, plane in both.present.planes()}
    assert areas == {"Ammonia": 13 * 15, "SF6": 11 * 17, "DMMP": 25}


def test_a_result_from_a_script_becomes_a_project_that_is_not_stale(two_plumes, tmp_path):
    plumelab.write_cube(tmp_path / "cube.hdr", two_plumes[0])
    made = plumelab.identify(plumelab.open_cube(tmp_path / "cube.hdr"), two_plumes[1], method="rx")
    project = work_from_result(made, "a", "result.h5").project
    assert open_reference(project.cube)[1].identity == project.cube.identity
    assert project.ticked == made.chemicals and project.library_paths == ("starter",)
