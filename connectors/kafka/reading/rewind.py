"""The offsets that a topic holds, and searches by time among them."""

from typing import NamedTuple

import numpy as np

from connectors.kafka.clients.batch import Offsets
from connectors.kafka.clients.client import Consumer
from connectors.kafka.reading.ranges import read_range
from connectors.kafka.reading.timing import BLUR_MS, timing_of
from monitor.arrays import Floats, Ints

SAMPLE, SMALLEST_SAMPLE = 4096, 64
"""Messages that are read to learn the time at some offsets, in all and in each partition. Several batches,
since one may be all of a producer whose clock is wrong."""
SLACK_MS = 4 * BLUR_MS


class Stretch(NamedTuple):
    """Consecutive messages of a partition, with the times that the merge would give them."""

    offsets: Ints
    times: Floats


def read_times(reader: Consumer, starts: Offsets, ends: Offsets) -> dict[int, Stretch]:
    """For each partition that has messages in its range."""
    parts = [np.stack([b.partitions, b.offsets, b.milliseconds]) for b in read_range(reader, starts, ends)]
    table = np.hstack([np.zeros((3, 0), np.int64), *parts])
    if not table.size:
        return {}
    partitions, offsets, stamps = table[:, table[0].argsort(kind="stable")]
    times = timing_of(partitions, stamps).times
    return {
        at: Stretch(offsets[partitions == at], times[partitions == at])
        for at in np.unique(partitions).tolist()
    }


class Extent:
    """The offsets that a topic holds at one moment."""

    def __init__(self, consumer: Consumer, partitions: int) -> None:
        self._consumer = consumer
        self.beginnings = consumer.beginnings(range(partitions))
        self.ends = consumer.ends(range(partitions))

    def sample(self, reader: Consumer, starts: Offsets) -> dict[int, Stretch]:
        count = max(SAMPLE // len(self.ends), SMALLEST_SAMPLE)
        return read_times(
            reader, starts, {at: min(start + count, self.ends[at]) for at, start in starts.items()}
        )

    def at_or_before(self, millisecond: float) -> Offsets:
        """The broker's answer: the first message stamped then or later, which may be one stamped wrongly."""
        found = self._consumer.offsets_at(self.ends, max(int(millisecond), 0))
        return {partition: min(found.get(partition, end), end) for partition, end in self.ends.items()}

    def at(self, millisecond: float, reader: Consumer) -> Offsets:
        """Where each partition reaches that time. Bisects by reading if the broker's answer is too early."""
        lows = self.at_or_before(millisecond)
        highs = lows | {
            at: self.ends[at]
            for at, sample in self.sample(reader, lows).items()
            if np.quantile(sample.times, 0.1) < millisecond - SLACK_MS
        }
        while middles := {at: (low + highs[at]) // 2 for at, low in lows.items() if low < highs[at]}:
            samples = self.sample(reader, middles)
            for at, middle in middles.items():
                earlier = samples[at].times.searchsorted(millisecond) if at in samples else 0
                if not earlier:
                    highs[at] = middle
                    continue
                lows[at] = min(samples[at].offsets.item(earlier - 1) + 1, highs[at])
                if earlier < len(samples[at].times):
                    highs[at] = lows[at]
        return lows
