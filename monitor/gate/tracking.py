"""Keeping the suspects up to date as the learner's forecast changes."""

from functools import cached_property

from monitor.gate.lookup import Lookup, ReferenceCosts
from monitor.gate.suspects import Suspects
from monitor.reference.calibration import Calibration
from monitor.risk.cost_model import CostModel
from monitor.schema.events import Events
from monitor.settings import BLOCK
from monitor.stream.learner import Learner
from monitor.views.views import Encoded


class SuspectTracker:
    """Reads the learner after each of its steps. Without a cost model there are never any suspects."""

    def __init__(self, calibration: Calibration, sample: Events, model: CostModel | None) -> None:
        self._calibration, self._sample = calibration, sample
        self._costs = None if model is None else ReferenceCosts(model)
        self._score = None if model is None else model.outputs.columns.score
        self._looked_up, self._with_witness = 0, False
        self.suspects = Suspects()

    def update(self, learner: Learner) -> None:
        """Call when its policy has changed."""
        if self._costs is None:
            return
        policy, lookup = learner.policy, self.suspects.lookup
        # The ratios settle as a drift ages, and scoring the reference's rows is dear.
        stale = (learner.blocks - self._looked_up) * BLOCK >= learner.drift.age / 2
        if policy.is_flat:
            lookup = Lookup()
        elif stale or policy.uses_witness != self._with_witness:
            lookup = self._costs.look_up(policy.weigh(*learner.score(self._encoded))[0])
            self._looked_up, self._with_witness = learner.blocks, policy.uses_witness
        self.suspects = Suspects.of(
            self._calibration.views, learner.detector.forecast, learner.drift, lookup, self._score
        )

    @cached_property
    def _encoded(self) -> Encoded:
        assert self._costs is not None
        rows, _ = self._calibration.segments.apply(self._sample[self._costs.rows])
        return self._calibration.views.encode(rows)
