"""Rows that are copies of others, as after oversampling or a careless join."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints
from monitor.schema.columns import Column
from monitor.schema.schema import Kind, Schema

FEW_COPIES = 0.05
"""A smaller share of copies changes no estimate enough to matter."""
COMMON_ROW = 0.02
"""A row that is more than this share of the table is common, not copied."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def originals(schema: Schema, columns: dict[str, Column]) -> Ints | None:
    """The first of each set of equal rows. None where rows seldom repeat, or may do so by chance."""
    keys, variety = np.zeros(len(next(iter(columns.values()))), np.uint64), 0
    for feature in schema.features:
        if feature.kind is Kind.EMBEDDING:
            continue
        events = Schema((feature,)).coerce({feature.source: columns[feature.source]})
        values = events.numbers[0] if feature.kind is Kind.NUMERIC else events.codes[0].astype(np.float64)
        if feature.kind is Kind.NUMERIC:
            variety = max(variety, len(np.unique(values)))
        keys = _hashed(keys, values)
    first = np.sort(np.unique(keys, return_index=True)[1])
    # Equal rows are no coincidence when one measurement alone tells most of the others apart.
    return first if len(first) < (1 - FEW_COPIES) * len(keys) and variety > len(first) / 2 else None


def numbered_by_original(numbers: Floats) -> Ints:
    """Rows numbered in order, where a copy has the number of its original.

    Equal rows are copies only where chance cannot explain them: where two features vary nearly freely, and
    the row is not simply a common one, such as all zeros.
    """
    rows = np.arange(numbers.shape[1])
    keys = reduce(_hashed, numbers, np.zeros(len(rows), np.uint64))
    _, first, which, copies = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    if len(first) == len(rows) or sum(len(np.unique(row)) > len(first) / 2 for row in numbers) < 2:
        return rows
    earliest = np.where(copies[which] > COMMON_ROW * len(rows), rows, first[which])
    return np.unique(earliest, return_inverse=True)[1]


def _hashed(keys: NDArray[np.uint64], column: Floats) -> NDArray[np.uint64]:
    """The rows' keys with one more column mixed in."""
    return (keys ^ (keys >> np.uint64(31)) ^ column.view(np.uint64)) * _MIXER
