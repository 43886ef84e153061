"""kafka-python, the pure Python client, behind the batch interface."""

import logging
import ssl
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from operator import attrgetter
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)

from connectors.kafka import client, refusals
from connectors.kafka.batch import EMPTY, Batch, Offsets, Outgoing
from connectors.kafka.connection import CONNECT_TRIES, TIMEOUT, Connection
from connectors.kafka.deadline import within_timeout
from connectors.kafka.native import for_kafka_python
from connectors.logs import redact
from monitor.errors import InputError

TIMEOUT_MS = int(TIMEOUT * 1000)
JOIN_WAIT_MS = 5000
_FIELDS = tuple(map(attrgetter, ("partition", "offset", "timestamp", "key", "value", "headers")))


@contextmanager
def _trying(doing: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise refusals.refusal(doing, getattr(error, "errno", None), str(error)) from None


def _connect(role: Callable[..., Any], connection: Connection, own: dict[str, Any]) -> Any:
    shared = {"metrics_enabled": False, "allow_auto_create_topics": False, "bootstrap_timeout_ms": TIMEOUT_MS}
    properties = for_kafka_python(connection, shared | own, role)
    try:
        return role(**properties)
    except (errors.KafkaConfigurationError, ValueError, ssl.SSLError) as error:
        raise InputError(redact(f"kafka-python refuses its settings: {error}")) from None
    except errors.KafkaError as error:
        raise refusals.connecting(connection.bootstrap_servers, str(error)) from None


@contextmanager
def _bootstrap_failures() -> Iterator[list[Exception]]:
    """kafka-python logs why it cannot connect but raises only a timeout, so take the causes from its log."""
    failures: list[Exception] = []

    def collect(record: logging.LogRecord) -> bool:
        failures.extend(item for item in record.args or () if isinstance(item, Exception))
        return False

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(collect)
    try:
        yield failures
    finally:
        logger.removeFilter(collect)


class Admin:
    def __init__(self, connection: Connection) -> None:
        with _bootstrap_failures() as failures:
            for patience in CONNECT_TRIES:
                with suppress(client.KafkaTrouble):
                    self._native = _connect(
                        KafkaAdminClient, connection, {"bootstrap_timeout_ms": patience * 1000}
                    )
                    return
                for failure in failures:
                    if isinstance(
                        failure, errors.SaslAuthenticationFailedError | errors.UnsupportedSaslMechanismError
                    ):
                        raise refusals.refusal("log in", failure.errno)
        raise refusals.connecting(connection.bootstrap_servers, str(failures[0]) if failures else "no answer")

    def topic(self, name: str) -> client.Topic:
        with _trying(f"use topic {name}"):
            (found,) = within_timeout(lambda: self._native.describe_topics([name]))
            if found["error_code"]:
                raise refusals.refusal(
                    f"use topic {name}", found["error_code"], f"error {found['error_code']}"
                )
        return client.Topic(len(found["partitions"]), frozenset(found.get("authorized_operations") or ()))

    def group_rights(self, group: str) -> frozenset[str]:
        with _trying(f"use group {group}"):
            found = within_timeout(lambda: self._native.describe_groups([group]))[group]
        return frozenset(found.get("authorized_operations") or ())

    def close(self) -> None:
        self._native.close()


def _commits(topic: str, offsets: Offsets) -> dict[TopicPartition, OffsetAndMetadata]:
    return {
        TopicPartition(topic, part): OffsetAndMetadata(offset, "", -1) for part, offset in offsets.items()
    }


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
        self._native = _connect(KafkaConsumer, connection, own)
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
        with _trying(f"read topic {self._topic}"):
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
        with _trying(f"read topic {self._topic}"):
            records = list(chain.from_iterable(self._native.poll(wait * 1000).values()))
        return Batch.of(len(records), *(map(field, records) for field in _FIELDS)) if records else EMPTY

    def position(self, partition: int) -> int | None:
        with _trying(f"read topic {self._topic}"):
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
        with _trying(f"join group {self._group}"):
            if not coordinator.poll(timeout_ms=JOIN_WAIT_MS) and self._membership is None:
                coordinator.request_rejoin()
        return self._membership

    def committed(self, partitions: Collection[int]) -> Offsets:
        with _trying(f"read the offsets of group {self._group}"):
            found = {
                p.partition: self._native.committed(p, timeout_ms=TIMEOUT_MS)
                for p in self._places(partitions)
            }
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def commit(self, offsets: Offsets) -> None:
        with _trying(f"commit the offsets of group {self._group}"):
            self._native.commit(_commits(self._topic, offsets), timeout_ms=TIMEOUT_MS)

    def close(self) -> None:
        self._native.close(autocommit=False, timeout_ms=TIMEOUT_MS)

    def _places(self, partitions: Collection[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]


class Producer:
    def __init__(self, connection: Connection, transactional_id: str | None) -> None:
        own = {
            "enable_idempotence": True,
            "transactional_id": transactional_id,
            "transaction_timeout_ms": TIMEOUT_MS,
            "batch_size": client.BATCH_BYTES,
            "max_request_size": client.LARGEST_RECORD,
            "max_block_ms": TIMEOUT_MS,
            # A flush sends at once. Until then, lingering makes for few, full requests.
            "linger_ms": 100,
            "retry_backoff_ms": 20,
        }
        self._native = _connect(KafkaProducer, connection, own)
        self._initialised = False

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        sent = []
        for out in outgoing:
            with _trying(f"write to topic {out.topic}"):
                send, futures = self._native.send, []
                columns = out.values, out.keys, out.headers, out.partitions, out.milliseconds
                for value, key, headers, partition, millisecond in zip(*columns, strict=True):
                    # kafka-python reads these two kinds of null but refuses to write them.
                    if headers:
                        headers = [(name, text or b"") for name, text in headers]
                    if value is None and key is None:
                        key = b""
                    futures.append(send(out.topic, value, key, headers, partition, millisecond or None))
            sent.append((out.topic, futures))
        # UnknownError means that a batch was split, and its halves are still on their way.
        with (
            _trying(f"write to topic {' or '.join(topic for topic, _ in sent)}"),
            suppress(errors.UnknownError),
        ):
            self._native.flush(TIMEOUT)
        # flush returns normally after a failed delivery.
        for topic, futures in sent:
            with _trying(f"write to topic {topic}"):
                for future in futures:
                    if not future.succeeded():
                        future.get(timeout=TIMEOUT)

    def transact(self, outgoing: Sequence[Outgoing], topic: str, offsets: Offsets, proof: object) -> None:
        def finish() -> None:
            if offsets:
                self._native.send_offsets_to_transaction(_commits(topic, offsets), proof)
            self._native.commit_transaction()

        with _trying("commit a transaction"):
            if not self._initialised:
                self._native.init_transactions()
                self._initialised = True
            self._native.begin_transaction()
            self.send(outgoing)
            within_timeout(finish)

    def close(self) -> None:
        if self._initialised:
            # An open transaction would hold up the output's readers until it timed out.
            with suppress(errors.KafkaError, client.KafkaTrouble):
                within_timeout(self._native.abort_transaction, 1)
        # close gives up at its first flush if that times out, and the sender would go on writing.
        self._native._sender.force_close()
        self._native.close(timeout=0)
