"""The options of `replay` for outcomes and for what to label next."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from monitor.errors import InputError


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
