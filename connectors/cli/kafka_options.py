"""The options of the commands that speak to Kafka."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from connectors.cli.options import (
    DEFAULT_COLUMNS,
    DEFAULT_DIALECT,
    DEFAULT_SETTINGS,
    ColumnOptions,
    ConfigFile,
    DialectOptions,
    MonitorOptions,
)
from connectors.codecs.encoding import JSON, Encoding
from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from connectors.logs import LogFormat
from monitor.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Reporting:
    stream: str | None = None
    """The name of this stream in metrics and alerts. The group unless given."""
    metrics_host: str = "127.0.0.1"
    """The address of the metrics, the probes and the status page."""
    metrics_port: int = 9464
    """Their port; 0 takes any that is free."""
    log_format: LogFormat = "text"
    """json writes one object a line."""


@dataclass(frozen=True, kw_only=True)
class TopicRange:
    topic: str | None = None
    """Fit on this topic's events, in place of a table."""
    since: str | None = None
    """The start of the range: a time, such as 2026-03-01T12:00Z, or an age, such as 7d."""
    until: str | None = None
    """Its end, likewise."""
    group: str = "demur-fit"
    """A group that this client may read, where ACLs ask for one. Nothing is committed to it."""


NO_TOPIC = TopicRange()

OptionalConnection = Annotated[Connection | None, Parameter(name="*", group="Kafka")]
EncodingOptions = Annotated[Encoding, Parameter(name="*", group="Encoding")]
TopicRangeOptions = Annotated[TopicRange, Parameter(name="*", group="From a topic")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SidecarOptions:
    """What `run` takes, and so `check` too."""

    reference: Path
    """A file from `demur fit`, or a table to fit now."""
    job: Annotated[Job, Parameter(name="*", group="Topics")]
    connection: Annotated[Connection, Parameter(name="*", group="Kafka")]
    encoding: EncodingOptions = JSON
    reporting: Annotated[Reporting, Parameter(name="*", group="Reporting")] = Reporting()
    settings: MonitorOptions = DEFAULT_SETTINGS
    columns: ColumnOptions = DEFAULT_COLUMNS
    dialect: DialectOptions = DEFAULT_DIALECT
    config: ConfigFile = None

    def __post_init__(self) -> None:
        # By identity: a cost that was given is a new object, even where it equals the default.
        if self.job.routes and self.settings.abstain_cost is DEFAULT_SETTINGS.abstain_cost:
            raise InputError(
                "Routing acts on traffic, so give --abstain-cost: what one abstention costs, as a multiple "
                "of the model's mean cost per event."
            )
