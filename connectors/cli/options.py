"""The options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from monitor.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ColumnTypes:
    ignore: tuple[str, ...] = ()
    """A column to leave out, such as the label. May be repeated."""
    categorical: tuple[str, ...] = ()
    """A column to treat as categories, though it holds numbers. May be repeated."""
    numeric: tuple[str, ...] = ()
    """A column to treat as numbers. May be repeated."""
    time: str | None = None
    """The column of event times. Without it, rows are taken to be in time order."""


@dataclass(frozen=True, kw_only=True)
class Columns(ColumnTypes):
    segment: str | None = None
    """A column such as a region, or `hour` or `weekday` of the event time, whose mix may change freely."""


DEFAULT_TYPES = ColumnTypes()
DEFAULT_COLUMNS = Columns()
DEFAULT_SETTINGS = Settings()

TypeOptions = Annotated[ColumnTypes, Parameter(name="*", group="Columns")]
ColumnOptions = Annotated[Columns, Parameter(name="*", group="Columns")]
MonitorOptions = Annotated[Settings, Parameter(name="*", group="Monitor")]
ConfigFile = Annotated[Path | None, Parameter(help="A TOML file whose keys are these options' names.")]
FailOnDrift = Annotated[bool, Parameter(help="Exit with status 3 if there is drift.")]
