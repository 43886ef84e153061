"""Rows that a report or a spreadsheet puts among the events: totals, units, headings and footnotes."""

import re
from itertools import pairwise

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column

EDGE_ROWS = 10
"""Footers lie within this many rows of a file's end."""
FEWEST_EVENTS = 20
"""Among fewer, a number may be the sum of the others, or a word be alone, by chance."""

_is_label = re.compile(
    r"(?i)\W*(.{0,40}\b(sub-?)?totals?\b.{0,40}|(sum|average|avg|mean|median|count|min|max|std|all)\W*)"
).fullmatch


def summary_rows(columns: dict[str, Column], valid: Flags, bounds: Ints) -> Ints:
    """`bounds` are the rows at which files begin and end."""
    found = np.zeros(len(valid), np.bool_)
    for start, end in pairwise(bounds.tolist()):
        rows = start + np.flatnonzero(valid[start:end])
        own = [column[start:end] for column in columns.values() if column.ndim == 1]
        if len(rows) > FEWEST_EVENTS and own:
            found[rows] = _in_file(own if len(rows) == end - start else [c[rows - start] for c in own])
    return np.flatnonzero(found)


def _in_file(columns: list[Column]) -> Flags:
    size = len(columns[0])
    labelled, lone_label, gap, sums = np.zeros((4, size), np.bool_)
    filled, words, measures = np.zeros(size, int), np.zeros(size, int), []
    for column in columns:
        numbers, readable, labels = _read(column)
        blank = readable & np.isnan(numbers)
        labelled |= labels
        lone_label |= labels & (labels.sum() <= EDGE_ROWS) & ~labels[:-EDGE_ROWS].any()
        filled += ~blank
        gap |= blank & ~blank[: size // 2].all()
        if readable.mean() > 0.5 and not blank.all():
            words += ~readable
            measures.append(numbers)
    for numbers in measures:
        sums |= _is_sum(numbers, labelled)
    # Nothing but words, where other rows have numbers: units under the header, a heading, a footnote.
    numberless = np.all([np.isnan(numbers) for numbers in measures] or [np.zeros(size, np.bool_)], axis=0)
    note = (filled == 1) & numberless & (len(columns) > 2)
    found: Flags = sums | lone_label | (note & (words > 0)) | (labelled & gap & numberless)
    found[0] |= numberless[0] and words[0] > 0 and not words[1:].any()
    footer = np.logical_and.accumulate((found | note)[::-1])[::-1]
    found |= footer & (footer.sum() <= EDGE_ROWS)
    return found


def _read(column: Column) -> tuple[Floats, Flags, Flags]:
    """Its numbers, which values are numbers or missing, and which are words such as "Total"."""
    readable = np.ones(len(column), np.bool_)
    if column.dtype != object:
        return numbers_of(column, readable), readable, ~readable
    values = column.tolist()
    labels = {text for text in {value for value in values if type(value) is str} if _is_label(text)}
    flags = [type(value) is str and value in labels for value in values] if labels else ~readable
    return numbers_of(column, readable), readable, np.array(flags)


@np.errstate(all="ignore")
def _is_sum(numbers: Floats, labelled: Flags) -> Flags:
    """Whether a labelled row, or the last, adds up the rows above: all of them, or since the last label."""
    rows = np.union1d(np.flatnonzero(labelled), [len(numbers) - 1])
    terms = np.where(labelled | ~np.isfinite(numbers), 0, numbers)
    totals, counts = (np.cumsum(each)[rows] - each[rows] for each in (terms, terms != 0))
    found = np.zeros(len(numbers), np.bool_)
    for total, count in ((totals, counts), (np.diff(totals, prepend=0), np.diff(counts, prepend=0))):
        enough = count >= np.where(labelled[rows], 3, FEWEST_EVENTS)
        # Small whole numbers add up by chance, but seldom to more than any event has.
        large = np.abs(total) > np.abs(terms[:-1]).max()
        found[rows] |= enough & (large | (total % 1 != 0)) & np.isclose(numbers[rows], total, 1e-5, 0)
    return found
