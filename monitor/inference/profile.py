"""What a reference column holds, summed up for choosing its type."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.limits import MAX_VALUE_LENGTH
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column
from monitor.schema.values import CONTAINERS, UNREADABLE, category_of, vector_of

GLANCE = 2000
"""Rows, spread over the column, that settle questions of form, such as whether it holds dates."""


@dataclass(frozen=True)
class Profile:
    rows: int
    numbers: Floats
    """The finite numbers, in row order."""
    words: Counter[str]
    """The values that are not numbers."""
    missing: int
    glance: list[Any]
    """A sample of the raw values that are present."""

    @staticmethod
    def of(column: Column) -> "Profile":
        numeric = np.ones(len(column), np.bool_)
        numbers = numbers_of(column, numeric)
        blank = numeric & np.isnan(numbers)
        present = np.flatnonzero(~blank)
        glance = list(column[present[:: max(1, len(present) // GLANCE)]])
        words = count_categories(column[~numeric])
        return Profile(len(column), numbers[np.isfinite(numbers)], words, int(blank.sum()), glance)

    def share(self, test: Callable[[str], object]) -> float:
        """The share of present values whose text passes `test`."""
        return sum(map(bool, map(test, self._texts))) / max(1, len(self.glance))

    @cached_property
    def _texts(self) -> list[str]:
        singles = (value for value in self.glance if not isinstance(value, CONTAINERS))
        return [str(value)[:MAX_VALUE_LENGTH].strip() for value in singles]

    def widths(self) -> Counter[int]:
        """How many of the sampled values are lists of numbers, by length."""
        widths: Counter[int] = Counter()
        for value in self.glance:
            try:
                if isinstance(value, (str, *CONTAINERS)) and (vector := vector_of(value)) is not None:
                    widths[len(vector)] += 1
            except UNREADABLE:
                continue
        return widths


def count_categories(column: Column) -> Counter[str]:
    """How often each value occurs, in canonical spelling, without the missing and the unreadable."""
    counts: Counter[str] = Counter()
    if column.ndim > 1:
        return counts
    values = column.tolist()
    try:
        raw = Counter(values)
    except TypeError:
        raw = Counter(value for value in values if type(value).__hash__ is not None)
    for value, count in raw.items():
        try:
            if (category := category_of(value)) is not None:
                counts[category] += count
        except UNREADABLE:
            continue
    return counts
