import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import plumelab
from plumelab.runs.events import Crashed, Failed, Finished, Interim, Trace
from plumelab.runs.worker import Worker

ENDLESS = {"method": "sbims", "min_sweeps": 10**6, "max_sweeps": 10**6}


def events_until(worker, *kinds):
    events = []
    while worker.busy and not any(isinstance(event, kinds) for event in events):
        events += worker.poll(60)
    return events


def test_pause_view_stop_and_no_trace_row_is_lost(two_plumes):
    with Worker() as worker:
        worker.submit(plumelab.identify, *two_plumes[:2], **ENDLESS)
        events = events_until(worker, Trace)
        worker.pause()
        while late := worker.poll(0.5):
            events += late
        worker.request_view()
        assert worker.poll(0.2) == []
        worker.resume()
        events += events_until(worker, Interim)
        worker.stop()
        events += events_until(worker, Finished)
    result = events[-1].value
    rows = [event.rows["log posterior"] for event in events if isinstance(event, Trace)]
    np.testing.assert_array_equal(np.hstack(rows), result.traces["log posterior"])
    assert sum(isinstance(event, Interim) for event in events) == 1


def test_a_killed_worker_is_a_crash_and_the_next_task_runs(two_plumes):
    with Worker() as worker:
        worker.submit(plumelab.identify, *two_plumes[:2], **ENDLESS)
        events_until(worker, Trace)
        psutil.Process(worker.pid).kill()
        assert "signal 9" in events_until(worker, Crashed)[-1].message
        worker.submit(plumelab.identify, "absent.hdr", "starter")
        assert "absent.hdr" in str(events_until(worker, Failed)[-1].error)
        worker.submit(plumelab.identify, *two_plumes[:2], method="bims")
        assert events_until(worker, Finished)[-1].value.present.occupied


def test_a_worker_whose_parent_is_killed_saves_a_checkpoint_and_leaves(tmp_path):
    script = f"""
import plumelab
run = plumelab.start(plumelab.simulate_scene(40, 40), "starter", checkpoint="saved.h5", **{ENDLESS})
while run.view().inclusion is None:
    pass
print(flush=True)
run.wait()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
    deadline = time.monotonic() + 15
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert children
    assert not any(map(is_running, children))
    assert [path.name for path in tmp_path.iterdir()] == ["saved.h5"]
    assert plumelab.load_result(tmp_path / "saved.h5").sampler_state


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def sampled_view(run):
    """The first views may be the screening's, or a matched filter's."""
    while (view := run.view()).convergence is None:
        pass
    return view


def test_a_handle_shows_views_and_keeps_the_draws(two_plumes):
    run = plumelab.start(*two_plumes[:2], **ENDLESS)
    assert sampled_view(run).inclusion.shape == (60, 96, 3)
    with pytest.raises(TimeoutError):
        run.wait(0.05)
    assert not run.done
    assert run.stop().convergence.sweeps > 0


def test_a_handle_runs_unpolled(two_plumes, tmp_path):
    # Its traces overfill the pipe. The worker removes the checkpoint when it has finished.
    (checkpoint := tmp_path / "saved.h5").touch()
    sweeps = {"method": "sbims", "min_sweeps": 3000, "max_sweeps": 3000}
    run = plumelab.start(
        plumelab.simulate_scene(12, 20, 20), two_plumes[1], checkpoint=checkpoint, **sweeps
    )
    deadline = time.monotonic() + 200
    while checkpoint.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not checkpoint.exists()
    assert run.wait().convergence.sweeps == 3000


def test_a_paused_handle_gives_a_view_and_can_be_waited_for(two_plumes):
    run = plumelab.start(*two_plumes[:2], method="sbims", min_sweeps=1500, max_sweeps=1500)
    run.pause()
    assert run.view() is None
    run.resume()
    sampled_view(run)
    run.pause()
    _, first, second = (run.view() for _ in range(3))
    np.testing.assert_array_equal(first.inclusion["ammonia"], second.inclusion["ammonia"])
    assert not run.done and "paused" in repr(run)
    assert run.wait().convergence.sweeps == 1500


def test_a_missing_main_guard_is_named(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text("import plumelab as p\np.start(p.simulate_scene(40, 40), 'starter').wait()")
    said = subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    assert said.count("Traceback") == 1 and '__name__ == "__main__"' in said.splitlines()[-1]
