"""Opens confluent-kafka's clients and translates their errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from connectors.kafka.clients import failures
from connectors.kafka.clients.client import Commits
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.native import for_confluent
from connectors.logs import redact
from monitor.errors import InputError


@contextmanager
def trying(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        raise failures.refusal(doing, error.code(), error.str()) from None


def connect(role: Callable[..., Any], connection: Connection, own: dict[str, Any]) -> Any:
    try:
        return role(for_confluent(connection, own))
    except KafkaException as exception:
        raise InputError(redact(f"confluent-kafka refuses its settings: {exception.args[0].str()}")) from None


def native_commits(topic: str, commits: Commits) -> list[TopicPartition]:
    return [TopicPartition(topic, at, *commit) for at, commit in commits.items()]
