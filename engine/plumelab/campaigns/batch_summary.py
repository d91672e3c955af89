"""What a batch found in each cube, as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from plumelab.files import StrPath, check_output
from plumelab.reports import summary
from plumelab.reports.tables.table import Cell, Table
from plumelab.runs.result import Result

SUMMARY_NAME = "summary.csv"
_COLUMNS = (
    *("Cube", "Status", "Result", "Plumes", "Gases", "Alarm pixels", "Analysed pixels"),
    *("Converged", "Seconds", "Finding", "Cautions", "Error"),
)


class Outcome(msgspec.Struct, frozen=True):
    plumes: int | None  # None from a method that works pixel by pixel
    gases: tuple[str, ...]  # the most widespread first
    alarm_pixels: int
    analysed_pixels: int
    converged: bool
    seconds: float
    headline: str
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class BatchRow:
    cube: Path
    status: Literal["done", "reused", "failed", "not run"]
    result: Path | None = None
    outcome: Outcome | None = None
    error: str = ""


def outcome_of(result: Result) -> Outcome:
    return Outcome(
        len(result.plumes) if result.column_density is not None else None,
        tuple(result.labels[index] for index in summary.gas_areas(result)),
        int(np.count_nonzero(result.alarms())),
        int(np.count_nonzero(result.analysed)),
        bool(result.converged),
        round(result.provenance.seconds, 2),
        summary.headline(result),
        tuple(summary.cautions(result)),
    )


def summary_table(rows: Sequence[BatchRow]) -> Table:
    def cells(row: BatchRow) -> list[Cell]:
        found: list[Cell] = [None] * 8
        if it := row.outcome:
            found = [it.plumes, "; ".join(it.gases), it.alarm_pixels, it.analysed_pixels]
            found += [it.converged, it.seconds, it.headline, " ".join(it.cautions)]
        return [str(row.cube), row.status, row.result.name if row.result else "", *found, row.error]

    return Table("Batch summary", _COLUMNS, [cells(row) for row in rows])


def check_summary(path: Path, *, overwrite: bool, inputs: Iterable[StrPath]) -> None:
    """An earlier batch's summary is replaced without asking; any other file of its name is not."""
    ours = False
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            ours = file.readline(1000).rstrip() == ",".join(_COLUMNS)
    check_output(path, overwrite=overwrite or ours, inputs=inputs)
