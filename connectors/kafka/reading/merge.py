"""Puts the partitions of a topic back into the order of time.

Messages arrive in runs from one partition. On a keyed topic such a run looks like drift, so the monitor may
learn from a message only when no partition can still deliver an earlier one. No I/O and no clock here.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from connectors.kafka.clients.batch import EMPTY, Batch
from monitor.arrays import Floats, Ints

GRACE = 0.5
"""Seconds that learning waits for a partition with nothing to read: producers batch each one apart."""
DORMANT_AFTER = 20_000
"""A partition that has had none of this many messages, nor any in a grace since, is not waited for."""
EARLY_AT_MOST = 1024
"""Up to this many messages are decided ahead of learning. A larger burst could hide a drift, so it waits."""
LONGEST_TIE = 2048
"""Messages with one timestamp are held until all have come, unless a partition has more than this."""
HELD_BYTES = 8 * 1024 * 1024
"""Beyond this, partitions that are ahead are paused."""
LANE_BYTES = 1024 * 1024
"""Yet each may hold this much: a producer's batch arrives whole, and a pause wastes what was prefetched."""
MESSAGE_OVERHEAD = 200


def merge_order(milliseconds: Ints) -> Floats:
    """A rising sort key for one partition's messages, close to their timestamps and deaf to a wild one."""
    times = milliseconds.copy()
    before, own, after = milliseconds[:-2], milliseconds[1:-1], milliseconds[2:]
    times[1:-1] = np.clip(own, np.minimum(before, after), np.maximum(before, after))
    times = np.minimum.accumulate(times[::-1])[::-1]
    # Spread each tie over its millisecond, so that partitions interleave in proportion.
    firsts = np.flatnonzero(np.diff(times, prepend=times[0] - 1))
    sizes = np.diff(firsts, append=len(times))
    return np.asarray(times + (np.arange(len(times)) - firsts.repeat(sizes) + 0.5) / sizes.repeat(sizes))


@dataclass(slots=True)
class _Lane:
    """The messages of one partition that are waiting for their turn."""

    heard_at: int
    """The count of all messages when this partition last had one."""
    dormant_from: float = np.inf
    batch: Batch = EMPTY
    order: Floats = field(default_factory=lambda: np.zeros(0))
    arrived: Floats = field(default_factory=lambda: np.zeros(0))
    message_bytes: float = 0.0

    def add(self, batch: Batch, now: float) -> None:
        self.batch = Batch.join([self.batch, batch])
        self.order = merge_order(self.batch.milliseconds)
        self.arrived = np.append(self.arrived, np.full(len(batch), now))
        sample = batch.values[::32]
        self.message_bytes = MESSAGE_OVERHEAD + sum(len(value or b"") for value in sample) / len(sample)

    @property
    def frontier(self) -> float:
        """Nothing before this will come. The last timestamp has no neighbour yet to vouch for it."""
        if len(self.order) < 2:
            return -np.inf
        tie = np.floor(self.order[-2])
        return float(tie + 1 if len(self.order) - self.order.searchsorted(tie) > LONGEST_TIE else tie)

    def latest_arrived_by(self, moment: float) -> float:
        count = self.arrived.searchsorted(moment, side="right")
        return float(self.order[count - 1]) if count else -np.inf

    def take_through(self, limit: float) -> tuple[Batch, Floats]:
        count = self.order.searchsorted(limit, side="right")
        taken = self.batch[:count], self.order[:count]
        self.batch, self.order, self.arrived = self.batch[count:], self.order[count:], self.arrived[count:]
        return taken


class Merger:
    def __init__(self) -> None:
        self._lanes: dict[int, _Lane] = {}
        self._count = 0

    @property
    def held(self) -> int:
        return sum(len(lane.order) for lane in self._lanes.values())

    def expect(self, partitions: Iterable[int]) -> None:
        self._lanes |= {partition: _Lane(self._count) for partition in partitions}

    def forget(self, partitions: Iterable[int]) -> None:
        for partition in partitions:
            del self._lanes[partition]

    def add(self, batch: Batch, now: float) -> list[int]:
        """Returns the partitions that had messages."""
        self._count += len(batch)
        partitions: list[int] = np.flatnonzero(np.bincount(batch.partitions)).tolist()
        for partition in partitions:
            self._lanes[partition].add(batch[batch.partitions == partition], now)
            self._lanes[partition].heard_at, self._lanes[partition].dormant_from = self._count, np.inf
        for lane in self._lanes.values():
            if self._count - lane.heard_at >= DORMANT_AFTER:
                lane.dormant_from = min(lane.dormant_from, now + GRACE)
        return partitions

    def release(self, behind: Collection[int], now: float) -> Batch:
        """What can be learned from, in order. `behind` are the partitions that are known to have more."""
        holding = [lane for lane in self._lanes.values() if len(lane.order)]
        if not holding:
            return EMPTY
        awake = [lane for lane in self._lanes.values() if now < lane.dormant_from]
        passed = min(lane.frontier for lane in awake) if len(awake) > 1 else np.inf
        waited_out = max(lane.latest_arrived_by(now - GRACE) for lane in holding)
        limit = min(self._backlog_limit(behind), max(passed, waited_out))
        taken = [lane.take_through(limit) for lane in holding if lane.order[0] <= limit]
        if len(taken) < 2:
            return taken[0][0] if taken else EMPTY
        batches, orders = zip(*taken, strict=True)
        return Batch.join(batches)[np.argsort(np.concatenate(orders), kind="stable")]

    def early(self, behind: Collection[int], undecided_from: Ints) -> Batch:
        """Live messages whose decisions should not wait until they can be learned from. They stay held."""
        limit = self._backlog_limit(behind)
        spans = [
            (lane.batch, lane.batch.offsets.searchsorted(undecided_from[at]), lane.order.searchsorted(limit))
            for at, lane in self._lanes.items()
            if len(lane.order)
        ]
        if sum(max(end - start, 0) for _, start, end in spans) > EARLY_AT_MOST:
            return EMPTY
        return Batch.join([batch[start:end] for batch, start, end in spans if start < end])

    def held_from(self, firsts: Ints) -> int:
        """How many held messages are at or past their partition's offset in `firsts`."""
        held = ((lane.batch.offsets, firsts[at]) for at, lane in self._lanes.items())
        return sum(len(offsets) - int(offsets.searchsorted(first)) for offsets, first in held)

    def holds_before(self, partition: int, offset: int) -> bool:
        return bool((self._lanes[partition].batch.offsets[:1] < offset).any())

    def too_far_ahead(self, paused: Collection[int], behind: Collection[int]) -> set[int]:
        """The partitions to stop reading, so that memory is bounded. Never one that the rest wait for."""
        held = {at: len(lane.order) * lane.message_bytes for at, lane in self._lanes.items()}
        share = max(HELD_BYTES / max(len(held), 1), LANE_BYTES)
        full = sum(held.values()) > share * len(held)
        ahead = {
            at for at, size in held.items() if (full and size > share) or (at in paused and size > share / 2)
        }
        limit = self._backlog_limit(behind)
        return {
            at for at in ahead if self._lanes[at].frontier > limit or len(self._lanes[at].order) > LONGEST_TIE
        }

    def _backlog_limit(self, behind: Collection[int]) -> float:
        return min((self._lanes[partition].frontier for partition in behind), default=np.inf)
