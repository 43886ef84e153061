"""What the options ask for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from connectors.codecs.encoding import Encoding
from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from monitor import Reference
from monitor.settings import Settings


@dataclass(frozen=True)
class Wiring:
    """The part of a stream's options that only new clients can change."""

    connection: Connection
    job: Job
    encoding: Encoding


@dataclass(frozen=True)
class StreamPlan:
    """One stream's options."""

    wiring: Wiring
    settings: Settings
    reference_path: Path
    reading: object
    """How a table at that path is read and fitted. It is only compared."""
    open_reference: Callable[[], Reference] = field(compare=False)
