"""How often SBIMS converges, and how soon each method shows a map."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import plumelab
from benchmarks.harness import Row, scene, shared_tool

SEEDS = range(2000, 2020)
_GASES = 8
_LIVE = ("bims", "sbims", "npbims", "snpbims", "lasso", "fused-lasso", "svm")


class StopAtFirstMap(plumelab.Monitor):
    def offer(self, view: Callable[[], Any]) -> None:
        if not self.stop_requested:
            view()
            self.shown, self.stop_requested = time.perf_counter(), True


def first_map_seconds(folder: Path, method: str) -> float:
    monitor, start = StopAtFirstMap(), time.perf_counter()
    plumelab.identify(folder / "cube.hdr", folder / "library", method=method, monitor=monitor)
    return monitor.shown - start


def sbims(folder: Path) -> plumelab.Result:
    """With the gases that are there, and others up to eight."""
    library, truth = (
        plumelab.load_library(folder / "library"),
        plumelab.read_truth(folder / "truth.h5"),
    )
    names = dict.fromkeys(
        [*(truth.chemicals[gas] for gas in truth.present.occupied), *library.names]
    )
    chosen = library.select(list(names)[:_GASES])
    return plumelab.identify(folder / "cube.hdr", chosen, method="sbims", preset="thesis")


def folders(kind: str) -> Iterator[Path]:
    for seed in SEEDS:
        if kind != "airborne":
            yield scene(kind, seed)
            continue
        shared_tool("make_scene")  # which the next imports
        generator = shared_tool("make_field_scene")
        with tempfile.TemporaryDirectory() as scratch:
            generator.make_field_scene(generator.effects_of(kind), Path(scratch, kind), seed)
            yield Path(scratch, kind)


def run() -> Iterator[Row]:
    for folder in folders("airborne"):
        for method in _LIVE:
            wait = min(first_map_seconds(folder, method) for _ in range(2))
            yield Row(f"First map of `{method}`, `airborne`, 55 gases", f"{wait:.1f} s", "", "2 s")
        break
    for kind in ("linear", "challenge", "airborne"):
        runs = [(each.converged, each.provenance.seconds) for each in map(sbims, folders(kind))]
        converged, seconds = zip(*runs, strict=True)
        yield Row(
            f"SBIMS converges on `{kind}`",
            f"{sum(converged)} of {len(runs)}, in a median "
            f"{statistics.median(seconds):.1f} s and at most {max(seconds):.1f}",
            target="all",
        )
