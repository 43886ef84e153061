"""What the demo's payments really cost, with the sidecar's decisions and without them."""

import time
from dataclasses import dataclass

import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from connectors.demo.fraud_model import MANUAL_CHECK
from connectors.kafka.clients.connection import TIMEOUT
from monitor.arrays import Floats


@dataclass(frozen=True)
class Bill:
    """In euros, for some payments."""

    payments: int = 0
    checked: int = 0
    with_gate: float = 0.0
    without_gate: float = 0.0

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __str__(self) -> str:
        saved = self.without_gate - self.with_gate
        return (
            f"{self.checked:,} of {self.payments:,} payments went to a manual check. They all cost "
            f"€{self.with_gate:,.0f}, against €{self.without_gate:,.0f} with no gate: "
            f"€{abs(saved):,.0f} {'saved' if saved >= 0 else 'lost'}."
        )


class DecisionReader:
    """Reads the output topic, as whatever acts on the decisions would."""

    def __init__(self, servers: str, topic: str) -> None:
        self._consumer = Consumer({"bootstrap.servers": servers, "group.id": "till", "log_level": 3})
        partitions = self._consumer.list_topics(topic, TIMEOUT).topics[topic].partitions
        self._consumer.assign([TopicPartition(topic, at, OFFSET_BEGINNING) for at in partitions])

    def bill(self, first: int, losses: Floats) -> Bill:
        """For the payments with ids from `first` on, whose answers cost `losses`."""
        refused: dict[int, bool] = {}
        deadline = time.monotonic() + TIMEOUT
        while len(refused) < len(losses):
            if time.monotonic() > deadline:
                raise ConnectionError("The embedded broker does not hand back the decisions.")
            messages = (
                each.value() for each in self._consumer.consume(len(losses), 0.05) if not each.error()
            )
            records = (msgspec.json.decode(message or b"") for message in messages)
            refused |= {each["id"]: each["decision"] == "abstain" for each in records if each["id"] >= first}
        checked = np.array([refused[first + at] for at in range(len(losses))])
        with_gate = float(np.where(checked, MANUAL_CHECK, losses).sum())
        return Bill(len(losses), int(checked.sum()), with_gate, float(losses.sum()))

    def close(self) -> None:
        self._consumer.close()
