"""A column of lists whose entries are features of their own, such as `features[2]`."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np

from monitor.arrays import Flags
from monitor.schema.columns import Column, transposed
from monitor.schema.values import UNREADABLE, dense, is_spark_vector, text_of


def entry_name(name: str, index: int) -> str:
    return f"{name}[{index}]"


def list_of(value: Any) -> list[Any] | None:
    """Also as a CSV cell holds it: "[0.1, 0.2]", or PostgreSQL's "{0.1,0.2}". None where it is missing."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, np.ndarray):
        return list(value.tolist())
    if is_spark_vector(value):
        return dense(value)
    if isinstance(value, str) and (text := value.strip())[:1] + text[-1:] in ("[]", "{}") and ":" not in text:
        try:
            return msgspec.json.decode(text, type=list[Any])
        except (msgspec.DecodeError, RecursionError):
            cells = text[1:-1].split("," if "," in text else None)
            return [cell.strip().strip("'\"") for cell in cells]
    if text_of(value) is None:
        return None
    raise ValueError("not a list")


def entries_of(column: Column, valid: Flags, length: int) -> list[Column]:
    """A column for each entry. A list of another length clears its row in `valid`."""
    if column.shape[1:] == (length,):
        return list(column.T)
    lists = column.tolist()
    if set(map(type, lists)) != {list} or set(map(len, lists)) != {length}:
        lists = [_fitting(value, length) for value in lists]
        valid &= np.array([entries is not None for entries in lists], np.bool_)
        lists = [entries or [None] * length for entries in lists]
    return transposed(chain.from_iterable(lists), len(lists), length)


def _fitting(value: Any, length: int) -> list[Any] | None:
    try:
        entries = list_of(value)
    except UNREADABLE:
        return None
    return [] if entries is None else entries if len(entries) == length else None
