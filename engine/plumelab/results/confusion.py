"""Comparing findings with the truth (section 1.6). Each distinct mixture is a class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.model.findings import Findings
from plumelab.model.layers import Layers
from plumelab.model.names import name_key
from plumelab.model.truth import Truth

MixtureNames = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Score:
    """Rates are None where nothing could have been counted."""

    true_mixtures: tuple[MixtureNames, ...]  # those that occur, smallest first; () is "no gas"
    called_mixtures: tuple[MixtureNames, ...]
    counts: np.ndarray  # (true, called) pixels
    accuracy: float
    mcc: float
    detection_rate: float | None  # plume pixels with any alarm
    false_alarm_rate: float | None  # plume-free pixels with any alarm
    dice: float | None  # overlap of true and called chemicals, averaged over plume pixels
    true_class: np.ndarray  # (rows, cols) index into `true_mixtures`; -1 where not analysed
    called_class: np.ndarray

    def pixels(self, true: int, called: int) -> np.ndarray:
        """The mask of one cell of the table."""
        return (self.true_class == true) & (self.called_class == called)


def score(
    truth: Truth, chemicals: Sequence[str], findings: Findings, analysed: np.ndarray | None = None
) -> Score:
    check_truth(truth, findings.present.shape[:2])
    where = np.ones(truth.present.shape[:2], bool) if analysed is None else analysed
    spelling = {name_key(name): name for name in chemicals}
    true_names = [spelling.get(name_key(name), name) for name in truth.chemicals]
    true, true_class = mixture_classes(truth.present, true_names, where)
    called, called_class = mixture_classes(findings.present, chemicals, where)
    cells = true_class[where].astype(np.int64) * len(called) + called_class[where]
    counts = np.bincount(cells, minlength=len(true) * len(called)).reshape(len(true), -1)

    column_of = {mixture: column for column, mixture in enumerate(called)}
    rows = [row for row, mixture in enumerate(true) if mixture in column_of]
    columns = [column_of[true[row]] for row in rows]
    right = counts[rows, columns].sum()
    plume, alarm = truth.present.largest()[where], findings.alarms()[where]
    overlap = sum(
        counts[row, column]
        * 2
        * len({*true[row]} & {*called[column]})
        / (len(true[row]) + len(called[column]))
        for row, column in np.argwhere(counts)
        if true[row]
    )
    return Score(
        true,
        called,
        counts,
        accuracy=float(right / counts.sum()),
        mcc=_mcc(counts, rows, columns),
        detection_rate=float(alarm[plume].mean()) if plume.any() else None,
        false_alarm_rate=None if plume.all() else float(alarm[~plume].mean()),
        dice=float(overlap / plume.sum()) if plume.any() else None,
        true_class=true_class,
        called_class=called_class,
    )


def check_truth(truth: Truth, shape: tuple[int, ...]) -> None:
    if truth.present.shape[:2] != shape:
        raise PlumelabError(f"The truth has shape {truth.present.shape[:2]}, but the cube {shape}.")


def _mcc(counts: np.ndarray, rows: list[int], columns: list[int]) -> float:
    """Gorodkin's correlation. `rows` and `columns` pair the classes that both sides have."""
    true, called = counts.sum(1, dtype=float), counts.sum(0, dtype=float)
    total = true.sum()
    spread = np.sqrt((total**2 - true @ true) * (total**2 - called @ called))
    agreement = counts[rows, columns].sum() * total - true[rows] @ called[columns]
    return float(agreement / spread) if spread else 0.0


def mixture_classes(
    present: Layers, chemicals: Sequence[str], where: np.ndarray
) -> tuple[tuple[MixtureNames, ...], np.ndarray]:
    """The mixtures that occur in `where`, and each pixel's index into them (−1 elsewhere)."""
    mixtures: list[MixtureNames] = [()]
    labels = np.zeros(where.shape, np.int32)
    for index, patches in present.patches.items():
        name, first_new = chemicals[index], len(mixtures)
        children: dict[int, int] = {}
        for window, values in patches:
            part = labels[window]
            inside = values.astype(bool) & (part < first_new)
            parents, which = np.unique(part[inside], return_inverse=True)
            for parent in parents.tolist():
                if parent not in children:
                    children[parent] = len(mixtures)
                    mixtures.append(tuple(sorted((*mixtures[parent], name))))
            part[inside] = np.array([children[parent] for parent in parents.tolist()], int)[which]
    occurring = np.flatnonzero(np.bincount(labels[where])).tolist()
    occurring.sort(key=lambda label: (len(mixtures[label]), mixtures[label]))
    renumber = np.full(len(mixtures), -1, np.int32)
    renumber[occurring] = np.arange(len(occurring))
    return tuple(mixtures[label] for label in occurring), np.where(where, renumber[labels], -1)
