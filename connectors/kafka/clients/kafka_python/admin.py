"""Topics and rights, through kafka-python."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kafka import KafkaAdminClient, errors

from connectors.kafka.clients import client, failures
from connectors.kafka.clients.connection import CONNECT_TRIES, Connection
from connectors.kafka.clients.deadline import within_timeout
from connectors.kafka.clients.kafka_python.calls import connect, trying


@contextmanager
def _bootstrap_failures() -> Iterator[list[Exception]]:
    """kafka-python logs why it cannot connect but raises only a timeout, so take the causes from its log."""
    problems: list[Exception] = []

    def collect(record: logging.LogRecord) -> bool:
        problems.extend(item for item in record.args or () if isinstance(item, Exception))
        return False

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(collect)
    try:
        yield problems
    finally:
        logger.removeFilter(collect)


class Admin:
    """`client.Admin` on kafka-python."""

    def __init__(self, connection: Connection) -> None:
        with _bootstrap_failures() as problems:
            for patience in CONNECT_TRIES:
                with suppress(client.KafkaTrouble):
                    self._native = connect(
                        KafkaAdminClient, connection, {"bootstrap_timeout_ms": patience * 1000}
                    )
                    return
                for failure in problems:
                    if isinstance(
                        failure, errors.SaslAuthenticationFailedError | errors.UnsupportedSaslMechanismError
                    ):
                        raise failures.refusal("log in", failure.errno)
                    if failures.UNTRUSTED in str(failure):
                        raise failures.connecting(connection.bootstrap_servers, str(failure))
        raise failures.connecting(connection.bootstrap_servers, str(problems[0]) if problems else "no answer")

    def topic(self, name: str) -> client.Topic:
        with trying(f"use topic {name}"):
            (found,) = within_timeout(lambda: self._native.describe_topics([name]))
        if code := found["error_code"]:
            raise failures.undescribed(name, code, f"error {code}")
        rights = frozenset(found.get("authorized_operations") or ())
        return client.Topic(len(found["partitions"]), rights, str(found.get("topic_id")))

    def group_rights(self, group: str) -> frozenset[str]:
        with trying(f"use group {group}"):
            found = within_timeout(lambda: self._native.describe_groups([group]))[group]
        return frozenset(found.get("authorized_operations") or ())

    def close(self) -> None:
        self._native.close()
