"""Opens confluent-kafka's clients and translates their errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from connectors.kafka import refusals
from connectors.kafka.connection import Connection
from connectors.kafka.native import for_confluent
from connectors.logs import redact
from monitor.errors import InputError

_LOCAL_CODES = {
    KafkaError._AUTHENTICATION: refusals.BAD_LOGIN,
    KafkaError._UNKNOWN_TOPIC: refusals.UNKNOWN_TOPIC,
}


@contextmanager
def trying(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        raise refusals.refusal(doing, _LOCAL_CODES.get(error.code(), error.code()), error.str()) from None


def connect(role: Callable[..., Any], connection: Connection, own: dict[str, Any]) -> Any:
    try:
        return role(for_confluent(connection, own))
    except KafkaException as exception:
        raise InputError(redact(f"confluent-kafka refuses its settings: {exception.args[0].str()}")) from None
