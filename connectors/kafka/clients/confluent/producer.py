"""Confirmed writes and transactions, through confluent-kafka."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import confluent_kafka as library
from confluent_kafka import KafkaError, KafkaException

from connectors.kafka.clients import client, failures
from connectors.kafka.clients.batch import Outgoing
from connectors.kafka.clients.confluent.calls import connect, native_commits, trying
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.deadline import within_timeout


class Producer:
    """`client.Producer` on confluent-kafka."""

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
        self._native = connect(library.Producer, connection, own)
        self._initialised = self._abandoned = False

    def send(self, outgoing: Sequence[Outgoing]) -> None:
        produce = self._native.produce
        for out in outgoing:
            with trying(f"write to topic {out.topic}"):
                places = repeat(out.topic), out.values, out.keys, out.partitions
                try:
                    # Runs `produce` for each record without a Python loop. The Nones are its callbacks.
                    deque(map(produce, *places, repeat(None), repeat(None), out.milliseconds, out.headers), 0)
                except KafkaException:
                    # An earlier record's failure, if there is one, is the cause.
                    self._native.poll(0)
                    self._raise_failure()
                    raise
        with trying("write decisions"):
            unconfirmed = self._native.flush(TIMEOUT + 1)
        self._raise_failure()
        if unconfirmed:
            raise client.KafkaTrouble(f"The brokers did not confirm {unconfirmed} records in time.")

    def _raise_failure(self) -> None:
        if self._failures:
            # Codes below zero are local, such as the purge that follows a broker's refusal.
            topic, error = max(self._failures, key=lambda failure: failure[1].code())
            raise failures.refusal(f"write to topic {topic}", error.code(), error.str())

    def transact(
        self, outgoing: Sequence[Outgoing], topic: str, commits: client.Commits, proof: object
    ) -> None:
        def finish() -> None:
            if commits:
                self._native.send_offsets_to_transaction(native_commits(topic, commits), proof, TIMEOUT)
            self._native.commit_transaction(TIMEOUT)

        with trying("commit a transaction"):
            if not self._initialised:
                self._bounded(lambda: self._native.init_transactions(TIMEOUT))
                self._initialised = True
            self._native.begin_transaction()
            self.send(outgoing)
            self._bounded(finish)

    def _bounded(self, call: Callable[[], None]) -> None:
        """The library's own timeouts are not relied on: after a broker restart, one seems not to end."""
        try:
            within_timeout(call, TIMEOUT + 1)
        except client.KafkaTrouble:
            self._abandoned = True
            raise

    def close(self) -> None:
        if self._abandoned:
            # A thread is still inside the client. The broker aborts its transaction in time.
            return
        self._native.purge()
        if self._initialised:
            # An open transaction would hold up the output's readers until it timed out.
            with suppress(KafkaException):
                self._native.abort_transaction(1)
        # This closes it. `close` is only in later versions of the library.
        del self._native
