"""Sends the payments to a topic at a steady rate."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from confluent_kafka import Producer

from connectors.demo.payments import Incident, payments, rows_of

TICK = 0.05
"""Seconds of traffic sent at once."""
DELIVERY_TIMEOUT = 30.0


@dataclass(frozen=True)
class Act:
    events: int
    incident: Incident | None = None

    @property
    def checkpoint(self) -> str:
        return self.incident.checkpoint if self.incident else "traffic is normal"


class Traffic:
    def __init__(self, servers: str, topic: str, rate: int) -> None:
        self.sent = 0
        self._servers, self._rate, self._topic = servers, rate, topic
        self._producer = Producer({"bootstrap.servers": servers, "log_level": 3})
        self._random = np.random.default_rng(1)

    def perform(self, act: Act) -> Iterator[None]:
        """Produce the act at the rate, yielding after each tick."""
        step, began = max(1, round(self._rate * TICK)), time.monotonic()
        for done in range(0, act.events, step):
            rows = rows_of(payments(self._random, min(step, act.events - done), act.incident))
            for row in rows:
                self._producer.produce(self._topic, msgspec.json.encode(row))
            if self._producer.flush(DELIVERY_TIMEOUT):
                raise ConnectionError(f"The broker at {self._servers} takes no events for {self._topic}.")
            self.sent += len(rows)
            yield
            time.sleep(max(0, began + (done + len(rows)) / self._rate - time.monotonic()))

    def close(self) -> None:
        self._producer.close()
