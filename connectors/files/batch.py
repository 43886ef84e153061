"""What every file reader yields."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, AnyStr

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.errors import InputError
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema.columns import Column, transposed
from monitor.schema.schema import Schema

BATCH_ROWS = 4096
BATCH_BYTES = 4 * 2**20
BATCH_CELLS = 50_000
"""A batch ends at any of the three, so that wide rows take no more memory than narrow ones."""
FEWEST_ROWS = 128
"""Whatever the cells. The checks on a file's first batch need some rows to judge by."""
TOO_LONG = f"is longer than the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read a table's files."""

    delimiter: str | None
    decimal: str | None
    schema: Schema | None
    """Of the reference that will judge the rows. None for a table to fit."""

    @staticmethod
    def of(delimiter: str | None, decimal: str | None, schema: Schema | None = None) -> "Reading":
        delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InputError(f"--delimiter is one character, or 'tab', not {delimiter!r}.")
        return Reading(delimiter, decimal, schema)


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of a file."""

    table: Any
    """A dict of columns or a list of dicts, with a row for each of the file's, bad ones included."""
    rows: int
    problems: dict[int, str] = field(default_factory=dict)
    """For each row that could not be read, where it is and why."""
    progress: float | None = None
    """The share of the file read so far, where that is known."""
    empty_rows: int = 0
    """How many rows of nothing but delimiters were passed over since the last batch."""
    items: Ints | None = None
    """Each row's place in its message, where some message has several."""
    rowless: int = 0
    """How many messages since the last batch held no inputs, as a delete does not."""
    rowless_rows: Sequence[int] = ()
    """The invalid rows that stand for them. A table to fit has none."""
    part: int = 0
    """Which of the table's files it is from."""

    @property
    def valid(self) -> Flags:
        valid = np.ones(self.rows, np.bool_)
        valid[list(self.problems)] = False
        return valid


def empty_rows_note(rows: int) -> tuple[str, ...]:
    """They are a spreadsheet's padding, or else events in which every value is missing."""
    return (
        f"Passed over {rows:,} rows with no value in any cell. Write NA in one to make it an event.",
    ) * bool(rows)


def batch_rows(cells_a_row: int) -> int:
    return min(max(FEWEST_ROWS, BATCH_CELLS // max(1, cells_a_row)), BATCH_ROWS)


def columns_from(names: Sequence[str], cells: Iterable[Any], rows: int) -> dict[str, Column]:
    """`cells` come row after row."""
    return dict(zip(names, transposed(cells, rows, len(names)), strict=True))


def bounded_lines(file: IO[AnyStr], endings: tuple[AnyStr, ...]) -> Iterator[AnyStr | None]:
    """Each line, or None for one past the limit, which is passed over without being held in memory."""
    while line := file.readline(MAX_MESSAGE_BYTES + 1):
        if len(line) <= MAX_MESSAGE_BYTES:
            yield line
            continue
        yield None
        while line and not line.endswith(endings):
            line = file.readline(MAX_MESSAGE_BYTES)
