"""Files as one table in memory, held compactly enough for millions of rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from connectors.tables.files import read_batches
from monitor.arrays import Flags
from monitor.coercion import plain_numbers
from monitor.columns import Column, check_width, columns_of, objects
from monitor.errors import InputError
from monitor.names import ABSENT, match
from monitor.values import UNREADABLE, vector_of

MOST_BAD_ROWS = 0.02
"""More unreadable rows than this are no accident, and the rest would be a biased sample."""
FEW_BAD_ROWS = 3
SMALL_FILE = 0.25
"""Of the largest file's rows. Files for equal stretches of time seldom differ by so much."""
LARGEST_EXACT = 2**53
"""Whole numbers past this lose digits as floats."""

_CODE = re.compile(r"\n *(-?0\d|\+)")


@dataclass(frozen=True, slots=True)
class Table:
    columns: dict[str, Column]
    valid: Flags
    """False for each row that could not be read."""
    problem: str | None
    """Where the first such row is, and why."""
    starts: tuple[int, ...] = (0,)
    """The row at which each file begins."""

    def readable(self) -> dict[str, Column]:
        """The columns without those rows."""
        return self.columns if self.valid.all() else self.take(self.valid)

    def take(self, rows: Any) -> dict[str, Column]:
        return {name: column[rows] for name, column in self.columns.items()}

    @property
    def appended(self) -> int:
        """How many readable rows come from small files at the end, such as files of reviewed rows."""
        sizes = np.add.reduceat(self.valid, self.starts, dtype=int).tolist()
        return sum(takewhile(lambda size: size <= SMALL_FILE * max(sizes), reversed(sizes)))

    @property
    def notes(self) -> tuple[str, ...]:
        bad = int(np.count_nonzero(~self.valid))
        return (f"{bad:,} of {len(self.valid):,} rows could not be read: {self.problem}.",) if bad else ()


def read_table(paths: Sequence[Path], delimiter: str | None = None, decimal: str | None = None) -> Table:
    """The rows of all the files, in order. Columns are matched by name."""
    parts: dict[str, dict[int, Column]] = {}
    valid: list[Flags] = []
    problem, rows, headers = None, 0, {}
    starts = []
    for path in paths:
        starts.append(rows)
        for batch in read_batches(path, delimiter, decimal):
            columns = columns_of(batch.table)
            names = [
                name if known is ABSENT else known
                for name, known in zip(columns, match(list(columns), parts), strict=True)
            ]
            for name, column in zip(names, columns.values(), strict=True):
                parts.setdefault(name, {})[rows] = _compact(column)
            check_width(len(parts))
            if isinstance(batch.table, dict):
                headers[path] = list(batch.table)
            if batch.problems and problem is None:
                problem = f"in {path}, {next(iter(batch.problems.values()))}"
            valid.append(batch.valid)
            rows += batch.rows
        _check_same_columns(headers)
    table = Table(
        {name: _join(parts.pop(name), rows) for name in list(parts)},
        np.concatenate(valid),
        problem,
        tuple(starts),
    )
    if np.count_nonzero(~table.valid) > max(FEW_BAD_ROWS, MOST_BAD_ROWS * rows) or not table.valid.any():
        raise InputError(f"{table.notes[0]} That is too many to leave out.")
    return table


def _check_same_columns(headers: dict[Path, list[str]]) -> None:
    """A column that one file lacks would pass for a stretch of missing values."""
    ends = [*headers][:1] + [*headers][-1:]
    for one, other in zip(ends, reversed(ends), strict=True):
        for name, found in zip(headers[one], match(headers[one], headers[other]), strict=True):
            if found is ABSENT and not name.startswith("Unnamed: "):
                raise InputError(f"{one} has a column {name!r} that {other} lacks. The tables must match.")


def _compact(column: Column) -> Column:
    """The same values in less room: floats where that loses nothing, else one copy of each text."""
    values = column.tolist()
    types = set(map(type, values)) - {type(None)}
    numbers = plain_numbers(column) if types <= {str, int, float} else None
    if numbers is not None and not (np.abs(numbers) >= LARGEST_EXACT).any():
        if str not in types:
            return numbers
        text = "\n" + "\n".join(map(str, values) if len(types) > 1 else filter(None, values))
        codes_with_e = "." not in text and "e" in text.lower()
        if not (_CODE.search(text) or "_" in text or codes_with_e):
            return numbers
    copies: dict[str, str] = {}
    return objects([copies.setdefault(v, v) if _is_word(v) else _packed(v) for v in values])


def _is_word(value: Any) -> bool:
    return type(value) is str and not value.startswith("[")


def _packed(value: Any) -> Any:
    """A list of numbers as an array. Short ones in text stay text, for they may be labels: "[1]"."""
    try:
        long = isinstance(value, list | tuple) or (isinstance(value, str) and len(value) > 100)
        return vector_of(value) if long and value else value
    except UNREADABLE:
        return value


def _join(parts: dict[int, Column], rows: int) -> Column:
    column = np.full(rows, np.nan, np.result_type(*{part.dtype for part in parts.values()}))
    for start, part in parts.items():
        column[start : start + len(part)] = part
    return column
