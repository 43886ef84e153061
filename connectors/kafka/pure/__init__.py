"""kafka-python, the pure Python client, behind the batch interface."""

from connectors.kafka.pure.admin import Admin
from connectors.kafka.pure.consumer import Consumer
from connectors.kafka.pure.mends import mend
from connectors.kafka.pure.producer import Producer

__all__ = ["Admin", "Consumer", "Producer"]

mend()
