"""What a monitor says about drift: its latest finding, and alerts."""

from dataclasses import dataclass, field
from enum import StrEnum


class ChangeKind(StrEnum):
    """How a feature changed. All but `SHIFT` usually mean a broken pipeline."""

    MISSING = "missing"
    STUCK = "stuck"
    OUT_OF_RANGE = "out_of_range"
    NEW_VALUE = "new_value"
    JUMP = "jump"
    SHIFT = "shift"


@dataclass(frozen=True, slots=True)
class Change:
    """One kind of change in one feature."""

    feature: str
    kind: ChangeKind
    magnitude: float
    """A lower bound on the share of traffic that it affects."""
    age: int
    """Roughly how many events ago it began."""


@dataclass(frozen=True)
class Drift:
    """What the latest forecast found. By default, nothing."""

    magnitude: float = 0.0
    strength: float = 0.0
    """The strongest evidence, in units of the limit at which a view becomes active."""
    age: int = 0
    """In events."""
    features: dict[str, float] = field(default_factory=dict)
    """Those with evidence of their own, and their magnitudes, largest first."""
    leading: tuple[str, ...] = ()
    """The same features with broken ones first, or the suspects if there are none."""
    changes: tuple[Change, ...] = ()
    """At least one for each of `leading`, in its order. A suspect's is a `SHIFT`."""


class AlertState(StrEnum):
    """What an alert record announces."""

    FIRING = "firing"
    CHANGED = "changed"
    RESOLVED = "resolved"


@dataclass(frozen=True, slots=True)
class Incident:
    """One kind of change in one feature, from its start to its end. Times are seconds since the epoch."""

    feature: str
    kind: ChangeKind
    magnitude: float
    """The largest so far."""
    change: str
    """What changed, in words."""
    onset: int
    """Incidents that began together, as from one upstream fault, share this number."""
    began_index: int
    """The event at which it is estimated to have begun."""
    index: int
    """The event at which it was opened."""
    ended_index: int | None = None
    began_time: float | None = None
    time: float | None = None
    ended_time: float | None = None


@dataclass(frozen=True, slots=True)
class Alert:
    """One change in the drift alert."""

    index: int
    """The event at which it changed, counting from 0."""
    state: AlertState
    magnitude: float
    """A lower bound on the share of traffic that differs from the reference."""
    features: tuple[str, ...]
    """Broken ones first, then the largest."""
    began_index: int
    """The event at which the drift is estimated to have begun."""
    changes: tuple[str, ...] = ()
    """What changed, in words, for each of `features`."""
    segments: tuple[str, ...] = ()
    """The segments in which it changed, strongest first."""
    time: float | None = None
    """Event time at `index`, in seconds since the epoch."""
    began_time: float | None = None
    incidents: tuple[Incident, ...] = ()
    """Those open at `index`, oldest first."""
