"""CSV and TSV. Every cell stays text, for the schema to read, and every row keeps its place.

DuckDB finds the delimiter and the standard library parses. DuckDB's own parser reports bad rows only
after the whole file, loses every row after a stray quote, and stops at mixed line endings.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from connectors.files.batch import BATCH_BYTES, TOO_LONG, Batch, batch_rows, bounded_lines, columns_from
from connectors.files.decimal_marks import with_points
from connectors.files.duck import database, literal
from connectors.files.header import DELIMITERS, Row, header_of
from monitor.limits import MAX_MESSAGE_BYTES

OPENING_ROWS = 30
SNIFFED_CHARACTERS = 2**16
"""The sniffer's time grows with the columns that it finds."""
SNIFF = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
MAX_ROW_LINES = 1000
"""A quoted cell may hold line breaks. After this many, its quote is taken to be a stray."""
LONE_BLANK = '""\n'
"""How a table of one column writes a missing value."""

_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")


def read_delimited(file: IO[bytes], delimiter: str | None, decimal: str | None) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
        lines = bounded_lines(text, ("\n",))
        first_lines = list(islice(lines, OPENING_ROWS))
        mark = delimiter or _sniff(first_lines)
        passed: Counter[str] = Counter()
        rows = _rows(chain(first_lines, lines), mark, passed)
        if opening := list(islice(rows, OPENING_ROWS)):
            start, names = header_of(opening, sniffed=None if delimiter else mark)
            for batch in _batches(chain(opening[start + 1 :], rows), opening[start].cells, names, decimal):
                yield replace(batch, empty_rows=passed.pop("empty", 0))


def _sniff(lines: list[str | None]) -> str:
    refusal = "its delimiter could not be found ({}). Give --delimiter."
    # It reads only files, and would use up a pipe.
    with TemporaryDirectory() as folder, database(refusal) as duck:
        sample = Path(folder, "opening.csv")
        # Over a line with no delimiter at all, such as a title, it would answer a comma.
        telling = "".join(line for line in lines if line and not DELIMITERS.isdisjoint(line)) or "name\n"
        sample.write_bytes(telling[:SNIFFED_CHARACTERS].encode(errors="replace"))
        return str(duck.execute(SNIFF, [literal(sample)]).fetchall()[0][0])


def _rows(lines: Iterator[str | None], delimiter: str, passed: Counter[str]) -> Iterator[Row]:
    """The rows that are not empty. An open quote spoils its own line, and gives back those it ran over."""
    held: list[str | None] = []
    given_back: deque[str | None] = deque()
    widths: deque[int] = deque(maxlen=OPENING_ROWS)
    number, size = 1, 0

    def hold() -> str:
        nonlocal size
        held.append(line := given_back.popleft() if given_back else next(lines))
        size += len(line or "")
        if line is None or size > MAX_MESSAGE_BYTES or len(held) > MAX_ROW_LINES:
            raise csv.Error
        return line.removeprefix("\ufeff")  # of files joined end to end

    while True:
        try:
            for cells in csv.reader(
                iter(hold, None), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                if len(held) > 1 and _hides_rows(held, cells, delimiter, widths):
                    raise csv.Error
                text = "".join(filter(None, held))
                if ("\0" in text or not text.isascii()) and _NOT_UTF8.search(text):
                    yield Row(number, size, cells, "is not UTF-8 text; save the file as UTF-8")
                elif (cells and cells[0].strip()) or any(map(str.strip, cells)) or text == LONE_BLANK:
                    if len(held) == 1:
                        widths.append(len(cells))
                    yield Row(number, size, cells)
                elif len(cells) > 1:
                    passed["empty"] += 1
                number, size = number + len(held), 0
                held.clear()
            return
        except csv.Error:
            yield Row(number, 0, [], TOO_LONG if held[0] is None else "has a stray quotation mark")
            given_back.extendleft(reversed(held[1:]))
            number, size = number + 1, 0
            held.clear()


def _hides_rows(lines: list[str | None], cells: list[str], delimiter: str, widths: deque[int]) -> bool:
    """Whether a row of several lines is really several rows between two stray quotes."""
    if max(widths, default=0) < 2:  # the header, perhaps under a title
        return False
    whole_rows = {(line or "").count(delimiter) for line in lines} == {len(cells) - 1}
    return len(cells) not in widths or (whole_rows and len(lines) > 2 and len(cells) > 2)


def _batches(
    rows: Iterable[Row], header: list[str], names: list[str], decimal: str | None
) -> Iterator[Batch]:
    width, count, size = len(names), 0, 0
    most = batch_rows(width)
    cells: list[str] = []
    problems: dict[int, str] = {}

    def batch() -> Batch:
        plain = with_points(cells, width, decimal) if decimal else cells
        return Batch(columns_from(names, plain, count), count, problems)

    for row in rows:
        if row.cells == header:  # files joined end to end
            continue
        if count == most or size > BATCH_BYTES:
            yield batch()
            cells, problems, count, size = [], {}, 0, 0
        if row.problem or len(row.cells) != width:
            why = row.problem or f"has {len(row.cells)} fields where the header has {width}"
            problems[count], row.cells = f"line {row.line} {why}", [""] * width
        cells += row.cells
        count, size = count + 1, size + row.size
    if count:
        yield batch()
