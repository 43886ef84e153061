"""The options of the commands that speak to Kafka."""

from collections.abc import Callable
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


@dataclass(frozen=True, kw_only=True)
class Reporting:
    """The port and the log, which all the streams of a process share, and the name of a single stream."""

    stream: str | None = None
    """The name of this stream in metrics and alerts. The group unless given."""
    metrics_host: str = "127.0.0.1"
    """The address of the metrics, the probes, the pages and POST /decide."""
    metrics_port: int = 9464
    """Their port; 0 takes any that is free."""
    decide_token_file: Path | None = None
    """A file with the bearer token that POST /decide then requires. Without it, DEMUR_DECIDE_TOKEN is used.
    Beyond loopback, one of them is needed."""
    show_values: bool = False
    """Put the data's categories into metric labels, and onto the pages for clients beyond loopback."""
    log_format: LogFormat = "text"
    """json writes one object a line."""


@dataclass(frozen=True, kw_only=True)
class TopicRange:
    """The stretch of a topic to fit on."""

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
    """What `run` takes for one stream, and so `check` too."""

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


ReadStreams = Annotated[Callable[[], dict[str, SidecarOptions]], Parameter(parse=False)]
"""Reads the command line, the variables and the file again, and gives each stream's options by its name."""
