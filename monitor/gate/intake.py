"""From whatever a caller passes to a batch that is ready to be decided."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats, Ints
from monitor.drift import Drift
from monitor.errors import InputError
from monitor.gate.suspects import Suspects, Suspicion
from monitor.policy.builder import DecisionBuilder
from monitor.policy.policy import Policy
from monitor.reference.allowed import AllowedValues
from monitor.reference.calibration import Calibration
from monitor.reference.reference import Reference
from monitor.schema.coercion import times_of
from monitor.schema.columns import columns_of
from monitor.schema.events import Events
from monitor.settings import Settings


class Intake:
    """Coerces and checks events for one reference and its settings. It keeps no state, and few rows."""

    def __init__(self, reference: Reference, calibration: Calibration, settings: Settings) -> None:
        self.reference_id, self.schema, self.settings = reference.id, reference.schema, settings
        self.views, self._segments = calibration.views.without_rows(), calibration.segments
        self.has_cost_model = reference.cost_model is not None
        self._allowed = (
            AllowedValues(self.schema, reference.sample, settings.allow) if settings.allow else None
        )

    def encode(self, batch: Any, first_index: int) -> Events:
        if isinstance(batch, Events):
            return batch
        if not first_index:
            self.schema.require(batch)
        return self.schema.coerce(batch)

    def prepare(self, batch: Any, timestamps: ArrayLike | None, first_index: int) -> "Batch":
        events = self.encode(batch, first_index)
        if timestamps is not None:
            times = times_of(_one_each(columns_of({"time": timestamps})["time"], len(events), "timestamps"))
            events = events.timed(np.where(np.isfinite(times), times, np.nan))
        if not first_index:
            self._segments.require_times(events)
        if self._allowed:
            events = self._allowed.apply(events, first_index)
        return Batch(self, first_index, events, *self._segments.apply(events))


@dataclass
class Batch:
    """Some events on their way to decisions. Call `begin`, then `add` each stretch of valid ones in order."""

    intake: Intake
    first_index: int
    given: Events
    """As the model saw them."""
    events: Events
    """As the views see them."""
    segment: Ints
    builder: DecisionBuilder = field(init=False)
    suspicion: Suspicion | None = None
    """None unless there are costs to estimate."""

    def begin(self, positions: ArrayLike | None, d: float) -> None:
        views, size = self.intake.views, len(self.events)
        given = None if positions is None else _one_each(np.asarray(positions, np.uint64), size, "positions")
        self.builder = DecisionBuilder(
            self.events, self.first_index, given, views, self.intake.settings.seed, d
        )
        if self.intake.has_cost_model:
            self.suspicion = Suspicion(size)
            self.suspicion.add_outside(views.support.features, self.builder.outside)

    def add(self, policy: Policy, drift: Drift, suspects: Suspects, cells: Ints, scores: Floats) -> None:
        weighed = self.builder.add(policy, drift, cells, scores)
        if self.suspicion is not None:
            self.suspicion.add(suspects, cells, *weighed)


def _one_each(values: np.ndarray, events: int, name: str) -> np.ndarray:
    if values.shape != (events,):
        raise InputError(f"There are {events} events but {values.size} {name}; give one for each event.")
    return values
