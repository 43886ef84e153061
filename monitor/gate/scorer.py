"""A monitor's policy at one moment, which decides on events without learning from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from monitor.arrays import Floats, Ints
from monitor.drift import Drift
from monitor.gate.cost_gate import Pricing
from monitor.gate.intake import Batch, Intake
from monitor.gate.suspects import Suspects
from monitor.policy.policy import Policy
from monitor.results import Decisions
from monitor.schema.events import Events
from monitor.views.views import Encoded


@dataclass(frozen=True)
class Scorer:
    """From `Monitor.scorer`. It never changes, so another thread may use it while the monitor learns."""

    intake: Intake
    next_index: int
    policy: Policy
    drift: Drift
    witness: Callable[[Encoded], tuple[Ints, Floats]]
    suspects: Suspects
    pricing: Pricing | None

    @property
    def reference_id(self) -> str:
        return self.intake.reference_id

    def score(
        self, batch: Any, positions: ArrayLike | None = None, timestamps: ArrayLike | None = None
    ) -> Decisions:
        """As `Monitor.score`."""
        prepared = self.intake.prepare(batch, timestamps, self.next_index)
        prepared.begin(positions, self.policy.raised_d)
        events = prepared.events
        self.weigh(prepared, events if events.valid.all() else events[events.valid])
        if self.pricing is not None:
            estimates = self.pricing.estimate(prepared)
            self.pricing.decide(estimates, prepared.builder, slice(None))
        return prepared.builder.build(())

    def weigh(self, batch: Batch, valid: Events) -> None:
        """Give the next `valid` events of a batch their density ratios."""
        if (not self.policy.is_idle or self.suspects.stale_scores) and len(valid):
            scored = self.witness(self.intake.views.encode(valid))
            batch.add(self.policy, self.drift, self.suspects, *scored)
