"""Whole columns of raw values as arrays. A value that cannot be read clears its row in `valid`."""

import math
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from monitor.arrays import Flags, Floats
from monitor.schema.columns import Column, objects
from monitor.schema.times import calendar_seconds, epoch_seconds, seconds_of
from monitor.schema.values import (
    BLANKS,
    CONTAINERS,
    UNREADABLE,
    number_of,
    vector_of,
)

_AS_NAN = dict.fromkeys(BLANKS, math.nan)
_FLOATS = list[float]


def plain_numbers(column: Column) -> Floats | None:
    """The column as floats, if it holds nothing but numbers and missing values."""
    if column.ndim > 1:
        return None
    try:
        if len(column) and type(column[0]) is str:  # msgspec reads text twice as fast as float() does
            return np.fromiter(
                msgspec.convert(column.tolist(), _FLOATS, strict=False), np.float64, len(column)
            )
        return column.astype(np.float64, copy=False)
    except (msgspec.ValidationError, *UNREADABLE):
        values = column.tolist()
    with suppress(*UNREADABLE):
        return np.fromiter(map(_AS_NAN.get, values, values), np.float64, len(values))
    return None


def numbers_of(column: Column, valid: Flags, blanks: tuple[str, ...] = ()) -> Floats:
    if column.ndim == 1 and column.dtype.kind == "M":
        return times_of(column)
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    values = column.tolist()
    if set(map(type, values)) <= {str, type(None)}:  # text repeats itself, so each spelling is read once
        known = {value: _number_or_none(value, blanks) for value in set(values)}
        read = objects(list(map(known.__getitem__, values)))
    else:
        read = objects([_number_or_none(value, blanks) for value in values])
    valid &= np.not_equal(read, objects([None]))
    return read.astype(np.float64)


def _number_or_none(value: Any, blanks: tuple[str, ...]) -> float | None:
    try:
        return number_of(value, blanks)
    except UNREADABLE:
        return None


def outputs_of(column: Column) -> Floats:
    """A model's numbers; NaN where unreadable. A list gives the second of two entries, else its largest."""
    readable = np.ones(len(column), np.bool_)
    numbers = np.full(len(column), np.nan) if column.ndim > 1 else numbers_of(column, readable)
    for row in range(len(column)) if column.ndim > 1 else np.flatnonzero(~readable):
        with suppress(*UNREADABLE):
            if (vector := vector_of(column[row])) is not None:
                numbers[row] = vector[1] if len(vector) == 2 else vector.max()
    return numbers


def classes_of(column: Column) -> Column:
    """A model's answers. A list of probabilities gives the place of its largest."""
    if column.ndim == 1 and column.dtype != object:
        return column
    if set(map(type, values := column.tolist())).isdisjoint(CONTAINERS):
        return column
    for row, value in enumerate(values):
        with suppress(*UNREADABLE):
            if (vector := vector_of(value)) is not None and len(vector) > 1:
                values[row] = int(vector.argmax())
    return objects(values)


def times_of(column: Column, calendar: bool = False, day_first: bool | None = None) -> Floats:
    """Seconds since the epoch; NaN where unreadable. With `calendar`, a number must be a plausible one."""
    if column.dtype.kind == "M":
        return np.asarray((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    scaled = calendar_seconds if calendar else epoch_seconds
    if column.dtype != object and column.ndim == 1:
        return scaled(column)
    if set(map(type, column)) <= {int, float} and (numbers := plain_numbers(column)) is not None:
        return scaled(numbers)
    seconds = np.fromiter(map(seconds_of, column, repeat(day_first)), np.float64, len(column))
    times = scaled(seconds)
    # A date that is spelled out needs no scaling, and may be of any year.
    for row in np.flatnonzero(np.isfinite(seconds) & (times != seconds)).tolist():
        try:
            number_of(column[row])
        except UNREADABLE:
            times[row] = seconds[row]
    return times


def vectors_of(column: Column, valid: Flags, width: int) -> Floats:
    """(width, n)."""
    if column.dtype == object and len(column) and type(column[0]) is list:
        with suppress(*UNREADABLE):
            column = matrix if (matrix := np.array(column.tolist(), float)).ndim == 2 else column
    if column.shape[1:] == (width,) and column.dtype.kind == "f":
        with np.errstate(over="ignore"):
            whole = column.astype(np.float32, copy=False)
        if np.isfinite(whole).all():
            return whole.T
    vectors = np.full((len(column), width), np.nan, np.float32)
    for row, value in enumerate(column):
        try:
            if (vector := vector_of(value)) is not None:
                vectors[row] = vector.reshape(width)
        except UNREADABLE:
            valid[row] = False
    return vectors.T
