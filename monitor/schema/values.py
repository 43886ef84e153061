"""What one raw value means. However it is typed, the same value reads the same."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.limits import MAX_EMBEDDING_WIDTH, MAX_VALUE_LENGTH

UNREADABLE = (ValueError, TypeError, OverflowError)
"""What the functions here raise for a value that cannot be of the kind asked for."""

BLANKS = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N"}
)
"""How R, pandas, spreadsheets and databases write a missing value."""
TRUTHS = {"true": 1.0, "false": 0.0}
LETTERS = {"t": "1", "T": "1", "f": "0", "F": "0"}
"""True and false as PostgreSQL and R write them. They mean that only in a column with nothing else."""
SIGNIFICANT_DIGITS = 6
"""What survives a trip through float32."""

_PLAIN_NUMBER = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+][0-9]+)?")
_WHOLE_NUMBER = re.compile(r"(-?[1-9][0-9]*)(\.0*)?")
_DURATIONS = (
    re.compile(r"(-?\d+) days? \+?(\d\d):(\d\d):(\d\d(?:\.\d+)?)"),
    re.compile(r"P(-?\d+)DT(\d+)H(\d+)M(\d+(?:\.\d+)?)S"),
)
"""As pandas writes them to CSV, and to JSON. Shorter ISO forms, such as P1D, may be labels."""
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--.")
_SPARK_FIELDS = {"type", "size", "indices", "values"}
_NUMBERS = (int, float, Decimal, np.number, np.bool_)
CONTAINERS = (dict, list, tuple, set, np.ndarray)


def text_of(value: Any) -> str | None:
    """A single value as trimmed text, or None where it is missing."""
    if type(value) is str:
        text = value
    elif isinstance(value, CONTAINERS):
        raise TypeError("a list or object where a single value belongs")
    else:
        text = value.decode() if isinstance(value, bytes) else str(value)
    if len(text) > MAX_VALUE_LENGTH:
        raise ValueError(f"longer than {MAX_VALUE_LENGTH} characters")
    text = text.strip()
    text.encode()  # refuses half a surrogate pair, which no record or page could hold
    return None if text in BLANKS else text


def number_of(value: Any, blanks: tuple[str, ...] = ()) -> float:
    """NaN where the value is missing, or is one of the column's own words for that."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, _NUMBERS):
        return float(value)
    text = text_of(value)
    if text is None or text in blanks:
        return math.nan
    if duration := _DURATIONS[0].fullmatch(text) or _DURATIONS[1].fullmatch(text):
        days, hours, minutes, seconds = map(float, duration.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return float(TRUTHS.get(text.lower(), text if text.isascii() else text.translate(_TYPESET)))


def category_of(value: Any) -> str | None:
    """One spelling for 1, 1.0, "1" and true. Leading zeros make a code, so "01" stays as it is."""
    text = text_of(value)
    if text is None:
        return None
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    if text.lower() not in TRUTHS and not _PLAIN_NUMBER.fullmatch(text):
        return text
    number = number_of(text)
    return str(int(number)) if number.is_integer() else f"{number:.{SIGNIFICANT_DIGITS}g}"


def is_flag(categories: Iterable[str | None]) -> bool:
    """Whether categories in canonical spelling are all true or false."""
    return {*categories} <= {"0", "1", *LETTERS}


def is_spark_vector(value: Any) -> bool:
    return type(value) is dict and value.get("type") in (0, 1) and {"values"} < value.keys() <= _SPARK_FIELDS


def dense(vector: dict[str, Any]) -> list[Any]:
    """Spark ML's vector as a list. One of type 0 gives only the entries that are not zero."""
    if vector["type"] != 0:
        return list(vector["values"])
    given = dict(zip(vector.get("indices") or (), vector["values"], strict=True))
    if (size := vector.get("size") or 0) > MAX_EMBEDDING_WIDTH:
        raise ValueError("too long a vector")
    return [given.get(at, 0.0) for at in range(size)]


def vector_of(value: Any) -> Floats | None:
    """A list of numbers, also as a CSV cell holds it: "[0.1, 0.2]". None where it is missing."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = value.strip().strip("[]{}").replace(",", " ").split()
    elif is_spark_vector(value):
        value = dense(value)
    elif not isinstance(value, CONTAINERS) and text_of(value) is None:
        return None
    with np.errstate(over="ignore"):
        vector = np.asarray(value, np.float32)
    if vector.ndim != 1:
        raise ValueError("not a flat list of numbers")
    if np.isfinite(vector).all():
        return vector
    if np.isnan(vector).all():
        return None
    raise ValueError("a list with a null or an infinity in it")
