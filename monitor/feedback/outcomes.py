"""What decided events really cost: the one sign of a change in the right answer for the same input."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Flags, Floats
from monitor.drift import AlertState
from monitor.errors import InputError
from monitor.feedback.corrections import CorrectionLearner, Corrections
from monitor.feedback.cost_alarm import CostAlarm, CostAlert
from monitor.feedback.costs import Screen, cost_per_event, costs_of, read_outcomes
from monitor.feedback.matching import Matcher, Rows, decided_rows, keys_of
from monitor.feedback.recent import RecentOutcomes
from monitor.results import INVALID, Decisions
from monitor.risk.cost_model import CostModel
from monitor.schema.columns import objects
from monitor.schema.values import BLANKS
from monitor.settings import Settings

REMEMBERED = 2**21
"""Decisions, and as many outcomes. docs/outcomes.md gives the memory that they take."""
KEPT_ALERTS = 50
MOST_WEIGHT = 5.0
"""Where only accepted events get an outcome, one stands for at most so many like it."""


@dataclass(frozen=True, slots=True)
class OutcomeStatus:
    """Costs are in units of the stated mean cost, and NaN until there are enough outcomes."""

    accepted_cost: float
    """The mean per accepted event, since ADWIN last saw it change."""
    realised_cost: float
    """Per event, each abstention at `abstain_cost`: what `Status.worst_case_cost` bounds."""
    alert_active: bool
    alerts_fired: int
    alerts: tuple[CostAlert, ...]
    """The latest, oldest first."""
    counted: int
    """Outcomes of accepted events."""
    abstained: int
    """Outcomes of refused events. They teach the gate, but are no part of the accepted cost."""
    repeated: int
    unmatched: int
    """Outcomes that came with no decision to match. One is still counted if its decision follows."""
    invalid: int
    cost_without_gate: float = math.nan
    """The mean of the latest outcomes, if refused events have them too."""


class Outcomes:
    """Joins outcomes to decisions, in whichever order they come. The first of each, per id, is the one kept.

    `mean_cost` is the model's mean cost per event on the reference, in the outcomes' own unit. With a
    `model`, an outcome may be a label, and corrects the estimates of events like its own.

    >>> amounts = {"amount": np.random.default_rng(0).normal(40, 5, 2000)}
    >>> gate = Monitor(Reference.fit(amounts))
    >>> outcomes = Outcomes(gate.settings, mean_cost=2)
    >>> outcomes.expect(range(2000), gate.decide(amounts))
    ()
    >>> [alert.state.value for alert in outcomes.record(range(100), [6] * 100)]
    ['firing']
    """

    def __init__(
        self,
        settings: Settings,
        mean_cost: float,
        remembered: int = REMEMBERED,
        model: CostModel | None = None,
    ) -> None:
        if not 0 < mean_cost < math.inf:
            raise InputError(f"The mean cost must be a finite number above 0, not {mean_cost}.")
        self.mean_cost, self.model, self._settings = mean_cost, model, settings
        self.teaches = True
        """False keeps outcomes from the gate, so that they are only reported."""
        self.recent = RecentOutcomes(settings.window, settings.abstain_cost)
        self._matcher = Matcher(remembered)
        self._learner, self._alarm = CorrectionLearner(), CostAlarm()
        self._screen = Screen(model, settings.window)
        self._alerts: deque[CostAlert] = deque(maxlen=KEPT_ALERTS)
        self._refusals: Flags = np.empty(0, bool)
        self._fired = self._abstained = self._repeated = self._unmatched = self._invalid = 0

    @property
    def corrections(self) -> Corrections:
        return self._learner.corrections

    def expect(
        self, ids: ArrayLike, decisions: Decisions, among: Flags | None = None
    ) -> tuple[CostAlert, ...]:
        """Remember the decisions on the events with these ids, or only those `among` them."""
        keys, rows = keys_of(ids, len(decisions), "decisions"), slice(None) if among is None else among
        return self.remember(keys[rows], self.note(decisions, rows))

    def record(
        self,
        ids: ArrayLike,
        costs: ArrayLike | None = None,
        accepted: ArrayLike | None = None,
        labels: Any = None,
    ) -> tuple[CostAlert, ...]:
        """Count outcomes. Those that say whether they were `accepted` (None if not) need no `expect`."""
        outcomes = read_outcomes(costs, labels, self.mean_cost, self.model)
        keys, usable = keys_of(ids, len(outcomes), "outcomes"), _has_any(outcomes)
        self._invalid += int(np.count_nonzero(~usable))
        alerts: tuple[CostAlert, ...] = ()
        if accepted is not None:
            told = np.asarray(accepted, float)
            rows = usable & ~np.isnan(told)
            decided = decided_rows(int(rows.sum()))
            decided["accepted"] = told[rows] == 1
            alerts = self.remember(keys[rows], decided)
        decided, outcomes, new = self._matcher.add_outcomes(keys[usable], outcomes[usable])
        self._repeated += int(np.count_nonzero(usable)) - new
        self._unmatched += new - len(decided)
        return alerts + self.count(decided, outcomes)

    def add(
        self, decisions: Decisions, costs: ArrayLike | None = None, labels: Any = None
    ) -> tuple[CostAlert, ...]:
        """Where outcomes are at hand with the decisions, and so need no ids. NaN is a missing outcome."""
        outcomes = self.read(len(decisions), costs, labels)
        return self.count(self.note(decisions), outcomes)

    def status(self) -> OutcomeStatus:
        # Abstentions seldom have outcomes, so their share comes from the decisions.
        alarm = self._alarm
        return OutcomeStatus(
            alarm.cost,
            cost_per_event(alarm.cost, self._abstention, self._settings.abstain_cost),
            alarm.is_on,
            self._fired,
            tuple(self._alerts),
            alarm.outcomes,
            self._abstained,
            self._repeated,
            self._unmatched,
            self._invalid,
            self.recent.cost_without_gate,
        )

    def read(self, decisions: int, costs: ArrayLike | None, labels: Any) -> Rows:
        """One outcome for each of so many decisions, for `count`."""
        outcomes = read_outcomes(costs, labels, self.mean_cost, self.model)
        if len(outcomes) != decisions:
            raise InputError(f"There are {decisions} decisions but {len(outcomes)} outcomes.")
        unusable = np.flatnonzero(~_has_any(outcomes))
        given = (
            np.zeros(len(unusable), bool) if costs is None else ~np.isnan(np.asarray(costs, float)[unusable])
        )
        if labels is not None and len(unusable):
            given |= [str(label).strip() not in BLANKS for label in objects(list(labels))[unusable]]
        self._invalid += int(np.count_nonzero(given))
        return outcomes

    def note(self, decisions: Decisions, rows: Flags | slice = slice(None)) -> Rows:
        """Take note of new decisions. Returns what `remember` and `count` need of them."""
        reasons = decisions.reason_code[rows]
        refusals = reasons[reasons != INVALID] != 0
        self._refusals = np.append(self._refusals, refusals)[-self._settings.window :]
        self._learner.wait(len(reasons))
        decided = decided_rows(len(decisions))
        decided["accepted"], decided["accept_probability"] = decisions.accepted, decisions.accept_probability
        decided["abstention"] = refusals.mean() if len(refusals) else 0
        index = decisions.first_index + np.arange(len(decisions))
        decided["stamp"] = index if decisions.times is None else decisions.times
        for name in ("stratum", "prior", "unit", "prediction", "confidence") if decisions.estimates else ():
            decided[name] = getattr(decisions.estimates, name)
        return decided[rows]

    def remember(self, keys: Any, decided: Rows) -> tuple[CostAlert, ...]:
        """`expect` for decisions as rows, such as those of an earlier process."""
        return self.count(*self._matcher.add_decisions(keys, decided))

    def count(self, decided: Rows, outcomes: Rows) -> tuple[CostAlert, ...]:
        """Learn from outcomes that are joined to their decisions."""
        given = _has_any(outcomes)
        # A label has a cost only beside this reference's estimate, which another's decision lacks.
        priced = ~np.isnan(outcomes["cost"]) | ~np.isnan(decided["unit"])
        self._unmatched += int(np.count_nonzero(given & ~priced))
        decided, outcomes = decided[given & priced], outcomes[given & priced]
        costs, plausible = self._screen.apply(costs_of(decided, outcomes, self.model), decided, outcomes)
        self._invalid += int(np.count_nonzero(np.isnan(costs)))
        if not (known := ~np.isnan(costs)).any():
            return ()
        decided, costs, plausible = decided[known], costs[known], plausible[known]
        self.recent.add(decided, costs, plausible, outcomes["label"][known])
        if self.teaches:
            self._teach(decided, plausible)
        self._abstained += int(np.count_nonzero(~decided["accepted"]))
        alerts = self._alarm.update(costs[decided["accepted"]])
        self._alerts.extend(alerts)
        self._fired += sum(alert.state is AlertState.FIRING for alert in alerts)
        return alerts

    def _teach(self, decided: Rows, costs: Floats) -> None:
        known, weights = decided["stratum"] >= 0, np.ones(len(costs))
        if not self.recent.cover_abstentions:
            chance = np.where(decided["accepted"], decided["accept_probability"], 1).astype(float)
            weights = 1 / chance.clip(1 / MOST_WEIGHT)
        self._learner.learn(decided["stratum"][known], decided["prior"][known], costs[known], weights[known])

    @property
    def _abstention(self) -> float:
        return float(self._refusals.mean()) if len(self._refusals) else 0.0


def _has_any(outcomes: Rows) -> Flags:
    known: Flags = ~(np.isnan(outcomes["cost"]) & np.isnan(outcomes["label"]))
    return known
