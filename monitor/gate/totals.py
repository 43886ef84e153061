"""A model's figures over a whole stream, where a status has them over the latest window."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Floats
from monitor.gate.cost_gate import CostGate
from monitor.performance import ModelStatus
from monitor.results import INVALID, Decisions
from monitor.risk.figures import Tally


class Totals:
    """Adds up decisions and their outcomes, in bounded memory."""

    def __init__(self, gate: CostGate) -> None:
        self._gate, self._events = gate, 0
        self._tallies: list[Tally] = []
        """Realised, then estimated."""
        self._added: Floats = np.zeros(len(gate.model.inputs.features))

    def add(self, decisions: Decisions, labels: Floats, costs: Floats) -> None:
        """NaN is an unknown outcome. Costs are in units of the mean."""
        assert decisions.estimates is not None
        scorecard, valid = self._gate.scorecard, decisions.reason_code != INVALID
        estimates, accepted, costs = decisions.estimates.take(valid), decisions.accepted[valid], costs[valid]
        gated = np.where(accepted | np.isnan(costs), costs, scorecard.abstain_cost)
        tallies = [
            scorecard.realised(estimates.prediction, estimates.confidence, labels[valid], costs, gated),
            *scorecard.estimated(estimates, accepted.astype(float)),
        ]
        self._tallies = [a + b for a, b in zip(self._tallies, tallies, strict=False)] or tallies
        self._added += self._gate.added_costs(estimates)
        self._events += len(costs)

    def status(self, latest: ModelStatus) -> ModelStatus:
        if not self._events:
            return latest
        performance, (realised, *estimated) = self._gate.scorecard.performance, self._tallies
        added = self._gate.ranked(self._added / self._events)
        return replace(
            latest, estimated=performance(*estimated), realised=performance(realised), added_costs=added
        )
