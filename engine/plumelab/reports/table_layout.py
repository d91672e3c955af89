"""Fitting a table to a report's page, as plain values for the templates."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from plumelab.core.wording import printable
from plumelab.reports.tables.table import Table

_MOST_ROWS = 120
_FOLDED_BEYOND = 24  # rows
_LINE_CHARACTERS = 118  # that fit across the page in a table's type
_GAP = 2
_WIDEST_CELL = 34  # characters; longer text wraps


@dataclass(frozen=True)
class _Column:
    name: str
    numeric: bool
    cells: list[dict[str, Any]]

    @property
    def narrowest(self) -> int:
        """In characters, with the heading wrapped and the cells not."""
        words = (min(len(word), _WIDEST_CELL) for word in self.name.split())
        return max([1, *words, *(len(cell["text"]) for cell in self.cells)])


def laid_out(table: Table) -> dict[str, Any]:
    shown = range(len(table.rows) if table.whole else min(len(table.rows), _MOST_ROWS))
    note = table.note
    if len(table.rows) > len(shown):
        note += f" The first {len(shown)} of {len(table.rows):,} rows; the CSV export has them all."
    # A first key that groups the rows is written once, and across the table if it is words.
    groups = [table.text(row, 0) for row in shown] if table.key_columns > 1 else []
    starts = [name * (row == 0 or name != groups[row - 1]) for row, name in enumerate(groups)]
    spanning = bool(groups) and not table.is_numeric(0)

    def cell(row: int, column: int) -> dict[str, Any]:
        text = starts[row] if groups and column == 0 else table.text(row, column)
        return {"text": text, "strong": (row, column) in table.highlighted}

    columns = [
        _Column(printable(name), table.is_numeric(column), [cell(row, column) for row in shown])
        for column, name in enumerate(table.columns)
        if not shown or any(table.rows[row][column] not in ("", None) for row in shown)
    ][spanning:]
    if not groups and len(shown) > _FOLDED_BEYOND and 0 < 2 * _width(columns) <= _LINE_CHARACTERS:
        columns, shown = _side_by_side(columns), range(-(-len(shown) // 2))
    parts = [
        {
            "columns": _headings(part),
            "fills": table.whole,
            "numeric": [column.numeric for column in part],
            "rows": [
                {
                    "group": starts[row] if spanning else "",
                    "cells": [column.cells[row] for column in part],
                }
                for row in shown
            ],
        }
        for part in (
            [columns] if table.whole else _page_wide(columns, table.key_columns - spanning)
        )
        if part
    ]
    return {"caption": printable(table.title), "note": printable(note.strip()), "parts": parts}


def _width(columns: list[_Column]) -> int:
    return sum(min(each.narrowest, _WIDEST_CELL) + _GAP for each in columns)


def _side_by_side(columns: list[_Column]) -> list[_Column]:
    """The second half of a long, narrow table beside its first."""
    half, blank = -(-len(columns[0].cells) // 2), {"text": "", "strong": False}
    left, right = (
        [replace(column, cells=[*column.cells, blank][start : start + half]) for column in columns]
        for start in (0, half)
    )
    return [*left, _Column("", False, [blank] * half), *right]


def _page_wide(columns: list[_Column], keys: int) -> list[list[_Column]]:
    """Cut a wide table into as few parts as fit the page, evenly, each repeating the keys."""
    fewest = list(_filled(columns, keys, len(columns)))
    even = list(_filled(columns, keys, -(-(len(columns) - keys) // len(fewest))))
    return even if len(even) == len(fewest) else fewest


def _filled(columns: list[_Column], keys: int, most: int) -> Iterator[list[_Column]]:
    """Parts with up to `most` columns besides the keys."""
    part = columns[:keys]
    for column in columns[keys:]:
        full = len(part) - keys >= most or _width([*part, column]) > _LINE_CHARACTERS
        if len(part) > keys and full:
            yield part
            part = columns[:keys]
        part.append(column)
    yield part


def _headings(columns: list[_Column]) -> list[list[str]]:
    """The lines of each heading. In a tight table they wrap, rather than the cells below."""
    width = sum(max(column.narrowest, len(column.name)) + _GAP for column in columns)
    if width <= _LINE_CHARACTERS:
        return [[column.name] for column in columns]
    return [
        textwrap.wrap(column.name, max(column.narrowest, 9), break_on_hyphens=False)
        for column in columns
    ]
