"""The names of a delimited file's columns, or why its first rows cannot be trusted to give them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import multimode

import msgspec

from monitor.errors import InputError
from monitor.schema.columns import check_width

DELIMITERS = frozenset(",;\t|\x01")
"""The last is Hive's."""

_NUMBER = re.compile(r" *-?[\d.,]+")
_YEAR = re.compile(r"(19|20)\d\d")
_MEASUREMENT = re.compile(r"-?\d+[.,]\d+")


class Row(msgspec.Struct, gc=False):
    """A row's first line, its characters, its cells, and what is wrong with it."""

    line: int
    size: int
    cells: list[str]
    problem: str = ""


def header_of(opening: Sequence[Row], sniffed: str | None) -> tuple[int, list[str]]:
    """The last row of names, and the names. A title above them has nothing past its first cell."""
    width = max(multimode(len(row.cells) for row in opening))
    start = next((at for at, row in enumerate(opening) if width < 2 or row.problem or any(row.cells[1:])), 0)
    header, *below = opening[start:]
    if header.problem:
        raise InputError(f"the header, on line {header.line}, {header.problem}.")
    names, full = [cell.strip() for cell in header.cells], [r.cells for r in below if len(r.cells) == width]
    check_width(len(names))
    if sniffed and (marks := _rival_delimiters(opening[: start + 1], below) - {sniffed}):
        raise InputError(f"its delimiter is unclear. Give --delimiter {min(marks)!r} or {sniffed!r}.")
    if _is_data(names, full) or (start and names[0].isdigit()):
        raise InputError(f"line {header.line} holds numbers, not names. Add a header.")
    numbered = len({row[0] for row in full if row[0].isdigit()}) == len(full) and any(r[-1] for r in full)
    if len(names) == width - 1 and numbered:
        names.insert(0, "")  # R writes no name over its row numbers
    elif len(names) == width and _are_groups(names, full):
        start, names = start + 1, _under_groups(names, [own.strip() for own in full[0]])
    elif len(names) < width and len(full) > 1:
        count = f"line {header.line} has {len(names)} names over rows of {width} fields"
        raise InputError(f"{count}. If it is a title, delete it; otherwise name every column.")
    names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return start, names


def _are_groups(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the names leave gaps or repeat, over a row of words that the rows below it never have."""
    columns = zip(names, *rows, strict=True) if len(rows) > 1 else ()
    used = [(name, first.strip(), rest) for name, first, *rest in columns if any(rest)]
    spanning = len({name for name, *_ in used[1:]} - {"", *names[:1]}) < len(used) - 1
    # An index has no name in either row.
    named = used[1:] if used and not any(used[0][:2]) else used
    return spanning and all((own or top) and _is_name(own, rest) for top, own, rest in named)


def _is_name(cell: str, below: list[str]) -> bool:
    is_year = _YEAR.fullmatch(cell) and not any(
        len(other) == len(cell) and other.isdigit() for other in below
    )
    return cell not in below and bool(is_year or not _NUMBER.fullmatch(cell))


def _under_groups(groups: list[str], names: list[str]) -> list[str]:
    """A name that several groups have is told apart by its group, as in `price.mean`."""
    counts = Counter(names)
    spans: Iterator[str] = accumulate(groups, lambda last, group: group or last)
    triples = zip(groups, spans, names, strict=True)
    return [f"{span}.{own}" if own and counts[own] > 1 else own or group for group, span, own in triples]


def _rival_delimiters(top: Sequence[Row], below: Sequence[Row]) -> frozenset[str]:
    """Those left inside the names and most rows too, or inside either where there is one column."""
    counts = Counter(mark for row in below for mark in DELIMITERS.intersection("".join(row.cells)))
    in_rows = {mark for mark, rows in counts.items() if rows > len(below) / 2}
    in_names = set("".join(cell for row in top for cell in row.cells))
    # Commas are usual in names, numbers and text.
    return DELIMITERS & (in_rows | in_names if len(top[-1].cells) == 1 else in_rows & in_names - {","})


def _is_data(names: list[str], rows: list[list[str]]) -> bool:
    """Whole numbers may be names where they rise, as years do, or where a word stands over numbers too."""
    whole = [float(name) for name in names if name.isdecimal()]
    rising = not whole or (whole == sorted(set(whole)) and (len(whole) > 1 or not whole[0]))
    over_numbers = [
        name for name, *cells in zip(names, *rows, strict=False) if all(map(_NUMBER.fullmatch, cells))
    ]
    return any(map(_MEASUREMENT.fullmatch, names)) or (not rising and all(map(str.isdecimal, over_numbers)))
