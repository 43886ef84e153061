"""The options of the commands that read tables and decide events."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from monitor.errors import InputError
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


@dataclass(frozen=True, kw_only=True)
class Dialect:
    delimiter: str | None = None
    """The character between fields, or 'tab'. By default a comma, semicolon, tab or bar is recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers have commas in them. The other mark then groups thousands."""


DEFAULT_DIALECT = Dialect()

DialectOptions = Annotated[Dialect, Parameter(name="*", group="Files")]


@dataclass(frozen=True, kw_only=True)
class Feedback:
    cost: str | None = None
    """The column of what the model's answer to each event really cost. It may have gaps."""
    mean_cost: float | None = None
    """The model's mean cost per event on the reference, in the unit of the real costs."""
    review: Path | None = None
    """Write the abstained events most worth labelling here: .csv, .tsv or .jsonl."""
    review_rows: int = 200
    """At most this many."""

    def __post_init__(self) -> None:
        if self.mean_cost is not None and self.cost is None:
            raise InputError("--mean-cost scales real costs, so name their column with --cost.")


NO_FEEDBACK = Feedback()
FeedbackOptions = Annotated[Feedback, Parameter(name="*", group="Outcomes and review")]
