"""A `Connection` as each library's own properties, with the user's on top."""

import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from connectors.kafka.clients import credentials
from connectors.kafka.clients.client import IDLE_MS
from connectors.kafka.clients.connection import Connection
from monitor.errors import InputError

_FIXED = {
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "debug",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.protocol",
    "isolation.level",
    "partition.assignment.strategy",
    "request.required.acks",
    "transactional.id",
}
"""The promise that no event is lost, or that logs hold no payloads, rests on demur's values for these."""


def _passed_through(connection: Connection) -> dict[str, str]:
    passed = credentials.properties(connection.kafka_property, "--kafka-property")
    for name in passed:
        if name.replace("_", ".") in _FIXED:
            raise InputError(f"demur sets {name} itself. Remove it from --kafka-property.")
    return passed


def _shared(connection: Connection, names: str, token_source: Any) -> dict[str, Any]:
    """`names` are the library's words for the values below, in order."""
    values = (
        connection.bootstrap_servers,
        "demur",
        connection.security_protocol,
        connection.ssl_ca_file and str(connection.ssl_ca_file.resolve(strict=True)),
        connection.ssl_cert_file and str(connection.ssl_cert_file.resolve(strict=True)),
        (key := connection.ssl_key_file or connection.ssl_cert_file) and str(key.resolve(strict=True)),
        credentials.key_password(),
        "OAUTHBEARER" if connection.uses_token else connection.sasl_mechanism,
        connection.sasl_username,
        credentials.password(connection) if connection.uses_password else None,
        token_source,
        # The libraries would wait up to 30 s before they noticed that a broker is back.
        1000,
        IDLE_MS,
        IDLE_MS,
    )
    return {name: value for name, value in zip(names.split(), values, strict=True) if value is not None}


def for_confluent(connection: Connection, own: Mapping[str, Any]) -> dict[str, Any]:
    passed = _passed_through(connection)
    names = """bootstrap.servers client.id security.protocol ssl.ca.location ssl.certificate.location
        ssl.key.location ssl.key.password sasl.mechanism sasl.username sasl.password oauth_cb
        reconnect.backoff.max.ms connections.max.idle.ms metadata.max.age.ms"""
    tokens = None
    if connection.uses_token and "sasl.oauthbearer.method" not in passed:
        credentials.token(connection)  # Fail here, with the reason, and not inside the library.
        tokens = lambda _: credentials.token(connection)  # noqa: E731
    # Level 4 would warn of each property that is meant for the other of consumer and producer.
    logs = {"logger": logging.getLogger("librdkafka"), "log_level": 3}
    if "group.id" in own:
        # Meant for the producer. A consumer would refuse a value above its fetch.max.bytes.
        passed.pop("message.max.bytes", None)
    return _shared(connection, names, tokens) | logs | {"socket.keepalive.enable": True} | dict(own) | passed


def for_kafka_python(
    connection: Connection, own: Mapping[str, Any], role: Callable[..., Any]
) -> dict[str, Any]:
    """`role` is KafkaConsumer or KafkaProducer; each refuses the other's properties."""
    from kafka import KafkaConsumer, KafkaProducer
    from kafka.net.sasl.oauth import AbstractTokenProvider

    class Tokens(AbstractTokenProvider):
        def token(self) -> str:
            return credentials.token(connection)[0]

    passed = {
        name.replace(".", "_"): _typed(name, text) for name, text in _passed_through(connection).items()
    }
    if unknown := passed.keys() - KafkaConsumer.DEFAULT_CONFIG.keys() - KafkaProducer.DEFAULT_CONFIG.keys():
        raise InputError(
            f"kafka-python has no property {min(unknown)}. Correct it, or use --client confluent."
        )
    names = """bootstrap_servers client_id security_protocol ssl_cafile ssl_certfile ssl_keyfile ssl_password
        sasl_mechanism sasl_plain_username sasl_plain_password sasl_oauth_token_provider
        reconnect_backoff_max_ms connections_max_idle_ms metadata_max_age_ms"""
    if connection.uses_token:
        credentials.token(connection)
    merged = _shared(connection, names, Tokens() if connection.uses_token else None) | dict(own) | passed
    return {name: value for name, value in merged.items() if name in vars(role)["DEFAULT_CONFIG"]}


def _typed(name: str, text: str) -> Any:
    """kafka-python wants numbers and booleans as such."""
    if name.replace(".", "_") == "api_version":
        if not all(map(str.isdecimal, text.split("."))):
            raise InputError(f"--kafka-property {name} must be a version, such as 3.9.")
        return tuple(map(int, text.split(".")))
    if name.endswith(("ms", "bytes", "size", "records")) and not text.isdecimal():
        raise InputError(f"--kafka-property {name} must be a whole number.")
    is_literal = text in ("true", "false") or text.isdecimal()
    return json.loads(text) if is_literal and not name.endswith(("password", "name", "id")) else text
