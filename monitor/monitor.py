"""The monitor: events in, decisions and alerts out."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.alerts.incidents import Incidents
from monitor.alerts.reporter import AlertReporter
from monitor.c2st.training import Executor
from monitor.drift import Alert
from monitor.feedback.corrections import Corrections
from monitor.feedback.harm import is_cleared, is_harmful, usual_cost
from monitor.feedback.outcomes import Outcomes
from monitor.gate.cost_gate import CostGate
from monitor.gate.intake import Batch, Intake
from monitor.gate.scorer import Scorer
from monitor.gate.tracking import SuspectTracker
from monitor.performance import Harm
from monitor.reference.reference import Reference
from monitor.results import Decision, Decisions
from monitor.schema.events import Events
from monitor.settings import Settings
from monitor.status import Status
from monitor.stream.blocks import Blocks
from monitor.stream.learner import Learner

NUMPY_BUFFER = 512
"""Elements. numpy copies broadcast rows that are shorter than its buffer, so a small one is quicker."""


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

    def __init__(
        self,
        reference: Reference,
        *,
        executor: Executor | None = None,
        outcomes: Outcomes | None = None,
        **settings: Any,
    ) -> None:
        """The other keywords are the fields of `Settings`.

        With an `executor`, the classifier for wide, fast data is trained there while decisions go on.
        `outcomes` carries on from those of an earlier monitor with the same reference.
        """
        self.reference, self.executor, self.settings = reference, executor, Settings(**settings)
        calibration, model = reference.calibration(self.settings.mute), reference.cost_model
        self._intake, self._blocks = Intake(reference, calibration, self.settings), Blocks()
        self._learner = Learner(calibration, self.settings, executor)
        self._reporter = AlertReporter(calibration, self._learner, self.settings)
        self._tracker = SuspectTracker(calibration, reference.sample, model)
        self.cost_gate = None if model is None else CostGate(model, self.settings)
        self._usual_cost = usual_cost(model.costs if model else None)
        if outcomes is None and (mean_cost := reference.model.mean_cost):
            outcomes = Outcomes(self.settings, mean_cost, model=model)
        self.outcomes = outcomes
        """Takes real costs or labels, which teach the gate. None unless the mean cost is known."""
        self.events = 0
        """How many it has been given, invalid ones included."""

    def encode(self, batch: Any) -> Events:
        """A pandas, polars or Arrow table, a dict of columns or a list of dicts, as events."""
        return self._intake.encode(batch, self.events)

    def decide(
        self, batch: Any, timestamps: ArrayLike | None = None, positions: ArrayLike | None = None
    ) -> Decisions:
        """Decide on the next events of the stream, and learn from them.

        `timestamps` are in seconds; the reference's time column wins where events have it. `positions` seed
        each event's accept draw, and default to its index in the stream.
        """
        prepared = self._intake.prepare(batch, timestamps, self.events)
        prepared.begin(positions, self._learner.policy.raised_d)
        alerts = self._learn(prepared, deciding=True)
        if self.cost_gate is not None:
            self.cost_gate.decide(prepared, self._corrections)
        return prepared.builder.build(alerts)

    def decide_one(self, event: Mapping[str, Any], timestamp: float | None = None) -> Decision:
        if not self.events:
            self.reference.schema.require([event])
        return self.decide(
            self.reference.schema.coerce_one(event), None if timestamp is None else [timestamp]
        )[0]

    def observe(self, batch: Any, timestamps: ArrayLike | None = None) -> tuple[Alert, ...]:
        """Learn from the next events without deciding on them."""
        if self.cost_gate is not None:
            # Its d is solved on the latest events' intervals, so they are needed all the same.
            return self.decide(batch, timestamps).alerts
        return self._learn(self._intake.prepare(batch, timestamps, self.events), deciding=False)

    def score(
        self, batch: Any, positions: ArrayLike | None = None, timestamps: ArrayLike | None = None
    ) -> Decisions:
        """Decide on events with the policy now in force, without learning from them."""
        return self.scorer().score(batch, positions, timestamps)

    def scorer(self) -> Scorer:
        """The policy now in force, frozen, for another thread to score events with."""
        learner, pricing = (
            self._learner,
            self.cost_gate.pricing(self._corrections) if self.cost_gate else None,
        )
        suspects = self._tracker.suspects
        return Scorer(
            self._intake, self.events, learner.policy, learner.drift, learner.scorer(), suspects, pricing
        )

    def resume_alert(self, began_time: float | None = None) -> None:
        """Carry on an alert that an earlier process announced: it makes no record until it changes."""
        if self._reporter.alert is None:
            self._learner.update_soon()
        self._reporter.resume(began_time)

    @property
    def incidents(self) -> Incidents:
        return self._reporter.incidents

    @property
    def harm(self) -> Harm:
        """Whether the stream as it is now costs more than the reference did."""
        alert, incidents, outcomes = self._reporter.alert, self.incidents, self.outcomes
        began = ended = -math.inf
        if newest := max(incidents.open, key=lambda incident: incident.onset, default=None) or alert:
            began = newest.began_index if newest.began_time is None else newest.began_time
        if incidents.ended and alert:
            last = incidents.ended[-1]
            ended = (last.ended_index or 0) if last.ended_time is None else last.ended_time
        realised = outcomes.recent.cost_since(max(began, ended)) if outcomes else None
        estimated = self.cost_gate.recent_cost() if self.cost_gate else None
        if is_harmful(self._usual_cost, estimated, realised, taught=bool(outcomes and outcomes.teaches)):
            return Harm.HARMFUL
        cleared = alert is None or (outcomes and is_cleared(outcomes.recent.cost_since(began)))
        return Harm.HARMLESS if cleared else Harm.UNKNOWN

    def status(self) -> Status:
        status = replace(self._reporter.status(self.reference.id, self.events), harm=self.harm)
        if (gate := self.cost_gate) is None or self.outcomes is None:
            return status
        realised = self.outcomes.recent.performance(gate.scorecard)
        model = gate.status(self.outcomes.mean_cost, realised, self._tracker.suspects.stale_scores)
        d, bound = gate.bound(status.worst_case_cost) if gate.decides else (status.d, status.worst_case_cost)
        return replace(status, d=d, worst_case_cost=bound, model=model)

    @property
    def _corrections(self) -> Corrections:
        return Corrections() if self.outcomes is None else self.outcomes.corrections

    def _learn(self, batch: Batch, *, deciding: bool) -> tuple[Alert, ...]:
        blocks, learner = self._blocks, self._learner
        blocks.add(batch.events, batch.segment, self.events)
        self.events += len(batch.events)
        alerts = self._learn_blocks(batch if deciding else None) if blocks.ready else ()
        rest = blocks.hold()
        # `weigh` would do nothing, but making a scorer takes a good part of a single event's time.
        if deciding and (not learner.policy.is_idle or self._tracker.suspects.stale_scores):
            self.scorer().weigh(batch, rest)
        return alerts

    @np.errstate()
    def _learn_blocks(self, batch: Batch | None) -> tuple[Alert, ...]:
        """Each block is weighed by the policy that was in force before it."""
        np.setbufsize(NUMPY_BUFFER)  # `errstate` restores the size
        learner, blocks, alerts = self._learner, self._blocks, []
        while blocks.ready:
            events, stretch, decided = blocks.take(learner.room, self._intake.views)
            for learned in learner.learn(stretch, events.unseen, lambda: self._reporter.alert is not None):
                if batch is not None:
                    cells, scores = learned.cells[:, decided:], learned.scores[decided:]
                    batch.add(learned.policy, learned.drift, self._tracker.suspects, cells, scores)
                    batch.builder.set_threshold(learner.policy.raised_d)
                decided = 0
                if learner.policy is not learned.policy:
                    self._tracker.update(learner)
                if learned.updated and (alert := self._reporter.announce()):
                    alerts.append(alert)
        return tuple(alerts)
