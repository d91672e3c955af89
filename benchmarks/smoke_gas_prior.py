"""The autologistic prior against the clipped GMRF and independent pixels, on the gas scenes."""

import time
from statistics import median

import plumelab
from benchmarks.harness import Row, scene
from plumelab.results.confusion import score

LINEAR, NONLINEAR = ("bims", "sbims", "abims"), ("npbims", "snpbims", "anpbims")
METHODS = {"linear": LINEAR, "realistic": LINEAR, "nonlinear": NONLINEAR, "challenge": LINEAR}
SEEDS = 0, 1, 2
MOST_SWEEPS = 400


def compare(kind: str, method: str) -> Row:
    scores, seconds, converged = [], [], 0
    for seed in SEEDS:
        folder = scene(kind, seed)
        cube, library = (
            plumelab.open_cube(folder / "cube.hdr"),
            plumelab.load_library(folder / "library"),
        )
        start = time.process_time()
        result = plumelab.identify(cube, library, method=method, max_sweeps=MOST_SWEEPS)
        seconds.append(time.process_time() - start)
        scores.append(score(plumelab.read_truth(folder / "truth.h5"), result.chemicals, result).mcc)
        converged += result.converged
    figures = ", ".join(f"{mcc:.3f}" for mcc in scores)
    cost = f"{median(seconds):.1f} s of processor; {converged} of {len(SEEDS)} converged"
    return Row(f"{kind}, {method}", f"MCC {figures}; {cost}")


def run() -> list[Row]:
    return [compare(kind, method) for kind, methods in METHODS.items() for method in methods]
