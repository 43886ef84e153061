"""Files as one table in memory, held compactly enough for millions of rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from connectors.files.batch import empty_rows_note
from connectors.files.formats import read_batches
from connectors.files.packing import packed_columns
from monitor.arrays import Flags
from monitor.errors import InputError
from monitor.schema.columns import Column, check_width
from monitor.schema.names import ABSENT, match

MOST_BAD_ROWS = 0.02
"""More unreadable rows than this are no accident, and the rest would be a biased sample."""
FEW_BAD_ROWS = 3
SMALL_FILE = 0.25
"""Of the largest file's rows. Files for equal stretches of time seldom differ by so much."""


@dataclass(frozen=True, slots=True)
class Table:
    columns: dict[str, Column]
    valid: Flags
    """False for each row that could not be read."""
    problem: str | None
    """Where the first such row is, and why."""
    starts: tuple[int, ...] = (0,)
    """The row at which each file begins."""
    empty_rows: int = 0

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
        unread = f"{bad:,} of {len(self.valid):,} rows could not be read: {self.problem}."
        return (unread,) * bool(bad) + empty_rows_note(self.empty_rows)


def read_table(paths: Sequence[Path], delimiter: str | None = None, decimal: str | None = None) -> Table:
    """The rows of all the files, in order. Columns are matched by name."""
    parts: defaultdict[str, _Growing] = defaultdict(_Growing)
    valid: list[Flags] = []
    problem, rows, headers = None, 0, {}
    starts, empty_rows = [], 0
    for path in paths:
        starts.append(rows)
        for batch in read_batches(path, delimiter, decimal):
            columns = packed_columns(batch.table)
            names = [
                name if known is ABSENT else known
                for name, known in zip(columns, match(list(columns), parts), strict=True)
            ]
            for name, column in zip(names, columns.values(), strict=True):
                parts[name].put(rows, column)
            check_width(len(parts))
            if isinstance(batch.table, dict):
                headers[path] = list(batch.table)
            if batch.problems and problem is None:
                problem = f"in {path}, {next(iter(batch.problems.values()))}"
            valid.append(batch.valid)
            rows, empty_rows = rows + batch.rows, empty_rows + batch.empty_rows
        _check_same_columns(headers)
    table = Table(
        {name: part.up_to(rows) for name, part in parts.items()},
        np.concatenate(valid),
        problem,
        tuple(starts),
        empty_rows,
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


class _Growing:
    """One column, which stays a single block of floats for as long as its parts allow."""

    def __init__(self) -> None:
        self._values: Column = np.empty(0)

    def put(self, start: int, part: Column) -> None:
        if part.dtype == object:
            self._values = self._values.astype(object, copy=False)
        self.up_to(start + len(part))[start:] = part

    def up_to(self, rows: int) -> Column:
        """Rows that no part has filled are missing."""
        filled = len(self._values)
        self._values.resize(rows, refcheck=False)  # in place; joining parts would hold the table twice
        self._values[filled:] = np.nan
        return self._values
