"""A replayed file's own labels or costs: always reported, and with a delay also taught to the gate."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from connectors.pipeline import Pipeline
from monitor.arrays import Floats, Ints
from monitor.errors import InputError
from monitor.feedback.costs import costs_of
from monitor.feedback.matching import Rows
from monitor.feedback.outcomes import Outcomes
from monitor.gate.totals import Totals
from monitor.performance import ModelStatus
from monitor.results import Decisions
from monitor.schema.coercion import numbers_of
from monitor.schema.columns import Column, columns_of, is_rows, objects
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, Picker, loose, match
from monitor.settings import BLOCK
from monitor.tradeoff import ABSTAIN_COSTS, Tradeoff, TradeoffPoint

STEP = 256
"""Outcomes reach the gate, and harm is judged, after each so many events."""
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Delay:
    """How long after its event an outcome is known."""

    amount: float
    in_seconds: bool
    """Or else in events."""

    @staticmethod
    def parse(text: str) -> "Delay":
        if not (found := re.fullmatch(r"(\d+)|(\d+\.?\d*) ?([smhdw])", text.strip())):
            raise InputError(
                f"--outcome-delay is a number of events, or a duration such as 6h, not {text!r}."
            )
        return Delay(int(found[1]), False) if found[1] else Delay(float(found[2]) * _SECONDS[found[3]], True)


@dataclass(frozen=True, kw_only=True)
class OutcomeColumns:
    """Where a replayed file has its outcomes. Names that only the reference gave may be absent."""

    label: str | None = None
    cost: str | None = None
    mean_cost: float | None = None
    delay: Delay | None = None


class Costing:
    """With `tradeoff`, it also tries other values of `abstain_cost`, which takes a monitor for each."""

    def __init__(self, pipeline: Pipeline, given: OutcomeColumns, *, tradeoff: bool) -> None:
        monitor, reference = pipeline.monitor, pipeline.monitor.reference
        self._pipeline, self._given, self._model = pipeline, given, reference.cost_model
        self._label = (given.label or reference.model.label) if self._model else None
        self._cost = given.cost or reference.model.cost
        for role, name in (("label", given.label), ("cost", given.cost)):
            if name and loose(name) in map(loose, reference.schema.fields):
                raise InputError(
                    f"The {role} {name!r} is part of the reference, but is known only after a decision. "
                    f"Fit with --ignore {name}."
                )
        if not (mean_cost := given.mean_cost or reference.model.mean_cost):
            raise InputError(
                "--cost needs --mean-cost, the model's mean cost per event on the reference, unless the "
                f"reference was fitted with costs above 0 in {given.cost!r}."
            )
        if given.delay and given.delay.in_seconds and reference.schema.time is None:
            raise InputError("--outcome-delay is a duration, so the events need times. Fit with --time.")
        self._outcomes = Outcomes(monitor.settings, mean_cost, model=self._model)
        self._outcomes.teaches = given.delay is not None
        monitor.outcomes = pipeline.outcomes = self._outcomes
        self._tradeoff = Tradeoff(monitor, 1, ABSTAIN_COSTS if tradeoff else ())
        self._totals = Totals(monitor.cost_gate) if monitor.cost_gate else None
        self._waiting: deque[tuple[Floats, Rows, Rows]] = deque()
        self._now, self._found = -np.inf, False
        self.step = STEP
        """Give `add` parts that end at multiples of this."""
        if delay := given.delay:
            events = delay.amount * ((reference.calibration().rate or 0) if delay.in_seconds else 1)
            while self.step > max(events / 2, BLOCK):
                self.step //= 2

    def read(self, table: Any, events: int) -> Rows:
        """One outcome for each row."""
        labels, column = _column(table, self._label), _column(table, self._cost)
        for option, name, found in (("label", self._given.label, labels), ("cost", self._given.cost, column)):
            if name and found is None and not self._found and (option == "cost" or self._model):
                raise InputError(f"The events have no {name!r}, given as --{option}.")
        costs, readable = np.full(events, np.nan), np.ones(events, bool)
        if column is not None:
            # What is no number is infinite, and so counts as an invalid outcome.
            costs = numbers_of(column, readable)
        outcomes = self._outcomes.read(events, np.where(readable, costs, np.inf), labels)
        self._found |= not np.isnan([outcomes["cost"], outcomes["label"]]).all()
        return outcomes

    def add(self, events: Events, decisions: Decisions, outcomes: Rows, positions: Ints) -> None:
        decided = self._outcomes.note(decisions)
        costs = costs_of(decided, outcomes, self._model)
        self._tradeoff.add(events, decisions, costs, positions)
        if self._totals:
            self._totals.add(decisions, outcomes["label"], costs)
        end, delay = decisions.first_index + len(decisions), self._given.delay
        if delay is None:
            self._outcomes.count(decided, outcomes)
            return
        clock = np.arange(decisions.first_index, end) + 1.0
        if delay.in_seconds and events.times is not None:
            clock = np.fmax.accumulate(np.fmax(events.times, self._now))
        self._now = clock[-1]
        self._waiting.append((clock + delay.amount, decided, outcomes))
        if end % self.step == 0:
            self._release()

    def trials(self) -> tuple[TradeoffPoint, ...]:
        """Empty where the events have no outcomes."""
        if not self._found and (self._given.delay or (self._given.cost and not self._model)):
            name = self._cost or self._label
            raise InputError(f"The events have no {name!r}, so there are no outcomes to count.")
        return self._tradeoff.trials() if self._found else ()

    def model_status(self) -> ModelStatus | None:
        """Over the whole file."""
        latest = self._pipeline.monitor.status().model
        return self._totals.status(latest) if self._totals and latest else None

    def _release(self) -> None:
        ready = []
        while self._waiting and (count := int(self._waiting[0][0].searchsorted(self._now, side="right"))):
            due, decided, outcomes = self._waiting.popleft()
            ready.append((decided[:count], outcomes[:count]))
            if count < len(due):
                self._waiting.appendleft((due[count:], decided[count:], outcomes[count:]))
        if ready:
            self._outcomes.count(*map(np.concatenate, zip(*ready, strict=True)))


def costing_for(pipeline: Pipeline, given: OutcomeColumns, *, tradeoff: bool) -> Costing | None:
    """None where nothing is known of costs, or asked for."""
    model = pipeline.monitor.reference.model
    if given.cost or (model.mean_cost and (model.prediction or model.cost)):
        return Costing(pipeline, given, tradeoff=tradeoff)
    if given.mean_cost is not None:
        raise InputError("--mean-cost scales real costs, so name their column with --cost.")
    if given.delay is not None:
        raise InputError("--outcome-delay needs outcomes: fit with --prediction and --label, or give --cost.")
    return None


def _column(table: Any, name: str | None) -> Column | None:
    if name is None:
        return None
    if is_rows(table):
        pick = Picker([name])
        return objects([pick(row, None)[0] if isinstance(row, dict) else None for row in table])
    columns = columns_of(table, [name])
    [found] = match([name], columns)
    return None if found is ABSENT else columns[found]
