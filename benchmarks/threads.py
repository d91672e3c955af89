"""A sweep of each prior's sampler on two threads and on one.

The nonlinear methods use the same three samplers, on another table of evidence.
"""

import time

import numpy as np

import plumelab
from benchmarks.harness import Row, scene

SEED, PAIRS, SWEEPS = 2000, 9, 60


class SweepClock(plumelab.Monitor):
    def __init__(self):
        self.times = []

    def trace(self, rows):
        self.times.append(time.perf_counter())


def sweep_milliseconds(method, threads):
    clock, folder = SweepClock(), scene("linear", SEED)
    settings = {"min_sweeps": SWEEPS, "max_sweeps": SWEEPS, "sample": True, "threads": threads}
    plumelab.identify(
        folder / "cube.hdr", folder / "library", method=method, monitor=clock, **settings
    )
    return 1e3 * np.diff(clock.times).mean()


def run():
    for method in ("sbims", "bims", "abims"):
        # In turn, since a shared machine's speed drifts from second to second.
        pairs = np.array([[sweep_milliseconds(method, n) for n in (1, 2)] for _ in range(PAIRS)])
        (one, two), ratios = np.median(pairs, 0), pairs[:, 0] / pairs[:, 1]
        spread = f"{np.median(ratios):.2f}×; {ratios.min():.2f}–{ratios.max():.2f} in {PAIRS} pairs"
        peer = f"one thread {one:.1f} ms ({spread})"
        yield Row(f"A sweep of `{method}`, four chains, two threads", f"{two:.1f} ms", peer, "1.7×")
