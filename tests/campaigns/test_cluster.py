"""Against a real scheduler and workers, started here on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

from plumelab.campaigns import cluster_pool
from plumelab.campaigns.batch import run_batch
from plumelab.campaigns.pool import Failure, SharedWork
from plumelab.campaigns.runner import Where, run_jobs
from plumelab.campaigns.sweep import run_sweep
from plumelab.campaigns.sweep_plan import SweepPlan
from plumelab.core.errors import PlumelabError
from plumelab.core.monitor import SILENT, Monitor
from plumelab.model.settings import Settings
from plumelab.results.result_file import load_result
from tests.campaigns.jobs import scaled

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, root, undo):
        self._folder, self._undo, self.workers = folder, undo, []
        self._environment = os.environ | {"PYTHONPATH": str(root)}
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert self.scheduler.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def _start(self, *words):
        log = self._undo.enter_context((self._folder / "log").open("a"))
        command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
        process = subprocess.Popen(command, cwd=self._folder, env=self._environment, stderr=log)
        self._undo.callback(process.wait)
        self._undo.callback(process.kill)
        return process

    def staff(self, count):
        """Have `count` workers, none of which is restarted if it dies."""
        self.workers = [each for each in self.workers if each.poll() is None]
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", self._folder]
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, *options))
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def kill_a_worker(self):
        self.workers[0].kill()
        self.workers[0].wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, pytestconfig):
    with ExitStack() as undo:
        yield Cluster(tmp_path_factory.mktemp("dask"), pytestconfig.rootpath, undo)


@pytest.mark.parametrize("status", ["paused", "closing_gracefully"])
def test_a_worker_that_takes_no_jobs_holds_none_up(cluster, monkeypatch, status):
    cluster.staff(2)
    start, rested = cluster_pool.ClusterPool.start, []

    def set_status(name, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False  # or it would resume by itself
        dask_worker.status = distributed.Status[name]

    def rest_then_start(pool, index, job):
        """The worst moment: after the worker is chosen, and before its job arrives."""
        if not rested:
            rested.append(min(pool._idle()))
            client.run(set_status, status, workers=rested)
        start(pool, index, job)

    class Impatient(Monitor):
        deadline = time.monotonic() + 60

        def progress(self, stage, fraction=None):
            self.stop_requested = time.monotonic() > self.deadline

    monkeypatch.setattr(cluster_pool.ClusterPool, "start", rest_then_start)
    monkeypatch.setattr("plumelab.campaigns.runner._ATTEMPTS", 1)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        where = Where(scheduler=cluster.address)
        outcomes = dict(run_jobs(SharedWork(scaled, 10), [1, 2, 3], where, Impatient(), ""))
        client.run(set_status, "running", workers=rested)
    assert outcomes == {0: 10, 1: 20, 2: 30}


def test_a_sweep_survives_a_killed_worker(cluster, scene, library, when_past):
    cluster.staff(2)
    plan = SweepPlan(gas="Ammonia", methods=("ace",), positions=3)
    killer = when_past(0.3, cluster.kill_a_worker)
    remote = run_sweep(scene, library, plan, scheduler=cluster.address, monitor=killer)
    assert killer.fired and remote.complete
    assert remote.trials == run_sweep(scene, library, plan, processes=0).trials


def test_a_batch_survives_a_killed_worker(cluster, library, write_scene, when_past, tmp_path):
    cluster.staff(2)
    cubes = [write_scene(tmp_path / f"{seed}.hdr", seed=seed) for seed in range(6)]
    settings, killer = Settings(method="ace"), when_past(0.3, cluster.kill_a_worker)
    remote = run_batch(
        cubes, library, tmp_path / "remote", settings, scheduler=cluster.address, monitor=killer
    )
    local = run_batch(cubes, library, tmp_path / "local", settings, processes=0)
    assert killer.fired
    for theirs, ours in zip(remote, local, strict=True):
        assert np.array_equal(load_result(theirs.result).scores, load_result(ours.result).scores)


def test_a_job_that_kills_workers_takes_no_other_job_with_it(cluster):
    cluster.staff(3)
    jobs = ["crash", 1, "refuse", 2, 3]
    outcomes = dict(
        run_jobs(SharedWork(scaled, 10), jobs, Where(scheduler=cluster.address), SILENT, "")
    )
    assert outcomes.pop(0).crashed and outcomes == {1: 10, 2: Failure("No."), 3: 20, 4: 30}


def test_a_sweep_that_loses_every_worker_keeps_its_trials(
    cluster, scene, library, when_past, monkeypatch
):
    cluster.staff(1)
    monkeypatch.setattr(cluster_pool, "PATIENCE_SECONDS", 0.3)
    plan, killer = SweepPlan(gas="SF6", methods=("ace",)), when_past(0.02, cluster.kill_a_worker)
    sweep = run_sweep(scene, library, plan, scheduler=cluster.address, monitor=killer)
    assert not sweep.complete and sweep.curve("ace", -5).trials.any()
    assert "no worker" in sweep.notes[-1]


def test_a_lost_scheduler_ends_with_a_message(cluster, monkeypatch):
    class KillScheduler(Monitor):
        calls = 0

        def progress(self, stage, fraction=None):
            self.calls += 1
            if self.calls == 2:
                cluster.scheduler.kill()

    monkeypatch.setattr(cluster_pool, "CONNECT_SECONDS", 1)
    where = Where(scheduler=cluster.address)
    with pytest.raises(PlumelabError, match="Lost the Dask scheduler"):
        list(run_jobs(SharedWork(scaled, 10), ["hang"], where, KillScheduler(), ""))


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(cluster_pool, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        where = Where(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(PlumelabError, match="No Dask scheduler answers"):
            list(run_jobs(SharedWork(scaled, 10), [1], where, SILENT, ""))
