"""The gate for a model whose answers the reference holds."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.feedback.corrections import Corrections
from monitor.gate.estimate import estimate
from monitor.gate.intake import Batch
from monitor.gate.rule import Rule
from monitor.gate.suspects import Suspicion
from monitor.performance import Band, ModelStatus, Performance
from monitor.policy.builder import DecisionBuilder
from monitor.results import Estimates
from monitor.risk.cost_model import CostModel
from monitor.risk.figures import Scorecard
from monitor.settings import MIN_WINDOW, Settings
from monitor.views.memory import RingBuffer


@dataclass(frozen=True)
class Pricing:
    """The gate as it stands at one moment. It never changes, so any thread may use it."""

    model: CostModel
    corrections: Corrections
    rule: Rule | None
    """None where the estimates are only reported."""

    def estimate(self, batch: Batch) -> Estimates:
        """For a batch whose events all have their ratios."""
        assert batch.suspicion is not None
        appraisal = self.model.appraise(batch.given, batch.suspicion.stale_scores)
        estimates = estimate(self.model, appraisal, batch.builder.ratios, batch.suspicion, self.corrections)
        batch.builder.set_estimates(estimates, self.model.inputs.features)
        return estimates

    def decide(self, estimates: Estimates, builder: DecisionBuilder, rows: slice) -> None:
        if self.rule is not None:
            some = estimates.take(rows)
            probabilities = self.rule.accept_probabilities(some, builder.ratios[rows])
            builder.overrule(rows, *probabilities, self.rule.d, some.low >= self.rule.abstain_cost)


class CostGate:
    """Estimates each event's cost, decides by its interval, and solves d again on the rolling window."""

    def __init__(self, model: CostModel, settings: Settings) -> None:
        self.model, self._appraiser, self._settings = model, model.without_rows(), settings
        self.scorecard = Scorecard(model, settings.abstain_cost)
        self._window = RingBuffer((len(Estimates._fields) + 2,), np.float64, settings.window)
        """Estimates, then ratios and accept probabilities. It starts with rows of the reference."""
        self._events = self._fallbacks = 0
        self._period = settings.window if settings.max_abstain_rate == 1 else MIN_WINDOW
        """Events between two solves. Only doubtful events depend on d, but a limit must be kept closely."""
        sample, ones = model.sample, np.ones(len(model.costs))
        estimates = estimate(model, sample, ones, Suspicion(len(ones)), Corrections())
        self._rule = Rule.solve(estimates, ones, settings.abstain_cost, settings.max_abstain_rate)
        accepted = self._rule.accept_probabilities(estimates, ones)[0] if self.decides else ones
        self._window.append(
            np.array([*estimates, ones, accepted])[:, :: max(len(ones) // settings.window, 1)]
        )
        self._usual_high_risk = float(1 - accepted.mean())
        gated = accepted * model.costs + (1 - accepted) * settings.abstain_cost
        labels = ones * np.nan if model.labels is None else model.labels
        tally = self.scorecard.realised(sample.prediction, sample.confidence, labels, model.costs, gated)
        self._reference = self.scorecard.performance(tally)

    @property
    def decides(self) -> bool:
        return self._settings.gate != "worst-case" and self.model.is_reliable

    def pricing(self, corrections: Corrections) -> Pricing:
        return Pricing(self._appraiser, corrections, self._rule if self.decides else None)

    def decide(self, batch: Batch, corrections: Corrections) -> None:
        """For the next events of the stream, which have their ratios and their worst-case decisions."""
        builder, estimates = batch.builder, self.pricing(corrections).estimate(batch)
        valid = np.flatnonzero(builder.valid)
        self._fallbacks += len(valid) - int(np.count_nonzero(estimates.stratum >= 0))
        table, start = np.array([*estimates, builder.ratios, builder.probability]), 0
        while len(valid):
            room = self._period - self._events % self._period
            taken, valid = valid[:room], valid[room:]
            rows = slice(start, start := taken[-1] + 1)
            self.pricing(corrections).decide(estimates, builder, rows)
            table[-1, rows] = builder.probability[rows]
            self._window.append(table[:, rows] if len(taken) == rows.stop - rows.start else table[:, taken])
            self._events += len(taken)
            if len(taken) == room:
                self._solve()

    def bound(self, worst_case: float) -> tuple[float, float]:
        """d, and the bound on cost per event, given that of the events which fall back to the worst case."""
        unknown = float(np.mean(self._latest(self._settings.window)[0].stratum < 0))
        return self._rule.d, (1 - unknown) * self._rule.cost + unknown * worst_case

    def recent_cost(self) -> Band | None:
        """The estimated cost without the gate, over the latest window."""
        latest = self._window.latest(self._events)
        known = Estimates(*latest[:-2]).stratum >= 0
        if (count := np.count_nonzero(known)) < MIN_WINDOW:
            return None
        costs = latest[: len(Band._fields)]  # the expected cost and its interval
        return Band(*((costs if count == len(known) else costs[:, known]).sum(axis=1) / count).tolist())

    def status(self, mean_cost: float, realised: Performance, stale_scores: bool) -> ModelStatus:
        estimates, _, accepted = self._latest(self._events)
        return ModelStatus(
            mean_cost,
            self._reference,
            self.scorecard.performance(*self.scorecard.estimated(estimates, accepted)),
            realised,
            self.ranked(self.added_costs(estimates) / max(len(accepted), 1)),
            self._usual_high_risk,
            self._fallbacks,
            stale_scores,
        )

    def added_costs(self, estimates: Estimates) -> Floats:
        """The total that each input adds to these events."""
        culprits, inputs = estimates.culprit.astype(np.intp), len(self.model.inputs.features)
        return np.bincount(culprits + 1, estimates.added, inputs + 1)[1:].astype(float)

    def ranked(self, added: Floats) -> tuple[tuple[str, float], ...]:
        """The same by feature, dearest first."""
        totals: dict[str, float] = {}
        for at in np.flatnonzero(added):
            name = self.model.inputs.features[at]
            totals[name] = totals.get(name, 0.0) + float(added[at])
        return tuple(sorted(totals.items(), key=lambda pair: -pair[1]))

    def _latest(self, events: int) -> tuple[Estimates, Floats, Floats]:
        *fields, ratios, accepted = self._window.latest(events)
        return Estimates(*fields), ratios, accepted

    def _solve(self) -> None:
        settings = self._settings
        estimates, ratios, accepted = self._latest(settings.window)
        known, capacity = estimates.stratum >= 0, settings.max_abstain_rate
        if not known.all():
            if not known.any():
                return
            if capacity < 1:
                # Events that fell back to the worst-case rule have used their part of it.
                capacity = max(capacity * len(known) - np.sum(1 - accepted[~known]), 0) / known.sum()
            estimates, ratios = estimates.take(known), ratios[known]
        self._rule = Rule.solve(estimates, ratios, settings.abstain_cost, capacity)
