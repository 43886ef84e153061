"""Whole columns of raw values as arrays. A value that cannot be read clears its row in `valid`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.columns import Column
from monitor.events import MISSING, UNSEEN
from monitor.values import (
    BLANKS,
    LARGEST_EPOCH_SECONDS,
    UNREADABLE,
    category_of,
    number_of,
    seconds_of,
    vector_of,
)

UNREAD = -3
CODE_JITTER = 0.05
"""A number this close to a known whole number is that number after arithmetic, not a new code."""
REMEMBERED_SPELLINGS = 4096
"""Spellings kept beyond a feature's own categories, which bounds memory under a flood of new values."""
REMEMBERED_LENGTH = 64


_AS_NAN = dict.fromkeys(BLANKS, math.nan)


def plain_numbers(column: Column) -> Floats | None:
    """The column as floats, if it holds nothing but numbers and missing values."""
    if column.ndim > 1:
        return None
    with suppress(*UNREADABLE):
        return column.astype(np.float64, copy=False)
    with suppress(*UNREADABLE):
        return np.fromiter(map(_AS_NAN.get, column, column), np.float64, len(column))
    return None


def numbers_of(column: Column, valid: Flags, blanks: tuple[str, ...] = ()) -> Floats:
    if column.ndim == 1 and column.dtype.kind == "M":
        return times_of(column)
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    numbers = np.full(len(column), np.nan)
    for row, value in enumerate(column):
        try:
            numbers[row] = number_of(value, blanks)
        except UNREADABLE:
            valid[row] = False
    return numbers


def times_of(column: Column) -> Floats:
    """Seconds since the epoch; NaN where unreadable."""
    if column.dtype.kind == "M":
        return np.asarray((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if column.dtype == object or column.ndim > 1:
        column = np.fromiter(map(seconds_of, column), np.float64, len(column))
    times = column.astype(np.float64)
    for _ in ("milli", "micro", "nano"):
        times[np.abs(times) > LARGEST_EPOCH_SECONDS] /= 1000
    times[np.abs(times) > LARGEST_EPOCH_SECONDS] = np.nan
    return times


def vectors_of(column: Column, valid: Flags, width: int) -> Floats:
    """(width, n)."""
    if column.shape[1:] == (width,) and column.dtype == np.float32 and np.isfinite(column).all():
        return column.T
    vectors = np.full((len(column), width), np.nan, np.float32)
    for row, value in enumerate(column):
        try:
            if (vector := vector_of(value)) is not None:
                vectors[row] = vector.reshape(width)
        except UNREADABLE:
            valid[row] = False
    return vectors.T


class Codebook(dict[Any, int]):
    """From a raw value to its category's index, MISSING, UNSEEN or UNREAD."""

    def __init__(self, categories: Sequence[str]) -> None:
        self._codes = {category_of(category): code for code, category in enumerate(categories)}
        self._codes[None] = MISSING

    def __missing__(self, value: Any) -> int:
        try:
            category = category_of(value)
        except UNREADABLE:
            return UNREAD
        code = self._codes.get(category)
        if code is None:
            code = self._nearest_whole(str(category))
        if len(self) < 2 * len(self._codes) + REMEMBERED_SPELLINGS and len(str(value)) <= REMEMBERED_LENGTH:
            self[value] = code
        return code

    def _nearest_whole(self, category: str) -> int:
        try:
            number = float(category) if "." in category or "e-" in category else math.nan
            return self._codes[str(round(number))] if abs(number - round(number)) < CODE_JITTER else UNSEEN
        except (KeyError, *UNREADABLE):
            return UNSEEN

    def code_of(self, value: Any) -> int:
        try:
            return self[value]
        except TypeError:  # a list or an object has no hash
            return UNREAD

    def codes_of(self, column: Column, valid: Flags) -> Ints:
        if column.dtype != object and column.ndim == 1:
            distinct, rows = np.unique(column, return_inverse=True)
            return np.array([self[value] for value in distinct.tolist()], np.int32)[rows]
        try:
            codes = np.fromiter(map(self.__getitem__, column), np.int32, len(column))
        except TypeError:
            codes = np.fromiter(map(self.code_of, column), np.int32, len(column))
        unread = codes == UNREAD
        valid[unread] = False
        codes[unread] = MISSING
        return codes
