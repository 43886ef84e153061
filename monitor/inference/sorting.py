"""Finding the feature that a table is sorted by, and telling a sorted category from a series of sessions."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.inference.bookkeeping import MOST
from monitor.schema.bursts import LONG_TAIL
from monitor.schema.events import Events
from monitor.schema.schema import Kind, Schema

SORTED_STEPS = 24
"""A year or a month also only rises, but in fewer steps than this."""
HEAD, HEAD_ROWS = 0.1, 0.5
"""In a long tail, this share of the values has this share of the rows. Sessions' longest have about 1/3."""

_SESSION_NAME = re.compile(
    r"(?i)(sess(ion)?|visit|trace|request|conversation|thread|batch|job|trip|(?<![a-z])(order|sid|run))"
    r"[\W_]?(id|key|no|number|token|uuid)?$"
)
_DIGIT = re.compile(r"\d")


def sorting_feature(schema: Schema, events: Events, rows: Ints) -> str | None:
    """The feature that these rows are sorted by. Such an order is not that of time."""
    for feature, values in zip(schema.of_kind(Kind.NUMERIC), events.numbers, strict=True):
        if _moves_one_way(values[rows]):
            return feature.name
    for feature, codes in zip(schema.of_kind(Kind.CATEGORICAL), events.codes, strict=True):
        if is_sorted_by(feature.name, feature.categories, codes[rows]):
            return feature.name
    return None


def _moves_one_way(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)] / 2)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) == 0 and max(rises, falls) >= SORTED_STEPS)


def has_one_run_each(codes: Ints) -> bool:
    known = codes[codes >= 0]
    return bool(np.count_nonzero(np.diff(known)) < len(np.unique(known)))


def is_sorted_by(name: str, categories: Sequence[str], codes: Ints) -> bool:
    """Whether the values come in alphabetical order, and are names or a long tail rather than serial ids."""
    if len(categories) < LONG_TAIL or _SESSION_NAME.search(name) or not has_one_run_each(codes):
        return False
    known = codes[codes >= 0]
    starts = np.flatnonzero(np.diff(known, prepend=-1))
    texts = [categories[code].casefold() for code in known[starts].tolist()]
    # Not every step: collations differ, and 10 follows 9.
    rises = sum(one < following for one, following in pairwise(texts))
    if max(rises, len(texts) - 1 - rises) < MOST * (len(texts) - 1):
        return False
    sizes = np.sort(np.diff(starts, append=len(known)))[::-1]
    names = sum(not _DIGIT.search(text) for text in texts)
    return bool(names >= MOST * len(texts) or sizes[: int(HEAD * len(sizes))].sum() >= HEAD_ROWS * len(known))
