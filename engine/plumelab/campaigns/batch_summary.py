"""What a batch found in each cube, as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from plumelab.core.files import StrPath, check_output
from plumelab.reports import summary
from plumelab.reports.folders import distinct_names, without_any_folder, without_folders
from plumelab.reports.tables.table import Cell, Table
from plumelab.results.result import Result

SUMMARY_NAME = "summary.csv"
_FIRST_COLUMNS = (
    *("Cube", "Status", "Result", "Plumes", "Gases", "Alarm pixels", "Analysed pixels"),
    *("Converged", "Seconds", "Finding", "Cautions", "Error"),
)
# Later columns go last, so that any release's summary is known by how it starts.
_COLUMNS = (
    *_FIRST_COLUMNS,
    "Verdicts",
    "Not ruled out",
    "Not searched for",
    "Not detected",
    "Amounts",
)


class CubeSummary(msgspec.Struct, frozen=True):
    plumes: int | None  # None from a method that works pixel by pixel
    gases: tuple[str, ...]  # the most widespread first
    alarm_pixels: int
    analysed_pixels: int
    converged: bool
    seconds: float
    headline: str
    cautions: tuple[str, ...]
    verdicts: tuple[str, ...] = ()  # a line for each plume that is not plainly named
    coverage: tuple[str, ...] = ()  # a text for each part of `summary.Coverage`
    amounts: tuple[str, ...] = ()  # a line for each plume, with its amounts and rates


@dataclass(frozen=True)
class BatchRow:
    cube: Path
    status: Literal["done", "reused", "failed", "not run"]
    result: Path | None = None
    outcome: CubeSummary | None = None
    error: str = ""

    @property
    def plain_error(self) -> str:
        """For a table or report, which is handed on."""
        return without_any_folder(without_folders(self.error, [self.cube]))


def summarised(result: Result) -> CubeSummary:
    doubtful = [plume for plume in result.plumes if summary.verdict_of(plume) != "named"]
    return CubeSummary(
        len(result.plumes) if result.column_density is not None else None,
        tuple(result.labels[index] for index in summary.gas_areas(result)),
        int(np.count_nonzero(result.alarms())),
        int(np.count_nonzero(result.analysed)),
        bool(result.converged),
        round(result.provenance.seconds, 2),
        summary.headline(result),
        tuple(summary.cautions(result)),
        tuple(summary.plume_summary(plume, result) for plume in doubtful),
        tuple(_joined([*lines, note]) for _, lines, note in summary.coverage(result)),
        tuple(summary.plume_summary(plume, result) for plume in result.plumes),
    )


def _joined(lines: Iterable[str]) -> str:
    return " | ".join(filter(None, lines))  # the lines have commas and semicolons of their own


def summary_table(rows: Sequence[BatchRow]) -> Table:
    def cells(row: BatchRow, cube: str) -> list[Cell]:
        found: list[Cell] = [None] * 8
        said: list[Cell] = [None] * 5
        if it := row.outcome:
            said = [_joined(it.verdicts), *(it.coverage or [None] * 3), _joined(it.amounts)]
            found = [it.plumes, "; ".join(it.gases), it.alarm_pixels, it.analysed_pixels]
            found += [it.converged, it.seconds, it.headline, " ".join(it.cautions)]
        name = row.result.name if row.result else ""
        return [cube, row.status, name, *found, row.plain_error, *said]

    return Table(
        "Batch summary",
        _COLUMNS,
        list(map(cells, rows, distinct_names([row.cube for row in rows]))),
    )


def check_summary(path: Path, *, overwrite: bool, inputs: Iterable[StrPath]) -> None:
    """An earlier batch's summary is replaced without asking; any other file of its name is not."""
    ours = False
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            ours = file.readline(1000).startswith(",".join(_FIRST_COLUMNS))
    check_output(path, overwrite=overwrite or ours, inputs=inputs)
