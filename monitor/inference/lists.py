"""Telling an embedding from a row of unlike values that was sent as one list."""

import re
from collections import Counter

import numpy as np

from monitor.arrays import Floats
from monitor.errors import InputError
from monitor.inference.bookkeeping import ENOUGH_VALUES, MOST
from monitor.inference.profile import Profile
from monitor.limits import MAX_EMBEDDING_WIDTH, MAX_LIST_ENTRIES, MOST_BAD_ROWS, SHORT_LIST
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column, objects
from monitor.schema.lists import entries_of

SMALL_IN_SHORT, SMALL_IN_LONG = 0.25, 0.02
"""An entry with less than this share of the mean variance is small. An embedding's views see nothing under
the second, and a short list costs little to watch entry by entry."""
DEAD_ENTRIES = 0.02
"""Long embeddings may have a few dimensions that stay near zero."""
FEW_VALUES = 8
"""An entry with no more different values is a flag or a code."""

_ROW_NAME = re.compile(r"(?i)input|instance|feature")
_EMBEDDING_NAME = re.compile(r"(?i)embed|(?<![a-z])embs?(?![a-z])")


def entry_columns(name: str, column: Column, profile: Profile, *, asked: bool) -> list[Column]:
    """The entries of a column's lists, where they are to be watched one by one. Otherwise none."""
    length = usual_length(name, profile) if profile.holds_lists else None
    if length is None or ((length > MAX_LIST_ENTRIES or _EMBEDDING_NAME.search(name)) and not asked):
        return []
    numbers = sampled_numbers(profile, length)
    is_row = length < SHORT_LIST and _ROW_NAME.search(name)
    if asked or is_row or (np.isfinite(numbers).any() and are_unlike(numbers)):
        return entries_of(column, np.ones(len(column), np.bool_), length)
    return []


def usual_length(name: str, profile: Profile) -> int | None:
    """The length of a column's lists; None if they have none in common."""
    length, count = Counter(map(len, profile.lists)).most_common(1)[0]
    if count < MOST * len(profile.lists) or not length:
        return None
    if length > MAX_EMBEDDING_WIDTH:
        raise InputError(f"Column {name!r} has lists of {length} values; the limit is {MAX_EMBEDDING_WIDTH}.")
    return length


def sampled_numbers(profile: Profile, length: int) -> Floats:
    """(length, n), NaN where an entry is no number."""
    lists = objects([each for each in profile.lists if len(each) == length])
    valid = np.ones(len(lists), np.bool_)
    return np.array([numbers_of(entry, valid) for entry in entries_of(lists, valid, length)])


@np.errstate(over="ignore", invalid="ignore")
def are_unlike(numbers: Floats) -> bool:
    """Whether watching the list whole would miss some entries, or refuse lists that have gaps."""
    numbers = numbers[:, ~np.isnan(numbers).all(axis=0)]
    whole = np.isfinite(numbers).all(axis=0)
    if whole.mean() < 1 - MOST_BAD_ROWS:
        return True
    numbers, length = numbers[:, whole], len(numbers)
    variances = numbers.var(axis=1)
    odd = variances < (SMALL_IN_SHORT if length < SHORT_LIST else SMALL_IN_LONG) * variances.mean()
    if numbers.shape[1] >= ENOUGH_VALUES:
        few = np.count_nonzero(np.diff(np.sort(numbers)), axis=1) < FEW_VALUES
        odd |= few & ~few.all()
    return bool(odd.sum() > (DEAD_ENTRIES * length if length >= 2 * SHORT_LIST else 0))
