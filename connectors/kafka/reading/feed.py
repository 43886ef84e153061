"""A replica's input between two rebalances: all of the topic to learn from, its own part to decide."""

import time
from collections import defaultdict

import numpy as np

from connectors.kafka.clients.batch import EMPTY, Batch, Offsets
from connectors.kafka.clients.client import Consumer, KafkaTrouble
from connectors.kafka.clients.deadline import within_timeout
from connectors.kafka.reading.arrivals import GRACE
from connectors.kafka.reading.history import history
from connectors.kafka.reading.merge import Merger
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.reading.token_bucket import TokenBucket
from monitor.arrays import Ints
from monitor.settings import BLOCK

IDLE_WAIT = 0.5
"""Seconds to wait for a message of this replica's own, when nothing is held."""
HELD_WAIT = 0.1
"""The wait while messages are held for their turn."""
FETCH_WAIT = 0.002
"""The wait while a fetch may be on its way to the other reader."""
LEARN_EVERY = 0.05
"""Seconds between merges while events are decided ahead of learning. A merge costs as much as a turn."""
STALL = 3.0
"""Seconds after which a partition that has messages but delivers none stops holding up the others."""
NEVER = np.iinfo(np.int64).max


class Feed:
    """Reads the topic, and says of each message whether to learn from it, decide it, or both."""

    def __init__(
        self,
        lookup: Consumer,
        readers: tuple[Consumer, Consumer],
        extent: Extent,
        undecided: Offsets,
        rewind: int,
    ) -> None:
        """`undecided` has the next offset to decide in each partition that this replica owns."""
        self._lookup, (self._own_reader, self._other_reader) = lookup, readers
        self._owned, self._others = list(undecided), [at for at in extent.ends if at not in undecided]
        self._size = len(extent.ends)
        self.undecided_from = self._array(undecided)
        """By partition; NEVER in those of other replicas. `mark_decided` advances it."""
        self._decided_before = dict(undecided)
        self.warm = self.busy = False
        for reader in readers:
            reader.follow_input()
        if not self._others:
            within_timeout(self._other_reader.close)
        learned_from, history_ends = history(extent, self._own_reader, undecided, rewind)
        self.starts = learned_from | {at: min(learned_from[at], first) for at, first in undecided.items()}
        """Where reading began, in every partition."""
        self._history_ends = self._array(history_ends)
        self._merger, self._bucket = Merger(self._size), TokenBucket()
        self._readers: dict[int, Consumer] = {}
        self._unread: dict[int, int | None] = {}
        self._silence: defaultdict[int, float] = defaultdict(float)
        self._read_to = np.zeros(self._size, np.int64)
        self._fetched_at = time.monotonic()
        self._listened = 0.0
        """A clock for the waits. It leaves out long turns, in which no partition had a chance to deliver."""
        self._released_at = self._release_at = 0.0
        self._ends, self._asked_at = extent.ends, 0.0
        self._paused: set[int] = set()
        self._read(self._own_reader, self._owned, self.starts)
        self._learn_from(learned_from)

    @property
    def lag(self) -> int:
        unread = sum(self._unread.get(partition) or 0 for partition in self._owned)
        return unread + self._merger.held_from(self.undecided_from)

    def poll(self) -> PollResult:
        behind = self._fetch()
        released = past = EMPTY
        if self._listened >= self._release_at:
            released = self._merger.release(behind, self._listened, self._learned_from)
            self._pause_those_ahead()
            self._released_at = self._listened
        if not self.warm:
            is_new = released.offsets >= self._history_ends[released.partitions]
            cut = int(np.argmax(is_new)) if is_new.any() else len(released)
            past, released = released[:cut], released[cut:]
            history_is_held = self._merger.held_from(self._history_ends) < self._merger.held
            self.warm = bool(released) or not (behind or history_is_held)
        return self._divide(past, released, behind)

    def mark_decided(self, polled: PollResult) -> None:
        for batch in (polled.unlearned, polled.learned, polled.early):
            batch.advance(self.undecided_from)

    def skip_to(self, undecided_from: Ints) -> None:
        """Take over from another feed of the same partitions, which had all before these offsets decided."""
        np.maximum(self.undecided_from, undecided_from, out=self.undecided_from)
        self._decided_before = {at: self.undecided_from.item(at) for at in self._owned}

    def drain(self) -> PollResult:
        """Learn from what was decided early, so that an alert which it raises is not lost."""
        held = self._merger.release((), np.inf, self._learned_from) if self.warm and not self.busy else EMPTY
        # All of it, since a commit after a partition's last message passes over those before.
        unlearned, learned = self._by_learning(held)
        return PollResult(unlearned=unlearned, learned=learned)

    def _by_learning(self, released: Batch) -> tuple[Batch, Batch]:
        """What is only decided, and what is learned from too."""
        skipped = released.offsets < self._learned_from[released.partitions]
        return (released[skipped], released[~skipped]) if skipped.any() else (EMPTY, released)

    def _divide(self, past: Batch, released: Batch, behind: set[int]) -> PollResult:
        unlearned, learned = self._by_learning(released)
        unread = sum(self._unread[at] or np.inf for at in behind)
        early = self._merger.early(self.undecided_from, unread, self._listened) if self.warm else EMPTY
        self._release_at = self._released_at + LEARN_EVERY if early else 0.0
        if self._others and self.warm:
            self._bucket.account(len(learned), released.milliseconds, time.monotonic())
            self._slice()
        self._decided_before = {
            at: first
            for at, first in self._decided_before.items()
            if self._merger.holds_before(at, first) or (at in behind and self._read_to[at] < first)
        }
        return PollResult(past, unlearned, learned, early, self.warm, self.warm and not self._decided_before)

    def _slice(self) -> None:
        """Stop or resume learning, so that the cost of following the other partitions is bounded."""
        learning = self._others[0] in self._readers
        if learning and self._bucket.spent:
            self._other_reader.assign({})
            self._merger.forget(self._others)
            self._readers = dict.fromkeys(self._owned, self._own_reader)
            self._paused.intersection_update(self._owned)
            self._learned_from = self._array({})
        elif not learning and self._bucket.restored:
            extent = Extent(self._lookup, self._size)
            self._ends = extent.ends
            in_backlog = self.lag or any(map(self._count_unread, self._owned))
            resume_at = self._bucket.millisecond + 1
            self._learn_from(extent.at(resume_at, self._other_reader) if in_backlog else extent.ends)

    def _learn_from(self, starts: Offsets) -> None:
        self._learned_from = self._array(starts)
        if self._others:
            self._read(self._other_reader, self._others, starts)

    def _read(self, reader: Consumer, partitions: list[int], starts: Offsets) -> None:
        reader.assign({partition: starts[partition] for partition in partitions})
        self._readers |= dict.fromkeys(partitions, reader)
        self._read_to[partitions] = 0
        self._merger.expect(partitions)
        self._silence.update(dict.fromkeys(partitions, 0.0))
        self.busy = True

    def _fetch(self) -> set[int]:
        """Read into the merger, and return the partitions that have more to come."""
        batches = [self._other_reader.read(0)] if len(self._readers) > len(self._owned) else []
        patience = HELD_WAIT if self.busy or self._merger.held else IDLE_WAIT
        if self.busy and self._others:
            patience = FETCH_WAIT
        batches.append(self._own_reader.read(0 if any(batches) else patience))
        now = time.monotonic()
        waited, self._fetched_at = min(now - self._fetched_at, HELD_WAIT), now
        self._listened += waited
        for batch in filter(None, batches):
            if (batch.offsets < self._read_to[batch.partitions]).any():
                raise KafkaTrouble("The input topic's offsets went back: it was truncated or created anew.")
            batch.advance(self._read_to)
        heard = [
            partition for batch in batches if batch for partition in self._merger.add(batch, self._listened)
        ]
        if self._merger.held >= BLOCK and self._listened - self._asked_at >= GRACE / 2:
            # A reader whose fetch is slow looks caught up. Ask the broker before the grace runs out.
            self._ends, self._asked_at = self._lookup.ends(self._readers), self._listened
        self._unread = {partition: self._count_unread(partition) for partition in self._readers}
        behind = {partition for partition, count in self._unread.items() if count != 0}
        for partition in self._readers:
            waiting = partition in behind and partition not in heard and partition not in self._paused
            # While others deliver, it may only be waiting for its turn among the fetches.
            self._silence[partition] = self._silence[partition] + waited * (not heard) if waiting else 0
        behind = {partition for partition in behind if self._silence[partition] < STALL}
        self.busy = bool(behind)
        return behind

    def _pause_those_ahead(self) -> None:
        ahead = self._merger.too_far_ahead(self._paused)
        for partition in ahead ^ self._paused:
            self._readers[partition].pause([partition], partition in ahead)
        self._paused = ahead

    def _count_unread(self, partition: int) -> int | None:
        reader = self._readers[partition]
        unread, position = reader.unread(partition), reader.position(partition)
        if unread is None or position is None:
            return None
        return max(unread, self._ends.get(partition, 0) - position)

    def _array(self, offsets: Offsets) -> Ints:
        return np.array([offsets.get(partition, NEVER) for partition in range(self._size)])
