"""Everything that metrics, the page and a summary show of a stream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from monitor.results import REASONS, Reason

if TYPE_CHECKING:
    from connectors.history import Entry
    from connectors.timeline import Span
    from monitor.drift import Alert
    from monitor.feedback.outcomes import OutcomeStatus
    from monitor.settings import Settings
    from monitor.status import FeatureStatus, Status

INVALID = REASONS.index(Reason.INVALID_EVENT)
HIGH_RISK = REASONS.index(Reason.HIGH_RISK)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A stream at one moment. Safe to read from any thread."""

    stream: str
    live: bool
    settings: Settings
    status: Status
    started: float
    """When the pipeline began to count, in seconds since the epoch."""
    categorical: frozenset[str] = frozenset()
    """The features whose values are text from the data."""
    outputs: frozenset[str] = frozenset()
    """The model's own prediction and score."""
    segment: str | None = None
    timed: bool = False
    """Whether the reference has a time column."""
    incidents: tuple[Entry, ...] = ()
    """Those that have ended, then those that are open."""
    was_harmful: bool = False
    """Whether the verdict has ever been harmful."""
    lingering: Entry | None = None
    """One that has ended, and whose harm still shows."""
    dropped_incidents: int = 0
    """How many more there were, which are no longer kept."""
    peaks: tuple[FeatureStatus, ...] = ()
    """Each feature that has had an incident, at the height of its drift, strongest first."""
    decisions: tuple[int, ...] = (0,) * len(REASONS)
    """A count for each of REASONS; the first is of accepted events."""
    recent: tuple[int, ...] = (0,) * len(REASONS)
    """The same over the latest events, without tombstones."""
    tombstones: int = 0
    """Decided as invalid, though they hold no inputs and are normal on a compacted topic."""
    over_capacity: int = 0
    alerts_fired: int = 0
    earlier_alerts: int = 0
    """Those fired by the processes before this one."""
    alerts: tuple[Alert, ...] = ()
    """The latest records, oldest first."""
    last_drift_time: float = 0.0
    """When the alert was last seen on, in seconds since the epoch; 0 if never."""
    timeline: tuple[Span, ...] = ()
    outcomes: OutcomeStatus | None = None

    @property
    def decided(self) -> int:
        return sum(self.decisions)

    @property
    def abstained(self) -> int:
        return sum(self.decisions[1:])

    @property
    def with_inputs(self) -> tuple[int, ...]:
        """`decisions` without tombstones."""
        return tuple(count - self.tombstones * (code == INVALID) for code, count in enumerate(self.decisions))

    @property
    def all_alerts(self) -> int:
        return self.earlier_alerts + self.alerts_fired

    @property
    def open_incidents(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.incidents if entry.is_open)

    def weight(self, entry: Entry) -> tuple[bool, float]:
        """For ordering incidents. An input comes before the model's outputs, which only follow from it."""
        return entry.incident.feature not in self.outputs, entry.incident.magnitude

    @property
    def usual_high_risk(self) -> float:
        return self.status.model.usual_high_risk if self.status.model else 0.0
