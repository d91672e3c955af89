"""Method auto on the independent generator's scenes, scored by the independent scorer.

The method was developed on other seeds. `python -m benchmarks.auto_accuracy PART...` runs
only some of `PARTS`.
"""

import dataclasses
import functools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from benchmarks.auto_scenes import damaged, variant
from benchmarks.harness import Row, shared_tool
from plumelab.formats.cubes import open_cube
from plumelab.formats.libraries import load_library
from plumelab.model.cube import ArraySource
from plumelab.model.findings import PlumeFinding
from plumelab.runs.pipeline import identify

FIRST_SEED = 3100
SEEDS = range(FIRST_SEED, FIRST_SEED + 10)
VARIANT_SEEDS = SEEDS[:5]
TARGETS = {
    "linear": 0.995,
    "realistic": 0.99,
    "nonlinear": 0.99,
    "challenge": 0.95,
    "library": 0.95,
}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "32 bands": ("library", {"bands": (8.08, 12.5, 32)}),
    "256 bands, 7.6–12 µm": ("challenge", {"bands": (7.6, 12.0, 256)}),
    "60 bands, 8.5–13.2 µm": ("realistic", {"bands": (8.5, 13.2, 60)}),
    "bands off by 0.1, 2 km down": ("library", {"shift": 0.1, "path": "nadir_2km"}),
    "bands off by −0.15, 2 km level": ("nonlinear", {"shift": -0.15, "path": "level_2km"}),
    "twice the noise": ("library", {"noise": 0.02}),
    "a third of the depth": ("realistic", {"depth": 0.05}),
    "depth 2": ("library", {"depth": 2.0}),
    "depth 5": ("nonlinear", {"depth": 5.0, "gases": 20}),
    "emitting, 320 K": ("library", {"kelvin": 320}),
    "at the ground's temperature": ("linear", {"kelvin": 304}),
    "a dozen pixels each": ("library", {"layout": "dozen", "tapered": False}),
    "a fifth of the scene": ("realistic", {"layout": "fifth", "gases": 55}),
    "touching": ("linear", {"layout": "touching"}),
    "overlapping": (
        "library",
        {"layout": "overlapping", "tapered": False, "plumes": ((0,), (2,), (3, 4))},
    ),
    "narrow and gusty": ("library", {"layout": "streak", "depth": 0.3}),
}


class Match(NamedTuple):
    """A true plume's mean ppm·m of each gas, and the found plume that covers most of it."""

    truth: dict[str, float]
    found: PlumeFinding | None


class Trial(NamedTuple):
    scores: dict[str, float]
    matches: list[Match]
    confident: list[bool]  # whether each identification given 90% or more is right


@functools.cache
def trial(
    folder: Path, without: int | None = None, damage: int | None = None, **settings: Any
) -> Trial:
    """Run on one scene, perhaps `without` one of its gases or with `damage` from that seed."""
    cube, library = open_cube(folder / "cube.hdr"), load_library(folder / "library")
    with h5py.File(folder / "truth.h5") as file:
        names, plume_id = file["chemicals"].asstr()[:], file["plume_id"][:]
        column = file["column_density"][:]
    if without is not None:
        library = library.select([name for name in library.names if name != names[without]])
    if damage is not None:
        cube = dataclasses.replace(cube, source=ArraySource(damaged(cube.read(), damage)))
    result = identify(cube, library, **settings)
    with tempfile.TemporaryDirectory() as scratch:
        result.save(Path(scratch) / "result.h5")
        scores = shared_tool("score_scene").score(folder / "truth.h5", Path(scratch) / "result.h5")

    matches = []
    for inside in (plume_id == number + 1 for number in range(plume_id.max())):
        means, number = column[inside].mean(0), np.bincount(result.plume_id[inside]).argmax()
        if without is None or means[without]:
            truth = dict(zip(names[means > 0], means[means > 0], strict=True))
            matches.append(Match(truth, result.plumes[number - 1] if number else None))
    confident = [
        set(plume.mixtures[0].chemicals)
        == set(names[(column[result.plume_id == plume.id] > 0).mean(0) > 0.5])
        for plume in result.plumes
        if plume.identified and plume.mixtures[0].probability >= 0.9
    ]
    return Trial(scores, matches, confident)


def _mcc(trials: list[Trial]) -> str:
    values = [each.scores["mcc"] for each in trials]
    return f"median {np.median(values):.3f}, least {min(values):.3f}"


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.0%})"


def _calibration(where: str, trials: list[Trial]) -> Row:
    right = [outcome for each in trials for outcome in each.confident]
    return Row(f"Right when given 90% or more, {where}", _share(right), target="90%")


def _amounts(what: str, trials: list[Trial], targets: tuple[str, str] = ("", "")) -> Iterator[Row]:
    error = np.median([each.scores.get("column_density_error", np.inf) for each in trials])
    yield Row(f"{what}: per-pixel error of the amount", f"median {error:.1%}", target=targets[0])
    covered = [
        found.amounts[name].low <= mean <= (found.amounts[name].high or np.inf)
        for each in trials
        for truth, found in each.matches
        for name, mean in truth.items()
        if found and name in found.amounts
    ]
    yield Row(f"{what}: 90% intervals that cover the mean", _share(covered), target=targets[1])


def standard() -> Iterator[Row]:
    trials = {kind: [trial(variant(kind, seed)) for seed in SEEDS] for kind in (*TARGETS, "clean")}
    for kind, target in TARGETS.items():
        yield Row(f"MCC, {kind}", _mcc(trials[kind]), target=f"median {target}, least 0.85")
    for what, kinds in (("clean", ["clean"]), ("the other scenes", TARGETS)):
        false = [each.scores["false_plumes"] for kind in kinds for each in trials[kind]]
        target = "1 in 10" if what == "clean" else ""
        yield Row(f"False plumes, {what}", f"{sum(false)} in {len(false)} scenes", target=target)
    everything = [each for kind in trials for each in trials[kind]]
    yield _calibration("standard scenes", everything)
    yield from _amounts("Temperature not given", [t for kind in TARGETS for t in trials[kind]])


def damage() -> Iterator[Row]:
    drops = [
        trial(variant("linear", seed)).scores["mcc"]
        - trial(variant("linear", seed), damage=seed).scores["mcc"]
        for seed in SEEDS
    ]
    measured = f"median {np.median(drops):.3f}, most {max(drops):.3f}"
    yield Row("Drop in MCC, damaged linear", measured, target="0.02")


def given_temperature() -> Iterator[Row]:
    kelvin = shared_tool("make_scene").PLUME_K
    for kind in ("linear", "nonlinear"):
        trials = [trial(variant(kind, seed), plume_temperature=kelvin) for seed in SEEDS]
        yield from _amounts(f"Temperature given, {kind}", trials, ("15%", "80%"))


def missing_gas() -> Iterator[Row]:
    """Each seed takes a different one of the gases that its plumes hold."""
    for kind in ("linear", "realistic", "challenge", "library"):
        gases = 1 + max(map(max, shared_tool("make_scene").RECIPES[kind].plumes))
        trials = [trial(variant(kind, seed), without=seed % gases) for seed in SEEDS]
        found = [match.found for each in trials for match in each.matches]
        outcome = _share([plume is not None and not plume.identified for plume in found])
        measured = f"{outcome}; {found.count(None)} not found"
        yield Row(f"Unidentified with its gas removed, {kind}", measured, target="80%")


def varied() -> Iterator[Row]:
    everything = []
    for what, (kind, changes) in VARIANTS.items():
        trials = [trial(variant(kind, seed, **changes)) for seed in VARIANT_SEEDS]
        everything += trials
        yield Row(f"MCC, {kind}, {what}", _mcc(trials), target="median 0.85")
    trials = [trial(variant("challenge", seed), atmosphere="none") for seed in SEEDS]
    yield Row("MCC, challenge, told that the air is clear", _mcc(trials), target="median 0.85")
    yield _calibration("varied scenes", everything + trials)


PARTS = (standard, damage, given_temperature, missing_gas, varied)


def run() -> list[Row]:
    return [row for part in PARTS for row in part()]


if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:]:
            for row in part():
                print(*row, sep=" | ", flush=True)
