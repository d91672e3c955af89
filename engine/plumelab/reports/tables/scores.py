"""Tables that score runs against the truth, and against each other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from plumelab.core.wording import counted
from plumelab.reports import summary
from plumelab.reports.tables.table import Cell, Table
from plumelab.results.result import Result
from plumelab.scoring.roc import result_rocs
from plumelab.scoring.similarity import similarity
from plumelab.scoring.tallies import Tally, tallies

TALLY_TITLES = {
    "number": "Pixels by number of chemicals identified",
    "chemical": "Pixels by chemical identified",
    "class": "Plume pixels by which of their own gases were identified",
    "extra": "Chemicals identified beside all of a plume's own",
}


def confusion_table(result: Result, most: int | None = None) -> Table | None:
    """A row per called mixture and a column per true one.

    Without `most`, the cell at (row, column) counts `result.score.pixels(column - 1, row)`.
    """
    if not (score := result.score):
        return None
    modelled = summary.modelled_names(result)
    counts = score.counts.T
    is_right = [mixture in score.true_mixtures for mixture in score.called_mixtures]
    ranked = np.lexsort((-counts.sum(1), np.logical_not(is_right)))
    rows: list[Sequence[Cell]] = [
        (summary.mixture_label(score.called_mixtures[row], modelled), *counts[row].tolist())
        for row in np.sort(ranked[:most])
    ]
    if (rest := ranked[len(rows) :]).size:
        rows.append((counted(rest.size, "rarer mixture"), *counts[rest].sum(0).tolist()))
    columns = (
        "Called ↓  True →",
        *(summary.mixture_label(m, modelled) for m in score.true_mixtures),
    )
    right = {
        (row, 1 + score.true_mixtures.index(score.called_mixtures[called]))
        for row, called in enumerate(np.sort(ranked[:most]))
        if is_right[called]
    }
    note = "Counts of pixels. Only mixtures that occur are listed; right calls are in bold."
    return Table("Confusion table", columns, rows, note, highlighted=right)


def metric_table(*results: Result) -> Table:
    scored = any(result.truth for result in results)
    columns = ["Run", "Gas pixels", "Gases", "Converged", "Time (s)"]
    if scored:
        columns += ["MCC", "Accuracy", "Detection rate", "False-alarm rate", "Dice"]
    rows = []
    for name, result in zip(summary.run_names(results), results, strict=True):
        row: list[Cell] = [
            name,
            int(np.count_nonzero(result.alarms())),
            len(result.present.occupied) if summary.names_gases(result) else None,
            result.convergence.converged if result.convergence else None,
            result.provenance.seconds,
        ]
        if score := result.score:
            mixtures = summary.names_gases(result)
            row += [score.mcc, score.accuracy] if mixtures else [None, None]
            row += [score.detection_rate, score.false_alarm_rate, score.dice if mixtures else None]
        rows.append(row + [None] * (len(columns) - len(row)))
    note = (
        "MCC and accuracy treat each mixture as a class. Judge by MCC: calling no gas anywhere "
        "is accurate wherever plumes are small. Dice is the overlap of true and called gases in "
        "plume pixels."
    )
    formats = {4: ",.2f", 5: ".3f", 6: ".4f", 7: ".3f", 9: ".3f"}
    return Table("Metrics", columns, rows, note * scored, formats)


def roc_table(*results: Result) -> Table | None:
    rows = [
        (name, gas, curve.area)
        for name, result in zip(summary.run_names(results), results, strict=True)
        for gas, curve in result_rocs(result).items()
    ]
    columns = "Run", "Gas", "Area under the curve"
    return Table("Areas under the ROC curves", columns, rows, "", {2: ".4f"}, 2) if rows else None


def same_scene(results: Sequence[Result]) -> bool:
    def scene(result: Result) -> object:
        provenance = result.provenance
        hashes = [file.sha256 for file in provenance.cube_files]
        return result.analysed.shape, hashes, provenance.plumes

    return all(scene(result) == scene(results[0]) for result in results)


def tally_tables(*results: Result, most: int | None = None) -> dict[str, Table]:
    """The thesis's tables 3.3 to 3.17, by kind of tally; `most` limits the columns of each."""
    named = zip(summary.run_names(results), results, strict=True)
    runs = {name: result for name, result in named if summary.names_gases(result)}
    nothing = not any(result.truth or result.present.occupied for result in runs.values())
    if nothing or not same_scene(results):
        return {}
    found = tallies(runs)
    return {
        kind: _by_class(group) if kind == "class" else _by_run(group, most)
        for kind in TALLY_TITLES
        if (group := [tally for tally in found if tally.kind == kind])
    }


def _by_run(group: Sequence[Tally], most: int | None) -> Table:
    """One table for all regions, which share their columns."""
    counts = [
        (tally.region, run, dict(zip(tally.columns, row, strict=True)))
        for tally in group
        for run, row in tally.rows.items()
    ]
    totals: Counter[str] = Counter()
    for _, _, row in counts:
        totals.update(row)
    kind = group[0].kind
    columns = [name for name, _ in totals.most_common(most)]
    if kind == "number":
        columns.sort(key=int)
    note = "" if kind == "number" else "A pixel counts once for each of its chemicals. "
    if len(columns) < len(totals):
        note += f"The {len(columns)} fullest of {len(totals)} columns; the CSV export has them all."
    rows: list[Sequence[Cell]] = [
        (region, run, *(row.get(name, 0) for name in columns)) for region, run, row in counts
    ]
    return Table(TALLY_TITLES[kind], ("Region", "Run", *columns), rows, note, key_columns=2)


def _by_class(group: Sequence[Tally]) -> Table:
    """Each plume has classes of its own, so they go down the page."""
    rows: list[Sequence[Cell]] = [
        (tally.region, name, *(row[place] for row in tally.rows.values()))
        for tally in group
        for place, name in enumerate(tally.columns)
    ]
    columns = "Region", "Identified", *group[0].rows
    return Table(TALLY_TITLES["class"], columns, rows, key_columns=2)


def similarity_table(result: Result, most: int | None = None) -> Table | None:
    """The thesis's tables 1.1 and 1.2, as a row per pair."""
    first, second = np.triu_indices(len(result.chemicals), 1)
    if not first.size:
        return None
    alike = similarity(result.signatures, result.background_covariance)
    matrices = alike.correlation, alike.cosine, alike.whitened_correlation, alike.whitened_cosine
    values = np.stack([matrix[first, second] for matrix in matrices], axis=1)
    labels = result.labels
    rows = [
        (labels[first[pair]], labels[second[pair]], *values[pair].tolist())
        for pair in np.argsort(-np.abs(values[:, -1]), kind="stable")[:most]
    ]
    columns = "Gas", "Other gas", "Correlation", "Cosine", "Whitened correlation", "Whitened cosine"
    note = "Gases whose whitened cosine is near ±1 are hard for any method to tell apart."
    if len(rows) < len(values):
        note += f" The {len(rows)} most alike of {len(values):,} pairs."
    formats = dict.fromkeys(range(2, 6), ".4f")
    return Table("Similarity of signatures", columns, rows, note, formats)
