"""What a monitor says about events: its decisions."""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.drift import Alert


class Reason(StrEnum):
    """Why an event was refused."""

    OVER_REPRESENTED = "over_represented"
    OUTSIDE_REFERENCE = "outside_reference"
    INVALID_EVENT = "invalid_event"
    HIGH_RISK = "high_risk"


REASONS: tuple[Reason | None, ...] = (None, *Reason)
"""What `Decisions.reason_code` indexes."""
INVALID = REASONS.index(Reason.INVALID_EVENT)


class Estimates(NamedTuple):
    """What the model's columns say of some events. Costs are in units of the reference's mean cost."""

    expected: Floats
    low: Floats
    high: Floats
    added: Floats
    """The part of the estimate that is put down to suspect values."""
    culprit: Any
    """The model's input that is most likely to blame for that, or -1."""
    stratum: Any
    """The group of like events whose estimates an outcome corrects. -1 where there is no estimate."""
    prior: Floats
    """The estimate before outcomes corrected it."""
    unit: Floats
    """The cost of a wrong class, or of an error of 1."""
    prediction: Floats
    """A number, or the code of a class."""
    confidence: Floats

    def take(self, rows: slice | Flags | Ints) -> "Estimates":
        return Estimates(*[each[rows] for each in self])


@dataclass(frozen=True, slots=True)
class Decision:
    """Whether the model should answer one event, and why."""

    index: int
    accepted: bool
    accept_probability: float
    density_ratio: float
    """Infinite outside the reference and for an invalid event."""
    d: float
    reason: Reason | None
    features: tuple[str, ...]
    over_capacity: bool
    """Accepted only because `max_abstain_rate` was used up."""
    alerts: tuple[Alert, ...]
    expected_cost: float = 1.0
    """Of the model's answer, in units of its mean cost on the reference. NaN for an invalid event."""
    cost_interval: tuple[float, float] = (0.0, np.inf)
    """Where the true expected cost is taken to lie."""


@dataclass(frozen=True, slots=True)
class Decisions:
    """The fields of `Decision`, as one array each. Index it or loop over it for single decisions."""

    first_index: int
    accepted: Flags
    accept_probability: Floats
    density_ratio: Floats
    d: Floats
    reason_code: Ints
    """Indexes `REASONS`."""
    cause_code: Ints
    """Indexes `causes`."""
    causes: tuple[tuple[str, ...], ...]
    """The distinct lists of features behind this batch's abstentions. The first is empty."""
    over_capacity: Flags
    alerts: tuple[Alert, ...]
    estimates: Estimates | None = None
    """None unless the reference holds the model's predictions and their costs."""
    times: Floats | None = None

    @property
    def expected_cost(self) -> Floats:
        known = 1.0 if self.estimates is None else self.estimates.expected
        return np.where(self.reason_code == INVALID, np.nan, known)

    def only(self, rows: slice) -> "Decisions":
        """Some consecutive decisions, without the alerts."""
        arrays = {
            f.name: value[rows]
            for f in fields(self)
            if isinstance(value := getattr(self, f.name), np.ndarray)
        }
        first = self.first_index + range(len(self))[rows].start
        estimates = self.estimates and self.estimates.take(rows)
        return replace(self, first_index=first, alerts=(), estimates=estimates, **arrays)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.accepted)

    def __getitem__(self, row: int) -> Decision:
        index = self.first_index + range(len(self))[row]
        reason = self.reason_code.item(row)
        expected, low, high = (
            (1.0, 0.0, np.inf) if self.estimates is None else (each.item(row) for each in self.estimates[:3])
        )
        return Decision(
            index,
            self.accepted.item(row),
            self.accept_probability.item(row),
            self.density_ratio.item(row),
            self.d.item(row),
            REASONS[reason],
            self.causes[self.cause_code.item(row)],
            self.over_capacity.item(row),
            tuple(alert for alert in self.alerts if alert.index == index),
            np.nan if reason == INVALID else expected,
            (low, high),
        )
