"""The names of a delimited file's columns, or why its first rows cannot be trusted to give them."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import multimode

import msgspec

from monitor.errors import InputError
from monitor.limits import MAX_COLUMNS

DELIMITERS = frozenset(",;\t|")

_NUMBER = re.compile(r"-?[\d.,]+")
_MEASUREMENT = re.compile(r"-?\d+[.,]\d+")


class Row(msgspec.Struct, gc=False):
    line: int
    size: int
    cells: list[str]
    problem: str | None = None


def header_of(opening: Sequence[Row], sniffed: str | None) -> tuple[int, list[str]]:
    """Which row names the columns, and their names. A title above it has nothing past its first cell.

    `sniffed` is the delimiter, unless the user chose it.
    """
    width = max(multimode(len(row.cells) for row in opening))
    start = next((at for at, row in enumerate(opening) if width < 2 or row.problem or any(row.cells[1:])), 0)
    header, *below = opening[start:]
    if header.problem:
        raise InputError(f"the header, on line {header.line}, {header.problem}.")
    names = [cell.strip() for cell in header.cells]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"it has {len(names):,} columns; the limit is {MAX_COLUMNS}.")
    if sniffed and (marks := _rival_delimiters(opening[: start + 1], below) - {sniffed}):
        raise InputError(
            f"its delimiter is unclear. Give --delimiter {min(marks)!r} or --delimiter {sniffed!r}."
        )
    if _is_data(names, below) or (start and names[0].isdigit()):
        raise InputError(f"line {header.line} holds numbers, not names. Add a header, or give --delimiter.")
    full = [row.cells for row in below if len(row.cells) == width]
    if len(names) == width - 1 and _numbered(full):
        names.insert(0, "")
    elif len(names) < width and len(full) > 1:
        raise InputError(
            f"line {header.line} has {len(names)} names over rows of {width} fields. "
            "If it is a title, delete it; otherwise name every column, or give --delimiter."
        )
    names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return start, names


def _rival_delimiters(top: Sequence[Row], below: Sequence[Row]) -> frozenset[str]:
    """Those left inside the names and most rows too, or inside either where there is one column."""
    counts = Counter(mark for row in below for mark in DELIMITERS.intersection("".join(row.cells)))
    in_rows = {mark for mark, rows in counts.items() if rows > len(below) / 2}
    in_names = set("".join(cell for row in top for cell in row.cells))
    if len(top[-1].cells) == 1:
        return DELIMITERS & (in_rows | in_names)
    return DELIMITERS & in_rows & in_names - {","}  # commas are usual in names, numbers and text


def _is_data(names: list[str], below: Sequence[Row]) -> bool:
    """Whole numbers may be names where they rise, as years do, or where a word stands over numbers too."""
    if any(map(_MEASUREMENT.fullmatch, names)):
        return True
    whole = [float(name) for name in names if name.isdecimal()]
    if not whole or (whole == sorted(set(whole)) and (len(whole) > 1 or not whole[0])):
        return False
    columns = zip(*(row.cells for row in below if len(row.cells) == len(names)), strict=True)
    return not any(
        not name.isdecimal() and all(map(_NUMBER.fullmatch, cells))
        for name, cells in zip(names, columns, strict=False)
    )


def _numbered(rows: list[list[str]]) -> bool:
    """Whether each row opens with its own number, over which R writes no name."""
    numbers = {cells[0] for cells in rows if cells[0].isdigit()}
    return len(numbers) == len(rows) and any(cells[-1] for cells in rows)
