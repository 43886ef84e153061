"""`replay --cost`: a column that holds what the model's answer to each event cost."""

import math
from typing import Any

import numpy as np

from connectors.pipeline import Pipeline
from monitor.arrays import Floats, Ints
from monitor.errors import InputError
from monitor.feedback.outcomes import Outcomes
from monitor.results import Decisions
from monitor.schema.columns import Column
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, loose, match
from monitor.schema.schema import Feature, Kind, Schema
from monitor.tradeoff import Tradeoff, TradeoffPoint


class Costing:
    """With `tradeoff`, it also tries other values of `abstain_cost`, which takes a monitor for each."""

    def __init__(self, pipeline: Pipeline, column: str, mean_cost: float, *, tradeoff: bool) -> None:
        monitor = pipeline.monitor
        if loose(column) in map(loose, monitor.reference.schema.fields):
            raise InputError(
                f"The cost {column!r} is part of the reference, but is known only after a decision. "
                f"Fit with --ignore {column}."
            )
        self._outcomes = pipeline.outcomes = Outcomes(monitor.settings, mean_cost)
        self._tradeoff = Tradeoff(monitor, mean_cost) if tradeoff else Tradeoff(monitor, mean_cost, ())
        self._column, self._found = column, False

    def read(self, table: Any) -> Floats:
        costs = costs_of(table, self._column)
        self._found |= not np.isnan(costs).all()
        if not self._found and isinstance(table, dict) and _schema(self._column).absent_from(table):
            raise self._absent()
        return costs

    def add(self, events: Events, decisions: Decisions, costs: Floats, positions: Ints) -> None:
        self._outcomes.add(decisions, costs)
        self._tradeoff.add(events, decisions, costs, positions)

    def trials(self) -> tuple[TradeoffPoint, ...]:
        if not self._found:
            raise self._absent()
        return self._tradeoff.trials()

    def _absent(self) -> InputError:
        return InputError(f"The events have no {self._column!r}, given as --cost.")


def costs_of(table: Any, column: str) -> Floats:
    """NaN where it is missing. What is no number is infinite, and so counts as an invalid outcome."""
    read = _schema(column).coerce(table)
    return np.where(read.valid, read.numbers[0], np.inf)


def cost_columns(table: dict[str, Column], column: str | None) -> list[str]:
    """The cost's own name in a reference table, if it is there. It must not become a feature."""
    return [name for name in match([column] if column else [], table) if name is not ABSENT]


def mean_cost_of(table: dict[str, Column], column: str | None, stated: float | None) -> float:
    """As stated, or else over the reference's table."""
    if column is None or stated is not None:
        return math.nan if stated is None else stated
    costs = costs_of(table, column) if cost_columns(table, column) else np.empty(0)
    costs = costs[np.isfinite(costs) & (costs >= 0)]
    if not costs.any():
        raise InputError(
            "--cost needs --mean-cost, the model's mean cost per event on the reference, unless the "
            f"reference is a table with costs above 0 in {column!r}."
        )
    return float(costs.mean())


def _schema(column: str) -> Schema:
    return Schema((Feature(column, Kind.NUMERIC),))
