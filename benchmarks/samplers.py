"""The pixel methods with a whole library: false alarms, names, convergence and speed."""

import itertools
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import plumelab
from benchmarks import sampler_speed
from benchmarks.experiments import SIX_METHODS
from benchmarks.harness import Row, field_scene, scene, shared_tool


def airborne(seed: int, clean: bool = False) -> Path:
    return field_scene("airborne", seed, clean)


def identify(
    folder: Path, method: str, library: Path | None = None, **options: Any
) -> plumelab.Result:
    return plumelab.identify(
        folder / "cube.hdr", library or folder / "library", method=method, **options
    )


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
            for method in SIX_METHODS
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


def convergence_row(what: str, verdicts: list[Any]) -> Row:
    sweeps = [each.sweeps for each in verdicts]
    return Row(
        f"Converged, {what}",
        f"{sum(each.converged for each in verdicts)} of {len(verdicts)}; median "
        f"{statistics.median(sweeps):.0f} sweeps, most {max(sweeps)}",
        target="all",
    )


def airborne_rows(seeds: range) -> Iterator[Row]:
    for method in ("sbims", "snpbims"):
        scores, verdicts = [], []
        for folder in map(airborne, seeds):
            result = identify(folder, method)
            scores.append(plume_scores(folder, result))
            verdicts.append(result.convergence)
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
        yield convergence_row(f"`{method}` on `airborne`", verdicts)


def accuracy_rows(seeds: range) -> Iterator[Row]:
    yield from airborne_rows(seeds)
    yield from clean_rows(seeds[:5])
    for preset, kind in itertools.product(("default", "thesis"), ("linear", "challenge")):
        results = (identify(scene(kind, seed), "sbims", preset=preset) for seed in seeds)
        verdicts = [each.convergence for each in results]
        yield convergence_row(f"`sbims` on `{kind}`, preset {preset}", verdicts)


def run(seeds: int = 20) -> Iterator[Row]:
    yield from accuracy_rows(range(sampler_speed.FIRST_SEED, sampler_speed.FIRST_SEED + seeds))
    yield from sampler_speed.run()
