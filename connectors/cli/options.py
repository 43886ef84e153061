"""The options of the commands that read tables and decide events."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from monitor.errors import InputError
from monitor.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ColumnTypes:
    """How a table's columns are read."""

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
    """The keywords of `Reference.fit`."""

    segment: str | None = None
    """A column such as a region, or `hour` or `weekday` of the event time, whose mix may change freely."""
    prediction: str | None = None
    """The model's answer: a class or a number. Live events carry it too."""
    score: str | None = None
    """Its probability: of the predicted class, of the positive one, or a list with one for each class."""
    score_of: str | None = None
    """What the score is the probability of, where the predictions do not show it: `predicted`, or a class."""
    label: str | None = None
    """The right answer. An answer then costs 1 if it is a wrong class, or its absolute error."""
    cost: str | None = None
    """Any other cost of the answer, in place of that."""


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
    """How a delimited file is read."""

    delimiter: str | None = None
    """The character between fields, or 'tab'. By default a comma, semicolon, tab or bar is recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers have commas in them. The other mark then groups thousands."""


DEFAULT_DIALECT = Dialect()

DialectOptions = Annotated[Dialect, Parameter(name="*", group="Files")]


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """What `replay` does with outcomes, and what it picks to label."""

    outcome_delay: str | None = None
    """Let the gate learn each label or cost this much later: 1000 events, or a duration such as 6h."""
    mean_cost: float | None = None
    """The model's mean cost per event on the reference, in the unit of --cost, if the reference lacks it."""
    review: Path | None = None
    """Write the events most worth labelling here: .csv, .tsv or .jsonl."""
    review_rows: int = 200
    """At most this many."""

    def __post_init__(self) -> None:
        if self.mean_cost is not None and not 0 < self.mean_cost < math.inf:
            raise InputError(f"--mean-cost must be a finite number above 0, not {self.mean_cost}.")


NO_FEEDBACK = Feedback()
FeedbackOptions = Annotated[Feedback, Parameter(name="*", group="Outcomes and review")]
