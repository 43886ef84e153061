"""How the model is doing: estimated before outcomes come, and realised once they have."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Band(NamedTuple):
    """A figure and the range that it lies in, with two standard errors on each side."""

    value: float
    low: float
    high: float


class Harm(StrEnum):
    """Whether the stream as it is now costs more than the reference did."""

    HARMFUL = "harmful"
    """Outcomes, or else the estimate, put cost surely above its usual range."""
    UNKNOWN = "unknown"
    """Inputs have drifted, and too few outcomes have come since."""
    HARMLESS = "harmless"
    """There is no drift, or outcomes since it began put cost surely within its usual range."""


@dataclass(frozen=True, slots=True)
class Performance:
    """Figures over some events. Costs are per event, in units of the reference's mean cost."""

    events: int
    """How many events the figures cover."""
    figures: dict[str, Band]
    """By name: cost_without_gate and cost_with_gate; then accuracy, precision, recall and roc_auc for
    classes, or mae and rmse for numbers. One that these events cannot give is left out."""


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """What is known of a model whose prediction the reference holds."""

    mean_cost: float
    """Per event on the reference, in the user's own unit."""
    reference: Performance
    estimated: Performance
    """Over the latest window of events."""
    realised: Performance
    """Over the latest outcomes, as many as a window; without figures before the first."""
    added_costs: tuple[tuple[str, float], ...]
    """Each suspect feature and the cost per event that it adds over the latest window, dearest first."""
    usual_high_risk: float
    """The share of the reference's own rows that the gate would refuse as `high_risk`."""
    fallbacks: int
    """Events so far whose prediction or score could not be used, and which got the worst-case rule."""
    retrained: bool = False
    """Whether its scores have drifted while no input has. The gate then estimates costs without them."""
