"""What a monitor says about events: its decisions."""

from dataclasses import dataclass
from enum import StrEnum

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


@dataclass(frozen=True, slots=True)
class Decision:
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

    def __len__(self) -> int:
        return len(self.accepted)

    def __getitem__(self, row: int) -> Decision:
        index = self.first_index + range(len(self))[row]
        return Decision(
            index,
            self.accepted.item(row),
            self.accept_probability.item(row),
            self.density_ratio.item(row),
            self.d.item(row),
            REASONS[self.reason_code.item(row)],
            self.causes[self.cause_code.item(row)],
            self.over_capacity.item(row),
            tuple(alert for alert in self.alerts if alert.index == index),
        )
