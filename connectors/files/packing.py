"""A batch's columns in less room, so that millions of rows fit in memory. They must still read the same."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.schema.coercion import plain_numbers
from monitor.schema.columns import Column, columns_of, is_rows, objects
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


def _packed(column: Column) -> Column:
    """Floats where that loses nothing; else one copy of each text, and arrays for lists of numbers."""
    if column.dtype != object:
        return column
    values = column.tolist()
    if (numbers := plain_numbers(column)) is not None and _are_only_numbers(values, numbers):
        return numbers
    copies: dict[str, str] = {}
    return objects([copies.setdefault(v, v) if _is_word(v) else _as_array(v) for v in values])


def _are_only_numbers(values: list[Any], numbers: Floats) -> bool:
    """Not so for true and false, long ids, or codes that merely parse: "007", "+351", "12e3", "1_0"."""
    if (np.abs(numbers) >= LARGEST_EXACT).any():
        return False
    try:
        text = "\n".join(["", *values])
    except TypeError:
        if not set(map(type, values)) <= {str, int, float, type(None)}:
            return False
        text = "\n".join(["", *(value for value in values if type(value) is str)])
    return not ("_" in text or ("." not in text and "e" in text.lower()) or _PADDED.search(text))


def _is_word(value: Any) -> bool:
    return type(value) is str and not (len(value) > LONGEST_LABEL and value.startswith("["))


def _as_array(value: Any) -> Any:
    with suppress(*UNREADABLE):
        if isinstance(value, str | list | tuple) and value:
            return vector_of(value)
    return value
