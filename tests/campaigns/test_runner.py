import multiprocessing
import subprocess
import sys

import pytest

from plumelab.campaigns.pool import Failure, SharedWork
from plumelab.campaigns.runner import Where, run_jobs
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT
from tests.campaigns.jobs import scaled

WORK = SharedWork(scaled, 10)


def test_errors_and_crashes_fall_on_their_own_jobs(tmp_path):
    jobs = [1, "crash", "refuse", 2, ("crash once", tmp_path / "marker"), "bug", 3]
    outcomes = dict(run_jobs(WORK, jobs, Where(2), SILENT, "Testing"))
    assert [outcomes[index] for index in (0, 3, 4, 6)] == [10, 20, "recovered", 30]
    assert outcomes[1].crashed and "status 7" in outcomes[1].message
    assert outcomes[2] == Failure("No.") and "ZeroDivisionError" in outcomes[5].message


def test_a_stop_abandons_running_jobs_and_leaves_no_process(when_past):
    before = set(multiprocessing.active_children())
    assert dict(run_jobs(WORK, ["hang", 4], Where(2), when_past(0.5), "Testing")) == {1: 40}
    assert set(multiprocessing.active_children()) <= before


def test_a_script_needs_no_main_guard(tmp_path, pytestconfig):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(pytestconfig.rootpath)!r})\n"
        "from tests.campaigns.test_runner import SILENT, WORK, Where, run_jobs\n"
        "print(dict(run_jobs(WORK, [5], Where(1), SILENT, 'Testing')))\n"
    )
    ran = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("{0: 50}\n", "")


def test_contradictory_places_are_refused():
    with pytest.raises(PlumelabError, match="not both"):
        Where(2, "tcp://127.0.0.1:1")
