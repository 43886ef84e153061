"""Files as one table in memory, held compactly enough for millions of rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from connectors.files.batch import Reading, empty_rows_note
from connectors.files.packing import GrowingColumn, packed_columns
from connectors.files.parts import parts_of, read_parts
from connectors.files.summaries import summary_rows
from monitor.arrays import Flags
from monitor.errors import InputError
from monitor.limits import too_many_bad
from monitor.schema.columns import Column, check_width
from monitor.schema.names import ABSENT, match


@dataclass(frozen=True, slots=True)
class Table:
    """All the rows of some files."""

    columns: dict[str, Column]
    valid: Flags
    """False for each row that could not be read, or is no event."""
    notes: tuple[str, ...] = ()
    """What was left out, and why."""
    appended: int = 0
    """How many of the readable rows, at the end, are reviewed ones."""

    def readable(self) -> dict[str, Column]:
        """The columns without the rows that are not valid."""
        return self.columns if self.valid.all() else self.take(self.valid)

    def take(self, rows: Any) -> dict[str, Column]:
        return {name: column[rows] for name, column in self.columns.items()}


def read_table(
    paths: Sequence[Path],
    delimiter: str | None = None,
    decimal: str | None = None,
    reviewed: Sequence[Path] = (),
) -> Table:
    """The rows of all the files in order, then those of `reviewed`. Columns are matched by name."""
    growing: defaultdict[str, GrowingColumn] = defaultdict(GrowingColumn)
    parts = parts_of(paths)
    flags: list[Flags] = []
    ends: dict[int, int] = {}
    problem, rows, empty_rows, rowless = None, 0, 0, 0
    for batch in read_parts(parts + parts_of(reviewed), Reading.of(delimiter, decimal), paths):
        packed = packed_columns(batch.table)
        for name, known in zip(packed, match(list(packed), growing), strict=True):
            growing[name if known is ABSENT else known].put(rows, packed[name])
        check_width(len(growing))
        problem = problem or next(iter(batch.problems.values()), None)
        flags.append(batch.valid)
        rows, empty_rows, rowless = rows + batch.rows, empty_rows + batch.empty_rows, rowless + batch.rowless
        ends[batch.part] = rows
    columns, valid = {name: column.up_to(rows) for name, column in growing.items()}, np.concatenate(flags)
    notes = list(empty_rows_note(empty_rows))
    if bad := int(np.count_nonzero(~valid)):
        notes.insert(0, f"{bad:,} of {rows:,} rows could not be read: {problem}.")
        if too_many_bad(bad, rows):
            raise InputError(f"{notes[0]} That is too many to leave out.")
    if rowless:
        notes.append(f"Passed over {rowless:,} messages without inputs: deletes, or responses alone.")
    if len(summaries := summary_rows(columns, valid, np.unique([*ends.values(), 0]))):
        valid[summaries] = False
        notes.append(
            f"Left out {len(summaries):,} rows that are totals, headings or notes rather than events, "
            f"the first being row {summaries[0] + 1:,} under the header."
        )
    own_rows = max((end for part, end in ends.items() if part < len(parts)), default=0)
    return Table(columns, valid, tuple(notes), int(valid[own_rows:].sum()))
