"""confluent-kafka behind the batch interface."""

from connectors.kafka.confluent.admin import Admin
from connectors.kafka.confluent.consumer import Consumer
from connectors.kafka.confluent.producer import Producer

__all__ = ["Admin", "Consumer", "Producer"]
