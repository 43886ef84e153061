"""Confirmed writes and transactions, through kafka-python."""

from collections.abc import Sequence
from contextlib import suppress
from operator import length_hint
from typing import Any

from kafka import KafkaProducer, errors

from connectors.kafka.clients import client
from connectors.kafka.clients.batch import Outgoing
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.deadline import within_timeout
from connectors.kafka.clients.kafka_python.calls import TIMEOUT_MS, connect, native_commits, trying

RECORD_OVERHEAD, HEADER_OVERHEAD = 96, 8
"""Bytes on the wire, at most: a record may be alone in its batch."""


class Producer:
    """`client.Producer` on kafka-python."""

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
        self._native = connect(KafkaProducer, connection, own)
        self._initialised = False

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        """In parts, since the library puts all that is waiting for a broker into one request."""
        sent: list[tuple[str, list[Any]]] = []
        futures: list[Any]
        send, room = self._native.send, client.REQUEST_BYTES
        for out in outgoing:
            sent.append((out.topic, futures := []))
            columns = out.values, out.keys, out.headers, out.partitions, out.milliseconds
            with trying(f"write to topic {out.topic}"):
                for value, key, headers, partition, millisecond in zip(*columns, strict=True):
                    size = RECORD_OVERHEAD + length_hint(value) + length_hint(key)
                    # kafka-python reads these two kinds of null but refuses to write them.
                    if headers:
                        headers = [(name, text or b"") for name, text in headers]
                        size += sum(
                            HEADER_OVERHEAD + len(name.encode()) + len(text) for name, text in headers
                        )
                    if value is None and key is None:
                        key = b""
                    if size > room:
                        self._confirm(sent)
                        sent, room = [(out.topic, futures := [])], client.REQUEST_BYTES
                    room -= size
                    futures.append(send(out.topic, value, key, headers, partition, millisecond or None))
        self._confirm(sent)

    def _confirm(self, sent: list[tuple[str, list[Any]]]) -> None:
        # UnknownError means that a batch was split, and its halves are still on their way.
        with (
            trying(f"write to topic {' or '.join(topic for topic, _ in sent)}"),
            suppress(errors.UnknownError),
        ):
            self._native.flush(TIMEOUT)
        # flush returns normally after a failed delivery.
        for topic, futures in sent:
            with trying(f"write to topic {topic}"):
                for future in futures:
                    if not future.succeeded():
                        future.get(timeout=TIMEOUT)

    def transact(
        self, outgoing: Sequence[Outgoing], topic: str, commits: client.Commits, proof: object
    ) -> None:
        def finish() -> None:
            if commits:
                self._native.send_offsets_to_transaction(native_commits(topic, commits), proof)
            self._native.commit_transaction()

        with trying("commit a transaction"):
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
