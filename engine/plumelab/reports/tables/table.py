"""A table of plain values, as the window, reports and CSV files show it."""

import csv
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from numbers import Integral, Real
from typing import Any

import numpy as np

from plumelab.core.errors import optional_module
from plumelab.core.files import StrPath, atomic_output, check_output
from plumelab.core.wording import counted, listed, number, printable

Cell = str | int | float | bool | None
_MOST_ROWS_SHOWN = 60  # in a notebook


@dataclass(frozen=True)
class Table:
    """Cells hold full precision; `formats` gives a column, by index, a format for display."""

    title: str
    columns: Sequence[str]  # with their units
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    formats: Mapping[int, str] = field(default_factory=dict)
    key_columns: int = 1  # the leading columns that name a row
    highlighted: Collection[tuple[int, int]] = ()  # (row, column) of cells to set in bold
    whole: bool = False  # a report neither shortens it nor cuts it into parts

    def text(self, row: int, column: int) -> str:
        value = self.rows[row][column]
        if isinstance(value, str):
            return printable(value)
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if value is None or math.isnan(value):
            return "–"
        if math.isinf(value):
            return "∞" if value > 0 else "−∞"
        if column in self.formats:
            return format(value, self.formats[column]).replace("-", "−")
        return f"{value:,}" if isinstance(value, Integral) else number(value)

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str | bool | np.bool_) for row in self.rows)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` at full precision, with the title and the note in its `attrs`."""
        frame = optional_module("pandas").DataFrame(list(self.rows), columns=list(self.columns))
        frame.attrs.update(title=self.title, note=self.note)
        return frame

    def __repr__(self) -> str:
        return f"<Table “{self.title}”: {counted(len(self.rows), 'row')} of {listed(self.columns)}>"

    def _repr_html_(self) -> str:
        shown = range(min(len(self.rows), _MOST_ROWS_SHOWN))
        lines = ["".join(f"<th>{escape(name)}</th>" for name in self.columns)] + [
            "".join(f"<td>{escape(self.text(row, at))}</td>" for at in range(len(self.columns)))
            for row in shown
        ]
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        more = f"… and {left:,} more. " if (left := len(self.rows) - len(shown)) else ""
        caption = f"<caption>{escape(self.title)}</caption>"
        return f"<table>{caption}{body}</table><p>{more}{escape(self.note)}</p>"


def write_csv(
    table: Table, path: StrPath, *, overwrite: bool = False, inputs: Iterable[StrPath] = ()
) -> None:
    """UTF-8 with a byte-order mark, without which Excel garbles µ and ·."""
    check_output(path, overwrite=overwrite, inputs=inputs)
    with (
        atomic_output(path) as partial,
        partial.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        csv.writer(file).writerows(map(_csv_cell, row) for row in (table.columns, *table.rows))


def _csv_cell(value: Cell) -> Cell:
    if isinstance(value, str):
        # A spreadsheet runs a cell that starts like a formula; the apostrophe keeps it text.
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return None if isinstance(value, Real) and math.isnan(value) else value
