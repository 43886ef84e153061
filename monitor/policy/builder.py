"""From density ratios to a batch's decisions."""

from functools import cached_property

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.drift import Alert, Drift
from monitor.policy.draw import uniform
from monitor.policy.policy import Policy
from monitor.results import REASONS, Decisions, Estimates, Reason
from monitor.schema.events import Events
from monitor.views.views import Views

MAX_CAUSES = 3
"""Features named for an abstention that no single one explains."""
_OVER, _OUTSIDE, _INVALID, _HIGH_RISK = (REASONS.index(reason) for reason in Reason)


class DecisionBuilder:
    """Collects one batch's decisions, a stretch at a time, as the policy changes under it."""

    def __init__(
        self, events: Events, first_index: int, positions: Ints | None, views: Views, seed: int, d: float
    ) -> None:
        self.valid, self._first_index, self._positions = events.valid, first_index, positions
        self._views, self._seed = views, seed
        self.outside = views.support.outside(events)
        # Counting is the cheapest way to learn that a batch is all ordinary, as most are.
        size = len(events)
        self._ordinary = np.count_nonzero(events.valid) == size and not np.count_nonzero(self.outside)
        self.ratios, self.probability, self._minimax, self._d = np.ones((4, size))
        self._cause = np.zeros(size, np.intp)
        self._causes: dict[tuple[str, ...], int] = {(): 0}
        self._entered = 0
        self._times = events.times
        self._estimates: Estimates | None = None
        self._high_risk: Flags | None = None
        if d != 1:
            self._d[:] = d
        if not self._ordinary:
            refused = self.outside.any(axis=0) | ~events.valid
            self.ratios[refused], self.probability[refused], self._minimax[refused] = np.inf, 0, 0

    @cached_property
    def _rows(self) -> Ints:
        return np.flatnonzero(self.valid)

    def add(self, policy: Policy, drift: Drift, cells: Ints, scores: Floats) -> tuple[Ints, Floats | None]:
        """Weigh the next valid events, from their cells and witness scores.

        Returns their rows and, under a drift, the ratios that they would have inside the reference.
        """
        rows = self._rows[self._entered : self._entered + cells.shape[1]]
        self._entered += len(rows)
        if policy.is_idle:
            return rows, None
        self._ordinary, ratios = False, None
        if not policy.is_flat:
            ratios, sources = policy.weigh(cells, scores)
            self.ratios[rows] *= ratios
            names = [self._views.features[view] if view < len(self._views) else None for view in policy.views]
            causes = [
                (name,) if name in drift.features else drift.leading[:MAX_CAUSES] for name in (*names, None)
            ]
            self._cause[rows] = np.array([self._code(cause) for cause in causes])[sources]
        self.probability[rows], self._minimax[rows] = policy.accept_probabilities(self.ratios[rows])
        return rows, ratios

    def set_estimates(self, estimates: Estimates, inputs: list[str]) -> None:
        """`inputs` name the estimates' culprits."""
        self._estimates, self._inputs = estimates, inputs

    def overrule(self, rows: slice, probability: Floats, minimax: Floats, d: float, dear: Flags) -> None:
        """Put the rule for intervals in place of the worst-case one, for those rows that have an interval."""
        assert self._estimates is not None
        if self._high_risk is None:
            self._high_risk, self._ordinary = np.zeros(len(self.valid), bool), False
        known = self._estimates.stratum[rows] >= 0
        for values, new in ((self.probability, probability), (self._minimax, minimax), (self._d, d)):
            np.copyto(values[rows], new, where=known)
        # An event that has become no commoner can be refused only for what it is expected to cost.
        self._high_risk[rows] = known & (dear | (self.ratios[rows] <= 1))

    def set_threshold(self, d: float) -> None:
        """Note the threshold in force after the events entered so far."""
        if self._d[-1] != d:
            self._d[self._rows[self._entered - 1] + 1 :] = d

    def build(self, alerts: tuple[Alert, ...]) -> Decisions:
        accepted, size = self._minimax == 1, len(self.valid)
        reason, over_capacity = np.zeros(size, np.int8), np.zeros(size, bool)
        if not self._ordinary and len(doubtful := (~accepted).nonzero()[0]):
            positions = self._first_index + doubtful if self._positions is None else self._positions[doubtful]
            draws = uniform(self._seed, positions)
            accepted[doubtful] = draws < self.probability[doubtful]
            over_capacity[doubtful] = accepted[doubtful] & (draws >= self._minimax[doubtful])
            reason[:] = np.where(self.valid, np.where(self.outside.any(axis=0), _OUTSIDE, _OVER), _INVALID)
            if self._high_risk is not None:
                reason[self._high_risk] = _HIGH_RISK
                self._name_culprits(np.flatnonzero(self._high_risk & ~accepted))
            reason[accepted] = 0
            self._name_outside(np.flatnonzero(reason == _OUTSIDE))
        if not self._ordinary:
            self._cause[accepted] = 0
        return Decisions(
            self._first_index,
            accepted,
            self.probability,
            self.ratios,
            self._d,
            reason,
            self._cause,
            tuple(self._causes),
            over_capacity,
            alerts,
            self._estimates,
            self._times,
        )

    def _name_culprits(self, rows: Ints) -> None:
        assert self._estimates is not None
        if not len(rows):
            return
        culprits, which = np.unique(self._estimates.culprit[rows], return_inverse=True)
        codes = [self._code((self._inputs[at],) if at >= 0 else ()) for at in culprits.tolist()]
        self._cause[rows] = np.array(codes, np.intp)[which]

    def _name_outside(self, rows: Ints) -> None:
        if len(rows):
            packed = np.ascontiguousarray(np.packbits(self.outside[:, rows], axis=0).T)
            _, first, which = np.unique(
                packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True
            )
            names = self._views.support.features
            codes = [
                self._code(tuple(names[at] for at in np.flatnonzero(self.outside[:, row])))
                for row in rows[first]
            ]
            self._cause[rows] = np.array(codes)[which.ravel()]

    def _code(self, cause: tuple[str, ...]) -> int:
        return self._causes.setdefault(cause, len(self._causes))
