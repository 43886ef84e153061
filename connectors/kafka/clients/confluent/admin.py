"""Topics and rights, through confluent-kafka."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import confluent_kafka as library
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from connectors.kafka.clients import client, failures
from connectors.kafka.clients.confluent.calls import connect, trying
from connectors.kafka.clients.connection import CONNECT_TRIES, TIMEOUT, Connection


class Admin:
    """`client.Admin` on confluent-kafka."""

    def __init__(self, connection: Connection) -> None:
        problems: dict[int, str] = {}
        own = {"error_cb": lambda error: problems.update({error.code(): error.str()})}
        self._native = connect(AdminClient, connection, own | {"allow.auto.create.topics": False})
        for patience in CONNECT_TRIES:
            with suppress(KafkaException):
                self._native.list_topics(timeout=patience)
                return
            # A failed login reaches only the error callback, which only a poll serves.
            self._native.poll(0)
            if KafkaError._AUTHENTICATION in problems:
                raise failures.refusal("log in", failures.BAD_LOGIN)
            if failures.UNTRUSTED in problems.get(KafkaError._SSL, ""):
                break
        problems.pop(KafkaError._ALL_BROKERS_DOWN, None)
        raise failures.connecting(connection.bootstrap_servers, "; ".join(problems.values()) or "no answer")

    def topic(self, name: str) -> client.Topic:
        with trying(f"use topic {name}"):
            cluster = self._native.list_topics(name, timeout=TIMEOUT)
            if error := cluster.topics[name].error:
                raise failures.undescribed(name, error.code(), error.str())
            partitions = len(cluster.topics[name].partitions)
            # Only a controller is asked for a description, and the embedded broker has none.
            if cluster.controller_id not in cluster.brokers:
                return client.Topic(partitions, frozenset(), "")
            try:
                found = self._describe(self._native.describe_topics, library.TopicCollection([name]), name)
            except KafkaException as exception:
                raise failures.undescribed(name, exception.args[0].code(), exception.args[0].str()) from None
        return client.Topic(partitions, _rights(found), str(found.topic_id))

    def group_rights(self, group: str) -> frozenset[str]:
        with trying(f"use group {group}"):
            return _rights(self._describe(self._native.describe_consumer_groups, [group], group))

    def _describe(self, describe: Callable[..., Any], asked: object, name: str) -> Any:
        self._native.poll(0)
        return describe(asked, include_authorized_operations=True, request_timeout=TIMEOUT)[name].result()

    def close(self) -> None:
        del self._native


def _rights(description: Any) -> frozenset[str]:
    return frozenset(operation.name for operation in description.authorized_operations or ())
