"""When a condition holds, as ordered stretches of a clock, and what an alert rule makes of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats

Stretch = tuple[float, float]
"""From, and up to but not including. One that is still open ends at infinity."""
Stretches = list[Stretch]


class Waits(NamedTuple):
    """A rule's `for` and `keep_firing_for`."""

    pending: float
    keep: float


def where(moments: Floats, holds: Flags) -> Stretches:
    """Each flag stands from its moment until the next."""
    edges = np.append(moments, np.inf)[np.flatnonzero(np.diff(holds, prepend=False, append=False))].tolist()
    return merged(zip(edges[::2], edges[1::2], strict=True))


def merged(stretches: Iterable[Stretch], gap: float = 0) -> Stretches:
    """In order, with those joined that are at most `gap` apart."""
    whole: Stretches = []
    for start, end in sorted(stretch for stretch in stretches if stretch[0] < stretch[1]):
        if whole and start <= whole[-1][1] + gap:
            whole[-1] = (whole[-1][0], max(end, whole[-1][1]))
        else:
            whole.append((start, end))
    return whole


def outside(stretches: Stretches) -> Stretches:
    edges = [-np.inf, *(edge for stretch in stretches for edge in stretch), np.inf]
    return merged(zip(edges[::2], edges[1::2], strict=True))


def both(first: Stretches, second: Stretches) -> Stretches:
    return unless(first, outside(second))


def unless(first: Stretches, second: Stretches) -> Stretches:
    return outside(merged([*outside(first), *second]))


def firings(stretches: Stretches, waits: Waits) -> Stretches:
    """When a rule fires, given when its condition holds."""
    fired: Stretches = []
    for start, end in stretches:
        if fired and start < fired[-1][1]:
            fired[-1] = (fired[-1][0], end + waits.keep)
        elif end - start > waits.pending:
            fired.append((start + waits.pending, end + waits.keep))
    return fired
