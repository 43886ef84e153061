"""Saying what changed in a feature, and labelling its cells."""

from itertools import pairwise

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.views.cells import CELLS, FOREIGN_CELL, HUGE, MISSING_CELL, VALUE_CELLS

MAX_TEXT = 40
"""Characters of an event's value that an alert may quote."""
JOINT_CHANGE = "changed in how it relates to other features"


def number(value: float) -> str:
    """Three or four significant digits, with thousands separated."""
    return (
        f"{value:,.0f}"
        if 1000 <= abs(value) < 1e15
        else f"{value:.4g}"
        if abs(value) >= 100
        else f"{value:.3g}"
    )


def percent(share: float) -> str:
    """Never rounds to nothing, nor to everything."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.99 < share < 1:
        return "99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def quoted(value: str) -> str:
    """An event's own text, made short and printable."""
    text = "".join(character if character.isprintable() else "?" for character in value[:MAX_TEXT])
    return text + "..." * (len(value) > MAX_TEXT)


def range_labels(edges: Floats) -> list[str]:
    """One for each cell of an ordered view; empty where the cell is not used."""
    ends = [number(edge) for edge in edges[np.isfinite(edges)]]
    inner = [low if low == high else f"{low} to {high}" for low, high in pairwise(ends)]
    labels = [f"below {ends[0]}", *inner, f"above {ends[-1]}"] if ends else []
    return [*labels, *[""] * (VALUE_CELLS - len(labels)), "missing", "far outside"]


def category_labels(categories: tuple[str, ...], table: Ints) -> list[str]:
    labels = [""] * CELLS
    for cell in range(VALUE_CELLS):
        if len(members := np.flatnonzero(table[: len(categories)] == cell)):
            others = f" and {len(members) - 1:,} more" if len(members) > 1 else ""
            labels[cell] = quoted(categories[members[0]]) + others
    labels[MISSING_CELL], labels[FOREIGN_CELL] = "missing", "new values"
    return labels


def missing_change(live: Floats, expected: Floats) -> str | None:
    """Where the missing rate is the larger part of the change."""
    if abs(live[MISSING_CELL] - expected[MISSING_CELL]) < np.abs(live - expected).sum() / 4:
        return None
    return f"missing in {percent(expected[MISSING_CELL])} -> {percent(live[MISSING_CELL])} of events"


def numeric_change(
    values: Floats, reference: Floats, live: Floats, expected: Floats, labels: list[str]
) -> str:
    """The plainest true statement: stuck, moved, far outside, more or less spread, or which range grew."""
    values, reference = values[np.abs(values) < HUGE], reference[np.abs(reference) < HUGE]
    if len(values) and len(reference):
        if reference.min() == reference.max() != np.median(values):
            return f"was always {number(reference[0])}, now has median {number(float(np.median(values)))}"
        latest = values[len(values) // 2 :]
        is_rare = np.mean(reference == latest[0]) < 0.5
        if ((latest if is_rare else values) == latest[0]).all():
            return f"stuck at {number(latest[0])}"
        (low, median, high), (was_low, was_median, was_high) = (
            np.quantile(each, [0.1, 0.5, 0.9]) for each in (values, reference)
        )
        moved = abs(median - was_median) / (was_high - was_low + 1 / HUGE)
        stretched = abs(np.log((high - low + 1 / HUGE) / (was_high - was_low + 1 / HUGE)))
        noise = 2 / np.sqrt(len(values))
        if moved > 0.02 + noise / 2 and moved > stretched / 3:
            return f"median {number(was_median)} -> {number(median)}"
        if stretched > 0.05 + noise and live[FOREIGN_CELL] < 0.02:
            return (
                f"middle 80% was {number(was_low)} to {number(was_high)}, now {number(low)} to {number(high)}"
            )
    if live[FOREIGN_CELL] >= 0.02 and len(values):
        return f"far outside the reference's range in {percent(live[FOREIGN_CELL])} of events"
    return share_change(live, expected, labels)


def most_grown(live: Floats, expected: Floats) -> int:
    return int(np.argmax(np.sqrt(live) - np.sqrt(expected)))


def share_change(live: Floats, expected: Floats, labels: list[str]) -> str:
    cell = most_grown(live, expected)
    return f"{labels[cell]} in {percent(expected[cell])} -> {percent(live[cell])} of events"


def new_value(value: str, share: float) -> str:
    return f"new value {quoted(value)} in {percent(share)} of events"
