"""Learning from the stream, block by block. Every change to the forecast and the policy starts here."""

import math

import numpy as np

from monitor.allowance import Allowance
from monitor.arrays import Flags, Floats, Ints
from monitor.attribution import Attribution
from monitor.calibration import Calibration
from monitor.cells import cell_totals
from monitor.clock import block_time, event_rate, sustained_rate
from monitor.drift import Drift
from monitor.examiner import Examiner
from monitor.forecast import Forecast, least_ratios
from monitor.memory import Memory, Stretch
from monitor.policy import Policy, choose_policy
from monitor.schedule import Schedule
from monitor.settings import BLOCK, Settings
from monitor.training import Executor, Training
from monitor.watch import MAX_SCAN, Watch

SCAN_TALLIES = 3000
"""Blocks times views scanned at once: enough to spread numpy's overhead, few enough to stay in cache."""


class Learner:
    def __init__(self, calibration: Calibration, settings: Settings, executor: Executor | None) -> None:
        self._calibration, self._settings, self._executor = calibration, settings, executor
        views = calibration.views
        self.watch = Watch(calibration.expectation, calibration.wander, views.watched, settings)
        self.examiner = Examiner(calibration, settings)
        self.allowance = Allowance(calibration)
        self.memory = Memory(views, len(calibration.sample.numbers), settings.horizon, settings.window)
        self._attribution = Attribution(views)
        self._schedule = Schedule(settings)
        self._training: Training | None = None
        self._scan = min(max(SCAN_TALLIES // len(views), 8), MAX_SCAN)
        self.policy, self.drift = Policy(), Drift()
        self.rate = math.nan
        """Events a second, by their timestamps, over the horizon."""

    @property
    def blocks(self) -> int:
        return self.watch.counts.blocks

    @property
    def room(self) -> int:
        """How many blocks `learn` takes at most."""
        return min(self._schedule.next_look - self.blocks, self._scan)

    def learn(self, stretch: Stretch, cells: Ints, scores: Floats, alert_is_on: bool) -> tuple[int, bool]:
        """Take whole blocks, up to the first that surprises. Returns how many, and whether it reviewed."""
        density = self.allowance.density
        surprises = (
            self.watch.scan(stretch.encoded.cells, stretch.segment, density),
            self.examiner.scan(cells, stretch.segment, density),
            self.allowance.runs.scan(stretch.numbers, cells, density),
        )
        blocks, length = min(filter(None, surprises), default=(len(stretch.index) // BLOCK, 0))
        self.watch.advance(blocks)
        self.examiner.advance(blocks, scores)
        self.allowance.runs.advance(blocks)
        self.memory.append(stretch, blocks * BLOCK)
        if length:
            self._schedule.surprised(self.blocks, length)
        elif self.blocks < self._schedule.next_look:
            return blocks, False
        return blocks, self._look(bool(length), alert_is_on)

    def review_soon(self) -> None:
        self._schedule.hasten(self.blocks)

    def _look(self, surprised: bool, alert_is_on: bool) -> bool:
        """Do whatever is due: a review, a test, a training."""
        schedule, examiner, allowance, block = self._schedule, self.examiner, self.allowance, self.blocks
        recent = self.memory.latest(self._settings.window)
        rate, now = event_rate(recent.times), block_time(recent.times[-BLOCK:])
        self.rate = min(rate, sustained_rate(self.memory.latest(self._settings.horizon).times))
        schedule.pace(block, rate, self.rate)
        allowance.follow_rate(rate)
        allowance.follow_correlation(recent.encoded.cells, starting=block * BLOCK <= self._settings.window)
        self.watch.wander = allowance.in_force()

        reviewing = alert_is_on or schedule.onset is not None or self._settings.max_abstain_rate < 1
        if reviewed := surprised or (reviewing and schedule.review_due(block)):
            self._review()
        untested = schedule.test_due(block) * BLOCK
        if untested and (result := examiner.test(recent.segment[-untested:], allowance.density)):
            schedule.tested(block, result.p_value)
            examiner.dismiss_if_idle()
        if lesson := schedule.training_due(block, now):
            self._start_training(lesson, now, rate)
        if appointed := schedule.takes_over(block):
            self._appoint()
        if reviewed or (appointed and examiner.knows_drift):
            self._choose_policy()
        schedule.plan(block, reviewing or reviewed)
        return reviewed

    def _start_training(self, lesson: int, now: float, rate: float) -> None:
        self._training = Training(
            self._calibration,
            self._settings,
            self.memory,
            self._view_forecast.active,
            self.allowance.wander,
            lesson=lesson,
            drifting=self._schedule.onset is not None,
            rate=rate,
            executor=self._executor,
        )
        self._schedule.training(self.blocks, now, lesson, self._training.wait)

    def _appoint(self) -> None:
        training, self._training = self._training, None
        assert training is not None
        drifting = training.drifting and self._schedule.onset is not None
        self.examiner.appoint(training.finish(), self.blocks, self._view_forecast, drifting=drifting)

    @property
    def _view_forecast(self) -> Forecast:
        return self.watch.forecast or Forecast.quiet(len(self._calibration.views))

    def _review(self) -> None:
        density = self.allowance.density
        ended = min(filter(None, (self.watch.ended(), self.examiner.ended())), default=None)
        self.watch.review(density, ended)
        testimony = self.examiner.review(self.blocks, density, ended)
        age, strength = 0, 0.0
        if forecasts := [each for each in (self.watch.forecast, *testimony) if each]:
            strongest = forecasts[0].strength.argmax()
            age, strength = int(forecasts[0].events[strongest]), forecasts[0].strength[strongest]
            if self.watch.forecast is None and not ended:
                # A witness sees only a drift that was already in the events that it was trained on.
                age = max(age, min(self._schedule.since_lesson(self.blocks) * BLOCK, self._settings.horizon))
            magnitude = max(float(each.magnitude.max()) for each in forecasts)
            evidence = max(float(each.strength.max()) for each in forecasts)
            views = self.watch.forecast
            features = {} if views is None else self._attribution.drifted(views, self.drift.features)
            self.drift = Drift(magnitude, evidence, age, features, tuple(features) or self._suspects())
        else:
            self.drift, self.examiner.knows_drift = Drift(), False
        self._schedule.reviewed(self.blocks, age // BLOCK, strength, ended)

    def _suspects(self) -> tuple[str, ...]:
        if self.examiner.trial is not None and self.examiner.forecast is not None:
            latest = self.memory.latest(self._settings.window).encoded
            reliance = self.examiner.trial.reliance(latest, self._attribution.groups)
            return self._attribution.suspects(self.watch.strength, reliance)
        return self.drift.leading or self._attribution.suspects(self.watch.strength, None)

    def _choose_policy(self) -> None:
        onset, window, examiner = self._schedule.onset, self._settings.window, self.examiner
        cells, scores, outside = self._latest(
            window if onset is None else min(window, (self.blocks - onset) * BLOCK)
        )
        forecast = self.watch.forecast
        if examiner.forecast or examiner.knows_drift:
            forecast = self._view_forecast
            forecast = forecast.beside(examiner.forecast) if examiner.forecast else forecast
        # No ratio can be shown to be higher than this by a reference of this size.
        ceiling = 2.0 * len(self._calibration.sample)
        trusted = scores if examiner.knows_drift else None
        self.policy = choose_policy(forecast, cells, trusted, outside, self._settings, ceiling)

    def _latest(self, size: int) -> tuple[Ints, Floats, Flags]:
        """The latest events' cells and witness scores, and which of them are outside the reference."""
        views = self._calibration.views
        cells, scores = self.examiner.recall(self.memory.latest(size).encoded.cells)
        return cells, scores, views.support.refuses(cells[: len(views)])

    def exposure(self) -> float:
        """The audit: the largest accepted mass in any cell over its reference mass, less its error."""
        if self.policy.is_flat:
            return 1.0
        cells, scores, outside = self._latest(self._settings.window)
        ratios = np.where(outside, np.inf, self.policy.weigh(cells, scores)[0])
        watched = self._calibration.views.watched
        (accepted,) = cell_totals(cells[: len(watched)], self.policy.accept_probabilities(ratios)[0])
        _, _, baseline = self.watch.latest(len(outside) // BLOCK)
        events = np.array(float(len(outside)))
        return float(least_ratios(accepted, events, baseline.shares, baseline.size[:, None])[watched].max())
