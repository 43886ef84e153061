"""What decided events really cost: the one sign of a change in the right answer for the same input."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Flags, Floats, Ints
from monitor.drift import AlertState
from monitor.errors import InputError
from monitor.feedback.bounded_map import BoundedMap
from monitor.feedback.cost_alarm import CostAlarm, CostAlert
from monitor.policy.draw import position_of
from monitor.results import REASONS, Decisions, Reason
from monitor.settings import Settings

REMEMBERED = 2**21
"""Decisions, and as many outcomes: 72 MB when both are full."""
LARGEST_COST = 1e9
"""Times the mean. Anything larger is a placeholder, and would overflow a variance."""
KEPT_ALERTS = 50
_INVALID = REASONS.index(Reason.INVALID_EVENT)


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
    """Outcomes of refused events. The model's answer was not used, so they count for nothing."""
    repeated: int
    unmatched: int
    """Outcomes that came with no decision to match. One is still counted if its decision follows."""
    invalid: int


class Outcomes:
    """Joins outcomes to decisions, in whichever order they come. The first of each, per id, is the one kept.

    `mean_cost` is the model's mean cost per event on the reference, in the outcomes' own unit.
    """

    def __init__(self, settings: Settings, mean_cost: float, remembered: int = REMEMBERED) -> None:
        if not 0 < mean_cost < math.inf:
            raise InputError(f"The mean cost must be a finite number above 0, not {mean_cost}.")
        self.mean_cost, self._settings = mean_cost, settings
        self._decided, self._costs = BoundedMap(remembered), BoundedMap(remembered)
        self._alarm = CostAlarm()
        self._alerts: deque[CostAlert] = deque(maxlen=KEPT_ALERTS)
        self._recent: Flags = np.empty(0, bool)
        self._fired = self._abstained = self._repeated = self._unmatched = self._invalid = 0

    def expect(
        self, ids: ArrayLike, decisions: Decisions, among: Flags | None = None
    ) -> tuple[CostAlert, ...]:
        """Remember the decisions on the events with these ids, or only those `among` them."""
        keys, rows = _keys(ids, len(decisions), "decisions"), slice(None) if among is None else among
        self._note(decisions.reason_code[rows])
        return self._remember(keys[rows], decisions.accepted[rows])

    def record(
        self, ids: ArrayLike, costs: ArrayLike, accepted: ArrayLike | None = None
    ) -> tuple[CostAlert, ...]:
        """Count outcomes. Those that say whether they were `accepted` (None if not) need no `expect`."""
        scaled = scale(costs, self.mean_cost)
        keys, usable = _keys(ids, len(scaled), "costs"), ~np.isnan(scaled)
        self._invalid += int(np.count_nonzero(~usable))
        alerts: tuple[CostAlert, ...] = ()
        if accepted is not None:
            told = np.asarray(accepted, float)
            rows = usable & ~np.isnan(told)
            alerts = self._remember(keys[rows], told[rows] == 1)
        keys, scaled = keys[usable], scaled[usable]
        new = self._costs.add(keys, scaled)
        verdicts = self._decided.get(keys[new])
        matched = ~np.isnan(verdicts)
        self._repeated += len(keys) - len(new)
        self._unmatched += int(np.count_nonzero(~matched))
        return alerts + self._count(verdicts[matched] == 1, scaled[new][matched])

    def add(self, decisions: Decisions, costs: ArrayLike) -> tuple[CostAlert, ...]:
        """Where costs are at hand with the decisions, and so need no ids. NaN is a missing outcome."""
        scaled = scale(costs, self.mean_cost)
        if len(scaled) != len(decisions):
            raise InputError(f"There are {len(decisions)} decisions but {len(scaled)} costs.")
        usable = ~np.isnan(scaled)
        self._invalid += int(np.count_nonzero(~usable & ~np.isnan(np.asarray(costs, float))))
        self._note(decisions.reason_code)
        return self._count(decisions.accepted[usable], scaled[usable])

    def status(self) -> OutcomeStatus:
        # Abstentions seldom have outcomes, so their share comes from the decisions.
        alarm, abstention = self._alarm, float(self._recent.mean()) if len(self._recent) else 0.0
        return OutcomeStatus(
            alarm.cost,
            cost_per_event(alarm.cost, abstention, self._settings.abstain_cost),
            alarm.is_on,
            self._fired,
            tuple(self._alerts),
            alarm.outcomes,
            self._abstained,
            self._repeated,
            self._unmatched,
            self._invalid,
        )

    def _note(self, reasons: Ints) -> None:
        """The bound is over valid events."""
        self._recent = np.append(self._recent, reasons[reasons != _INVALID] != 0)[-self._settings.window :]

    def _remember(self, keys: Ints, accepted: Flags) -> tuple[CostAlert, ...]:
        new = self._decided.add(keys, accepted.astype(float))
        costs = self._costs.get(keys[new])
        early = ~np.isnan(costs)
        return self._count(accepted[new][early], costs[early])

    def _count(self, accepted: Flags, costs: Floats) -> tuple[CostAlert, ...]:
        self._abstained += int(np.count_nonzero(~accepted))
        alerts = self._alarm.update(costs[accepted])
        self._alerts.extend(alerts)
        self._fired += sum(alert.state is AlertState.FIRING for alert in alerts)
        return alerts


def scale(costs: ArrayLike, mean_cost: float) -> Floats:
    """NaN for what is no cost: the bound holds only where none is negative."""
    try:
        given = np.asarray(costs, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"Costs must be numbers: {error}") from None
    return np.where((given >= 0) & (given <= LARGEST_COST * mean_cost), given, np.nan) / mean_cost


def cost_per_event(accepted_cost: float, abstention: float, abstain_cost: float) -> float:
    """(1 - a) * c + a * k, which needs no c where everything is refused."""
    return abstain_cost if abstention == 1 else (1 - abstention) * accepted_cost + abstention * abstain_cost


def _keys(ids: Any, count: int, beside: str) -> Ints:
    if len(ids) != count:
        raise InputError(f"There are {count} {beside} but {len(ids)} ids; give one for each.")
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.min(initial=0) >= 0:
        return ids.astype(np.uint64)
    return np.fromiter(map(_key, ids), np.uint64, count)


def _key(own: Any) -> int:
    """17, 17.0 and "17" are one id."""
    text = str(int(own) if isinstance(own, float) and own.is_integer() else own)
    whole = len(text) <= len(str(2**64)) and text.isdecimal() and text == str(int(text)) and int(text) < 2**64
    return int(text) if whole else position_of(text.encode(errors="replace"))
