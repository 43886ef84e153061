"""Raw values as the indices of a feature's categories."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.arrays import Flags, Ints
from monitor.schema.coercion import classes_of
from monitor.schema.columns import Column
from monitor.schema.events import MISSING, UNSEEN
from monitor.schema.values import CONTAINERS, LETTERS, UNREADABLE, category_of, is_flag

UNREAD = -3
JITTER = 0.02
"""A number within this share of a known whole number is that number after arithmetic, not a new code."""
LEAST_JITTER, MOST_JITTER = 0.005, 0.05
"""Bounds on that distance. The least is zero's, if other numbers show that the column counts in ones."""
FLOAT_NOISE = 1e-9
"""Zero's distance where it is the only number, so that the column's unit is unknown."""
REMEMBERED_SPELLINGS = 4096
"""Spellings kept beyond a feature's own categories, which bounds memory under a flood of new values."""
REMEMBERED_LENGTH = 64


class Codebook(dict[Any, int]):
    """From a raw value to its category's index, MISSING, UNSEEN or UNREAD.

    A `lenient` one is for a model's answers: it gives no UNREAD, and reads probabilities as their class.
    """

    def __init__(self, categories: Sequence[str], lenient: bool = False) -> None:
        self._lenient, self._unread = lenient, MISSING if lenient else UNREAD
        self._codes = {category_of(category): code for code, category in enumerate(categories)}
        if is_flag(self._codes):
            spellings = {LETTERS.get(str(known), known): code for known, code in self._codes.items()}
            spellings |= {letter: spellings[flag] for letter, flag in LETTERS.items() if flag in spellings}
            self._codes = spellings | self._codes
        scaled = any(known != "0" and str(known).lstrip("-").isdigit() for known in self._codes)
        self._least_jitter = LEAST_JITTER if scaled else FLOAT_NOISE
        self._codes[None] = MISSING

    def __missing__(self, value: Any) -> int:
        try:
            category = category_of(value)
        except UNREADABLE:
            return self._unread
        code = self._codes.get(category)
        if code is None:
            code = self._nearest_whole(str(category))
        if len(self) < 2 * len(self._codes) + REMEMBERED_SPELLINGS and len(str(value)) <= REMEMBERED_LENGTH:
            self[value] = code
        return code

    def _nearest_whole(self, category: str) -> int:
        try:
            number = float(category) if "." in category or "e-" in category else math.nan
            whole = round(number)
        except UNREADABLE:
            return UNSEEN
        jitter = min(max(JITTER * abs(whole), self._least_jitter), MOST_JITTER)
        return self._codes.get(str(whole), UNSEEN) if abs(number - whole) < jitter else UNSEEN

    def _code(self, value: Any) -> int:
        try:
            return self[value]
        except TypeError:  # a list or an object has no hash
            # A field that the reference only has as null may well be an object, as Debezium's `before` is.
            return self._unread if len(self._codes) > 1 else UNSEEN

    def read(self, column: Column) -> Ints:
        column = classes_of(column) if self._lenient else column
        if column.dtype != object and column.ndim == 1 and len(column) > 1:
            distinct, rows = np.unique(column, return_inverse=True)
            return np.array([self[value] for value in distinct.tolist()], np.int32)[rows]
        values = column.tolist()
        try:
            return np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        except TypeError:
            return np.fromiter(map(self._code, values), np.int32, len(values))


def codes_of(codebooks: Sequence[Codebook], columns: Sequence[Column], valid: Flags) -> tuple[Ints, Any]:
    """`Events.codes` and `Events.unseen`. A value that cannot be read clears its row in `valid`."""
    codes, unseen = np.empty((len(codebooks), len(valid)), np.int32), None
    for at, codebook in enumerate(codebooks):
        codes[at] = codebook.read(columns[at])
    if codes.size and codes.min() < MISSING:
        unread, new = codes == UNREAD, codes == UNSEEN
        valid[unread.any(axis=0)] = False
        codes[unread] = MISSING
        for at in np.flatnonzero(new.any(axis=1)).tolist():
            unseen = np.full(codes.shape, None) if unseen is None else unseen
            values = columns[at][new[at]].tolist()
            names = {text: category_of(text) for text in {value for value in values if type(value) is str}}
            unseen[at, new[at]] = [names[each] if type(each) is str else _name_of(each) for each in values]
    return codes, unseen


def _name_of(value: Any) -> str | None:
    return "(an object or a list)" if isinstance(value, CONTAINERS) else category_of(value)
