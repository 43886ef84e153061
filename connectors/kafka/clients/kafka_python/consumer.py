"""Reading and group membership, through kafka-python."""

from collections.abc import Callable, Collection
from itertools import chain
from operator import attrgetter
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition

from connectors.kafka.clients import client
from connectors.kafka.clients.batch import EMPTY, Batch, Offsets
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.kafka_python.calls import TIMEOUT_MS, connect, native_commits, trying

JOIN_WAIT_MS = 5000
_FIELDS = tuple(map(attrgetter, ("partition", "offset", "timestamp", "key", "value", "headers")))


class Consumer(ConsumerRebalanceListener):
    def __init__(self, connection: Connection, topic: str, group: str) -> None:
        own = {
            "group_id": group,
            "session_timeout_ms": client.SESSION_MS,
            "heartbeat_interval_ms": client.HEARTBEAT_MS,
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "max_partition_fetch_bytes": client.FETCH_BYTES,
            "max_poll_records": client.READ_AT_MOST,
        }
        self._native = connect(KafkaConsumer, connection, own)
        self._topic, self._group = topic, group
        self._membership: client.Membership | None = None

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

    def assign(self, starts: Offsets) -> None:
        # Assigning over an assignment would keep its pauses and high-water marks.
        self._native.unsubscribe()
        self._native.assign(self._places(starts))
        for place in self._places(starts):
            self._native.seek(place, starts[place.partition])

    def pause(self, partitions: Collection[int], paused: bool) -> None:
        (self._native.pause if paused else self._native.resume)(*self._places(partitions))

    def read(self, wait: float) -> Batch:
        with trying(f"read topic {self._topic}"):
            records = list(chain.from_iterable(self._native.poll(wait * 1000).values()))
        return Batch.of(len(records), *(map(field, records) for field in _FIELDS)) if records else EMPTY

    def position(self, partition: int) -> int | None:
        with trying(f"read topic {self._topic}"):
            position: int | None = self._native.position(TopicPartition(self._topic, partition), timeout_ms=0)
        return position

    def unread(self, partition: int) -> int | None:
        end, position = (
            self._native.highwater(TopicPartition(self._topic, partition)),
            self.position(partition),
        )
        return None if end is None or position is None else max(end - position, 0)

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
            # The consumer's own method asks about one partition at a time.
            found = self._native._coordinator.fetch_committed_offsets(self._places(partitions), TIMEOUT_MS)
        return {place.partition: client.Commit(at.offset, at.metadata or "") for place, at in found.items()}

    def commit(self, commits: client.Commits) -> None:
        with trying(f"commit the offsets of group {self._group}"):
            self._native.commit(native_commits(self._topic, commits), timeout_ms=TIMEOUT_MS)

    def close(self) -> None:
        self._native.close(autocommit=False, timeout_ms=TIMEOUT_MS)

    def _places(self, partitions: Collection[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]
