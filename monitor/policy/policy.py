"""The policy in force between two forecasts: each event's density ratio, and the threshold d."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.forecast import Forecast
from monitor.policy.minimax import accept_probability, solve_threshold, threshold_for_rate, worst_case_cost
from monitor.settings import Settings
from monitor.views.cells import CELLS, cell_totals, flat_cells


@dataclass(frozen=True)
class Policy:
    """By default, that of a quiet stream: w = d = 1."""

    views: Ints = field(default_factory=lambda: np.empty(0, int))
    """The views whose ratios are enforced."""
    ratios: Floats = field(default_factory=lambda: np.empty((0, CELLS)))
    uses_witness: bool = False
    d: float = 1.0
    """The minimax threshold."""
    raised_d: float = 1.0
    """The threshold in force: d, or more where abstentions would exceed `max_abstain_rate`."""
    ceiling: float = np.inf
    """What an unbounded ratio counts as, while not even those events can all be refused."""
    cost: float = 1.0

    @property
    def is_flat(self) -> bool:
        """Whether w is 1 everywhere inside the reference."""
        return not (self.uses_witness or len(self.views))

    @cached_property
    def is_idle(self) -> bool:
        """Whether it accepts exactly what is inside the reference."""
        return self.is_flat and self.raised_d == 1

    def weigh(self, cells: Ints, scores: Floats) -> tuple[Floats, Ints]:
        """Each event's w, the largest of its ratios, and which of `views`, or else the witness, gave it."""
        ratios = self.ratios.take(flat_cells(cells[self.views]))
        if self.uses_witness:
            ratios = np.concatenate([ratios, np.exp(scores)[None]])
        return ratios.max(axis=0), ratios.argmax(axis=0)

    def accept_probabilities(self, ratios: Floats) -> tuple[Floats, Floats]:
        """Under the threshold in force, and under the minimax one."""
        minimax = accept_probability(ratios, self.d)
        if self.raised_d == self.d:
            return minimax, minimax
        return accept_probability(np.minimum(ratios, self.ceiling), self.raised_d), minimax


def choose_policy(
    forecast: Forecast,
    gating: Flags,
    cells: Ints,
    scores: Floats | None,
    outside: Flags,
    settings: Settings,
    ceiling: float,
) -> Policy:
    """Re-solve d on the rolling window, whose events have `cells` and witness `scores`.

    Each active view vouches for one aspect of the drift, so without a witness w is their largest ratio.
    A witness sees all aspects at once and wastes fewer abstentions; a view then keeps only the cells where
    the witness alone would let through more than d times the reference's mass.
    """
    policy, ratios = Policy(), np.where(outside, np.inf, 1.0)
    active = np.flatnonzero(forecast.active)
    views = active[np.append(gating, True)[active]]  # the witness's own view may follow the others
    if len(views) or scores is not None:
        table = forecast.ratios[views].astype(float)
        if scores is not None:
            alone = ratios * np.exp(scores)
            d = solve_threshold(alone, settings.abstain_cost)
            weights = accept_probability(alone, d), np.ones(len(alone))
            passed, seen = (cell_totals(cells[views], each) for each in weights)
            table *= forecast.least_ratios[views] * passed / seen.clip(1) > d
            views, table = views[table.any(axis=1)], table[table.any(axis=1)]
        policy = Policy(views, table, scores is not None)
        ratios = ratios * policy.weigh(cells, ratios if scores is None else scores)[0]
        policy = replace(policy, d=solve_threshold(ratios, settings.abstain_cost))
    raised = policy.d
    if settings.max_abstain_rate < 1 - accept_probability(ratios, raised).mean():
        if outside.mean() >= settings.max_abstain_rate:
            policy, ratios = replace(policy, ceiling=ceiling), np.minimum(ratios, ceiling)
        raised = max(threshold_for_rate(ratios, settings.max_abstain_rate), raised)
    return replace(policy, raised_d=raised, cost=worst_case_cost(ratios, raised, settings.abstain_cost))
