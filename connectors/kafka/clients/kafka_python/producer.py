"""Confirmed writes and transactions, through kafka-python."""

from collections.abc import Sequence
from contextlib import suppress

from kafka import KafkaProducer, errors

from connectors.kafka.clients import client
from connectors.kafka.clients.batch import Outgoing
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.deadline import within_timeout
from connectors.kafka.clients.kafka_python.calls import TIMEOUT_MS, connect, native_commits, trying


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
        self._native = connect(KafkaProducer, connection, own)
        self._initialised = False

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        sent = []
        for out in outgoing:
            with trying(f"write to topic {out.topic}"):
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
