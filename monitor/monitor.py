"""The monitor: events in, decisions and alerts out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.reporter import AlertReporter
from monitor.arrays import Ints
from monitor.c2st.training import Executor
from monitor.drift import Alert
from monitor.errors import InputError
from monitor.performance import Harm
from monitor.policy.builder import DecisionBuilder
from monitor.reference.reference import Reference
from monitor.results import Decision, Decisions
from monitor.schema.coercion import times_of
from monitor.schema.columns import columns_of
from monitor.schema.events import Events
from monitor.settings import BLOCK, Settings
from monitor.status import Status
from monitor.stream.blocks import Blocks
from monitor.stream.learner import Learner

NUMPY_BUFFER = 512


class Monitor:
    """Decides, for each event of a stream, whether a model should answer it. Not thread-safe.

    The same events in the same order give the same results, however they are batched.

    >>> random = np.random.default_rng(0)
    >>> gate = Monitor(Reference.fit({"amount": random.normal(40, 5, 2000)}), abstain_cost=10)
    >>> gate.decide_one({"amount": 42.0}).accepted
    True
    >>> gate.decide({"amount": random.normal(50, 5, 100)}).alerts[0].features
    ('amount',)
    """

    def __init__(self, reference: Reference, *, executor: Executor | None = None, **settings: Any) -> None:
        """The other keywords are the fields of `Settings`.

        With an `executor`, the classifier for wide, fast data is trained there while decisions go on.
        """
        mute = settings.pop("mute", ())
        self.reference, self.executor = reference, executor
        self.settings = Settings(mute=(mute,) if isinstance(mute, str) else tuple(mute), **settings)
        self._calibration = reference.calibration(self.settings.mute)
        self._learner = Learner(self._calibration, self.settings, executor)
        self._reporter = AlertReporter(self._calibration, self._learner, self.settings)
        self._events = 0
        self._blocks = Blocks()

    def encode(self, batch: Any) -> Events:
        """A pandas, polars or Arrow table, a dict of columns or a list of dicts, as events."""
        if isinstance(batch, Events):
            return batch
        if not self._events:
            self.reference.schema.require(batch)
        return self.reference.schema.coerce(batch)

    def decide(
        self, batch: Any, timestamps: ArrayLike | None = None, positions: ArrayLike | None = None
    ) -> Decisions:
        """Decide on the next events of the stream, and learn from them.

        `timestamps` are in seconds; the reference's time column wins where events have it. `positions` seed
        each event's accept draw, and default to its index in the stream.
        """
        events, segment = self._prepare(batch, timestamps)
        builder = self._builder(events, positions)
        return builder.build(self._learn(events, segment, builder))

    def decide_one(self, event: Mapping[str, Any], timestamp: float | None = None) -> Decision:
        if not self._events:
            self.reference.schema.require([event])
        return self.decide(
            self.reference.schema.coerce_one(event), None if timestamp is None else [timestamp]
        )[0]

    def observe(self, batch: Any, timestamps: ArrayLike | None = None) -> tuple[Alert, ...]:
        """Learn from the next events without deciding on them."""
        return self._learn(*self._prepare(batch, timestamps), None)

    def score(
        self, batch: Any, positions: ArrayLike | None = None, timestamps: ArrayLike | None = None
    ) -> Decisions:
        """Decide on events with the policy now in force, without learning from them."""
        events, _ = self._prepare(batch, timestamps)
        builder = self._builder(events, positions)
        self._weigh(events[events.valid], builder)
        return builder.build(())

    def resume_alert(self, began_time: float | None = None) -> None:
        """Carry on an alert that an earlier process announced: it makes no record until it changes."""
        if self._reporter.alert is None:
            self._learner.update_soon()
        self._reporter.resume(began_time)

    def status(self) -> Status:
        status = self._reporter.status(self.reference.id, self._events)
        return replace(status, harm=Harm.UNKNOWN if status.drift_active else Harm.HARMLESS)

    def _prepare(self, batch: Any, timestamps: ArrayLike | None) -> tuple[Events, Ints]:
        events = self.encode(batch)
        if timestamps is not None:
            times = times_of(_one_each(columns_of({"time": timestamps})["time"], len(events), "timestamps"))
            events = events.timed(np.where(np.isfinite(times), times, np.nan))
        if not self._events:
            self._calibration.segments.require_times(events)
        return self._calibration.segments.apply(events)

    def _builder(self, events: Events, positions: ArrayLike | None) -> DecisionBuilder:
        given = (
            None
            if positions is None
            else _one_each(np.asarray(positions, np.uint64), len(events), "positions")
        )
        views, d = self._calibration.views, self._learner.policy.raised_d
        return DecisionBuilder(events, self._events, given, views, self.settings.seed, d)

    def _learn(self, events: Events, segment: Ints, builder: DecisionBuilder | None) -> tuple[Alert, ...]:
        blocks = self._blocks
        blocks.add(events, segment, self._events)
        self._events += len(events)
        alerts = self._learn_blocks(builder) if blocks.ready else ()
        rest = blocks.hold()
        if builder is not None:
            self._weigh(rest, builder)
        return alerts

    @np.errstate()
    def _learn_blocks(self, builder: DecisionBuilder | None) -> tuple[Alert, ...]:
        """Each block is weighed by the policy that was in force before it."""
        # numpy copies broadcast rows that are shorter than its buffer. `errstate` restores the size.
        np.setbufsize(NUMPY_BUFFER)
        learner, blocks, alerts = self._learner, self._blocks, []
        while blocks.ready:
            ready, stretch = blocks.peek(learner.room, self._calibration.views)
            policy, drift = learner.policy, learner.drift
            learned = learner.learn(stretch, ready.unseen, self._reporter.alert is not None)
            new = slice(blocks.take(learned.blocks), learned.blocks * BLOCK)
            if builder is not None:
                builder.add(policy, drift, learned.cells[:, new], learned.scores[new])
                builder.set_threshold(learner.policy.raised_d)
            if learned.updated and (alert := self._reporter.announce()):
                alerts.append(alert)
        return tuple(alerts)

    def _weigh(self, valid: Events, builder: DecisionBuilder) -> None:
        learner = self._learner
        if not learner.policy.is_idle and len(valid):
            scored = learner.score(self._calibration.views.encode(valid))
            builder.add(learner.policy, learner.drift, *scored)


def _one_each(values: np.ndarray, events: int, name: str) -> np.ndarray:
    if values.shape != (events,):
        raise InputError(f"There are {events} events but {values.size} {name}; give one for each event.")
    return values
