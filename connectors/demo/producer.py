"""Sends the payments to a topic at a steady rate."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from confluent_kafka import Producer

from connectors.demo.fraud_model import served
from connectors.demo.payments import Incident, rows_of
from monitor.arrays import Floats

ID_FIELD = "payment"
TICK = 0.05
"""Seconds of traffic sent at once."""
DELIVERY_TIMEOUT = 30.0


@dataclass(frozen=True)
class Act:
    """A stretch of traffic."""

    events: int
    incident: Incident | None = None

    @property
    def description(self) -> str:
        return self.incident.description if self.incident else "traffic is normal"


class Traffic:
    """Produces payments, each with the fraud model's answer."""

    def __init__(self, servers: str, topic: str, rate: int) -> None:
        self.sent = 0
        self._servers, self._rate, self._topic = servers, rate, topic
        self._producer = Producer({"bootstrap.servers": servers, "log_level": 3})
        self._random = np.random.default_rng(1)

    def perform(self, act: Act) -> Iterator[Floats]:
        """Produce the act at the rate, yielding what the model's answers in each tick cost."""
        step, began = max(1, round(self._rate * TICK)), time.monotonic()
        for done in range(0, act.events, step):
            seen, later = served(self._random, size := min(step, act.events - done), act.incident)
            rows = rows_of(seen | {ID_FIELD: self.sent + np.arange(size)})
            for row in rows:
                self._producer.produce(self._topic, msgspec.json.encode(row), str(row[ID_FIELD]))
            if self._producer.flush(DELIVERY_TIMEOUT):
                raise ConnectionError(f"The broker at {self._servers} takes no events for {self._topic}.")
            self.sent += len(rows)
            yield later["loss"]
            time.sleep(max(0, began + (done + len(rows)) / self._rate - time.monotonic()))

    def close(self) -> None:
        # Older confluent-kafka has no close, and closes a client when it is let go.
        del self._producer
