"""confluent-kafka behind the batch interface."""

from connectors.kafka.clients.confluent.admin import Admin
from connectors.kafka.clients.confluent.consumer import Consumer
from connectors.kafka.clients.confluent.producer import Producer

__all__ = ["Admin", "Consumer", "Producer"]
