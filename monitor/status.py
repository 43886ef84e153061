"""A frozen picture of a monitor, for metrics, the status page and reports."""

from dataclasses import dataclass

from monitor.drift import Alert, Incident
from monitor.performance import Harm, ModelStatus


@dataclass(frozen=True, slots=True)
class FeatureStatus:
    """One feature over the latest window, beside the reference."""

    name: str
    magnitude: float
    """A lower bound on the share of traffic that differs in this feature; 0 without evidence."""
    change: str
    """What changed, in words; empty without evidence."""
    muted: bool
    cells: tuple[str, ...]
    """A label for each of at most 24 cells, fixed by the reference: a range, a category, 'missing' ..."""
    reference_shares: tuple[float, ...]
    live_shares: tuple[float, ...]
    """Over the latest window; zeros before the first block."""
    missing_rate: float
    unseen_rate: float
    """The live share of new categories, or of numbers beyond the reference's range."""


@dataclass(frozen=True, slots=True)
class Status:
    """A monitor as it is now."""

    reference: str
    """The reference's id."""
    events: int
    """How many events have been observed, invalid ones included."""
    d: float
    worst_case_cost: float
    """The bound on cost per event under the policy in force; 1 without drift."""
    exposure: float
    """The audit of that bound: the largest accepted mass in any cell over its reference mass."""
    magnitude: float
    alert: Alert | None
    """The latest record of the alert that is on, or None."""
    c2st_accuracy: float | None
    """Balanced accuracy of the latest two-sample test; None before the first."""
    c2st_p_value: float | None
    features: tuple[FeatureStatus, ...]
    """Every feature, in the schema's order."""
    correlated_features: tuple[str, ...]
    """Features far more correlated from event to event than in the reference, which hid its order."""
    segment_magnitudes: tuple[tuple[str, float], ...] = ()
    harm: Harm = Harm.HARMLESS
    model: ModelStatus | None = None
    """None unless the reference holds the model's predictions."""
    incidents: tuple[Incident, ...] = ()
    """Those that are open, oldest first."""

    @property
    def drift_active(self) -> bool:
        return self.alert is not None
