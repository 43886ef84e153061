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
from connectors.kafka.reading.arrivals import GRACE, Arrivals
from connectors.kafka.reading.held import Held
from connectors.kafka.reading.shuffle import blur_of, buffer_size, drawn
from connectors.kafka.reading.timing import Timing, timing_of
from monitor.arrays import Flags, Floats, Ints

EARLY_AT_MOST = 1024
"""Up to this many messages are decided ahead of learning. A larger burst could hide a drift, so it waits."""
SHUFFLED_BYTES = 8 * 1024 * 1024


class Merger:
    """Holds each partition's messages until their turn in the merged order."""

    def __init__(self, partitions: int) -> None:
        self._size, self._held, self._arrivals = partitions, Held(), Arrivals(partitions)
        self._random = np.random.default_rng(0)
        self._is_read, self._is_behind = np.zeros(partitions, np.bool_), np.zeros(partitions, np.bool_)
        self._waiting_bytes: Ints = np.zeros(partitions, np.int64)
        """Of the messages that wait for another partition."""
        self._burst_at = -np.inf

    @property
    def held(self) -> int:
        return len(self._held)

    def expect(self, partitions: Iterable[int]) -> None:
        self._is_read[partitions := list(partitions)] = True
        self._arrivals.expect(partitions, True)

    def forget(self, partitions: list[int]) -> None:
        self._is_read[partitions], self._waiting_bytes[partitions] = False, 0
        self._arrivals.expect(partitions, False)
        self._held.remove((~self._is_read[self._held.partitions]).nonzero()[0])

    def add(self, batch: Batch, now: float) -> list[int]:
        """Returns the partitions that had messages."""
        counts = np.bincount(batch.partitions, minlength=self._size)
        self._held.add(batch, now)
        self._arrivals.add(counts, self._is_behind, now)
        if len(batch) > EARLY_AT_MOST:
            self._burst_at = now
        partitions: list[int] = counts.nonzero()[0].tolist()
        return partitions

    def release(self, behind: Collection[int], now: float, learned_from: Ints | None = None) -> Batch:
        """What can be learned from, in order. `behind` are the partitions that are known to have more.

        Messages before their partition's offset in `learned_from` come first and are not shuffled, since the
        others' shares would be skewed by their turns.
        """
        held = self._held
        self._is_behind[:] = False
        self._is_behind[list(behind)] = True
        if not held:
            return EMPTY
        timing = timing_of(held.partitions, held.milliseconds)
        bounds = held.partitions.searchsorted(np.arange(self._size + 1))
        is_due = timing.times <= self._complete_until(timing, bounds, now)
        self._waiting_bytes = np.bincount(held.partitions, held.sizes * ~is_due, self._size).astype(np.int64)
        due = is_due.nonzero()[0]
        due = due[timing.times[due].argsort(kind="stable")]
        turns = held.partitions[due]
        is_learned = held.offsets[due] >= (0 if learned_from is None else learned_from[turns])
        turns = np.concatenate([turns[~is_learned], self._shuffled(due[is_learned], timing, now)])
        return self._take(turns, bounds) if len(turns) else EMPTY

    def _complete_until(self, timing: Timing, bounds: Ints, now: float) -> float:
        """The time up to which no partition is waited for."""
        frontiers, is_behind = self._frontiers(timing, bounds), self._is_behind
        limit = frontiers.min(initial=np.inf, where=is_behind)
        if np.count_nonzero(awake := self._arrivals.awake(now)) > 1:
            passed = frontiers.min(initial=np.inf, where=awake & ~is_behind)
            overdue = self._held.arrived <= now - max(self._arrivals.wait, timing.disorder / 1000)
            limit = min(limit, timing.times.max(initial=passed, where=overdue))
        return float(limit)

    def _frontiers(self, timing: Timing, bounds: Ints) -> Floats:
        """For each partition, the time before which it is not expected to deliver more."""
        filled = (bounds[:-1] < bounds[1:]).nonzero()[0]
        firsts, ends = bounds[filled], bounds[filled + 1]
        # The next batch may be another producer's, and overlap the last run or two.
        settled = ends - 2 * np.maximum.reduceat(timing.runs, firsts)
        # At half of its share a paused partition is read again, so none that is waited for stays paused.
        before = np.concatenate([[0], self._held.sizes.cumsum()])
        excess = before.searchsorted(before[ends] - self._share // 2) - 1
        lasts, frontiers = np.array([settled, excess]), np.full(self._size, -np.inf)
        times = np.where(lasts >= firsts, timing.times[np.maximum(lasts, 0)], -np.inf)
        frontiers[filled] = np.maximum(times[0] - timing.disorder, times[1])
        return frontiers

    def _shuffled(self, due: Ints, timing: Timing, now: float) -> Ints:
        """The turns of the rows that are due, but for those that the shuffle buffer keeps."""
        held, wait = self._held, self._arrivals.wait
        if not len(due) or (longest_run := int(timing.runs[due].max())) == 1:
            return held.partitions[due]
        blur = blur_of(timing)
        most = int(SHUFFLED_BYTES / held.sizes[due].mean())
        size = min(buffer_size(timing.times, longest_run, blur), most)
        count = max(len(due) - size, 0)
        if not self._is_behind.any():
            is_over = self._arrivals.latest <= now - wait
            overdue = np.count_nonzero(held.arrived[due] <= now - wait - blur / 1000)
            count = len(due) if is_over else max(count, int(overdue))
        return drawn(held.partitions[due], size, count, self._random)

    def _take(self, turns: Ints, bounds: Ints) -> Batch:
        """The next message of each of these partitions in turn."""
        counts, rows = np.bincount(turns, minlength=self._size), np.empty_like(turns)
        by_partition = turns.astype(np.min_scalar_type(self._size)).argsort(kind="stable")
        rows[by_partition] = np.arange(len(turns)) + (bounds[:-1] - (counts.cumsum() - counts)).repeat(counts)
        taken = self._held.peek(rows)
        self._held.remove(rows)
        return taken

    def early(self, undecided_from: Ints, unread: float, now: float) -> Batch:
        """Live messages whose decisions should not wait until they can be learned from. They stay held."""
        if unread > EARLY_AT_MOST:
            return EMPTY
        held, longest_wait = self._held, self._arrivals.wait + GRACE
        is_undecided = self._is_from(undecided_from)
        if now - self._burst_at < longest_wait and np.count_nonzero(is_undecided) + unread > EARLY_AT_MOST:
            is_undecided &= held.arrived <= now - longest_wait
        return held.peek(is_undecided.nonzero()[0])

    def held_from(self, firsts: Ints) -> int:
        """How many held messages are at or past their partition's offset in `firsts`."""
        return int(np.count_nonzero(self._is_from(firsts)))

    def holds_before(self, partition: int, offset: int) -> bool:
        return bool((self._held.offsets[self._held.partitions == partition] < offset).any())

    def too_far_ahead(self, paused: Collection[int]) -> set[int]:
        """The partitions to stop reading, so that memory is bounded."""
        waiting, share = self._waiting_bytes, self._share
        ahead = {at for at in paused if waiting[at] > share / 2}
        if waiting.sum() > share * np.count_nonzero(self._is_read):
            ahead.update((waiting > share).nonzero()[0].tolist())
        return ahead

    @property
    def _share(self) -> int:
        return partition_bytes(int(np.count_nonzero(self._is_read)))

    def _is_from(self, firsts: Ints) -> Flags:
        is_from: Flags = self._held.offsets >= firsts[self._held.partitions]
        return is_from
