"""A sweep of each prior's sampler on two threads and on one.

The nonlinear methods use the same three samplers, on another table of evidence.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import plumelab
from benchmarks.harness import Row, scene

SEED, TURNS, SWEEPS = 2000, 9, 100


class SweepClock(plumelab.Monitor):
    def __init__(self):
        self.times, self.sweeps = [], []

    def trace(self, rows):
        self.times.append(time.perf_counter())
        self.sweeps.append(rows["log likelihood"].shape[1])


def sweep_milliseconds(method, threads):
    clock, folder = SweepClock(), scene("linear", SEED)
    settings = {"min_sweeps": SWEEPS, "max_sweeps": SWEEPS, "sample": True, "threads": threads}
    plumelab.identify(
        folder / "cube.hdr", folder / "library", method=method, monitor=clock, **settings
    )
    return 1e3 * (clock.times[-1] - clock.times[0]) / sum(clock.sweeps[1:])


def gains(method, other_process):
    """Over one thread: of two, and of two separate runs at once, which is all the machine gives."""
    one, two = sweep_milliseconds(method, 1), sweep_milliseconds(method, 2)
    other = other_process.submit(sweep_milliseconds, method, 1)
    return two, one / two, one / sweep_milliseconds(method, 1) + one / other.result()


def run():
    with ProcessPoolExecutor(1, get_context("spawn")) as other_process:
        for method in ("sbims", "bims", "abims"):
            # In turn, since a shared machine's speed drifts. The first turn may compile.
            turns = np.array([gains(method, other_process) for _ in range(TURNS + 1)][1:])
            threads, runs = (
                f"{np.median(gain):.2f}× ({gain.min():.2f}–{gain.max():.2f})"
                for gain in turns.T[1:]
            )
            measured = f"{np.median(turns[:, 0]):.1f} ms a sweep, {threads}"
            yield Row(f"`{method}` on two threads", measured, f"two processes: {runs}", "1.7×")
