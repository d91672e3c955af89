"""The report on one or more runs: findings first, then the grounds for them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import listed, number
from plumelab.reports import summary
from plumelab.reports.catalogue import input_files
from plumelab.reports.command_words import command_text
from plumelab.reports.document import (
    Block,
    Bullets,
    Caution,
    Code,
    Document,
    Heading,
    Text,
    check_report_path,
    write_document,
)
from plumelab.reports.figures import curves, likeness, maps
from plumelab.reports.plots import Figure
from plumelab.reports.replay import replay, saved_name
from plumelab.reports.tables import Table, findings, provenance, scores
from plumelab.results.result import Result

MOST_RESULTS = 24
_PANELS = 6  # of each kind of figure, shared among the runs
_LINES = 12  # of each list, and rows of tables that are as long as the library
_LONGEST_COMMAND = 60  # lines

Blocks = Sequence[Block | None]


class Study(Protocol):
    """Further work to report, such as a detection-limit sweep."""

    def cautions(self) -> Sequence[str]: ...

    def headlines(self) -> Sequence[str]: ...

    def blocks(self) -> Sequence[Block]: ...


def write_report(
    results: Result | Sequence[Result],
    path: StrPath,
    *,
    sweeps: Sequence[Study] = (),
    result_files: Sequence[StrPath] = (),
    overwrite: bool = False,
    inputs: Iterable[StrPath] = (),
    monitor: Monitor = SILENT,
) -> Path:
    """Write PDF or one-file HTML, as the suffix says.

    `result_files`, one per result, are where they are saved; a replay command may refer to them.
    """
    results = [results] if isinstance(results, Result) else results
    inputs = [*inputs, *result_files, *input_files(results)]
    check_report_path(path, overwrite=overwrite, inputs=inputs)
    monitor.step("Gathering figures and tables")
    document = gas_report(results, sweeps, result_files)
    return write_document(document, path, overwrite=overwrite, monitor=monitor)


def gas_report(
    results: Sequence[Result], sweeps: Sequence[Study] = (), result_files: Sequence[StrPath] = ()
) -> Document:
    if not results and not sweeps:
        raise PlumelabError("There is nothing to report yet: no run has finished.")
    if len(results) > MOST_RESULTS:
        raise PlumelabError(
            f"A report holds at most {MOST_RESULTS} results, not {len(results)}. "
            "`plumelab export --table metrics` compares any number."
        )
    studies = [block for sweep in sweeps for block in sweep.blocks()]
    if not results:
        return Document("Detection-limit study", blocks=studies)
    # Sorting a flight line's scores takes as long as all the rest, so it goes on meanwhile.
    pool = ThreadPoolExecutor(1)
    roc = pool.submit(likeness.roc_curves, *results)
    pool.shutdown(wait=False)
    names = summary.run_names(results)
    document = Document("Gas plume report", _subtitle(results))
    of_sweeps = (Caution(text) for sweep in sweeps for text in sweep.cautions())
    document.add(*dict.fromkeys([*_cautions(results), *of_sweeps]))

    def each_run(blocks_of: Callable[[Result], Blocks]) -> Blocks:
        blocks: list[Block | None] = []
        for name, result in zip(names, results, strict=True):
            own = [block for block in blocks_of(result) if block is not None]
            blocks += [Heading(name, 2), *own] if own and len(results) > 1 else own
        return blocks

    alone, most = len(results) == 1, max(1, _PANELS // len(results))
    limits = [line for sweep in sweeps for line in sweep.headlines()]
    shared = [note for note in results[0].notes if all(note in each.notes for each in results)]
    shared = [] if alone else shared
    document.section("Findings", *each_run(lambda result: _findings(result, results, shared)))
    document.section("Notes on every run", _bullets(shared, len(shared)), level=2)
    document.section("From embedded plumes", _bullets(limits), level=2)
    document.section(
        "Maps",
        None if alone else maps.comparison(*results),
        *each_run(lambda result: _maps(result, most, alone)),
    )
    document.section("Evidence", *each_run(lambda result: _evidence(result, most)))
    document.section("Judged not to be gas", *each_run(lambda result: _rejected(result, most)))
    scored = each_run(lambda result: _scores(result, alone))
    tallies, model = scores.tally_tables(*results, most=_LINES), _model(results)
    document.section("Against the truth", *scored, roc.result() if alone else None)
    document.section("Convergence", *each_run(lambda result: _convergence(result, most)))
    if not alone:
        document.section("Comparison", scores.metric_table(*results), roc.result())
    document.section("Tallies", *tallies.values())
    document.add(*studies)
    document.section("Signatures and background", *model)
    files = dict(zip(results, result_files, strict=False))
    document.section(
        "Provenance",
        *_common_apart(provenance.run_table(*results)),
        provenance.settings_table(*results),
        provenance.input_table(*results),
        _excerpt(provenance.source_table(*results), "sources", 2 * _LINES),
        provenance.embedded_table(*results),
        *each_run(lambda result: _replay(result, files.get(result))),
    )
    if all(result.region is not None for result in results) and scores.same_scene(results):
        analysed = np.logical_or.reduce([result.analysed for result in results])
        document.blocks = [
            maps.cropped(block, analysed) if isinstance(block, Figure) else block
            for block in document.blocks
        ]
    return document


def _subtitle(results: Sequence[Result]) -> str:
    cubes = listed(dict.fromkeys(summary.cube_names(results)), most=3)
    methods = listed(dict.fromkeys(map(summary.method_title, results)))
    day = max(result.provenance.started for result in results)[:10]
    return f"{cubes}  ·  {methods}  ·  {day}"


def _cautions(results: Sequence[Result]) -> list[Caution]:
    """Each is said once, with the names of the runs it concerns unless it concerns them all."""
    runs_of: dict[str, list[str]] = {}
    for name, result in zip(summary.run_names(results), results, strict=True):
        for text in summary.cautions(result):
            runs_of.setdefault(text, []).append(name)
    return [
        Caution(text if len(runs) == len(results) else f"{listed(runs)}. {text}")
        for text, runs in runs_of.items()
    ]


def _bullets(lines: Sequence[str], most: int = _LINES) -> Bullets | None:
    return Bullets(summary.shortened(lines, most)) if lines else None


def _excerpt(table: Table | None, export_name: str, most: int = _LINES) -> Table | None:
    if table is None or len(table.rows) <= most:
        return table
    note = (
        f"The first {most} of {len(table.rows):,} rows; “plumelab export --table {export_name}” "
        f"has them all. {table.note}"
    )
    return replace(table, rows=table.rows[:most], note=note)


def _common_apart(table: Table) -> list[Table]:
    """Of a table with a column per run, the rows that all runs share, and then the rest."""
    same = [row[:2] for row in table.rows if len(set(row[1:])) == 1]
    if len(table.columns) == 2 or not same:
        return [table]
    common = Table("What the runs share", (table.columns[0], "Every run"), same)
    rest = [row for row in table.rows if len(set(row[1:])) > 1]
    return [common, replace(table, rows=rest)] if rest else [common]


def _findings(result: Result, runs: Sequence[Result], shared_notes: Sequence[str]) -> Blocks:
    alone, first = len(runs) == 1, result is runs[0]
    found, most = summary.findings(result), _LINES if alone else _LINES // 2
    blocks: list[Block | None] = [
        Text(summary.headline(result), strong=True),
        _bullets(found, most),
    ]
    if basis := summary.amount_basis(result):
        blocks.append(Text(basis))
    for title, lines, note in summary.coverage(result).said():
        blocks.append(Text(title, strong=True))
        # Compact, the limits of some sixty gases still fit on the first page.
        blocks.append(Bullets(lines, compact=len(lines) > _LINES) if lines else None)
        blocks.append(Text(note) if note else None)
    if first:
        blocks.append(maps.findings(result))
    if result.plumes and len(found) > most + 1:
        blocks += [Text("The other plumes", strong=True), Bullets(found[most:])]
    plumes_of: dict[str, list[str]] = {}
    for plume in result.plumes:
        for note in plume.notes:
            plumes_of.setdefault(note, []).append(str(plume.id))
    notes = [
        f"{'Plumes' if len(ids) > 1 else 'Plume'} {listed(ids)}: {note}"
        for note, ids in plumes_of.items()
    ]
    own = [note for note in result.notes if note not in shared_notes]
    if notes := [*own, *summary.shortened(notes, _LINES)]:
        blocks += [Text("Notes", strong=True), Bullets(notes)]
    return [
        *blocks,
        _without_reasons(findings.plume_table(result)),
        findings.amount_table(result),
        _excerpt(findings.threshold_table(result), "thresholds"),
    ]


def _without_reasons(table: Table | None) -> Table | None:
    """The list of plumes has given them, and they would not fit across the page."""
    return table and replace(
        table, columns=table.columns[:-1], rows=[row[:-1] for row in table.rows]
    )


def _rejected(result: Result, most: int) -> Blocks:
    if not result.rejected:
        return []
    return [
        Text(summary.rejected_text(result)),
        _excerpt(findings.rejected_table(result), "rejected"),
        maps.rejected(result, _LINES),
        curves.rejected(result, min(most, 4)),
    ]


def _maps(result: Result, most: int, alone: bool) -> Blocks:
    per_gas = (
        maps.amounts(result, most)
        or (maps.inclusion(result, most) if result.plume_id is None else None)
        or maps.scores(result, most)
        or maps.coefficients(result, most)
    )
    gases = None if result.scores else _excerpt(findings.gas_table(result), "gases")
    return [per_gas, gases if alone else None, maps.thermal_contrast(result)]


def _evidence(result: Result, most: int) -> Blocks:
    return [
        curves.evidence(result, 2 * most if result.plumes else max(2, most - most % 2)),
        findings.mixture_table(result, most=3),
    ]


def _scores(result: Result, alone: bool) -> Blocks:
    if not result.score:
        return []
    confusion = (
        scores.confusion_table(result, most=2 * _LINES) if summary.names_gases(result) else None
    )
    if not alone:
        return [confusion]
    return [scores.metric_table(result), maps.errors(result), confusion]


def _convergence(result: Result, most: int) -> Blocks:
    return [
        Text(result.convergence.verdict) if result.convergence else None,
        curves.traces(result, max(2, most - most % 2)),
        _excerpt(findings.convergence_table(result), "convergence"),
        curves.curves(result),
    ]


def _model(results: Sequence[Result]) -> Blocks:
    first = results[0]
    whose = f"As {summary.run_names(results)[0]} used them."
    return [
        Text(whose) if len(results) > 1 else None,
        curves.signatures(first, _PANELS),
        scores.similarity_table(first, most=10),
        likeness.beer_law(first),
        curves.background(first),
    ]


def _replay(result: Result, result_file: StrPath | None) -> Blocks:
    steps = replay(result, result_file)
    command = steps.text(wrapped=True)
    lead = "To repeat this run:"
    if command.count("\n") > _LONGEST_COMMAND:
        lead = "The command that repeats this run would fill pages. To print it:"
        command = command_text([("plumelab", "export", saved_name(result_file), "--replay")])
    chosen = [f"{name} = {number(value, 4)}" for name, value in result.chosen.items()]
    return [
        Text(f"Chosen from the data: {listed(chosen, most=_LINES)}.") if chosen else None,
        Text(lead, strong=True),
        Code(command),
        _bullets(steps.needs),
    ]
