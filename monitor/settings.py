"""A monitor's settings, checked once."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from monitor.errors import InputError

Gate = Literal["expected-cost", "worst-case"]
Classifier = Literal["trees", "logistic"]

BLOCK = 32
"""Events are counted in blocks of this many, so that results do not depend on batching."""
MIN_WINDOW = 8 * BLOCK
MAX_HORIZON = 2**18


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a monitor is told besides its reference."""

    abstain_cost: float = 10.0
    """What one abstention costs, in units of the model's mean cost per event on the reference."""
    gate: Gate = "expected-cost"
    """worst-case decides without what the reference knows of the model, and only reports the estimates."""
    tolerance: float = 0.03
    """The share of traffic that may differ from the reference without an alert."""
    window: int = 1024
    """Events in the two-sample test, rounded down to a multiple of 32."""
    horizon: int = 8192
    """Events that the density estimates remember."""
    classifier: Classifier = "trees"
    """The classifier of the two-sample test."""
    seed: int = 0
    """Seeds the accept draw."""
    max_abstain_rate: float = 1.0
    """The share of events that reviewers can take. Beyond it, the least risky are let through."""
    mute: tuple[str, ...] = ()
    """Features with a known, accepted drift, to leave out of the gate and the test."""
    allow: tuple[str, ...] = ()
    """COLUMN=VALUE: a new category to treat as normal. The rest stays watched. May be repeated."""

    def __post_init__(self) -> None:
        if not 1 < self.abstain_cost < math.inf:
            raise InputError(
                f"abstain_cost must be a finite number above 1, not {self.abstain_cost}: the model costs 1 "
                "per event on the reference, so at 1 or less it is cheapest to abstain on everything."
            )
        if not 0 <= self.tolerance < 1:
            raise InputError(f"tolerance is a share of traffic, from 0 to below 1, not {self.tolerance}.")
        if not MIN_WINDOW <= self.window <= self.horizon <= MAX_HORIZON:
            raise InputError(
                f"window ({self.window}) must be at least {MIN_WINDOW}, and horizon ({self.horizon}) "
                f"between the window and {MAX_HORIZON}."
            )
        for name in ("mute", "allow"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        for name in ("window", "horizon"):
            object.__setattr__(self, name, int(getattr(self, name)) // BLOCK * BLOCK)
        if self.classifier not in get_args(Classifier):
            raise InputError(f"classifier must be 'trees' or 'logistic', not {self.classifier!r}.")
        if self.gate not in get_args(Gate):
            raise InputError(f"gate must be 'expected-cost' or 'worst-case', not {self.gate!r}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        if not 0 < self.max_abstain_rate <= 1:
            raise InputError(f"max_abstain_rate is a share above 0 and up to 1, not {self.max_abstain_rate}.")
