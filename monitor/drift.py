"""What a review of the forecast found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Drift:
    """By default, nothing."""

    magnitude: float = 0.0
    strength: float = 0.0
    """The strongest evidence, in units of the limit at which a view becomes active."""
    age: int = 0
    """In events."""
    features: dict[str, float] = field(default_factory=dict)
    """Those with evidence of their own, and their magnitudes, largest first."""
    leading: tuple[str, ...] = ()
    """The same features, or the suspects if there are none."""
