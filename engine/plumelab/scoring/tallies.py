"""Pixel counts that say what a confusion table would, for libraries too large to draw one.

These are the thesis's tables 3.3 to 3.17 and 4.1 to 4.8: a table per region, a row per run.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.layers import Layers
from plumelab.model.names import name_key
from plumelab.results.confusion import mixture_classes

if TYPE_CHECKING:
    from plumelab.results.result import Result

TRUTH = "Truth"
MOST_PLUMES = 12  # the largest are tallied; a noisy run "finds" thousands
_LEAST_FOUND_AREA = 9

Kind = Literal["number", "chemical", "class", "extra"]
Mixture = frozenset[str]
Column = tuple[tuple[int, ...], str]  # a key that orders the columns, and the heading


@dataclass(frozen=True)
class Tally:
    """`rows` maps each run's name, then "Truth" if it is known, to one count per column."""

    region: str  # "No gas", "True plume 2 (A + B)"
    kind: Kind
    title: str
    columns: tuple[str, ...]
    rows: dict[str, tuple[int, ...]]


class _Calls:
    """What one run, or the truth, says is where."""

    def __init__(self, labels: tuple[str, ...], present: Layers, analysed: np.ndarray) -> None:
        self._mixtures, self._classes = mixture_classes(present, labels, analysed)

    def mixtures(self, region: np.ndarray) -> Counter[Mixture]:
        counts = np.bincount(self._classes[region]).tolist()
        return Counter({Mixture(self._mixtures[at]): n for at, n in enumerate(counts) if n})


def tallies(runs: "Mapping[str, Result]") -> list[Tally]:
    """Tally named runs of one scene over the pixels that all of them analysed.

    With a truth, the regions are the gas-free pixels and each true plume; without one, the
    plumes that the first run found and the pixels outside them. Each is tallied by the number of
    chemicals called and by chemical. A true plume is also tallied by which of its own gases were
    called, and by the extra gases called beside all of them. Columns that would be all zero are
    left out.
    """
    results = list(runs.values())
    if len({result.analysed.shape for result in results}) != 1:
        raise PlumelabError("Only runs on images of the same size can be tallied together.")
    analysed = np.logical_and.reduce([result.analysed for result in results])
    truth = next((result.truth for result in results if result.truth is not None), None)

    labels: dict[str, str] = {}

    def shared_labels(names: tuple[str, ...], shown: tuple[str, ...]) -> tuple[str, ...]:
        pairs = zip(names, shown, strict=True)
        return tuple(labels.setdefault(name_key(name), label) for name, label in pairs)

    calls = {
        name: _Calls(shared_labels(run.chemicals, run.labels), run.present, analysed)
        for name, run in runs.items()
    }
    if truth is not None:
        calls[TRUTH] = _Calls(
            shared_labels(truth.chemicals, truth.chemicals), truth.present, analysed
        )
    order = list(labels.values())

    tables: list[Tally] = []
    plume_id = _found_plumes(results[0]) if truth is None else truth.plume_id
    for number, region in _regions(plume_id, analysed):
        counted = {name: each.mixtures(region) for name, each in calls.items()}
        own = Mixture().union(*counted[TRUTH]) if truth is not None else Mixture()
        if truth is None:
            name = f"Found plume {number}" if number else "Outside the found plumes"
        else:
            name = f"True plume {number} ({_joined(own, order)})" if number else "No gas"
        tables += _region_tallies(name, counted, own, order)
    return tables


def _found_plumes(result: "Result") -> np.ndarray:
    if result.plumes and result.plume_id is not None:
        return result.plume_id
    from scipy.ndimage import label

    patches = label(result.alarms())[0]
    large = np.bincount(patches.ravel()) >= _LEAST_FOUND_AREA
    large[0] = False
    return np.where(large, np.cumsum(large), 0)[patches]


def _regions(plume_id: np.ndarray, analysed: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    numbers, areas = np.unique(plume_id[analysed & (plume_id > 0)], return_counts=True)
    largest = np.sort(numbers[np.argsort(-areas, kind="stable")[:MOST_PLUMES]])
    for number in (0, *largest.tolist()):
        if (region := analysed & (plume_id == number)).any():
            yield number, region


def _joined(mixture: Mixture, order: list[str]) -> str:
    return " + ".join(sorted(mixture, key=order.index))


def _region_tallies(
    region: str, counted: dict[str, Counter[Mixture]], own: Mixture, order: list[str]
) -> Iterator[Tally]:
    none: Column = ((-1,), "None")

    def by_number(mixture: Mixture) -> list[Column]:
        return [((len(mixture),), str(len(mixture)))]

    def by_chemical(mixture: Mixture) -> list[Column]:
        return [((order.index(name),), name) for name in mixture] or [none]

    def by_class(mixture: Mixture) -> list[Column]:
        if not (right := mixture & own):
            return [((len(own) + 1,), "Others only") if mixture else none]
        extra = bool(mixture - own)
        key = (len(right), *sorted(map(order.index, right)), extra)
        return [(key, _joined(right, order) + (" + others" if extra else " only"))]

    def by_extra(mixture: Mixture) -> list[Column]:
        return by_chemical(mixture - own) if mixture > own else []

    kinds: list[tuple[Kind, str, Callable[[Mixture], list[Column]]]] = [
        ("number", "pixels by number of chemicals identified", by_number),
        ("chemical", "pixels by chemical identified", by_chemical),
    ]
    if own:
        kinds += [
            ("class", "pixels by which of its gases were identified", by_class),
            ("extra", "chemicals identified beside all its own", by_extra),
        ]
    for kind, title, columns_of in kinds:
        rows: dict[str, Counter[Column]] = {name: Counter() for name in counted}
        for name, mixtures in counted.items():
            for mixture, pixels in mixtures.items():
                rows[name].update(dict.fromkeys(columns_of(mixture), pixels))
        if columns := sorted(set().union(*rows.values())):
            yield Tally(
                region,
                kind,
                f"{region}: {title}",
                tuple(heading for _, heading in columns),
                {name: tuple(row[column] for column in columns) for name, row in rows.items()},
            )
