"""When each message probably happened, from timestamps that batching and wrong clocks have blurred.

Offsets say in which order a partition's messages came, and timestamps how many came in each moment. So a
timestamp counts only where it agrees with those around it, and need not stay with its own message.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints

BLUR_MS = 500
"""Batching is taken to move an event by this long, unless more is seen."""
LONGEST_LINGER_MS = 1500
"""No producer is taken to hold a batch for longer. More disorder is a wrong clock, and more silence real."""
MINORITY = 0.7
"""Fast clocks count unless they stamp under this many messages for each of the others'. Far from 1/2 and 1,
so that two or three equal producers do not tip the vote to and fro."""


class Timing(NamedTuple):
    """An entry for each message."""

    times: Floats
    """Milliseconds, rising within each partition."""
    runs: Ints
    """The length of its run: a stretch whose timestamps are all one, or out of order. 1 if it is exact."""
    spans: Ints
    """The milliseconds over which its run is spread."""
    disorder: int = 0
    """The most milliseconds by which a trusted timestamp is out of order."""


def timing_of(partitions: Ints, milliseconds: Ints) -> Timing:
    """Of one or more messages, in the order of partitions and then of offsets."""
    # Each partition is moved far past the one before, and then all are handled as one.
    apart = 2**62 // (partitions.item(-1) + 1)
    shifts = partitions * apart
    stamps = np.maximum(np.minimum(milliseconds, apart // 2), -1) + shifts
    if (stamps[1:] >= stamps[:-1]).all():
        return _spread(stamps, shifts)
    # The median of three, which does away with a lone mistake such as 0.
    before, after = stamps[:-2], stamps[2:]
    stamps[1:-1] = stamps[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    rough = _spread(clock := _prevailing_clock(stamps), shifts, is_disordered=True)
    errors = np.abs(stamps - clock)
    is_trusted = errors <= LONGEST_LINGER_MS
    ordered = np.sort(np.where(is_trusted, stamps, rough.times.astype(np.int64) + shifts))
    return rough._replace(times=_spread(ordered, shifts).times, disorder=int(errors[is_trusted].max()))


def _prevailing_clock(stamps: Ints) -> Ints:
    """The fastest clock or the slowest, whichever fewer timestamps disagree with. One for all partitions."""
    fastest, slowest = np.maximum.accumulate(stamps), np.minimum.accumulate(stamps[::-1])[::-1]
    late, ahead = (
        np.count_nonzero(fastest - stamps > LONGEST_LINGER_MS),
        np.count_nonzero(stamps - slowest > LONGEST_LINGER_MS),
    )
    return slowest if ahead < MINORITY * late else fastest


def _spread(rising: Ints, shifts: Ints, *, is_disordered: bool = False) -> Timing:
    """Spreads each tie evenly up to the next time."""
    edges = np.concatenate([[True], rising[1:] != rising[:-1], [True]]).nonzero()[0]
    firsts, sizes = edges[:-1], edges[1:] - edges[:-1]
    starts = rising[firsts]
    steps = np.concatenate([[1], starts[1:] - starts[:-1], [1]])
    is_edge = np.concatenate([[True], shifts[firsts[1:]] != shifts[firsts[:-1]], [True]])
    steps[is_edge] = 1
    # Messages of one millisecond, with others in the one before and the one after, are stamped exactly.
    # A partition's first ones may have had those before released, and its last ones may be incomplete.
    is_run = (steps[:-1] + steps[1:] > 2) | is_edge[1:] | is_disordered
    spans = np.minimum(steps[1:], LONGEST_LINGER_MS).repeat(sizes)
    ranks = np.arange(len(rising)) - firsts.repeat(sizes)
    times = (rising - shifts) + (ranks * spans + 0.5) / sizes.repeat(sizes)
    return Timing(times, np.where(is_run, sizes, 1).repeat(sizes), spans)
