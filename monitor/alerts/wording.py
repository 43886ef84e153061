"""Saying what changed in a feature, and labelling its cells."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.views.cells import CELLS, FOREIGN_CELL, HUGE, MISSING_CELL, ROUNDING, VALUE_CELLS

MAX_TEXT = 40
"""Characters of an event's value that an alert may quote."""
MOST_EXTRA_DIGITS = 15
JOINT_CHANGE = "changed in how it relates to other features"


def number(value: float, extra: int = 0) -> str:
    """Three or four significant digits and `extra` more, with thousands separated."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.{extra}f}"
    return f"{value:.{(4 if abs(value) >= 100 else 3) + extra}g}"


def numbers(*values: float) -> list[str]:
    """With as many digits as it takes for different values to read differently."""
    for extra in range(MOST_EXTRA_DIGITS):
        texts = [number(value, extra) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def percent(share: float) -> str:
    """Never rounds to nothing, nor to everything."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.99 < share < 1:
        return "99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def percents(before: float, after: float) -> str:
    """A change of share, with decimals where it would otherwise not show."""
    texts = percent(before), percent(after)
    return " -> ".join(texts if texts[0] != texts[1] else (f"{before:.2%}", f"{after:.2%}"))


def quoted(value: str, others: Iterable[str] = ()) -> str:
    """An event's own text, made short and printable, and still unlike any other.

    A long one keeps its start and end, or the place where it parts from `others`, and gains a checksum.
    """
    if len(value) > MAX_TEXT:
        half = MAX_TEXT // 2
        shared = max((_shared_start(value, other) for other in others if other != value), default=0)
        start = min(max(shared - half // 4, half), len(value) - half) if shared >= half else len(value) - half
        rest = value[start : start + half] + "..." * (start + half < len(value))
        checksum = zlib.crc32(value.encode(errors="backslashreplace")) % 2**16
        value = f"{value[:half]}{'...' * (start > half)}{rest} #{checksum:04x}"
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in value)


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    return next((at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), 0)


def range_labels(edges: Floats) -> list[str]:
    """One for each cell of an ordered view; empty where the cell is not used."""
    ends = _edge_labels(edges[np.isfinite(edges)])
    inner = [low if low == high else f"{low} to {high}" for low, high in pairwise(ends)]
    labels = [f"below {ends[0]}", *inner, f"above {ends[-1]}"] if ends else []
    return [*labels, *[""] * (VALUE_CELLS - len(labels)), "missing", "far outside"]


def _edge_labels(edges: Floats) -> list[str]:
    """A constant's two edges lie just either side of it."""
    if len(edges) == 2 and edges[1] - edges[0] <= 4 * (ROUNDING * abs(edges[0]) + np.finfo(np.float32).tiny):
        return [number(float(edges.mean()))] * 2
    return numbers(*edges.tolist())


def category_labels(categories: tuple[str, ...], table: Ints) -> list[str]:
    labels = [""] * CELLS
    for cell in range(VALUE_CELLS):
        if len(members := np.flatnonzero(table[: len(categories)] == cell)):
            others = f" and {len(members) - 1:,} more" if len(members) > 1 else ""
            labels[cell] = quoted(categories[members[0]], categories[:VALUE_CELLS]) + others
    labels[MISSING_CELL], labels[FOREIGN_CELL] = "missing", "new values"
    return labels


def missing_change(live: Floats, expected: Floats) -> str | None:
    """Where the missing rate is the larger part of the change."""
    if abs(live[MISSING_CELL] - expected[MISSING_CELL]) < np.abs(live - expected).sum() / 4:
        return None
    return f"missing in {percents(expected[MISSING_CELL], live[MISSING_CELL])} of events"


def numeric_change(
    values: Floats, reference: Floats, live: Floats, expected: Floats, labels: list[str]
) -> str:
    """The plainest true statement: stuck, moved, far outside, more or less spread, or which range grew."""
    values, reference = values[np.abs(values) < HUGE], np.sort(reference[np.abs(reference) < HUGE])
    if len(values) and len(reference):
        (low, median, high), (was_low, was_median, was_high) = map(_deciles, (np.sort(values), reference))
        if reference[0] == reference[-1] != median:
            return "was always {}, now has median {}".format(*numbers(reference[0], median))
        latest = values[len(values) // 2 :]
        is_rare = 2 * np.count_nonzero(reference == latest[0]) < len(reference)
        if ((latest if is_rare else values) == latest[0]).all():
            return f"stuck at {number(latest[0])}"
        moved = abs(median - was_median) / (was_high - was_low + 1 / HUGE)
        stretched = abs(np.log((high - low + 1 / HUGE) / (was_high - was_low + 1 / HUGE)))
        noise = 2 / np.sqrt(len(values))
        if moved > 0.02 + noise / 2 and moved > stretched / 3:
            return "median {} -> {}".format(*numbers(was_median, median))
        if stretched > 0.05 + noise and live[FOREIGN_CELL] < 0.02:
            return "middle 80% was {} to {}, now {} to {}".format(*numbers(was_low, was_high, low, high))
    if live[FOREIGN_CELL] >= 0.02 and len(values):
        return f"far outside the reference's range in {percent(live[FOREIGN_CELL])} of events"
    return share_change(live, expected, labels)


def jump(before: Floats, after: Floats) -> str | None:
    """None where one side has only nulls or sentinels."""
    sides = [each[np.abs(each) < HUGE] for each in (before, after)]
    if not all(map(len, sides)):
        return None
    return "jumped from {} to {}".format(*numbers(*(float(np.median(each)) for each in sides)))


def _deciles(ordered: Floats) -> list[float]:
    """The first, the median and the last. `np.quantile` takes ten times as long as a sort."""
    ranks = np.arange(len(ordered))
    return list(np.interp(np.array([0.1, 0.5, 0.9]) * ranks[-1], ranks, ordered))


def most_grown(live: Floats, expected: Floats) -> int:
    return int(np.argmax(np.sqrt(live) - np.sqrt(expected)))


def share_change(live: Floats, expected: Floats, labels: list[str]) -> str:
    cell = most_grown(live, expected)
    return f"{labels[cell]} in {percents(expected[cell], live[cell])} of events"


def new_value(value: str, share: float) -> str:
    return f"new value {quoted(value)} in {percent(share)} of events"
