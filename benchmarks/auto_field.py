"""Method auto on field scenes, hard cases and measured spectra, beside the plain detector bank.

The method was developed on seeds below 8000. `python -m benchmarks.auto_field PART...` runs only
some of `PARTS`.
"""

import dataclasses
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from threadpoolctl import threadpool_limits

import plumelab
from benchmarks.harness import Row, field_scene, made_once, shared_tool
from plumelab.model.cube import ArraySource
from plumelab.model.findings import LIMIT_SIDE
from plumelab.physics.response import band_average

SEEDS = range(8000, 8010)
KINDS = ("airborne", "mapped", "flight", "tripod", "airborne+night", "airborne+faint")
MEASURED = ((64, 4.0), (128, 2.0), (128, 4.0), (128, 8.0), (200, 6.0), (256, 3.0))  # rows, cm⁻¹
MEASURED_PPM_M = 2000


def each_of(job: Callable[..., Any], *choices: Iterable[Any]) -> list[Any]:
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(job, *zip(*itertools.product(*choices), strict=True)))


def _share(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.0%})"


def _truth(folder: Path) -> dict[str, Any]:
    with h5py.File(folder / "truth.h5") as file:
        names = {"chemicals": list(file["chemicals"].asstr())}
        return {key: file[key][()] for key in ("plume_id", "column_density", "snr")} | names


def _identify(folder: Path) -> plumelab.Result:
    return plumelab.identify(folder / "cube.hdr", folder / "library", threads=1)


def bank_result(folder: Path) -> Path:
    def run(into: Path) -> None:
        into.mkdir()
        shared_tool("plain_bank").plain_bank(folder, into / "result.h5")

    return made_once(f"{folder.name}-bank", run) / "result.h5"


def scores_of(folder: Path) -> dict[str, Any]:
    result, truth = _identify(folder), _truth(folder)
    score = shared_tool("score_plumes").score_plumes
    with tempfile.TemporaryDirectory() as scratch:
        result.save(Path(scratch, "result.h5"))
        ours = score(folder / "truth.h5", Path(scratch, "result.h5"))
    column = dict(zip(truth["chemicals"], np.moveaxis(truth["column_density"], -1, 0), strict=True))
    ours["held"] = [
        amount.low <= mean <= (amount.high or np.inf)
        for plume in result.plumes
        for name, amount in plume.amounts.items()
        if (mean := column[name][result.plume_id == plume.id].mean()) > 0
    ]
    ours["all_clear"] = any(
        limit < column[name].max() for name, limit in result.detection_limits.items()
    )
    return ours


def _scores(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Auto's, and the bank's."""
    score = shared_tool("score_plumes").score_plumes
    return scores_of(folder), score(folder / "truth.h5", bank_result(folder))


def _named(scores: Iterable[dict[str, Any]]) -> str:
    return _share(index < each["named"] for each in scores for index in range(each["plumes"]))


def _by_kind(scores: Sequence[Any]) -> list[Sequence[Any]]:
    return [scores[start : start + len(SEEDS)] for start in range(0, len(scores), len(SEEDS))]


def _field(clean: bool, kind: str, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    return _scores(field_scene(kind, seed, clean))


def field() -> Iterator[Row]:
    gassy, clean = (each_of(_field, [each], KINDS, SEEDS) for each in (False, True))
    for kind, pairs in zip(KINDS, _by_kind(gassy), strict=True):
        yield Row(f"Plumes named, {kind}", *map(_named, zip(*pairs, strict=True)), "95%")
    ours, banks = zip(*gassy, strict=True)
    yield Row("Plumes named, all", _named(ours), _named(banks), "98%")
    for what, pairs in (("with plumes", gassy), ("without", clean)):
        false = np.mean([[each["false_plumes"] for each in pair] for pair in pairs], 0)
        yield Row(f"False plumes a scene, {what}", *(f"{each:.2f}" for each in false), "0.1")
    spill = np.mean([[each["spill"] for each in pair] for pair in gassy], 0)
    yield Row("Outline off any plume", *(f"{each:.1%}" for each in spill), "2%")
    pieces = [
        sum(each["pieces"] for each in side) / sum(each["found"] for each in side)
        for side in (ours, banks)
    ]
    yield Row("Reported plumes to a found one", *(f"{each:.2f}" for each in pieces), "1")
    for kind, scores in [*zip(KINDS, _by_kind(ours), strict=True), ("all", ours)]:
        error = np.median([error for each in scores for error in each["amount_errors"]])
        yield Row(f"Median amount error, {kind}", f"{error:.1%}", target="12%" * (kind == "all"))
    held = _share(held for each in ours for held in each["held"])
    yield Row("90% intervals that hold the truth", held, target="85 to 97%")
    yield Row("Scenes with a limit below a gas's peak", _share(each["all_clear"] for each in ours))


def hard_case(case: str, seed: int) -> Path:
    cases = shared_tool("make_hard_case")
    return made_once(
        f"hard-{case}-{seed}", lambda into: cases.make_hard_case(cases.CASES[case], into, seed)
    )


def _hard(case: str, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    return _scores(hard_case(case, seed))


def hard() -> Iterator[Row]:
    ours, banks = zip(*each_of(_hard, shared_tool("make_hard_case").CASES, SEEDS), strict=True)
    yield Row("Hard cases named", _named(ours), _named(banks), "90%")
    wrong = _share(each["all_clear"] for each in ours)
    yield Row("Hard cases with a limit below the amount present", wrong, target="none")


def _thick(seed: int) -> tuple[bool, bool, bool]:
    """One to three gases of optical depth up to 40, in a rectangle over a tenth of a scene."""
    rng, cube = np.random.default_rng(seed), plumelab.simulate_scene(64, 96, seed=seed)
    library = plumelab.load_library(field_scene("airborne", SEEDS[0]) / "library")
    peaks, depth = band_average(library.signatures, cube.bands).max(0), 40 ** rng.uniform()
    gases = rng.choice(np.flatnonzero(peaks > np.quantile(peaks, 0.2)), 1 + seed % 3, replace=False)
    amounts = {library.names[gas]: depth * rng.uniform(0.3, 1) / peaks[gas] for gas in gases}
    kelvin = rng.choice([285, 290, 320])
    plume = plumelab.Plume(centre=(30, 40), size=(23, 27), chemicals=amounts, temperature=kelvin)
    result = plumelab.identify(plumelab.embed(cube, library, [plume])[0], library, threads=1)
    named = {gas for each in result.plumes for gas in each.amounts} == set(amounts)
    return bool(result.plumes), named, bool(amounts.keys() & result.detection_limits.keys())


def thick() -> Iterator[Row]:
    outcomes = zip(*each_of(_thick, range(SEEDS[0], SEEDS[0] + 200)), strict=True)
    for what, each in zip(
        ("reported", "named", "with a limit for a gas of theirs"), outcomes, strict=True
    ):
        yield Row(f"Thick plumes {what}", _share(each))


def _measured(layout: tuple[int, float], seed: int) -> tuple[bool, float]:
    library = plumelab.load_library(field_scene("airborne", seed) / "library")
    with tempfile.TemporaryDirectory() as scratch:
        make = shared_tool("make_measured_scene").make_measured_scene
        cover = make(Path(scratch), *layout, seed)
        result = plumelab.identify(Path(scratch, "cube.hdr"), library, threads=1)
    if [set(plume.amounts) for plume in result.plumes] != [{"ammonia"}]:
        return False, np.nan
    column = result.column_density.plane(result.chemicals.index("ammonia"))
    return True, float(column[cover == 1].mean())


def measured() -> Iterator[Row]:
    alone, amounts = zip(*each_of(_measured, MEASURED, SEEDS[:2]), strict=True)
    yield Row("Measured ammonia named alone", _share(alone), target="all")
    span = f"{np.nanmin(amounts):.0f} to {np.nanmax(amounts):.0f} ppm·m"
    yield Row("Measured ammonia's amount", span, target=f"{MEASURED_PPM_M} ± 30%")


def _without_a_gas(kind: str, seed: int) -> list[str]:
    """What became of each plume that holds the gas."""
    folder = field_scene(kind, seed)
    truth, library = _truth(folder), plumelab.load_library(folder / "library")
    names, column = np.array(truth["chemicals"]), truth["column_density"]
    held = names[column.any((0, 1))]
    missing = held[seed % len(held)]
    rest = library.select([name for name in library.names if name != missing])
    result, outcomes = plumelab.identify(folder / "cube.hdr", rest, threads=1), []
    for number in range(1, truth["plume_id"].max() + 1):
        core = (truth["plume_id"] == number) & (truth["snr"] >= 5)
        if core.sum() >= 10 and missing in names[(column[core] > 0).mean(0) > 0.9]:
            planes = result.present.planes()
            called = {result.chemicals[gas] for gas, plane in planes if plane[core].mean() > 0.1}
            if (result.plume_id[core] > 0).mean() < 1 / 3:
                outcomes.append("lost")
            else:
                outcomes.append("misnamed" if called - set(names[column[core].any(0)]) else "right")
    return outcomes


def missing_gas() -> Iterator[Row]:
    kinds = "airborne", "tripod", "flight", "mapped"
    outcomes = list(itertools.chain(*each_of(_without_a_gas, kinds, SEEDS)))
    right = _share(each == "right" for each in outcomes)
    counts = f"{right}; {outcomes.count('lost')} lost, {outcomes.count('misnamed')} misnamed"
    yield Row("A gas missing from the library: reported, not misnamed", counts, target="90%")


def _at_the_limit(kind: str, seed: int) -> list[bool]:
    """Six gases, each in a square of its own, at the temperature that the limits state."""
    folder, rng = field_scene(kind, seed, clean=True), np.random.default_rng(seed)
    cube, library = (
        plumelab.open_cube(folder / "cube.hdr"),
        plumelab.load_library(folder / "library"),
    )
    clear = _identify(folder)
    limits, kelvin = clear.detection_limits, clear.chosen["plume temperature for limits"]
    places = np.argwhere(np.ones((2, 3))) + rng.uniform(0.15, 0.85, (6, 2))
    centres = (places / (2, 3) * cube.shape[:2]).astype(int) + 0.5
    plumes = [
        plumelab.Plume(
            shape="rectangle",
            centre=tuple(centre.tolist()),
            size=(LIMIT_SIDE, LIMIT_SIDE),
            chemicals={str(name): limits[name]},
            temperature=kelvin,
        )
        for centre, name in zip(centres, rng.permutation(list(limits)), strict=False)
    ]
    if not plumes:
        return []
    gassy, truth = plumelab.embed(cube, library, plumes, seed=seed)
    found = plumelab.identify(gassy, library, threads=1).plume_id > 0
    return [found[truth.plume_id == index + 1].mean() > 1 / 3 for index in range(len(plumes))]


def at_the_limit() -> Iterator[Row]:
    found = each_of(_at_the_limit, ("airborne", "flight", "tripod", "airborne+night"), SEEDS)
    yield Row("Found at the stated limit", _share(itertools.chain(*found)), target="90%")


def _turned(kind: str, seed: int) -> list[float]:
    """For each change of view, the most that a gas's total changes; infinite if the gases do."""
    folder = field_scene(kind, seed)
    cube, library = (
        plumelab.open_cube(folder / "cube.hdr"),
        plumelab.load_library(folder / "library"),
    )
    values, totals = cube.read(), []
    for view in (values, values.swapaxes(0, 1), values[::-1, ::-1], values[1:]):
        turned = dataclasses.replace(cube, source=ArraySource(np.ascontiguousarray(view)))
        planes = plumelab.identify(turned, library, threads=1).column_density.planes()
        totals.append({gas: float(plane.sum()) for gas, plane in planes if plane.any()})
    first, *others = totals
    return [
        max(abs(each[gas] / first[gas] - 1) for gas in first)
        if each.keys() == first.keys()
        else np.inf
        for each in others
    ]


def turned() -> Iterator[Row]:
    changes = np.ravel(each_of(_turned, ["airborne"], SEEDS))
    yield Row("Transposed, flipped or cropped: same gases", _share(changes < np.inf), target="all")
    measured = f"{_share(changes < 0.05)}; median of the worst gas {np.median(changes):.1%}"
    yield Row("Transposed, flipped or cropped: amounts within 5%", measured, target="all")


PARTS = (field, hard, thick, measured, missing_gas, at_the_limit, turned)


def run() -> list[Row]:
    return [row for part in PARTS for row in part()]


if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:]:
            for row in part():
                print(*row, sep=" | ", flush=True)
