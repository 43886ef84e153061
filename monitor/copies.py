"""Rows that are copies of others, as after oversampling or a careless join."""

import numpy as np

from monitor.arrays import Ints
from monitor.columns import Column
from monitor.schema import Kind, Schema

FEW_COPIES = 0.05
"""A smaller share of copies changes no estimate enough to matter."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def originals(schema: Schema, columns: dict[str, Column]) -> Ints | None:
    """The first of each set of equal rows. None where rows seldom repeat, or may do so by chance."""
    keys, variety = np.zeros(len(next(iter(columns.values()))), np.uint64), 0
    for feature in schema.features:
        if feature.kind is Kind.EMBEDDING:
            continue
        events = Schema((feature,)).coerce({feature.name: columns[feature.name]})
        values = events.numbers[0] if feature.kind is Kind.NUMERIC else events.codes[0].astype(np.float64)
        if feature.kind is Kind.NUMERIC:
            variety = max(variety, len(np.unique(values)))
        keys = (keys ^ (keys >> np.uint64(31)) ^ values.view(np.uint64)) * _MIXER
    first = np.sort(np.unique(keys, return_index=True)[1])
    # Equal rows are no coincidence when one measurement alone tells most of the others apart.
    return first if len(first) < (1 - FEW_COPIES) * len(keys) and variety > len(first) / 2 else None
