"""The minimax rule for events with cost intervals, solved on a window and held to the reviewers' capacity."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.gate.estimate import MARGIN
from monitor.policy.minimax import accept_within, solve_threshold, worst_case_cost
from monitor.results import Estimates


@dataclass(frozen=True)
class Rule:
    """What is in force until d is solved again."""

    abstain_cost: float
    d: float
    cost: float
    """The bound on cost per event."""
    cut: float = 0.0
    """Refusals of events that are expected to cost less than this are over capacity, and are not made."""
    at_cut: float = 1.0
    """The share of those at exactly that cost which are made."""

    @staticmethod
    def solve(estimates: Estimates, ratios: Floats, abstain_cost: float, capacity: float) -> "Rule":
        """`capacity` is the share of these events that may be refused."""
        k, interval = abstain_cost, (estimates.low, estimates.high)
        d = solve_threshold(ratios, k, *interval, MARGIN)
        rule = Rule(k, d, worst_case_cost(ratios, d, k, *interval, MARGIN))
        if capacity >= 1:
            return rule
        refusals = 1 - rule.accept_probabilities(estimates, ratios)[1]
        costs, group = np.unique(estimates.expected, return_inverse=True)
        each = np.bincount(group, refusals)
        room = capacity * len(ratios) - (each.sum() - each.cumsum())
        if room[0] >= each[0]:
            return rule
        at = int(np.argmax(room >= 0))
        rule = Rule(k, d, rule.cost, float(costs[at]), float(min(room[at] / max(each[at], 1e-9), 1)))
        released = np.subtract(*rule.accept_probabilities(estimates, ratios))
        return Rule(
            k, d, rule.cost + float(np.mean(released * (estimates.high - k).clip(0))), rule.cut, rule.at_cut
        )

    def accept_probabilities(self, estimates: Estimates, ratios: Floats) -> tuple[Floats, Floats]:
        """Within capacity, and by the minimax rule alone."""
        minimax = accept_within(ratios, self.d, self.abstain_cost, estimates.low, estimates.high)
        if not self.cut:
            return minimax, minimax
        made = np.where(estimates.expected == self.cut, self.at_cut, estimates.expected > self.cut)
        return 1 - (1 - minimax) * made, minimax
