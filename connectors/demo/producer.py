"""Sends the payments to a topic at a steady rate."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from confluent_kafka import Producer

from connectors.demo.payments import Incident, payments, rows_of

TOPIC = "payments"
TICK = 0.05
"""Seconds of traffic sent at once."""
DELIVERY_TIMEOUT = 30.0


@dataclass(frozen=True)
class Act:
    events: int
    incident: Incident | None = None


def perform(servers: str, acts: Iterable[Act], rate: int, topic: str = TOPIC) -> Iterator[tuple[Act, int]]:
    """Produce the acts at `rate` events a second. After each tick, yield the act and the count sent."""
    producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True, "log_level": 3})
    random = np.random.default_rng(1)
    step = max(1, round(rate * TICK))
    sent, due = 0, time.monotonic()
    for act in acts:
        for done in range(0, act.events, step):
            rows = rows_of(payments(random, min(step, act.events - done), act.incident))
            for row in rows:
                producer.produce(topic, msgspec.json.encode(row))
            if producer.flush(DELIVERY_TIMEOUT):
                raise ConnectionError(f"The broker at {servers} takes no events for the topic {topic}.")
            sent += len(rows)
            yield act, sent
            due += len(rows) / rate
            time.sleep(max(0, due - time.monotonic()))
