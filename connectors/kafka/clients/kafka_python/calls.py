"""Opens kafka-python's clients and translates their errors."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition, errors

from connectors.kafka.clients import failures
from connectors.kafka.clients.client import Commits
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.native import for_kafka_python
from connectors.logs import redact
from monitor.errors import InputError

TIMEOUT_MS = int(TIMEOUT * 1000)


@contextmanager
def trying(doing: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise failures.refusal(doing, getattr(error, "errno", None), str(error)) from None


def connect(role: Callable[..., Any], connection: Connection, own: dict[str, Any]) -> Any:
    shared = {"metrics_enabled": False, "allow_auto_create_topics": False, "bootstrap_timeout_ms": TIMEOUT_MS}
    properties = for_kafka_python(connection, shared | own, role)
    try:
        return role(**properties)
    except (errors.KafkaConfigurationError, ValueError, ssl.SSLError) as error:
        raise InputError(redact(f"kafka-python refuses its settings: {error}")) from None
    except errors.KafkaError as error:
        raise failures.connecting(connection.bootstrap_servers, str(error)) from None


def native_commits(topic: str, commits: Commits) -> dict[TopicPartition, OffsetAndMetadata]:
    return {TopicPartition(topic, at): OffsetAndMetadata(*commit, -1) for at, commit in commits.items()}
