"""Where in Kafka the events lie that the monitor learned lately."""

from collections import deque

import numpy as np

from connectors.kafka.clients.batch import Batch, Offsets
from monitor.arrays import Ints


class OffsetLog:
    """The partitions and offsets of at least the latest `length` learned events, in their order."""

    def __init__(self, starts: Offsets, length: int) -> None:
        self._length, self._events = length, 0
        self._batches: deque[tuple[Ints, Ints]] = deque()
        self._before = np.array([starts[partition] for partition in sorted(starts)], np.int64)
        """Each partition's first offset after the events that are no longer kept."""

    def add(self, batch: Batch) -> None:
        self._batches.append((batch.partitions, batch.offsets))
        self._events += len(batch)
        while self._events - len(self._batches[0][0]) >= self._length:
            partitions, offsets = self._batches.popleft()
            np.maximum.at(self._before, partitions, offsets + 1)
            self._events -= len(offsets)

    def since(self, events: int) -> Offsets:
        """In each partition, the offset from which a reader gets the latest `events`."""
        starts, earlier = self._before.copy(), self._events - events
        for partitions, offsets in self._batches:
            if earlier <= 0:
                break
            np.maximum.at(starts, partitions[:earlier], offsets[:earlier] + 1)
            earlier -= len(offsets)
        return dict(enumerate(starts.tolist()))
