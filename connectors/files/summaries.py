"""Rows that a report or a spreadsheet puts among the events: totals, units, headings, notes and padding.

A word such as "Total" is never enough, since a shop may be called that. The row's numbers or gaps must agree.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column
from monitor.schema.values import BLANKS

EDGE_ROWS = 10
"""Footers lie within this many rows of a file's end."""
FEWEST_EVENTS = 20
"""Among fewer, a number may be the sum of the others, or a word be alone, by chance."""
SAMPLE = 200
"""Values that show whether a column of text holds numbers."""
RARE_GAPS = 0.1
"""A column with a larger share of empty cells has them in its events."""
ROUNDED = 0.01
"""How far a report's rounding may move a statistic, as a share of it."""

_STATISTIC = r"((sub|grand )?totals?|sum|average|avg|mean|median|count|min(imum)?|max(imum)?|std|all)"
_LABEL = re.compile(rf"(?i)\b(sub)?totals?\b|^\W*{_STATISTIC}\b")
_BARE_LABEL = re.compile(rf"(?i)\W*{_STATISTIC}\W*")
_PROSE = re.compile(r"[^\W\d]{2}[:.,]? ")
_DASHES = frozenset("-\N{EN DASH}\N{EM DASH}")


class _Cells(NamedTuple):
    """A column's values, its numbers, and which cells are empty, words, or words such as "Total"."""

    values: Column
    numbers: Floats
    blank: Flags
    word: Flags
    label: Flags


def summary_rows(columns: dict[str, Column], valid: Flags, bounds: Ints) -> Ints:
    """`bounds` are the rows at which files begin and end."""
    found = np.zeros(len(valid), np.bool_)
    for start, end in pairwise(bounds.tolist()):
        rows = start + np.flatnonzero(valid[start:end])
        own = [column[start:end] for column in columns.values() if column.ndim == 1]
        if len(rows) > FEWEST_EVENTS and len(own) > 1:
            found[rows] = _in_file([_read(c if len(rows) == end - start else c[rows - start]) for c in own])
    return np.flatnonzero(found)


def _in_file(columns: list[_Cells]) -> Flags:
    measures = [each for each in columns if each.word.mean() < 0.5 and not each.blank.all()]
    if not measures:
        return np.zeros(len(columns[0].blank), np.bool_)
    labelled = _any(each.label for each in columns)
    # A summary leaves cells empty that events fill.
    gap = _any(each.blank & (each.blank.mean() < RARE_GAPS) for each in columns)
    found = _notes(columns, measures) | _padding(columns) | _statistics(columns, measures, labelled, gap)
    last = np.flatnonzero(~found)[-1:]
    for marked in (labelled, labelled | gap) if gap.any() else (labelled,):
        found |= _any(_is_sum(each.numbers, marked, last) for each in measures)
    # What follows a total, such as a maximum, or an average without a label.
    footer = _trailing(found | gap | labelled)
    found |= footer & np.logical_or.accumulate(found & footer) & (footer.sum() <= EDGE_ROWS)
    return found


def _read(column: Column) -> _Cells:
    readable = np.ones(len(column), np.bool_)
    if column.dtype != object:
        numbers = numbers_of(column, readable)
        return _Cells(column, numbers, np.isnan(numbers), none := ~readable, none)
    texts = [value if type(value) is str else "" if value is None else "?" for value in column.tolist()]
    likely = (text for text in set(texts) if len(text) < 30 or (len(text) < 80 and "total" in text.lower()))
    labels = set(filter(_LABEL.search, likely))
    labelled = np.fromiter(map(labels.__contains__, texts), np.bool_, len(texts)) if labels else ~readable
    sample = column[:: 1 + len(column) // SAMPLE]
    if np.isfinite(numbers_of(sample, np.ones(len(sample), np.bool_))).any():
        numbers = numbers_of(column, readable)
    else:
        numbers = np.broadcast_to(np.nan, len(texts))
        readable = np.fromiter(map(BLANKS.__contains__, texts), np.bool_)
    return _Cells(column, numbers, readable & np.isnan(numbers), ~readable, labelled)


def _notes(columns: list[_Cells], measures: list[_Cells]) -> Flags:
    """Rows without numbers, whose words no event has: units, headings, footnotes and dashes."""
    numberless = ~_any(~np.isnan(each.numbers) for each in measures)
    found, rows = np.zeros_like(numberless), np.flatnonzero(numberless)
    if not len(rows) or len(rows) > len(numberless) / 2:
        return found
    footer, cells = _trailing(numberless), [list[str]() for _ in rows]
    familiar = np.zeros(len(rows), np.bool_)
    for each in (each for each in columns if each.word[rows].any()):
        seen = Counter(map(str, each.values[each.word & ~numberless].tolist()))
        # Where most values come once, as ids do, a new one is an event's, but for units and footnotes.
        varied = each.word.mean() > 0.5 and [*seen.values()].count(1) > len(seen) / 2
        for at in np.flatnonzero(each.word[rows]).tolist():
            cells[at].append(word := str(each.values[rows[at]]))
            is_note = rows[at] == 0 or (footer[rows[at]] and _PROSE.search(word))
            familiar[at] |= word in seen or (varied and not is_note)
    sparse_events = (familiar & ~footer[rows]).any()
    for row, words, known in zip(rows.tolist(), cells, familiar.tolist(), strict=True):
        placed = row == 0 or (footer[row] and footer.sum() <= EDGE_ROWS) or len(words) == 1 < len(columns) - 1
        is_note = placed and not sparse_events
        found[row] = bool(words) and not known and (is_note or _DASHES.issuperset(words))
    return found


def _padding(columns: list[_Cells]) -> Flags:
    """Formulas that were filled down past the data give rows of zeros and gaps."""
    empty = ~_any(~each.blank & (each.numbers != 0) for each in columns) & _any(e.blank for e in columns)
    run = _trailing(empty)
    return run if 1 < run.sum() == empty.sum() else np.zeros_like(run)


def _statistics(columns: list[_Cells], measures: list[_Cells], labelled: Flags, gap: Flags) -> Flags:
    """Labelled rows at either end, whose numbers or gaps are no event's."""
    edge = np.zeros_like(labelled)
    edge[0] = edge[-EDGE_ROWS:] = True
    found = np.zeros_like(labelled)
    for each in (each for each in columns if each.label.any() and not each.label[~edge].any()):
        for row in np.flatnonzero(each.label).tolist():
            odd = gap[row] or any(each is measure for measure in measures)
            bare = odd and _BARE_LABEL.fullmatch(str(each.values[row]))
            found[row] |= bool(bare) or _describes(row, [m.numbers for m in measures], ~each.label)
    return found


@np.errstate(all="ignore")
def _describes(row: int, measures: list[Floats], events: Flags) -> bool:
    """Whether one of its numbers is far above any event's, or all are the same statistic of the events'."""
    pairs = [(each[row], each[events & np.isfinite(each)]) for each in measures if np.isfinite(each[row])]
    pairs = [(own, rest) for own, rest in pairs if len(rest) and rest.min() < rest.max()]
    return any(own > 2 * rest.max() > 0 for own, rest in pairs) or any(
        pairs and all(np.isclose(own, statistic(rest), ROUNDED, 0) for own, rest in pairs)
        for statistic in (np.sum, np.mean, np.std, len)
    )


@np.errstate(all="ignore")
def _is_sum(numbers: Floats, marked: Flags, last: Ints) -> Flags:
    """Whether a marked row, or the last, adds up the rows above: all of them, or since the last mark."""
    rows = np.union1d(np.flatnonzero(marked), last)
    terms = np.where(marked | ~np.isfinite(numbers), 0, numbers)
    totals, counts = (np.cumsum(each)[rows] - each[rows] for each in (terms, terms != 0))
    found = np.zeros(len(numbers), np.bool_)
    for total, count in ((totals, counts), (np.diff(totals, prepend=0), np.diff(counts, prepend=0))):
        enough = count >= np.where(marked[rows], 3, FEWEST_EVENTS)
        found[rows] |= enough & np.isclose(numbers[rows], total, 1e-5, 0)
    if found.any():  # round numbers add up by chance, but seldom to what no event has
        sums, events = numbers[found], np.delete(terms, last)
        found[found.copy()] = (np.abs(sums) > np.abs(events).max()) | (
            (sums % 1 != 0) & ~np.isin(sums, events)
        )
    if found[marked].sum() < marked.sum() / 2:  # the mark is a category, and the sums are chance
        found[np.setdiff1d(rows, last)] = False
    return found


def _any(flags: Iterable[Flags]) -> Flags:
    return reduce(np.logical_or, flags)


def _trailing(flags: Flags) -> Flags:
    return np.logical_and.accumulate(flags[::-1])[::-1]
