"""kafka-python, the pure Python client, behind the batch interface."""

from connectors.kafka.clients.kafka_python.admin import Admin
from connectors.kafka.clients.kafka_python.consumer import Consumer
from connectors.kafka.clients.kafka_python.patches import patch_library
from connectors.kafka.clients.kafka_python.producer import Producer

__all__ = ["Admin", "Consumer", "Producer"]

patch_library()
