"""What a reference column holds, summed up for choosing its type."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.limits import MAX_VALUE_LENGTH
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column
from monitor.schema.lists import list_of
from monitor.schema.values import CONTAINERS, UNREADABLE, category_of

GLANCE = 2000
"""Rows, spread over the column, that settle questions of form, such as whether it holds dates."""
GLANCED_ENTRIES = 500_000

_LIST_WITH_A_NUMBER = re.compile(
    r"\s*[\[{](?:.{0,4096}?[,\s])?[-+]?\.?\d[\d.]*+([eE][-+]?\d+)?[,\s\]}]", re.DOTALL
)
"""Other text in brackets, such as [20-30] or [redacted], is a label."""


@dataclass(frozen=True)
class Profile:
    """One column's numbers, words and gaps."""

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
        numeric = np.full(len(column), column.ndim == 1)
        if column.ndim > 1:
            numbers = np.full(len(column), np.nan)
            numeric |= np.isnan(column).all(axis=1) if column.dtype.kind == "f" else False
        else:
            numbers = numbers_of(column, numeric)
        blank = numeric & np.isnan(numbers)
        present = np.flatnonzero(~blank)
        glance = list(column[present[:: max(1, len(present) // GLANCE)]])
        words = count_categories(column if column.ndim > 1 else column[~numeric])
        return Profile(len(column), numbers[np.isfinite(numbers)], words, int(blank.sum()), glance)

    def share(self, test: Callable[[str], object]) -> float:
        """The share of present values whose text passes `test`."""
        return sum(map(bool, map(test, self.texts))) / max(1, len(self.glance))

    @cached_property
    def texts(self) -> list[str]:
        singles = (value for value in self.glance if not isinstance(value, CONTAINERS))
        return [str(value)[:MAX_VALUE_LENGTH].strip() for value in singles]

    @cached_property
    def lists(self) -> list[list[Any]]:
        """The sampled values that are lists, or fewer of them if they are long."""
        found = []
        for value in self._listed[:: self._list_step]:
            with suppress(*UNREADABLE):
                found.append(list_of(value) or [])
        return found

    @property
    def holds_lists(self) -> bool:
        return len(self.lists) * self._list_step > len(self.glance) / 2

    @cached_property
    def _list_step(self) -> int:
        return 1 + sum(map(len, self._listed)) // GLANCED_ENTRIES

    @cached_property
    def _listed(self) -> list[Any]:
        return [
            value
            for value in self.glance
            if isinstance(value, CONTAINERS) or (type(value) is str and _LIST_WITH_A_NUMBER.match(value))
        ]

    @property
    def varies(self) -> bool:
        if self.holds_lists:
            return any(entries != self.lists[0] for entries in self.lists)
        ends = {self.numbers.min(), self.numbers.max()} if len(self.numbers) else ()
        return len(ends) + len(self.words) + bool(self.missing) > 1

    @property
    def values_a_row(self) -> int:
        """Roughly, for lists and for text that is a line of CSV."""
        commas = [1 if ", " in text else text.count(",") + 1 for text in self.texts]
        sizes = [len(entries) for entries in self.lists] or commas
        return max(1, round(np.median(sizes or [1])))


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


def example(value: Any) -> str:
    return repr(str(value)[:40])
