"""CSV and TSV. Every cell stays text, for the schema to read, and every row keeps its place."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np

from connectors.tables.batch import BATCH_BYTES, BATCH_ROWS, TOO_LONG, Batch, bounded_lines
from monitor.columns import Column, objects
from monitor.errors import InputError
from monitor.limits import MAX_COLUMNS, MAX_MESSAGE_BYTES

DELIMITERS = ",;\t|"
OPENING_ROWS = 30
SNIFFED_CHARACTERS = 2**20
MAX_ROW_LINES = 1000
"""A quoted cell may hold line breaks. After this many, its quote is taken to be a stray."""

_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")
_QUOTED = re.compile('"[^"]*"|["\']')
_MEASUREMENT = re.compile(r"-?\d+[.,]\d+")
_NUMBERS = {
    ",": re.compile(r" *[-+]?([1-9]\d{0,2}([. \xa0\u202f]\d{3})+|\d+)(,\d+)?([eE][-+]\d+)? *"),
    ".": re.compile(r" *[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d+)? *"),
}
_TO_PLAIN = {
    ",": str.maketrans(",", ".", ". \xa0\u202f"),
    ".": str.maketrans("", "", ",' \xa0\u202f"),
}


@dataclass(slots=True)
class _Row:
    line: int
    size: int
    cells: list[str]
    problem: str | None = None


def read_delimited(file: IO[bytes], delimiter: str | None, decimal: str | None) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
        lines = bounded_lines(text, ("\n",))
        first_lines = list(islice(lines, OPENING_ROWS))
        rows = _rows(chain(first_lines, lines), delimiter or _sniff(first_lines))
        yield from _batches(rows, decimal, chosen=delimiter is not None)


def _batches(rows: Iterator[_Row], decimal: str | None, chosen: bool) -> Iterator[Batch]:
    opening = list(islice(rows, OPENING_ROWS))
    if not opening:
        return
    start, names = _header(opening, chosen)
    header, blank = opening[start].cells, [""] * len(names)
    cells: list[list[str]] = []
    problems: dict[int, str] = {}
    size = 0
    for row in chain(opening[start + 1 :], rows):
        if row.cells == header:  # files joined end to end
            continue
        if row.problem or len(row.cells) != len(names):
            why = row.problem or f"has {len(row.cells)} fields where the header has {len(names)}"
            problems[len(cells)], row.cells = f"line {row.line} {why}", blank
        cells.append(row.cells)
        size += row.size + len(names)
        if len(cells) == BATCH_ROWS or size > BATCH_BYTES:
            yield Batch(_columns(names, cells, decimal), len(cells), problems)
            cells, problems, size = [], {}, 0
    if cells:
        yield Batch(_columns(names, cells, decimal), len(cells), problems)


def _sniff(lines: list[str | None]) -> str:
    # The sniffer takes quadratic time over quotation marks, and counts the commas between them.
    sample = _QUOTED.sub("", "".join(filter(None, lines)))
    try:
        return csv.Sniffer().sniff(sample[:SNIFFED_CHARACTERS], DELIMITERS).delimiter
    except csv.Error:
        return ","


def _rows(lines: Iterator[str | None], delimiter: str) -> Iterator[_Row]:
    """The rows that are not empty. A stray quote spoils its own line; those after it are read again."""
    again: deque[str | None] = deque()
    held: list[str | None] = []
    number, size, width = 1, 0, 0

    def next_line() -> str:
        nonlocal size
        line = again.popleft() if again else next(lines)
        held.append(line)
        size += len(line or "")
        if line is None or size > MAX_MESSAGE_BYTES or len(held) > MAX_ROW_LINES:
            raise csv.Error
        return line

    while True:
        reader = csv.reader(iter(next_line, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if len(held) > 1 and len(cells) != width > 1:
                    raise csv.Error
                text = "".join(cells)
                if ("\0" in text or not text.isascii()) and _NOT_UTF8.search(text):
                    yield _Row(number, size, [], "is not UTF-8 text; save the file as UTF-8")
                elif text.strip() or held == ['""\n']:  # how a lone column writes a missing value
                    width = max(width, len(cells)) if number <= OPENING_ROWS and len(held) == 1 else width
                    yield _Row(number, size, cells)
                number, size = number + len(held), 0
                held.clear()
            return
        except csv.Error:
            yield _Row(number, 0, [], TOO_LONG if held[0] is None else "has a stray quotation mark")
            again.extendleft(reversed(held[1:]))
            number, size = number + 1, 0
            held.clear()


def _header(opening: list[_Row], chosen: bool) -> tuple[int, list[str]]:
    """Which row names the columns, and their names."""
    start = next(at for at in range(len(opening)) if not _is_title(*opening[at:]))
    header = opening[start]
    names = [cell.strip() for cell in header.cells]
    if header.problem:
        raise InputError(f"the header, on line {header.line}, {header.problem}.")
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has {len(names):,} columns; the limit is {MAX_COLUMNS}.")
    if len(names) == 1 and not chosen and (marks := set(names[0]) & set(DELIMITERS)):
        raise InputError(f"its fields could not be told apart. Give --delimiter {min(marks)!r}.")
    if any(_MEASUREMENT.fullmatch(name) for name in names):
        raise InputError(f"line {header.line} holds numbers, not names. Add a header, or give --delimiter.")
    below = [len(row.cells) for row in opening[start + 1 :]]
    if len(names) > 1 and below and _usual(below) == len(names) + 1:
        names.insert(0, "")  # R writes no name over its row names
    names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return start, names


def _is_title(row: _Row, *below: _Row) -> bool:
    """A title leaves most of its row empty, or is followed by a longer row of nothing but names."""
    if row.problem or not below:
        return False
    width, after = _usual(map(_filled, (row, *below))), below[0].cells
    names_follow = len(row.cells) < len(after) == width and all(cell[:1].isalpha() for cell in after)
    return names_follow or 2 * (_filled(row) + (not row.cells[0])) <= width


def _filled(row: _Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _usual(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]


def _columns(names: list[str], rows: list[list[str]], decimal: str | None) -> dict[str, Column]:
    cells = list(chain.from_iterable(rows))
    if decimal:
        is_number, plain = _NUMBERS[decimal].fullmatch, _TO_PLAIN[decimal]
        cells = [cell.translate(plain) if is_number(cell) else cell for cell in cells]
    return dict(zip(names, np.reshape(objects(cells), (len(rows), len(names))).T, strict=True))
