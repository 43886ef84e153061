"""Reading and group membership, through confluent-kafka."""

from collections.abc import Collection
from functools import cached_property
from itertools import filterfalse
from operator import itemgetter
from typing import Any

import confluent_kafka as library
import numpy as np
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from connectors.kafka.clients import client
from connectors.kafka.clients.batch import EMPTY, Batch, Offsets
from connectors.kafka.clients.confluent.calls import connect, native_commits, trying
from connectors.kafka.clients.confluent.fetch_size import ONE_BATCH, REPORT_MS, FetchSize
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.deadline import within_timeout
from connectors.kafka.clients.read_limit import ReadLimit

PREFETCH_KB = 4 * 1024
"""Two reads' worth. It counts values only, and the library holds about as much again around them."""
BACKLOG_WAIT = 0.02
"""Seconds to wait for fetches that are known to come, so that small fetches do not make small reads."""
JOIN_WAIT = 0.05


class Consumer:
    """`client.Consumer` on confluent-kafka. It connects when first used."""

    def __init__(self, connection: Connection, topic: str, group: str) -> None:
        self._connection, self._topic, self._group = connection, topic, group
        self._membership: client.Membership | None = None
        self._read_to = np.zeros(0, np.int64)
        self._limit = ReadLimit(len, Message.partition)
        self._starts: Offsets = {}
        self._paused: set[int] = set()
        self._follows_input = self._is_behind = False
        self._fetch_size, self._brokers = FetchSize(), 0

    @cached_property
    def _native(self) -> Any:
        own: dict[str, Any] = {
            "group.id": self._group,
            "group.protocol": "classic",
            "partition.assignment.strategy": "range",
            "session.timeout.ms": client.SESSION_MS,
            "heartbeat.interval.ms": client.HEARTBEAT_MS,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            "fetch.max.bytes": self._fetch_size.bytes,
            "max.partition.fetch.bytes": min(self._fetch_size.bytes, client.FETCH_BYTES),
            "message.max.bytes": ONE_BATCH,
            "queued.max.messages.kbytes": PREFETCH_KB,
            # The default sleeps for a second whenever the queue is full, which starves a backlog.
            "fetch.queue.backoff.ms": 5,
        }
        if self._follows_input:
            own |= {"statistics.interval.ms": REPORT_MS, "stats_cb": self._fetch_size.report}
            own["auto.offset.reset"] = "error"
        return connect(library.Consumer, self._connection, own)

    def beginnings(self, partitions: Collection[int]) -> Offsets:
        return self.offsets_at(partitions, library.OFFSET_BEGINNING)

    def ends(self, partitions: Collection[int]) -> Offsets:
        return self.offsets_at(partitions, library.OFFSET_END)

    def offsets_at(self, partitions: Collection[int], millisecond: int) -> Offsets:
        with trying(f"read topic {self._topic}"):
            asked = self._places(dict.fromkeys(partitions, millisecond))
            found = _answered(self._native.offsets_for_times(asked, timeout=TIMEOUT)) if asked else []
        return {place.partition: place.offset for place in found}

    def follow_input(self) -> None:
        self._follows_input = True

    def assign(self, starts: Offsets) -> None:
        self._starts, self._paused = dict(starts), set()
        self._read_to = np.full(max(starts, default=0) + 1, -1)
        with trying(f"read topic {self._topic}"):
            if self._follows_input and starts and not self._brokers:
                self._share_fetches()
            # A pause outlives its assignment.
            self._native.resume(self._native.assignment())
            self._native.assign(self._places(starts))

    def pause(self, partitions: Collection[int], paused: bool) -> None:
        self._paused = self._paused.union(partitions) if paused else self._paused.difference(partitions)
        places = self._places({partition: self._read_to.item(partition) for partition in partitions})
        with trying(f"read topic {self._topic}"):
            if paused:
                self._native.pause(places)
                return
            self._native.resume(places)
            # Without a seek, the library may sleep for up to a second before it fetches again.
            for place in places:
                if place.offset >= 0:
                    self._native.seek(place)

    def read(self, wait: float) -> Batch:
        with trying(f"read topic {self._topic}"):
            self._size_fetches()
            messages = self._take()
            if not messages and wait and (messages := self._native.consume(1, wait)):
                messages += self._take()
            if any(map(Message.error, messages)):
                for notice in filter(Message.error, messages):
                    self._note(notice)
                messages = list(filterfalse(Message.error, messages))
        self._is_behind = False
        if not messages:
            return EMPTY
        batch = Batch.of(
            len(messages),
            map(Message.partition, messages),
            map(Message.offset, messages),
            map(itemgetter(1), map(Message.timestamp, messages)),
            *(map(field, messages) for field in (Message.key, Message.value)),
            _headers(messages),
        )
        batch.advance(self._read_to)
        self._is_behind = bool(self.unread(batch.partitions.item(-1)))
        return batch

    def _share_fetches(self) -> None:
        partitions = self._native.list_topics(self._topic, TIMEOUT).topics[self._topic].partitions
        self._brokers = len({partition.leader for partition in partitions.values()})
        if self._brokers > 1:
            within_timeout(self.close)
            self._fetch_size = FetchSize(self._brokers)

    def _size_fetches(self) -> None:
        """Connects anew where another size is needed, since the library's is fixed."""
        seen = self._limit.message_bytes
        if self._fetch_size.update(seen, is_behind=self._is_behind, has_paused=bool(self._paused)):
            within_timeout(self.close)
            starts = {at: max(start, self._read_to.item(at)) for at, start in self._starts.items()}
            self._native.assign(self._places(starts))
            self._native.pause(self._places({at: starts[at] for at in self._paused}))

    def _take(self) -> list[Any]:
        wait = BACKLOG_WAIT if self._is_behind else 0
        return self._limit.read(lambda count: self._native.consume(count, wait), len(self._starts))

    def _note(self, notice: Any) -> None:
        if notice.error().code() != KafkaError._PARTITION_EOF:
            raise KafkaException(notice.error())
        # This also steps over transaction markers, which take up offsets but are never delivered.
        self._read_to[notice.partition()] = notice.offset()

    def position(self, partition: int) -> int | None:
        return None if self._read_to[partition] < 0 else int(self._read_to[partition])

    def unread(self, partition: int) -> int | None:
        # The cached end may date from an earlier assignment until this one has had an answer.
        if (read_to := self.position(partition)) is None:
            return None
        _, end = self._native.get_watermark_offsets(TopicPartition(self._topic, partition), cached=True)
        # A new connection has none yet.
        return None if end < 0 else max(int(end) - read_to, 0)

    def join(self) -> None:
        def assigned(native: Any, places: list[TopicPartition]) -> None:
            native.assign([])
            partitions = [place.partition for place in places]
            self._membership = client.Membership(partitions, native.consumer_group_metadata())

        def revoked(*_: Any) -> None:
            self._membership = None

        self._native.subscribe([self._topic], on_assign=assigned, on_revoke=revoked)

    def membership(self) -> client.Membership | None:
        with trying(f"join group {self._group}"):
            if (notice := self._native.poll(0 if self._membership else JOIN_WAIT)) is not None:
                raise KafkaException(notice.error())
        return self._membership

    def committed(self, partitions: Collection[int]) -> client.Commits:
        with trying(f"read the offsets of group {self._group}"):
            found = _answered(self._native.committed(self._places(dict.fromkeys(partitions, 0)), TIMEOUT))
        return {place.partition: client.Commit(place.offset, place.metadata or "") for place in found}

    def commit(self, commits: client.Commits) -> None:
        with trying(f"commit the offsets of group {self._group}"):
            places = native_commits(self._topic, commits)
            _answered(within_timeout(lambda: self._native.commit(offsets=places, asynchronous=False)))

    def close(self) -> None:
        if (native := vars(self).pop("_native", None)) is not None:
            native.close()

    def _places(self, offsets: Offsets) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition, offset) for partition, offset in offsets.items()]


def _headers(messages: list[Message]) -> list[Any]:
    """A message loses its headers if one's name is not UTF-8, since the library then gives none."""
    headers: list[Any] = []
    # One iterator for all tries: asked again, such a message would give a half-built tuple.
    unread = map(Message.headers, messages)
    while len(headers) < len(messages):
        try:
            headers.extend(unread)
        except SystemError:
            headers.append(None)
    return headers


def _answered(places: list[TopicPartition]) -> list[TopicPartition]:
    for place in places:
        if place.error:
            raise KafkaException(place.error)
    return [place for place in places if place.offset >= 0]
