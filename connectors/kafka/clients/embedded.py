"""A broker inside this process, for the demo and for tests on machines without Java."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from connectors.kafka.clients.connection import TIMEOUT


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run librdkafka's mock cluster on loopback and give its HOST:PORT.

    A topic appears with four partitions when first written to, and keeps a few megabytes of each. There is no
    search by time and transactions have no effect, so this shows nothing about restarts or delivery.
    """
    host = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    try:
        (broker,) = host.list_topics(timeout=TIMEOUT).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        # The library closes a client when its last reference goes. `close` is only in later versions.
        del host
