"""Where a replica starts: Kafka holds the recent events, so the monitor needs no stored state."""

import time
from bisect import bisect_left
from collections.abc import Callable

from connectors.kafka.clients.batch import Offsets
from connectors.kafka.clients.client import Consumer

FIRST_STEP_MS = 1000


class Extent:
    """The offsets that a topic holds at one moment, and searches by time among them."""

    def __init__(self, consumer: Consumer, partitions: int) -> None:
        self._consumer = consumer
        self.beginnings = consumer.beginnings(range(partitions))
        self.ends = consumer.ends(range(partitions))
        self.now = int(time.time() * 1000) + 1

    def at(self, millisecond: int) -> Offsets:
        found = self._consumer.offsets_at(self.ends, millisecond)
        return {partition: min(found.get(partition, end), end) for partition, end in self.ends.items()}

    def latest_time(self, before: int, holds: Callable[[Offsets], bool]) -> int:
        """The latest time whose offsets satisfy `holds`, which must be true of all earlier times too."""
        if holds(self.at(before)):
            return before
        # Step back in growing strides, since a search among old segments is slow for the broker.
        stride = FIRST_STEP_MS
        while stride < before and not holds(self.at(before - stride)):
            before, stride = before - stride, stride * 8
        span = range(max(before - stride, 0), before)
        return span.start + max(bisect_left(span, True, key=lambda at: not holds(self.at(at))) - 1, 0)

    def rewound(self, millisecond: int, until: Offsets, events: int) -> Offsets:
        """Offsets, aligned in time, from which `events` messages lead up to `until` at `millisecond`."""

        def count(starts: Offsets) -> int:
            return sum(max(until[partition] - start, 0) for partition, start in starts.items())

        if count(self.beginnings) <= events:
            return self.beginnings
        starts = self.at(self.latest_time(millisecond, lambda starts: count(starts) >= events))
        # One timestamp far in the future would otherwise rewind its partition without limit.
        return {at: min(max(start, until[at] - events), until[at]) for at, start in starts.items()}


def history(extent: Extent, undecided: Offsets, events: int) -> tuple[Offsets, Offsets]:
    """Start and end, in every partition, of the `events` messages before the first undecided one."""
    if undecided == extent.beginnings:
        return undecided, undecided
    moment = extent.latest_time(extent.now, lambda ends: all(ends[at] <= undecided[at] for at in undecided))
    ends = extent.at(moment)
    ends |= {at: min(ends[at], first) for at, first in undecided.items()}
    return extent.rewound(moment, ends, events), ends
