"""The pixel methods' time and memory as whole commands, and their wait for a first map."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import bayesian
from benchmarks.experiments import SIX_METHODS
from benchmarks.harness import Cost, Row, field_scene, scene

FIRST_SEED, _COPIES = 6000, 8
_STOP_AT_FIRST_MAP = """
import sys, time, plumelab

class Stop(plumelab.Monitor):
    def offer(self, view):
        if not self.stop_requested:
            view()
            print(time.time())
            self.stop_requested = True

kept = plumelab.identify(sys.argv[1], sys.argv[2], method=sys.argv[3], monitor=Stop())
assert kept.alarms().any() and not kept.converged
"""


def first_map_seconds(folder: Path, method: str) -> float:
    """From the start of a new process, which must keep that map when it is stopped."""
    start, inputs = time.time(), (folder / "cube.hdr", folder / "library", method)
    return (
        float(subprocess.check_output([sys.executable, "-c", _STOP_AT_FIRST_MAP, *inputs])) - start
    )


def more_gases(library: Path) -> Path:
    """Eight more of each gas, moved along the spectrum."""
    folder = library.with_name("more-gases")
    if not folder.exists():
        for path in library.glob("*/*.TXT"):
            wavenumber, absorbance = np.loadtxt(path).T
            for copy in range(1, _COPIES + 1):
                (home := folder / f"moved_{copy}_{path.parent.name}").mkdir(parents=True)
                table = np.column_stack([wavenumber, np.roll(absorbance, 47 * copy)])
                np.savetxt(home / f"{home.name}_25T.TXT", table, "%.4f\t%.6e")
    return folder


def _cost(folder: Path, method: str, *options: Any) -> Cost:
    return bayesian.identify_cost(folder, method, *options, preset="default")[0]


def library_rows(seeds: range) -> Iterator[Row]:
    folders = [field_scene("airborne", seed) for seed in seeds]
    more = "--library", more_gases(folders[0] / "library")
    peaks = {method: _cost(folders[0], method) for method in (*SIX_METHODS, *SIX_METHODS)}
    yield Row(
        "GiB, `airborne`, 55 gases",  # the first round compiled
        ", ".join(f"`{method}` {cost.peak_gib:.2f}" for method, cost in peaks.items()),
        target="1",
    )
    waits = (f"`{method}` {first_map_seconds(folders[0], method):.1f}" for method in SIX_METHODS)
    yield Row("Seconds to a first map", ", ".join(waits), target="2")
    _cost(folders[0], "auto", *more)  # indexes the library
    for folder in folders:
        _cost(folder, "auto")
    auto = statistics.median(_cost(folder, "auto").seconds for folder in folders)
    for method, times in (("sbims", 5), ("snpbims", 12)):
        seconds = [_cost(folder, method).seconds for folder in folders]
        median = statistics.median(seconds)
        yield Row(
            f"`{method}`, whole command, {len(seeds)} seeds",
            f"median {median:.1f} s ({min(seconds):.1f}–{max(seconds):.1f})",
            f"`auto` {auto:.1f} s ({median / auto:.1f}×)",
            f"{times}×",
        )
        large = _cost(folders[0], method, *more).seconds
        versus = f"55 gases {seconds[0]:.1f} s ({large / seconds[0]:.1f}×)"
        yield Row(f"With {55 * (_COPIES + 1)} gases, one scene", f"{large:.1f} s", versus, "2×")


def run() -> Iterator[Row]:
    yield from library_rows(range(FIRST_SEED, FIRST_SEED + 5))
    for row in (
        next(bayesian.bims_rows()),
        *bayesian.sbims_rows(range(FIRST_SEED, FIRST_SEED + 10)),
    ):
        yield row._replace(what=f"Preset thesis: {row.what}")
    seconds = bayesian.identify_cost(scene("challenge", FIRST_SEED), "npbims")[0].seconds
    yield Row("Preset thesis: NPBIMS on all of `challenge`", f"{seconds:.1f} s", "", "18 to 35 s")
