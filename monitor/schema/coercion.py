"""Whole columns of raw values as arrays. A value that cannot be read clears its row in `valid`."""

import math
from contextlib import suppress

import msgspec
import numpy as np

from monitor.arrays import Flags, Floats
from monitor.schema.columns import Column
from monitor.schema.values import (
    BLANKS,
    LARGEST_EPOCH_SECONDS,
    UNREADABLE,
    number_of,
    seconds_of,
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
    numbers = np.full(len(column), np.nan)
    for row, value in enumerate(column):
        try:
            numbers[row] = number_of(value, blanks)
        except UNREADABLE:
            valid[row] = False
    return numbers


def outputs_of(column: Column) -> Floats:
    """A model's numbers; NaN where unreadable. A list gives the second of two entries, else its largest."""
    readable = np.ones(len(column), np.bool_)
    numbers = np.full(len(column), np.nan) if column.ndim > 1 else numbers_of(column, readable)
    for row in range(len(column)) if column.ndim > 1 else np.flatnonzero(~readable):
        with suppress(*UNREADABLE):
            if (vector := vector_of(column[row])) is not None:
                numbers[row] = vector[1] if len(vector) == 2 else vector.max()
    return numbers


def times_of(column: Column) -> Floats:
    """Seconds since the epoch; NaN where unreadable."""
    if column.dtype.kind == "M":
        return np.asarray((column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if column.dtype == object or column.ndim > 1:
        numbers = plain_numbers(column) if set(map(type, column)) <= {int, float} else None
        column = np.fromiter(map(seconds_of, column), np.float64, len(column)) if numbers is None else numbers
    times = column.astype(np.float64)
    for _ in ("milli", "micro", "nano"):
        times[np.abs(times) > LARGEST_EPOCH_SECONDS] /= 1000
    times[np.abs(times) > LARGEST_EPOCH_SECONDS] = np.nan
    return times


def vectors_of(column: Column, valid: Flags, width: int) -> Floats:
    """(width, n)."""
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
