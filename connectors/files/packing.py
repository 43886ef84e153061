"""A batch's columns in less room, so that millions of rows fit in memory. They must still read the same."""

import re
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.limits import SHORT_LIST
from monitor.schema.coercion import plain_numbers
from monitor.schema.columns import Column, columns_of, is_rows, objects
from monitor.schema.lists import list_of
from monitor.schema.values import UNREADABLE, vector_of

LARGEST_EXACT = 2**53
"""Whole numbers past this lose digits as floats."""
LONGEST_LABEL = 100
"""A shorter list in text, such as "[1]", may be a label, and stays text."""

_PADDED = re.compile(r"\n(?:-?0\d|\+| +(?:-?0\d|\+))")


def packed_columns(table: Any) -> dict[str, Column]:
    # Before looking for nested objects, which spares that search the columns that are floats.
    done = {} if is_rows(table) else {name: _packed(column) for name, column in table.items()}
    columns = columns_of(done or table)
    return {name: column if column is done.get(name) else _packed(column) for name, column in columns.items()}


class GrowingColumn:
    """One column, which stays a single block of numbers or times for as long as its parts allow."""

    def __init__(self) -> None:
        self._values: Column = np.empty(0)

    def put(self, start: int, part: Column) -> None:
        if not start:
            self._values = np.empty((0, *part.shape[1:]), part.dtype)
        if (part.dtype, part.shape[1:]) != (self._values.dtype, self._values.shape[1:]):
            self._values, part = _as_objects(self._values), _as_objects(part)
        self.up_to(start + len(part))[start:] = part

    def up_to(self, rows: int) -> Column:
        """Rows that no part has filled are missing."""
        filled, *width = self._values.shape
        self._values.resize((rows, *width), refcheck=False)  # joining parts would hold the table twice
        self._values[filled:] = None
        return self._values


def _as_objects(column: Column) -> Column:
    if column.dtype == object:
        return column
    return objects(list(column)) if column.ndim > 1 or column.dtype.kind == "M" else column.astype(object)


def _packed(column: Column) -> Column:
    """Floats where that loses nothing; else one copy of each text, and arrays for lists of numbers."""
    if column.dtype.kind in "fM":
        return column if column.dtype.kind == "M" else _compact(column)
    if column.dtype.kind in "iu" and (np.abs(column.astype(float)) < LARGEST_EXACT).all():
        return column.astype(float)
    values = column.tolist()
    if (numbers := plain_numbers(column)) is not None and _are_only_numbers(values, numbers):
        return numbers
    kinds = set(map(type, values))
    if kinds == {list} and (matrix := _matrix(values)) is not None:
        return matrix
    copies: dict[str, str] = {}
    if kinds == {str} and max(map(len, values)) <= LONGEST_LABEL:
        return objects(list(map(copies.setdefault, values, values)))
    return objects([copies.setdefault(v, v) if _is_word(v) else _as_array(v) for v in values])


def _matrix(lists: list[list[Any]]) -> Floats | None:
    """Lists of numbers that are all of one length."""
    if len(set(map(len, lists))) > 1 or not lists[0] or not _are_numbers(chain.from_iterable(lists)):
        return None
    with suppress(OverflowError):
        matrix = np.array(lists, float)
        if not (np.abs(matrix) >= LARGEST_EXACT).any():
            return _compact(matrix)
    return None


@np.errstate(over="ignore")
def _compact(numbers: Floats) -> Floats:
    """Only what is long enough to be an embedding may lose precision."""
    return numbers.astype(
        np.float32 if numbers.ndim > 1 and numbers.shape[1] > SHORT_LIST else float, copy=False
    )


def _are_numbers(values: Any) -> bool:
    return set(map(type, values)) <= {int, float, type(None)}


def _are_only_numbers(values: list[Any], numbers: Floats) -> bool:
    """Not so for true and false, long ids, or codes that merely parse: "007", "+351", "12e3", "1_0"."""
    if (np.abs(numbers) >= LARGEST_EXACT).any():
        return False
    try:
        text = "\n".join(["", *values])
    except TypeError:
        kinds = set(map(type, values))
        if str not in kinds or not kinds <= {str, int, float, type(None)}:
            return kinds <= {int, float, type(None)}
        text = "\n".join(["", *(value for value in values if type(value) is str)])
    return not ("_" in text or ("." not in text and "e" in text.lower()) or _PADDED.search(text))


def _is_word(value: Any) -> bool:
    return type(value) is str and not (len(value) > LONGEST_LABEL and value.startswith("["))


def _as_array(value: Any) -> Any:
    with suppress(*UNREADABLE):
        entries = list_of(value) if type(value) is str else value
        if isinstance(entries, list | tuple) and len(entries) > SHORT_LIST:
            return vector_of(entries)
    return value
