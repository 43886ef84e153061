"""Reading and group membership, through kafka-python."""

from collections.abc import Callable, Collection
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import numpy as np
from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition

from connectors.kafka.clients import client
from connectors.kafka.clients.batch import EMPTY, Batch, Offsets
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.kafka_python.calls import TIMEOUT_MS, connect, native_commits, trying
from connectors.kafka.clients.kafka_python.patches import drop_excess_paused
from connectors.kafka.clients.read_limit import ReadLimit

JOIN_WAIT_MS = 5000
FETCH_WAIT_MS = 4
"""The library fetches only when polled, so what it has ready is a turn old, and the rest is waited for.
This wait is short because a poll sleeps through it if a fetch ends, or a partition resumes, just before."""
ASKED_AT_ONCE = 8
"""The library goes through all partitions to give the position of one."""
_FIELDS = tuple(map(attrgetter, ("partition", "offset", "timestamp", "key", "value", "headers")))


class Consumer(ConsumerRebalanceListener):
    """`client.Consumer` on kafka-python. It connects when first used."""

    def __init__(self, connection: Connection, topic: str, group: str) -> None:
        self._connection, self._topic, self._group = connection, topic, group
        self._membership: client.Membership | None = None
        self._limit = ReadLimit(attrgetter("serialized_value_size"), attrgetter("partition"))
        self._offset_reset = "earliest"
        self._positions: Offsets = {}
        """As far as is known, and the longest unconfirmed first."""

    @cached_property
    def _native(self) -> Any:
        own = {
            "group_id": self._group,
            "session_timeout_ms": client.SESSION_MS,
            "heartbeat_interval_ms": client.HEARTBEAT_MS,
            "enable_auto_commit": False,
            "auto_offset_reset": self._offset_reset,
            "isolation_level": "read_committed",
            "max_partition_fetch_bytes": client.FETCH_BYTES,
            "fetch_max_bytes": 16 * client.FETCH_BYTES,
        }
        return connect(KafkaConsumer, self._connection, own)

    def beginnings(self, partitions: Collection[int]) -> Offsets:
        return self._look_up(self._native.beginning_offsets, self._places(partitions))

    def ends(self, partitions: Collection[int]) -> Offsets:
        return self._look_up(self._native.end_offsets, self._places(partitions))

    def offsets_at(self, partitions: Collection[int], millisecond: int) -> Offsets:
        return self._look_up(
            self._native.offsets_for_times, dict.fromkeys(self._places(partitions), millisecond)
        )

    def _look_up(self, ask: Callable[..., Any], places: Collection[TopicPartition]) -> Offsets:
        with trying(f"read topic {self._topic}"):
            found = ask(places, timeout_ms=TIMEOUT_MS)
        return {place.partition: getattr(at, "offset", at) for place, at in found.items() if at is not None}

    def follow_input(self) -> None:
        """One size of fetch fits all, since the library decompresses a batch only when it is read."""
        self._offset_reset = "none"

    def assign(self, starts: Offsets) -> None:
        # Assigning over an assignment would keep its pauses and high-water marks.
        self._native.unsubscribe()
        self._positions = dict(starts)
        self._native.assign(self._places(starts))
        for place in self._places(starts):
            self._native.seek(place, starts[place.partition])

    def pause(self, partitions: Collection[int], paused: bool) -> None:
        (self._native.pause if paused else self._native.resume)(*self._places(partitions))

    def read(self, wait: float) -> Batch:
        waits_ms = iter([wait * 1000])

        def take(count: int) -> list[Any]:
            found, wait_ms = self._poll(0, count), next(waits_ms, 0)
            if len(found) < count and (found or wait_ms):
                found += self._poll(FETCH_WAIT_MS, count - len(found))
            return found or (self._poll(wait_ms, count) if wait_ms else [])

        with trying(f"read topic {self._topic}"):
            records = self._limit.read(take, len(self._positions))
            drop_excess_paused(self._native)
        batch = Batch.of(len(records), *(map(field, records) for field in _FIELDS)) if records else EMPTY
        lasts = np.flatnonzero(np.diff(batch.partitions, append=-1))
        self._positions |= zip(
            batch.partitions[lasts].tolist(), (batch.offsets[lasts] + 1).tolist(), strict=True
        )
        self._confirm_positions()
        return batch

    def _poll(self, wait_ms: float, count: int) -> list[Any]:
        return list(chain.from_iterable(self._native.poll(wait_ms, count).values()))

    def _confirm_positions(self) -> None:
        """Only the library knows of the transaction markers that it has stepped over."""
        for place in self._places(list(islice(filter(self.unread, self._positions), ASKED_AT_ONCE))):
            with trying(f"read topic {self._topic}"):
                position = self._native.position(place, timeout_ms=0)
            known = self._positions.pop(place.partition)
            self._positions[place.partition] = known if position is None else position

    def position(self, partition: int) -> int | None:
        return self._positions[partition]

    def unread(self, partition: int) -> int | None:
        end = self._native.highwater(TopicPartition(self._topic, partition))
        return None if end is None else max(int(end) - self._positions[partition], 0)

    def join(self) -> None:
        self._native.subscribe([self._topic], listener=self)
        # This loads the topic's metadata. A leader without it would assign nothing and rebalance again.
        self.beginnings([0])

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        partitions = [place.partition for place in assigned]
        self._membership = client.Membership(partitions, self._native.group_metadata())

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._membership = None

    def membership(self) -> client.Membership | None:
        # The consumer's own poll cannot wait for a join and no longer, and a join that ends between two polls
        # is thrown away or never completed. The coordinator's poll returns as soon as the group is stable.
        coordinator = self._native._coordinator
        with trying(f"join group {self._group}"):
            if not coordinator.poll(timeout_ms=JOIN_WAIT_MS) and self._membership is None:
                coordinator.request_rejoin()
        return self._membership

    def committed(self, partitions: Collection[int]) -> client.Commits:
        with trying(f"read the offsets of group {self._group}"):
            found = {
                place.partition: self._native.committed(place, metadata=True, timeout_ms=TIMEOUT_MS)
                for place in self._places(partitions)
            }
        return {at: client.Commit(kept.offset, kept.metadata or "") for at, kept in found.items() if kept}

    def commit(self, commits: client.Commits) -> None:
        with trying(f"commit the offsets of group {self._group}"):
            self._native.commit(native_commits(self._topic, commits), timeout_ms=TIMEOUT_MS)

    def close(self) -> None:
        if (native := vars(self).pop("_native", None)) is not None:
            native.close(autocommit=False, timeout_ms=TIMEOUT_MS)

    def _places(self, partitions: Collection[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]
