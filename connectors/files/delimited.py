"""CSV and TSV. Every cell stays text, for the schema to read, and every row keeps its place.

DuckDB finds the delimiter and the standard library parses. DuckDB's own parser reports bad rows only
after the whole file, loses every row after a stray quote, and stops at mixed line endings.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from connectors.files.batch import BATCH_BYTES, TOO_LONG, Batch, batch_rows, bounded_lines, columns_from
from connectors.files.decimal_marks import with_points
from connectors.files.duck import database, literal
from connectors.files.header import DELIMITERS, Row, header_of
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema.names import DelimitedName

OPENING_ROWS, SNIFFED_CHARACTERS = 30, 2**16
SNIFF = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
MAX_ROW_LINES = 1000
"""A quoted cell may hold line breaks. After this many, its quote is taken to be a stray."""

_reader = partial(csv.reader, skipinitialspace=True, strict=True)
_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")
_FILLER = re.compile(r'(?!""$)([-=_]{2}[-=_+]*+|[\s",;|]|\.\.\.|…)*+$')
"""Nothing but delimiters, or a rule. Two quotes alone are how a table of one column writes a null."""


def read_delimited(file: IO[bytes], delimiter: str | None, decimal: str | None) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
        [lines] = tee(bounded_lines(text, ("\n",)), 1)
        mark, fillers = delimiter or _sniff(copy(lines)), list[int]()
        rows = _rows(lines, mark, fillers)
        if not (opening := list(islice(rows, OPENING_ROWS))):
            return
        start, names = header_of(opening, sniffed=None if delimiter else mark)
        header, width = opening[start].cells, len(names)
        names = names if decimal else list(map(DelimitedName, names))
        cells, problems, size, most = list[str](), dict[int, str](), 0, batch_rows(width) * width
        for row in chain(opening[start + 1 :], rows, [None]):
            if cells and (row is None or len(cells) == most or size > BATCH_BYTES):
                count, cells = len(cells) // width, with_points(cells, width, decimal) if decimal else cells
                yield Batch(columns_from(names, cells, count), count, problems, empty_rows=len(fillers))
                cells, problems, size, fillers[:] = [], {}, 0, []
            if row is None or row.cells == header:  # of files joined end to end
                continue
            if row.problem or len(row.cells) != width:
                why = row.problem or f"has {len(row.cells)} fields where the header has {width}"
                problems[len(cells) // width], row.cells = f"line {row.line} {why}", [""] * width
            cells += row.cells
            size += row.size


def _sniff(lines: Iterator[str | None]) -> str:
    # It reads only files. Over a line with no delimiter at all, such as a title, it would answer a comma.
    telling = [line for line in filter(None, islice(lines, OPENING_ROWS)) if DELIMITERS.intersection(line)]
    with NamedTemporaryFile() as sample, database("its delimiter is unclear ({}). Give --delimiter.") as duck:
        Path(sample.name).write_bytes("".join(telling or "a\n")[:SNIFFED_CHARACTERS].encode(errors="replace"))
        return str(duck.execute(SNIFF, [literal(Path(sample.name))]).fetchall()[0][0])


def _rows(lines: Iterator[str | None], mark: str, fillers: list[int]) -> Iterator[Row]:
    """An open quote spoils only its own line. `lines` can be copied, to look ahead."""
    number, widths, fed = 0, set[int](), list[str]()
    reader = _reader(iter(fed.pop, ""), delimiter=mark)
    for line in lines:
        number += 1
        if line is None:
            yield Row(number, 0, [], TOO_LONG)
        elif _FILLER.match(line := line.removeprefix("\ufeff")) or not line.strip(mark + "\n"):
            fillers += [number] * (mark in line)
        else:
            try:
                fed[:], more = [line], 0
                widths.add(len(cells := next(reader) if '"' in line else line.rstrip("\n").split(mark)))
            except (csv.Error, IndexError):  # it asked for another line
                cells, more = _spanning(line, lines, mark, widths)
                line = "".join([line, *filter(None, islice(lines, more))])
            problem = "" if cells else "has a stray quotation mark"
            if ("\0" in line or not line.isascii()) and _NOT_UTF8.search(line):
                problem = "is not UTF-8 text; save the file as UTF-8"
            yield Row(number, len(line), cells, problem)
            number += more


def _spanning(line: str, ahead: Iterator[str | None], mark: str, widths: set[int]) -> tuple[list[str], int]:
    """A row's cells, and how many more lines they take. No cells if those are rows between stray quotes."""
    reader = _reader(chain([line], iter(islice(copy(ahead), MAX_ROW_LINES).__next__, None)), delimiter=mark)
    with suppress(csv.Error):
        cells, more = next(reader), reader.line_num - 1
        marks = {str(each).count(mark) for each in (line, *islice(copy(ahead), more))}
        fits = len(cells) in widths and not (marks == {len(cells) - 1} and more > 1 and len(cells) > 2)
        if (fits or max(widths, default=0) < 2) and sum(map(len, cells)) <= MAX_MESSAGE_BYTES:
            return cells, more
    return [], 0
