"""When each message of a partition probably happened, from timestamps that batching has blurred."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints

BLUR_MS = 500
"""Batching is taken to move an event by at most this long."""
WILD_MS = 60_000
"""A lone timestamp this far before both its neighbours is a mistake, such as 0, and not a slow clock."""


class Timing(NamedTuple):
    """Of some messages of one partition, in the order of their offsets."""

    times: Floats
    """Rising milliseconds."""
    runs: Ints
    """The length of each message's run: a stretch whose timestamps are all one, or out of order."""
    settled: float
    """Further messages are not expected before this time."""


def timing_of(milliseconds: Ints, floor: float = -np.inf) -> Timing:
    """The timestamps sorted, since producers' batches overlap. Where clocks disagree, the slowest counts.

    `floor` is the earliest time that the messages before these leave possible.
    """
    stamps = milliseconds.astype(np.float64)
    own, neighbour = stamps[1:-1], np.minimum(stamps[:-2], stamps[2:])
    stamps[1:-1] = np.where(own < neighbour - WILD_MS, neighbour, own)
    # Time may also go back for good, as in a backfill.
    if stamps[-1] >= floor:
        stamps = np.maximum(stamps, np.floor(floor))
    slowest = np.minimum.accumulate(stamps[::-1])[::-1]
    times, runs = _spread(slowest, stamps)
    # The next batch may be a slower producer's, and move the last run or two back.
    unsettled = 2 * int(runs.max())
    settled = slowest.item(-unsettled) if unsettled <= len(times) else -np.inf
    if (slowest < stamps).any():
        ordered = np.sort(np.minimum(stamps, np.floor(times) + BLUR_MS))
        times, _ = _spread(ordered, ordered)
    return Timing(times, runs, settled)


def _spread(rising: Floats, stamps: Floats) -> tuple[Floats, Ints]:
    """Spreads each tie evenly up to the next time, but not far past its `stamps`. Also gives the runs."""
    firsts = np.flatnonzero(np.diff(rising, prepend=-np.inf))
    starts, sizes = rising[firsts], np.diff(firsts, append=len(rising))
    ends = np.minimum(np.append(starts[1:], starts[-1] + 1), np.maximum.reduceat(stamps, firsts) + BLUR_MS)
    spans, ranks = ends - starts, np.arange(len(rising)) - firsts.repeat(sizes)
    # Messages of one millisecond, with others in the one before and the one after, are stamped exactly.
    steps = np.diff(starts, prepend=-np.inf, append=np.inf)
    runs = np.where(steps[:-1] + steps[1:] > 2, sizes, 1)
    return rising + (ranks * spans.repeat(sizes) + 0.5) / sizes.repeat(sizes), runs.repeat(sizes)
