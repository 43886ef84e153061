"""How messages have been arriving, which says how long a partition with nothing to read is waited for."""

import numpy as np

from connectors.kafka.reading.timing import BLUR_MS, LONGEST_LINGER_MS
from monitor.arrays import Flags, Ints

GRACE = BLUR_MS / 1000
"""The shortest wait, in seconds: producers batch each partition apart."""
DORMANT_AFTER = 20_000
"""A partition that has had none of this many messages, nor any in a wait since, is not waited for."""
SMALLEST_BATCH = 16
"""Fewer messages cannot skew the partitions' shares, however long a producer held them."""
PAUSE_MARGIN, PAUSE_HALF_LIFE = 1.5, 30.0


class Arrivals:
    """When each partition last had a message, and the longest recent pause before a batch."""

    def __init__(self, partitions: int) -> None:
        self.latest = -np.inf
        """When any partition last had a message."""
        self._count, self._pause = 0, 0.0
        self._heard_at, self._count_then = np.full(partitions, -np.inf), np.zeros(partitions, np.int64)
        self._dormant_from = np.full(partitions, -np.inf)

    @property
    def wait(self) -> float:
        """In seconds."""
        return max(GRACE, PAUSE_MARGIN * self._pause)

    def expect(self, partitions: list[int], expected: bool) -> None:
        self._count_then[partitions] = self._count
        self._dormant_from[partitions] = np.inf if expected else -np.inf

    def add(self, counts: Ints, was_behind: Flags, now: float) -> None:
        """`counts` has each partition's new messages. The pauses of one that was behind were the reader's."""
        pauses, heard = now - self._heard_at, counts > 0
        lingered = (counts >= SMALLEST_BATCH) & ~was_behind & (pauses <= LONGEST_LINGER_MS / 1000)
        remembered = self._pause * 0.5 ** ((now - self.latest) / PAUSE_HALF_LIFE)
        self._pause, self.latest = float(pauses.max(initial=remembered, where=lingered)), now
        self._count += int(counts.sum())
        self._heard_at[heard], self._count_then[heard], self._dormant_from[heard] = now, self._count, np.inf
        silent = self._count_then <= self._count - DORMANT_AFTER
        np.minimum(self._dormant_from, now + self.wait, out=self._dormant_from, where=silent)

    def awake(self, now: float) -> Flags:
        return now < self._dormant_from
