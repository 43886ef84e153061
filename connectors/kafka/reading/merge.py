"""Puts the partitions of a topic back into the order of time.

Messages arrive in runs from one partition. On a keyed topic such a run looks like drift, so the monitor may
learn from a message only when no partition can still deliver an earlier one. Timestamps give a first order,
which is shuffled where batching has blurred them. Each partition keeps its own order.
No I/O and no clock here.
"""

from collections.abc import Collection, Iterable

import numpy as np

from connectors.kafka.clients.batch import EMPTY, Batch
from connectors.kafka.clients.client import partition_bytes
from connectors.kafka.reading.lane import Lane
from connectors.kafka.reading.shuffle import ShuffleBuffer
from connectors.kafka.reading.timing import BLUR_MS
from monitor.arrays import Ints

GRACE = BLUR_MS / 1000
"""Seconds that learning waits for a partition with nothing to read: producers batch each one apart."""
DORMANT_AFTER = 20_000
"""A partition that has had none of this many messages, nor any in a grace since, is not waited for."""
EARLY_AT_MOST = 1024
"""Up to this many messages are decided ahead of learning. A larger burst could hide a drift, so it waits."""
SHUFFLED_BYTES = 8 * 1024 * 1024


class Merger:
    """Holds each partition's messages until their turn in the merged order."""

    def __init__(self) -> None:
        self._lanes: dict[int, Lane] = {}
        self._turns = ShuffleBuffer()
        self._count = 0
        self._heard = -np.inf
        self._message_bytes = 1.0

    @property
    def held(self) -> int:
        return sum(len(lane.batch) for lane in self._lanes.values())

    def expect(self, partitions: Iterable[int]) -> None:
        self._lanes |= {partition: Lane(self._count) for partition in partitions}

    def forget(self, partitions: list[int]) -> None:
        self._turns.remove(dict.fromkeys(partitions, len(self._turns)))
        for partition in partitions:
            del self._lanes[partition]

    def add(self, batch: Batch, now: float) -> list[int]:
        """Returns the partitions that had messages."""
        self._count, self._heard = self._count + len(batch), now
        partitions: list[int] = np.flatnonzero(np.bincount(batch.partitions)).tolist()
        for partition in partitions:
            self._lanes[partition].add(batch[batch.partitions == partition], now)
            self._lanes[partition].heard_at, self._lanes[partition].dormant_from = self._count, np.inf
        for lane in self._lanes.values():
            if self._count - lane.heard_at >= DORMANT_AFTER:
                lane.dormant_from = min(lane.dormant_from, now + GRACE)
        return partitions

    def release(self, behind: Collection[int], now: float, learned_from: Ints | None = None) -> Batch:
        """What can be learned from, in order. `behind` are the partitions that are known to have more.

        Messages before their partition's offset in `learned_from` come first and are not shuffled, since the
        others' shares would be skewed by their turns.
        """
        if not any(lane.batch for lane in self._lanes.values()):
            return EMPTY
        awake = [at for at, lane in self._lanes.items() if now < lane.dormant_from]
        limit = self._frontier(behind)
        if len(awake) > 1 and (passed := self._frontier([at for at in awake if at not in behind])) < limit:
            waited_out = max(lane.latest_arrived_by(now - GRACE) for lane in self._lanes.values())
            limit = min(limit, max(passed, waited_out))
        self._place_through(limit, now)
        added_by = -np.inf if behind else np.inf if self._heard <= now - GRACE else now - GRACE
        unlearned = self._turns.remove({} if learned_from is None else self._held_before(learned_from))
        drawn = self._turns.draw(limit, added_by, int(SHUFFLED_BYTES / self._message_bytes))
        return self._take(np.append(unlearned, drawn))

    def _held_before(self, firsts: Ints) -> dict[int, int]:
        counts = {at: int(lane.batch.offsets.searchsorted(firsts[at])) for at, lane in self._lanes.items()}
        return {at: count for at, count in counts.items() if count}

    def _place_through(self, limit: float, now: float) -> None:
        due = {at: lane for at, lane in self._lanes.items() if len(lane.times) and lane.times[0] <= limit}
        if not due:
            return
        waiting = sum(lane.waiting_bytes for lane in due.values())
        timings = [lane.place_through(limit) for lane in due.values()]
        times, runs = map(np.concatenate, zip(*timings, strict=True))
        partitions = np.repeat(list(due), [len(own) for own, _ in timings])
        placed_bytes = waiting - sum(lane.waiting_bytes for lane in due.values())
        # A mean over the buffer, in which the earlier messages are taken to be as they were.
        held = len(self._turns)
        self._message_bytes = (self._message_bytes * held + placed_bytes) / (held + len(times))
        order = np.argsort(times, kind="stable")
        self._turns.add(partitions[order], times[order], runs[order], now)

    def _take(self, turns: Ints) -> Batch:
        """The next message of each of these partitions in turn."""
        if not len(turns):
            return EMPTY
        counts = np.bincount(turns)
        taken = Batch.join([self._lanes[at].take(counts[at]) for at in np.flatnonzero(counts).tolist()])
        order = np.empty_like(turns)
        order[np.argsort(turns, kind="stable")] = np.arange(len(turns))
        return taken[order]

    def early(self, behind: Collection[int], undecided_from: Ints) -> Batch:
        """Live messages whose decisions should not wait until they can be learned from. They stay held."""
        if behind and len(self._turns):
            return EMPTY
        limit = self._frontier(behind)
        spans = [
            (
                lane.batch,
                lane.batch.offsets.searchsorted(undecided_from[at]),
                lane.placed + lane.times.searchsorted(limit),
            )
            for at, lane in self._lanes.items()
            if len(lane.batch)
        ]
        if sum(max(end - start, 0) for _, start, end in spans) > EARLY_AT_MOST:
            return EMPTY
        return Batch.join([batch[np.arange(start, end)] for batch, start, end in spans if start < end])

    def held_from(self, firsts: Ints) -> int:
        """How many held messages are at or past their partition's offset in `firsts`."""
        held = ((lane.batch.offsets, firsts[at]) for at, lane in self._lanes.items())
        return sum(len(offsets) - int(offsets.searchsorted(first)) for offsets, first in held)

    def holds_before(self, partition: int, offset: int) -> bool:
        return bool((self._lanes[partition].batch.offsets[:1] < offset).any())

    def too_far_ahead(self, paused: Collection[int]) -> set[int]:
        """The partitions to stop reading, so that memory is bounded."""
        held = {at: lane.waiting_bytes for at, lane in self._lanes.items()}
        share = partition_bytes(len(held))
        full = sum(held.values()) > share * len(held)
        return {
            at for at, size in held.items() if (full and size > share) or (at in paused and size > share / 2)
        }

    def _frontier(self, partitions: Collection[int]) -> float:
        """At half of its share a paused partition is read again, so none that is waited for stays paused."""
        most_bytes = partition_bytes(len(self._lanes)) / 2
        return min((self._lanes[at].frontier(most_bytes) for at in partitions), default=np.inf)
