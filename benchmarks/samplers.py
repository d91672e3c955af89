"""The pixel methods with a whole library: false alarms, names, time, convergence, first maps."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import plumelab
from benchmarks import bayesian
from benchmarks.harness import Row, field_scene, scene, shared_tool

_FIRST_SEED, _COPIES = 2000, 8
_SIX = ("bims", "sbims", "npbims", "snpbims", "lasso", "fused-lasso")


class StopAtFirstMap(plumelab.Monitor):
    def offer(self, view: Callable[[], Any]) -> None:
        if not self.stop_requested:
            view()
            self.shown, self.stop_requested = time.perf_counter(), True


def first_map_seconds(folder: Path, method: str) -> float:
    monitor, start = StopAtFirstMap(), time.perf_counter()
    plumelab.identify(folder / "cube.hdr", folder / "library", method=method, monitor=monitor)
    return monitor.shown - start


def airborne(seed: int, clean: bool = False) -> Path:
    return field_scene("airborne", seed, clean)


def identify(folder: Path, method: str, library: Path | None = None) -> plumelab.Result:
    return plumelab.identify(folder / "cube.hdr", library or folder / "library", method=method)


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


def clean_rows(seeds: range) -> Iterator[Row]:
    library = airborne(seeds[0]) / "library"
    for kind, folders in (
        ("tidy", [scene("clean", seed) for seed in seeds]),
        ("`airborne`", [airborne(seed, clean=True) for seed in seeds]),
    ):
        worst = {
            method: max(
                identify(each, method, library).present.largest().mean() for each in folders
            )
            for method in _SIX
        }
        shares = ", ".join(f"`{method}` {share:.3%}" for method, share in worst.items())
        yield Row(f"Most pixels called on a clean scene, {kind}, 55 gases", shares, "", "0.2%")


def plume_scores(folder: Path, result: plumelab.Result) -> dict[str, Any]:
    """`score_plumes.py`'s, and the patches of called pixels, however small, away from any plume."""
    shared_tool("score_scene")  # which the next imports
    with tempfile.TemporaryDirectory() as scratch:
        result.save(path := Path(scratch, "result.h5"))
        scores = shared_tool("score_plumes").score_plumes(folder / "truth.h5", path)
    near = ndimage.binary_dilation(plumelab.read_truth(folder / "truth.h5").plume_id, iterations=3)
    patches, count = ndimage.label(result.present.largest(), np.ones((3, 3)))
    return scores | {"specks": sum(near[patches == n + 1].mean() < 0.25 for n in range(count))}


def airborne_rows(seeds: range) -> Iterator[Row]:
    def cost(folder: Path, method: str, *options: object) -> Any:
        return bayesian.identify_cost(folder, method, *options, preset="default")

    folders = [airborne(seed) for seed in seeds]
    more = "--library", more_gases(folders[0] / "library")
    cost(folders[0], "snpbims", *more, "--max-sweeps", 2)  # compiles, and indexes the libraries
    auto = statistics.median(cost(folder, "auto")[0].seconds for folder in folders)
    for method, times in (("sbims", 5), ("snpbims", 12)):
        costs, results = zip(*(cost(folder, method) for folder in folders), strict=True)
        scores = list(map(plume_scores, folders, results))
        named, plumes, false, specks = (
            sum(each[key] for each in scores)
            for key in ("named", "plumes", "false_plumes", "specks")
        )
        yield Row(
            f"`{method}`, `airborne`, 55 gases: plumes named; false plumes a scene",
            f"{named} of {plumes}; {false / len(seeds):.2f} "
            f"({specks / len(seeds):.2f} patches of any size)",
            target="90%; 0.5",
        )
        seconds = statistics.median(each.seconds for each in costs)
        converged = sum(each.converged for each in results)
        yield Row(
            f"Its whole command ({converged} of {len(seeds)} converged)",
            f"median {seconds:.1f} s, at most {max(each.peak_gib for each in costs):.2f} GiB",
            f"`auto` {auto:.1f} s ({seconds / auto:.1f}×)",
            f"{times}×; 1 GiB; all",
        )
        large = cost(folders[0], method, *more)[0].seconds
        versus = f"55 gases {costs[0].seconds:.1f} s ({large / costs[0].seconds:.1f}×)"
        yield Row(f"With {55 * (_COPIES + 1)} gases, one scene", f"{large:.1f} s", versus, "2×")


def run(seeds: int = 20) -> Iterator[Row]:
    chosen = range(_FIRST_SEED, _FIRST_SEED + seeds)
    yield from airborne_rows(chosen)
    yield from clean_rows(chosen[:5])
    for kind in ("linear", "challenge"):
        converged = sum(identify(scene(kind, seed), "sbims").converged for seed in chosen)
        yield Row(f"SBIMS converges on `{kind}`", f"{converged} of {seeds}", target="all")
    waits = (f"`{each}` {first_map_seconds(airborne(chosen[0]), each):.1f}" for each in _SIX)
    yield Row("Seconds to a first map, `airborne`, 55 gases", ", ".join(waits), target="2")
    for row in (next(bayesian.bims_rows()), *bayesian.sbims_rows(chosen[:5])):
        yield row._replace(what=f"Preset thesis: {row.what}")
    seconds = bayesian.identify_cost(scene("challenge", chosen[0]), "npbims")[0].seconds
    yield Row("Preset thesis: NPBIMS on all of `challenge`", f"{seconds:.1f} s", "", "18 to 35 s")
