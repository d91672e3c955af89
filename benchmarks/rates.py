"""Sources and flows against the independent generator's, with its wind and pixel size given."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from benchmarks.harness import field_scene
from plumelab.model.emission import IntervalEstimate
from plumelab.results.result import Result
from plumelab.runs.pipeline import identify

COLUMNS = (
    "Scenes",
    "Sources within 4 pixels",
    "Median distance",
    "Flows given",
    "Median flow error",
    "Median ratio",
    "Truth in the 90% interval",
    "Intervals with no upper limit",
)
SEEDS = range(4000, 4010)


class Outcome(NamedTuple):
    distances: list[float]  # one a true plume; infinite if it was missed or given no source
    flows: list[tuple[float, IntervalEstimate | None]]  # one a true gas


def compare(result: Result, truth_file: Path) -> Outcome:
    """Each true plume is matched to the found plume that covers most of it."""
    outcome = Outcome([], [])
    with h5py.File(truth_file) as truth:
        names, true_id = truth["chemicals"].asstr()[()], truth["plume_id"][()]
        for number, (source, flows) in enumerate(zip(truth["source"], truth["flow"], strict=True)):
            shared = np.bincount(np.asarray(result.plume_id)[true_id == number + 1])[1:]
            found = shared.argmax() + 1 if shared.any() else 0
            plume = next((each for each in result.plumes if each.id == found), None)
            placed = plume.source if plume and plume.source else (np.inf, np.inf)
            outcome.distances.append(float(np.hypot(*(source - placed))))
            gases = plume.emission.gases if plume and plume.emission else {}
            for name, flow in zip(names[flows > 0], flows[flows > 0], strict=True):
                outcome.flows.append((flow, gases[name].flow if name in gases else None))
    return outcome


def figures(title: str, outcomes: Iterable[Outcome]) -> tuple[str, ...]:
    """A flow that is not given counts as an infinite error."""
    distances, flows = (list(chain(*each)) for each in zip(*outcomes, strict=True))
    given = [(true, each) for true, each in flows if each]
    errors = [abs(each.value / true - 1) if each else np.inf for true, each in flows]
    held = [each.low <= true <= (each.high or np.inf) for true, each in given]
    near = np.array(distances) <= 4
    return (
        title,
        f"{near.mean():.0%} ({near.sum()} of {near.size})",
        f"{np.median(distances):.1f}",
        f"{len(given)} of {len(flows)}",
        f"{np.median(errors):.0%}",
        f"{np.median([each.value / true for true, each in given]):.2f}",
        f"{np.mean(held):.0%}",
        f"{sum(each.high is None for _, each in given)}",
    )


def _outcome(kind: str, seed: int) -> Outcome:
    folder = field_scene(kind, seed)
    result = identify(folder / "cube.hdr", folder / "library", wind=3, pixel_size=2)
    return compare(result, folder / "truth.h5")


def run() -> Iterator[tuple[str, ...]]:
    every = []
    for kind in ("airborne", "flight"):
        outcomes = [_outcome(kind, seed) for seed in SEEDS]
        every += outcomes
        yield figures(f"{len(SEEDS)} {kind}", outcomes)
    yield figures("Both", every)
    yield "Target", "85%", "", "", "under 20%", "", "85 to 97%", ""
