"""The report on one or more runs: the site's pages first, then the grounds for them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from plumelab.core.errors import PlumelabError
from plumelab.core.files import StrPath
from plumelab.core.monitor import SILENT, Monitor
from plumelab.core.wording import listed, number
from plumelab.reports import site_pages, summary
from plumelab.reports.catalogue import input_files
from plumelab.reports.colours import gas_colours, using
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
from plumelab.reports.folders import file_name
from plumelab.reports.options import ReportOptions
from plumelab.reports.plots import Figure
from plumelab.reports.replay import replay, saved_name
from plumelab.reports.site_pages import Blocks
from plumelab.reports.tables import Table, findings, provenance, scores
from plumelab.results.result import Result

MOST_RESULTS = 24
_PANELS = 6  # of each kind of figure, shared among the runs
_LINES = 12  # of each list, and rows of tables that are as long as the library
_LONGEST_COMMAND = 60  # lines


class Study(Protocol):
    """Further work to report, such as a detection-limit sweep."""

    def cautions(self) -> Sequence[str]: ...

    def headlines(self) -> Sequence[str]: ...

    def blocks(self) -> Sequence[Block]: ...


def write_report(
    results: Result | Sequence[Result],
    path: StrPath,
    *,
    options: ReportOptions | None = None,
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
    document = gas_report(results, sweeps, result_files, options)
    return write_document(document, path, overwrite=overwrite, monitor=monitor)


def gas_report(
    results: Sequence[Result],
    sweeps: Sequence[Study] = (),
    result_files: Sequence[StrPath] = (),
    options: ReportOptions | None = None,
) -> Document:
    """Of several runs on one scene, the first is the answer and the rest are compared with it."""
    options = options or ReportOptions()
    if not results and not sweeps:
        raise PlumelabError("There is nothing to report yet: no run has finished.")
    if len(results) > MOST_RESULTS:
        raise PlumelabError(
            f"A report holds at most {MOST_RESULTS} results, not {len(results)}. "
            "`plumelab export --table metrics` compares any number."
        )
    if not results:
        studies = [block for sweep in sweeps for block in sweep.blocks()]
        blocks = [*site_pages.paragraphs(options.comments), *studies]
        return Document(options.title("Detection-limit study"), options.byline(), blocks)
    document = Document(options.title("Gas plume report"), options.byline(*_about(results)))
    others = (*options.cautions, *(text for sweep in sweeps for text in sweep.cautions()))
    document.add(*dict.fromkeys([*map(Caution, others), *_cautions(results)]))
    with using(gas_colours(*results)):
        _add_findings(document, results, options)
        limits = [line for sweep in sweeps for line in sweep.headlines()]
        document.section("From embedded plumes", _bullets(limits))
        _add_grounds(document, results, sweeps, result_files, options)
    if all(result.region is not None for result in results) and scores.same_scene(results):
        analysed = np.logical_or.reduce([result.analysed for result in results])
        document.blocks = [
            maps.cropped(block, analysed) if isinstance(block, Figure) else block
            for block in document.blocks
        ]
    return document


def _each_run(results: Sequence[Result], blocks_of: Callable[[Result], Blocks]) -> Blocks:
    blocks: list[Block | None] = []
    for name, result in zip(summary.run_names(results), results, strict=True):
        own = [block for block in blocks_of(result) if block is not None]
        blocks += [Heading(name, 2), *own] if own and len(results) > 1 else own
    return blocks


def _add_findings(document: Document, results: Sequence[Result], options: ReportOptions) -> None:
    leads: list[Result] = []
    for result in results:
        leads += [result] * (not any(scores.same_scene([result, each]) for each in leads))
    several, paged = len(leads) > 1, "plumes" in options.sections
    cubes = summary.cube_names(leads)
    if several:
        headlines = [
            f"{cube}: {summary.headline(it)}" for cube, it in zip(cubes, leads, strict=True)
        ]
        document.add(Bullets(headlines), site_pages.source_table(leads))
        document.add(*site_pages.paragraphs(options.comments))
    for cube, result in zip(cubes, leads, strict=True):
        document.add(Heading(cube, new_page=True) if several else None)
        document.add(*site_pages.first_page(result, "" if several else options.comments))
        document.add(*(site_pages.plume_pages(result, cube * several) if paged else ()))

    def notes(result: Result) -> Blocks:
        own = [note for note in site_pages.run_notes(result) if note not in shared]
        own[:0] = [] if paged and result in leads else site_pages.plume_lines(result)
        return [
            *([] if result in leads else site_pages.first_page(result, with_map=False)),
            _bullets(own, len(own)),
            _excerpt(findings.threshold_table(result), "thresholds"),
        ]

    noted = list(map(site_pages.run_notes, results))
    shared = [note for note in noted[0] if all(note in each for each in noted)]
    start = len(document.blocks)
    document.section("The analyst's review", *_each_run(results, site_pages.review))
    title = "Notes" if len(leads) == len(results) else "Notes and other runs"
    document.section(title, _bullets(shared, len(shared)), *_each_run(results, notes))
    if len(document.blocks) > start and isinstance(first := document.blocks[start], Heading):
        document.blocks[start] = replace(first, new_page=True)


def _add_grounds(
    document: Document,
    results: Sequence[Result],
    sweeps: Sequence[Study],
    result_files: Sequence[StrPath],
    options: ReportOptions,
) -> None:
    alone, most, wanted = len(results) == 1, max(1, _PANELS // len(results)), options.sections
    each_run = partial(_each_run, results)
    # Sorting a flight line's scores takes as long as all the rest, so it goes on meanwhile.
    pool = ThreadPoolExecutor(1)
    roc = pool.submit(lambda: likeness.roc_curves(*results) if "truth" in wanted else None)
    pool.shutdown(wait=False)
    if "maps" in wanted:
        document.section(
            "Maps",
            None if alone else maps.comparison(*results),
            *each_run(lambda result: _maps(result, most, alone)),
        )
    if "plumes" in wanted:
        document.section("Evidence", *each_run(lambda result: _evidence(result, most)))
    if "not-gas" in wanted:
        document.section("Judged not to be gas", *each_run(lambda result: _rejected(result, most)))
    if "truth" in wanted:
        scored = each_run(lambda result: _scores(result, alone))
        document.section("Against the truth", *scored, roc.result() if alone else None)
        if not alone:
            document.section("Comparison", scores.metric_table(*results), roc.result())
    document.add(*(block for sweep in sweeps for block in sweep.blocks()))
    if "provenance" in wanted:
        files, full = dict(zip(results, result_files, strict=False)), options.full_paths
        document.section(
            "Provenance",
            *_common_apart(provenance.run_table(*results)),
            provenance.settings_table(*results),
            provenance.input_table(*results, full_paths=full),
            _excerpt(provenance.source_table(*results, full_paths=full), "sources"),
            provenance.embedded_table(*results),
            *each_run(lambda result: _replay(result, files.get(result), full)),
        )
    if "diagnostics" in wanted:
        chains = each_run(lambda result: _convergence(result, most))
        document.section("Appendix: convergence", *chains, new_page=True)
    if "thesis" in wanted:
        tallies = scores.tally_tables(*results, most=_LINES).values()
        document.section(
            "Appendix: tallies and signatures", *tallies, *_model(results), new_page=True
        )


def _about(results: Sequence[Result]) -> tuple[str, ...]:
    cubes = listed(dict.fromkeys(summary.cube_names(results)), most=3)
    methods = listed(dict.fromkeys(map(summary.method_title, results)))
    day = max(result.provenance.started for result in results)[:10]
    return cubes, f"Analysed {day} by {methods}"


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


def _narrowed(table: Table | None) -> Table | None:
    """With one pair of coordinates, which is all that fits: degrees, or else pixels."""
    if table is None:
        return None
    unwanted = {"Map x", "Map y", *(("Row", "Column") if "Latitude" in table.columns else ())}
    kept = [place for place, name in enumerate(table.columns) if name not in unwanted]
    return replace(
        table,
        columns=[table.columns[place] for place in kept],
        rows=[[row[place] for place in kept] for row in table.rows],
        formats={new: table.formats[old] for new, old in enumerate(kept) if old in table.formats},
        note="",
        whole=True,
    )


def _rejected(result: Result, most: int) -> Blocks:
    # What the analyst rejected is on no map and in no table: the review lists it.
    result = replace(
        result, rejected=tuple(it for it in result.rejected if it.status != "rejected")
    )
    if not result.rejected:
        return []
    return [
        Text(summary.rejected_text(result), strong=True),
        maps.rejected(result, _LINES),
        _excerpt(_narrowed(findings.rejected_table(result)), "rejected"),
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
    """A plume's is on its own page."""
    return [None if result.plumes else curves.evidence(result, max(2, most - most % 2))]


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


def _replay(result: Result, result_file: StrPath | None, full_paths: bool) -> Blocks:
    steps, saved = replay(result, result_file), saved_name(result_file)
    if not full_paths:
        steps, saved = steps.portable(input_files([result])), file_name(saved)
    command = steps.text(wrapped=True)
    lead = "To repeat this run:"
    if command.count("\n") > _LONGEST_COMMAND:
        lead = "The command that repeats this run would fill pages. To print it:"
        command = command_text([("plumelab", "export", saved, "--replay")])
    chosen = [f"{name} = {number(value, 4)}" for name, value in result.chosen.items()]
    return [
        Text(f"Chosen from the data: {listed(chosen, most=_LINES)}.") if chosen else None,
        Text(lead, strong=True),
        Code(command),
        _bullets(steps.needs),
    ]
