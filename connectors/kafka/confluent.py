"""confluent-kafka behind the batch interface."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import filterfalse
from operator import itemgetter
from typing import Any

import confluent_kafka as library
import numpy as np
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient

from connectors.kafka import client, refusals
from connectors.kafka.batch import EMPTY, Batch, Offsets, Outgoing
from connectors.kafka.connection import CONNECT_TRIES, TIMEOUT, Connection
from connectors.kafka.deadline import within_timeout
from connectors.kafka.native import for_confluent
from connectors.logs import redact
from monitor.errors import InputError

PREFETCH_KB = 16 * 1024
JOIN_WAIT = 0.05
_LOCAL_CODES = {
    KafkaError._AUTHENTICATION: refusals.BAD_LOGIN,
    KafkaError._UNKNOWN_TOPIC: refusals.UNKNOWN_TOPIC,
}


@contextmanager
def _trying(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        raise refusals.refusal(doing, _LOCAL_CODES.get(error.code(), error.code()), error.str()) from None


def _connect(role: Callable[..., Any], connection: Connection, own: dict[str, Any]) -> Any:
    try:
        return role(for_confluent(connection, own))
    except KafkaException as exception:
        raise InputError(redact(f"confluent-kafka refuses its settings: {exception.args[0].str()}")) from None


class Admin:
    def __init__(self, connection: Connection) -> None:
        problems: dict[int, str] = {}
        own = {"error_cb": lambda error: problems.update({error.code(): error.str()})}
        self._native = _connect(AdminClient, connection, own | {"allow.auto.create.topics": False})
        for patience in CONNECT_TRIES:
            with suppress(KafkaException):
                self._native.list_topics(timeout=patience)
                return
            # A failed login reaches only the error callback, which only a poll serves.
            self._native.poll(0)
            if KafkaError._AUTHENTICATION in problems:
                raise refusals.refusal("log in", refusals.BAD_LOGIN)
        problems.pop(KafkaError._ALL_BROKERS_DOWN, None)
        raise refusals.connecting(connection.bootstrap_servers, "; ".join(problems.values()) or "no answer")

    def topic(self, name: str) -> client.Topic:
        with _trying(f"use topic {name}"):
            cluster = self._native.list_topics(name, timeout=TIMEOUT)
            if cluster.topics[name].error:
                raise KafkaException(cluster.topics[name].error)
            # Only a controller is asked about rights, and the embedded broker has none.
            asked, rights = library.TopicCollection([name]), frozenset[str]()
            if cluster.controller_id in cluster.brokers:
                rights = self._rights(self._native.describe_topics, asked, name)
        return client.Topic(len(cluster.topics[name].partitions), rights)

    def group_rights(self, group: str) -> frozenset[str]:
        with _trying(f"use group {group}"):
            return self._rights(self._native.describe_consumer_groups, [group], group)

    def _rights(self, describe: Callable[..., Any], asked: object, name: str) -> frozenset[str]:
        self._native.poll(0)
        found = describe(asked, include_authorized_operations=True, request_timeout=TIMEOUT)[name].result()
        return frozenset(operation.name for operation in found.authorized_operations or ())

    def close(self) -> None:
        del self._native


class Consumer:
    def __init__(self, connection: Connection, topic: str, group: str) -> None:
        own = {
            "group.id": group,
            "group.protocol": "classic",
            "partition.assignment.strategy": "range",
            "session.timeout.ms": client.SESSION_MS,
            "heartbeat.interval.ms": client.HEARTBEAT_MS,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            "max.partition.fetch.bytes": client.FETCH_BYTES,
            "queued.max.messages.kbytes": PREFETCH_KB,
            # The default sleeps for a second whenever the queue is full, which starves a backlog.
            "fetch.queue.backoff.ms": 5,
        }
        self._native = _connect(library.Consumer, connection, own)
        self._topic, self._group = topic, group
        self._membership: client.Membership | None = None
        self._read_to = np.zeros(0, np.int64)

    def beginnings(self, partitions: Collection[int]) -> Offsets:
        return self.offsets_at(partitions, library.OFFSET_BEGINNING)

    def ends(self, partitions: Collection[int]) -> Offsets:
        return self.offsets_at(partitions, library.OFFSET_END)

    def offsets_at(self, partitions: Collection[int], millisecond: int) -> Offsets:
        with _trying(f"read topic {self._topic}"):
            asked = self._places(dict.fromkeys(partitions, millisecond))
            return _offsets(self._native.offsets_for_times(asked, timeout=TIMEOUT)) if asked else {}

    def assign(self, starts: Offsets) -> None:
        self._read_to = np.full(max(starts, default=0) + 1, -1)
        with _trying(f"read topic {self._topic}"):
            # A pause outlives its assignment.
            self._native.resume(self._native.assignment())
            self._native.assign(self._places(starts))

    def pause(self, partitions: Collection[int], paused: bool) -> None:
        (self._native.pause if paused else self._native.resume)(self._places(dict.fromkeys(partitions, 0)))

    def read(self, wait: float) -> Batch:
        with _trying(f"read topic {self._topic}"):
            messages = self._native.consume(client.READ_AT_MOST, 0)
            if not messages and wait and (messages := self._native.consume(1, wait)):
                messages += self._native.consume(client.READ_AT_MOST, 0)
            if any(map(Message.error, messages)):
                for notice in filter(Message.error, messages):
                    self._note(notice)
                messages = list(filterfalse(Message.error, messages))
        if not messages:
            return EMPTY
        batch = Batch.of(
            len(messages),
            map(Message.partition, messages),
            map(Message.offset, messages),
            map(itemgetter(1), map(Message.timestamp, messages)),
            *(map(field, messages) for field in (Message.key, Message.value, Message.headers)),
        )
        batch.advance(self._read_to)
        return batch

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
        return max(int(end) - read_to, 0)

    def join(self) -> None:
        def assigned(native: Any, places: list[TopicPartition]) -> None:
            native.assign([])
            partitions = [place.partition for place in places]
            self._membership = client.Membership(partitions, native.consumer_group_metadata())

        def revoked(*_: Any) -> None:
            self._membership = None

        self._native.subscribe([self._topic], on_assign=assigned, on_revoke=revoked)

    def membership(self) -> client.Membership | None:
        with _trying(f"join group {self._group}"):
            if (notice := self._native.poll(0 if self._membership else JOIN_WAIT)) is not None:
                raise KafkaException(notice.error())
        return self._membership

    def committed(self, partitions: Collection[int]) -> Offsets:
        with _trying(f"read the offsets of group {self._group}"):
            return _offsets(self._native.committed(self._places(dict.fromkeys(partitions, 0)), TIMEOUT))

    def commit(self, offsets: Offsets) -> None:
        with _trying(f"commit the offsets of group {self._group}"):
            _offsets(
                within_timeout(lambda: self._native.commit(offsets=self._places(offsets), asynchronous=False))
            )

    def close(self) -> None:
        self._native.close()

    def _places(self, offsets: Offsets) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition, offset) for partition, offset in offsets.items()]


def _offsets(places: list[TopicPartition]) -> Offsets:
    for place in places:
        if place.error:
            raise KafkaException(place.error)
    return {place.partition: place.offset for place in places if place.offset >= 0}


class Producer:
    def __init__(self, connection: Connection, transactional_id: str | None) -> None:
        self._failures: list[tuple[str, KafkaError]] = []
        failures = self._failures
        own: dict[str, Any] = {
            "enable.idempotence": True,
            "allow.auto.create.topics": False,
            "batch.size": client.BATCH_BYTES,
            "message.max.bytes": client.LARGEST_RECORD,
            "message.timeout.ms": int(TIMEOUT * 1000),
            "queue.buffering.max.messages": 0,
            # A flush sends at once. Until then, lingering makes for few, full requests.
            "linger.ms": 100,
            "socket.nagle.disable": True,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, message: failures.append((message.topic(), error)),
        }
        if transactional_id:
            own |= {"transactional.id": transactional_id, "transaction.timeout.ms": int(TIMEOUT * 1000)}
            # Kafka 3 asks for a retry of each transaction that closely follows another.
            own["retry.backoff.ms"] = 10
        self._native = _connect(library.Producer, connection, own)
        self._initialised = False

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        produce = self._native.produce
        for out in outgoing:
            with _trying(f"write to topic {out.topic}"):
                columns = out.values, out.keys, out.partitions, out.milliseconds, out.headers
                try:
                    for value, key, partition, millisecond, headers in zip(*columns, strict=True):
                        produce(out.topic, value, key, partition, None, None, millisecond, headers)
                except KafkaException:
                    # An earlier record's failure, if there is one, is the cause.
                    self._native.poll(0)
                    self._raise_failure()
                    raise
        with _trying("write decisions"):
            unconfirmed = self._native.flush(TIMEOUT + 1)
        self._raise_failure()
        if unconfirmed:
            raise client.KafkaTrouble(f"The brokers did not confirm {unconfirmed} records in time.")

    def _raise_failure(self) -> None:
        if self._failures:
            # Codes below zero are local, such as the purge that follows a broker's refusal.
            topic, error = max(self._failures, key=lambda failure: failure[1].code())
            raise refusals.refusal(f"write to topic {topic}", error.code(), error.str())

    def transact(self, outgoing: Sequence[Outgoing], topic: str, offsets: Offsets, proof: object) -> None:
        with _trying("commit a transaction"):
            if not self._initialised:
                self._native.init_transactions(TIMEOUT)
                self._initialised = True
            self._native.begin_transaction()
            self.send(outgoing)
            if offsets:
                places = [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]
                self._native.send_offsets_to_transaction(places, proof, TIMEOUT)
            self._native.commit_transaction(TIMEOUT)

    def close(self) -> None:
        self._native.purge()
        if self._initialised:
            # An open transaction would hold up the output's readers until it timed out.
            with suppress(KafkaException):
                self._native.abort_transaction(1)
        self._native.close()
