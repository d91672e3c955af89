"""Columns of numbers in text, as instruments, people and spreadsheets save them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from plumelab.core.files import StrPath
from plumelab.formats.reading import read_text, reading

_SEPARATORS = "\t;|, "
_GROUPING = "'’ \u00a0\u202f"
_NUMBER = re.compile(
    rf"[-+]?(?:\d{{1,3}}(?:[{_GROUPING}]\d{{3}})+(?:[.,]\d+)?|[.,]?\d[\d.,]{{0,60}}(?<!,))"
    r"(?:[eEdD][-+]?\d{1,4})?%?"
)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_MISSING |= {"#value!", "#div/0!", "#ref!", "#num!", "#name?"}
_COMMENTS = ("#", "%", "//", "!")
_PLAIN = str.maketrans("dD", "ee", _GROUPING + "%")
_SAMPLE_LINES = 24
_FEWEST_IN_ROW = 8


@dataclass(frozen=True, eq=False)
class TextTable:
    values: np.ndarray  # (rows, columns); NaN where a cell is empty
    labels: tuple[str, ...]  # per column; empty where it has no heading
    heading: str  # all the text above the numbers

    def without_row_numbers(self) -> "TextTable":
        first = self.values[:, 0]
        if len(self.labels) > 1 and first[0] in (0, 1) and (np.diff(first) == 1).all():
            return TextTable(self.values[:, 1:], self.labels[1:], self.heading)
        return self


def read_table(path: StrPath, fewest_columns: int = 2) -> TextTable:
    text = read_text(path)
    with reading(path, "a table of numbers", csv.Error):
        return parse_table(text, fewest_columns)


def parse_table(text: str, fewest_columns: int = 2) -> TextTable:
    """Title rows, notes below, blank lines and columns of words are passed over."""
    if "\0" in text[:4096]:
        raise ValueError("it is not text")
    lines = text.replace("−", "-").rstrip("\x1a\0").splitlines()
    sample = _sample(lines)
    separator = _separator(sample, fewest_columns)
    rows = [_split(line, separator) for line in sample]
    patterns = Counter(found for row in rows if len(found := _numeric(row)) >= fewest_columns)
    if not patterns:
        raise ValueError(f"it has no rows of {fewest_columns} or more numbers")
    usual = max(patterns, key=lambda pattern: (patterns[pattern], len(pattern)))
    data_rows = [row for row in rows if _is_data(row, usual, fewest_columns)]
    columns = sorted({column for row in data_rows for column in _numeric(row)})
    decimal = _decimal_mark([row[column] for row in data_rows for column in _numeric(row)])
    first = next(
        at
        for at, line in enumerate(lines)
        if _is_data(_split(line, separator), usual, fewest_columns)
    )
    if first and _is_damaged_row(_split(lines[first - 1], separator), usual):
        first -= 1  # to be reported by its line number, not passed over as a title
    while first and _leads_into(lines[first - 1 : first + 2], separator, decimal, columns[0]):
        first -= 1  # likewise, or its value is missing
    try:
        values = _read_plain(lines[first:], separator, decimal, columns)
    except ValueError:
        values = _read_by_line(lines, first, separator, decimal, columns)
    # A file cut in the middle of "1.5e-07" ends in a number that is far too large.
    unended = not text.endswith(("\n", "\r")) and len(values) > 20
    if unended and abs(values[-1, -1]) > 20 * np.fmax.reduce(abs(values[:-1, -1])) > 0:
        raise ValueError(f"its last line, {lines[-1][:60]!r}, is cut short")
    above = [line for line in lines[:first] if line.strip(_SEPARATORS + '"')]
    return TextTable(values, _labels(above, separator, columns), "\n".join(above))


def rows_as_columns(text: str) -> str | None:
    """The same table turned, if a row of wavelengths has a few rows of values under it."""
    lines = [line for line in text.splitlines() if line.strip(_SEPARATORS + '"')]
    for at, line in enumerate(lines[:_SAMPLE_LINES]):
        for separator in _SEPARATORS:
            head = _split(line.lstrip("#% "), separator)
            if len(head) < _FEWEST_IN_ROW or not (axis := _axis_in_row(head)):
                continue
            rows = [_split(each, separator) for each in lines[at + 1 :] if not _is_comment(each)]
            rows = [row for row in rows if _numeric(row)]  # not notes
            if not rows or _is_axis([row[0] for row in rows]):
                return None
            end = max(place for place, cell in enumerate(head, 1) if cell)
            start = end - len(axis)
            if not start and not _numeric(rows[0][:1]) and len(rows[0]) > end:
                start, end = 1, end + 1  # R leaves out the heading of the names
            if any(len(row) < end or any(row[end:]) for row in rows):
                raise ValueError(f"its spectra are in rows, but not all have {len(axis)} values")
            names = [row[0].replace('"', "") if start else "" for row in rows]
            unit = " ".join([*head[:start], head[start].lstrip("Xx0123456789.,")])
            heading = "\t".join(f'"{each}"' for each in (f"x ({unit.strip()})", *names))
            body = zip(axis, *(row[start:end] for row in rows), strict=True)
            return "\n".join([*lines[:at], heading, *map("\t".join, body), ""])
    return None


def _axis_in_row(cells: list[str]) -> list[str]:
    """The wavelengths that end a row, without R's prefix X or a unit; none if they are not."""
    axis: list[str] = []
    for cell in reversed(cells):
        if found := re.fullmatch(r"[Xx]?(\d[\d.,eE+]*) ?([nuµμ]m|cm-1)?", cell):
            axis.append(found[1])
        elif cell or axis:
            break
    return axis[::-1] if _is_axis(axis) else []


def _is_axis(cells: list[str]) -> bool:
    try:
        values = np.array([cell.replace(",", ".") for cell in cells], float)
    except ValueError:
        return False
    return len(values) >= _FEWEST_IN_ROW and is_axis(values)


def is_axis(values: np.ndarray) -> bool:
    """Whether these could be wavelengths: positive, and in nearly even steps in one direction."""
    steps = np.diff(known := values[np.isfinite(values)])
    if len(steps) < 2 or known.min() < 0.2 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.median(abs(np.log(steps[1:] / steps[:-1]))) < 0.2)


def _sample(lines: list[str]) -> list[str]:
    """Lines with digits from all over the file, so that titles are outvoted."""
    step = max(1, len(lines) // (4 * _SAMPLE_LINES)) | 1
    found = [line for line in lines[::step] if re.search(r"\d", line) and not _is_comment(line)]
    return found[:: max(1, len(found) // _SAMPLE_LINES)]


def _is_comment(line: str) -> bool:
    start = line.lstrip(' \t"')
    return start.startswith(_COMMENTS) and not re.match(r"#(N/A|[A-Z/0]{3,5}[!?])", start)


def _split(line: str, separator: str) -> list[str]:
    if '"' in line:
        line = " ".join(line.split()) if separator == " " else line
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    else:
        cells = line.split(None if separator == " " else separator)
    return [cell.strip() for cell in cells]


def _numeric(row: list[str]) -> tuple[int, ...]:
    return tuple(at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell))


def _separator(sample: list[str], fewest_columns: int) -> str:
    """The one that makes the most of the sample numbers. Ties go to the earlier separator."""
    fitness = {}
    for separator in _SEPARATORS:
        fitness[separator] = _fitness(sample, separator, fewest_columns)
        if fitness[separator] == len(sample):
            break
    return max(fitness, key=fitness.__getitem__)


def _fitness(sample: list[str], separator: str, fewest_columns: int) -> float:
    """The share of each line's cells that are numbers, summed over the lines."""
    total = 0.0
    for line in sample:
        if separator in line or separator == " " or fewest_columns == 1:
            cells = [cell for cell in _split(line, separator) if cell]
            numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
            if len(numbers) >= fewest_columns and all(map(_is_one_number, numbers)):
                total += len(numbers) / len(cells)
    return total


def _is_one_number(cell: str) -> bool:
    for decimal in ".,":
        try:
            _number(cell, decimal)
        except ValueError:
            continue
        return True
    return False


def _is_data(row: list[str], usual: tuple[int, ...], fewest_columns: int) -> bool:
    cells = [row[column] if column < len(row) else "" for column in usual]
    numbers = len(_numeric(cells))
    missing = sum(cell.lower() in _MISSING for cell in cells)
    commented = bool(row) and _is_comment(row[0])
    return numbers >= fewest_columns and numbers + missing == len(usual) and not commented


def _is_damaged_row(row: list[str], usual: tuple[int, ...]) -> bool:
    """Unlike a title such as "Points, 1400", it has nothing but numbers and near-numbers."""
    if len(row) != usual[-1] + 1 or _is_comment(row[0]):
        return False
    cells = [row[column] for column in usual]
    near = (re.search(r"(?i)^[-+]?(inf(inity)?|∞|\d+)$|\d[.,．]\d", cell) for cell in cells)
    return 0 < len(_numeric(cells)) < len(cells) and all(near)


def _leads_into(lines: list[str], separator: str, decimal: str, column: int) -> bool:
    """Whether the first of three lines is one step back along the axis of the other two."""
    rows = [_split(line, separator) for line in lines]
    try:
        first, second = (_number(row[column], decimal) for row in rows[1:])
        words = " ".join(rows[0][column : column + 2]).split()  # a stray word may come first
        before = _number(words[_numeric(words)[0]], decimal)
    except (ValueError, IndexError):
        return False
    return len(rows[0]) > 1 and abs(before - 2 * first + second) < 0.2 * abs(second - first)


def _decimal_mark(cells: list[str]) -> str:
    votes = Counter[str]()
    for cell in cells:
        mark = "," if cell.rfind(",") > cell.rfind(".") else "."
        if mark in cell and not _GROUPED[mark].fullmatch(cell):
            votes[mark] += 1
    if votes:
        return votes.most_common(1)[0][0]
    return "," if any("," in cell for cell in cells) and not any("." in c for c in cells) else "."


def _number(cell: str, decimal: str) -> float:
    if cell.lower() in _MISSING:
        return np.nan
    if not _NUMBER.fullmatch(cell):
        raise ValueError(cell)
    plain = cell.translate(_PLAIN)
    whole, mark, rest = plain.partition(decimal)
    grouping = "," if decimal == "." else "."
    if grouping in whole and not _GROUPED[grouping].fullmatch(whole):
        raise ValueError(cell)
    value = float(whole.replace(grouping, "") + (mark and ".") + rest)
    return value / 100 if cell.endswith("%") else value


def _read_plain(lines: list[str], separator: str, decimal: str, columns: list[int]) -> np.ndarray:
    """The quick way, for rows that hold nothing unusual."""
    if decimal == ",":
        body = "\n".join(lines)
        if "." in body or separator == ",":
            raise ValueError("commas and points are mixed")
        lines = body.replace(",", ".").split("\n")
    delimiter = None if separator == " " else separator
    # Reading every column makes a row with one too many an error, which `usecols` would hide.
    values = np.loadtxt(lines, delimiter=delimiter, ndmin=2, quotechar='"', comments=None)
    if values.shape[1] != len(columns):
        raise ValueError("some columns are not numbers")
    return values


def _read_by_line(
    lines: list[str], first: int, separator: str, decimal: str, columns: list[int]
) -> np.ndarray:
    rows: list[list[float]] = []
    headings, fault = set(lines[:first]), ""
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip(_SEPARATORS + '"') or _is_comment(line) or line in headings:
            continue
        cells = _split(line, separator)
        try:
            if len(_numeric(cells[columns[-1] + 1 :])) and not _is_comment(cells[columns[-1] + 1]):
                raise ValueError(line)
            row = [_number(cells[at], decimal) if at < len(cells) else np.nan for at in columns]
        except ValueError:
            fault = fault or f"line {number}, {line[:60]!r}, is not a row of numbers like the rest"
            # Words below the table are a note; a row that starts as the others do is damaged.
            if columns[0] < len(cells) and _NUMBER.fullmatch(cells[columns[0]]):
                raise ValueError(fault) from None
            continue
        if fault:
            raise ValueError(fault)
        rows.append(row)
    if not rows:
        raise ValueError(fault or "it has no rows of numbers")
    return np.array(rows)


def _labels(above: list[str], separator: str, columns: list[int]) -> tuple[str, ...]:
    """Each column's heading, with the row of units under it if there is one."""
    rows = []
    for line in reversed(above[-2:]):
        line = line.lstrip("#%! ")
        cells = _split(line, separator)
        if separator == " ":
            cells = re.findall(r"\S+(?: [(\[][^)\]]{0,80}[)\]])?", line[:100_000])
            if len(cells) != columns[-1] + 1:
                cells = re.split(r"\s{2,}|\t", line.strip())
        if len(cells) <= columns[-1]:
            break
        if any(cells[at] for at in columns[1:] or columns):
            rows.append([cells[at] for at in columns])
    if not rows:
        return ("",) * len(columns)
    units = re.match(r"(?i)[(\[]|cm|1/cm|.m\b|micro|nano|units?$", rows[0][0])
    pairs = len(columns) > 2 and rows[0][:2] == rows[0][2:4]  # each under its spectrum's name
    if len(rows) == 2 and (units or pairs or len(set(rows[0][1:])) < len(set(rows[1][1:]))):
        return tuple(
            f"{name} ({unit.strip('()[]')})" for name, unit in zip(rows[1], rows[0], strict=True)
        )
    return tuple(rows[0])
