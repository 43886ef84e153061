"""Rows that a report or a spreadsheet puts among the events: totals, units, headings and footnotes."""

import re
from itertools import pairwise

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

_LABEL = re.compile(r"(?i)\b(sub)?totals?\b|^\W*(sum|average|avg|mean|median|count|min|max|std|all)\W*$")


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
    texts = [value if type(value) is str else "" if value is None else "?" for value in column.tolist()]
    likely = (text for text in set(texts) if len(text) < 10 or (len(text) < 80 and "total" in text.lower()))
    labels = set(filter(_LABEL.search, likely))
    labelled = np.fromiter(map(labels.__contains__, texts), np.bool_, len(texts)) if labels else ~readable
    sample = column[:: 1 + len(column) // SAMPLE]
    if np.isfinite(numbers_of(sample, np.ones(len(sample), np.bool_))).any():
        return numbers_of(column, readable), readable, labelled
    return np.full(len(texts), np.nan), np.fromiter(map(BLANKS.__contains__, texts), np.bool_), labelled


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
    if found[labelled].sum() < labelled.sum() / 2:  # the label is a category, and the sums are chance
        found[:-1] = False
    return found
