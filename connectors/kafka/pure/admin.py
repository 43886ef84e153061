"""Topics and rights, through kafka-python."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kafka import KafkaAdminClient, errors

from connectors.kafka import client, refusals
from connectors.kafka.connection import CONNECT_TRIES, Connection
from connectors.kafka.deadline import within_timeout
from connectors.kafka.pure.calls import connect, trying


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
                    self._native = connect(
                        KafkaAdminClient, connection, {"bootstrap_timeout_ms": patience * 1000}
                    )
                    return
                for failure in failures:
                    if isinstance(
                        failure, errors.SaslAuthenticationFailedError | errors.UnsupportedSaslMechanismError
                    ):
                        raise refusals.refusal("log in", failure.errno)
                    if refusals.UNTRUSTED in str(failure):
                        raise refusals.connecting(connection.bootstrap_servers, str(failure))
        raise refusals.connecting(connection.bootstrap_servers, str(failures[0]) if failures else "no answer")

    def topic(self, name: str) -> client.Topic:
        with trying(f"use topic {name}"):
            (found,) = within_timeout(lambda: self._native.describe_topics([name]))
        if code := found["error_code"]:
            raise refusals.undescribed(name, code, f"error {code}")
        return client.Topic(len(found["partitions"]), frozenset(found.get("authorized_operations") or ()))

    def group_rights(self, group: str) -> frozenset[str]:
        with trying(f"use group {group}"):
            found = within_timeout(lambda: self._native.describe_groups([group]))[group]
        return frozenset(found.get("authorized_operations") or ())

    def close(self) -> None:
        self._native.close()
