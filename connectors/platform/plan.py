"""What the options ask for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from connectors.codecs.encoding import Encoding
from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from monitor import Reference
from monitor.settings import Settings

SHARED_PREFETCH_KB, LEAST_PREFETCH_KB = 4096, 512
"""What confluent's readers may fetch ahead: all streams together, and each at least."""


@dataclass(frozen=True)
class Wiring:
    """The part of a stream's options that only new clients can change."""

    connection: Connection
    job: Job
    encoding: Encoding

    def connection_among(self, streams: int) -> Connection:
        """With its share of the prefetch, since after an outage all streams have a backlog at once."""
        if streams == 1 or self.connection.client != "confluent":
            return self.connection
        share = f"queued.max.messages.kbytes={max(SHARED_PREFETCH_KB // streams, LEAST_PREFETCH_KB)}"
        # First, so that the user's own value wins.
        return replace(self.connection, kafka_property=(share, *self.connection.kafka_property))


@dataclass(frozen=True)
class StreamPlan:
    """One stream's options."""

    wiring: Wiring
    settings: Settings
    reference_path: Path
    reading: object
    """How a table at that path is read and fitted. It is only compared."""
    open_reference: Callable[[], Reference] = field(compare=False)
