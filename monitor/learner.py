"""Learning from the stream, block by block. Every change to the forecast and the policy is made here."""

import math

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.attribution import Attribution
from monitor.calibration import Calibration
from monitor.clock import block_time, event_rate
from monitor.forecast import Forecast, least_ratios
from monitor.memory import Memory, Stretch
from monitor.persistence import Runs, more_correlated, widened
from monitor.policy import Policy, cell_totals, choose_policy
from monitor.schedule import Schedule
from monitor.settings import BLOCK, Settings
from monitor.two_sample import Result, Trial
from monitor.views import Encoded
from monitor.watch import MAX_SCAN, Watch

MAX_DENSITY = 1e6


class Learner:
    def __init__(self, calibration: Calibration, settings: Settings) -> None:
        self._calibration, self._settings = calibration, settings
        views, numeric = calibration.views, len(calibration.sample.numbers)
        self.watch = Watch(calibration.expectation, calibration.wander, views.watched, settings)
        self.memory = Memory(views, numeric, settings.horizon, settings.window)
        self.attribution = Attribution(views)
        # A steady feature that sticks shows in its cells at once; only a restless one can hide.
        restless = (calibration.wander.size[:numeric] > 0) & views.watched[:numeric]
        self._runs = Runs(np.flatnonzero(restless), calibration.longest_runs)
        self._schedule = Schedule(settings)
        self._trial: Trial | None = None
        self._scoring = False
        self._taught = False
        """Whether the witness was trained on a drift that is still on."""
        self._inherited: tuple[Forecast, int] | None = None
        """The last witness's evidence, which stands until the given block, while the new one gathers its own."""
        self.density = 1.0
        """Live events in the time of one reference row."""
        self._wander = calibration.wander

        self.policy = Policy()
        self.result: Result | None = None
        self.magnitude = 0.0
        self.drifted: dict[str, float] = {}
        """The features with evidence of their own, and their magnitudes, strongest first."""
        self.leading: tuple[str, ...] = ()
        """Those features, or the suspects if there are none."""
        self.age = 0
        """How many events ago the drift began."""
        self.correlated: Flags = np.zeros(len(views), bool)
        self.stuck: Ints = np.empty(0, int)

    @property
    def blocks(self) -> int:
        return self.watch.counts.blocks

    @property
    def room(self) -> int:
        """How many blocks `learn` takes at most."""
        return min(self._schedule.next_look - self.blocks, MAX_SCAN)

    def witnessed(self, encoded: Encoded) -> tuple[Ints, Floats]:
        """Cells and witness scores. The witness's own cells are the last row, while it is being heard."""
        if self._trial is None or not self._scoring:
            return encoded.cells, np.empty(0)
        scores = self._trial.witness.score(encoded)
        return np.vstack([encoded.cells, self._trial.cells(scores)]), scores

    def learn(self, stretch: Stretch, cells: Ints, scores: Floats, alert_is_on: bool) -> tuple[int, bool]:
        """Take whole blocks, up to the first that surprises. Returns how many, and whether there was a review."""
        views, blocks = len(self._calibration.views), len(stretch.index) // BLOCK
        trial = self._trial if self._scoring else None
        surprises = [self.watch.scan(cells[:views], stretch.segment, self.density)]
        if trial is not None:
            surprise = trial.watch.scan(cells[views:], stretch.segment, self.density)
            # A new witness that confirms the drift it was trained on is no news.
            if not (self._taught and trial.watch.forecast is None):
                surprises.append(surprise)
        if sticks := self._runs.scan(stretch.numbers[:, : blocks * BLOCK], self.density):
            surprises.append((sticks, 1))
        blocks, length = min(filter(None, surprises), default=(blocks, 0))

        self.watch.counts.blocks += blocks
        self._runs.advance(blocks)
        self.memory.append(stretch, blocks * BLOCK)
        if trial is not None:
            trial.watch.counts.blocks += blocks
            trial.scores.append(scores[: blocks * BLOCK])
        if length:
            self._schedule.surprised(self.blocks, length)
        elif self.blocks < self._schedule.next_look:
            return blocks, False
        return blocks, self._look(bool(length), alert_is_on)

    def _look(self, surprised: bool, alert_is_on: bool) -> bool:
        schedule, block = self._schedule, self.blocks
        recent = self.memory.latest(self._settings.window)
        self._follow_pace(event_rate(recent.times))
        young = block * BLOCK <= self._settings.window
        if young or self.correlated.any():
            self._check_correlation(recent.encoded.cells)
        if self._trial is not None and self._scoring and (tested := schedule.test_due(block)):
            self.result = self._trial.result(recent.segment[-tested * BLOCK :], self.density)
            schedule.tested(block, self.result.p_value)
            self._scoring = self._taught or self._trial.watch.forecast is not None
        reviewing = alert_is_on or schedule.onset is not None or self._settings.max_abstain_rate < 1
        reviewed = surprised or (reviewing and schedule.review_due(block))
        if reviewed:
            self._review()
        now = block_time(recent.times[-BLOCK:])
        if lesson := schedule.training_due(block, now):
            self._train(lesson)
            schedule.trained(block, now, lesson)
        if reviewed or (lesson and self._taught):
            self._choose_policy()
        schedule.plan(block, reviewing or reviewed)
        return reviewed

    def _follow_pace(self, rate: float) -> None:
        self._schedule.pace(rate)
        if self._calibration.rate is not None and not math.isnan(rate):
            # A slower stream wanders no further than the reference does over as many rows.
            self.density = min(max(rate / self._calibration.rate, 1.0), MAX_DENSITY)

    def _check_correlation(self, cells: Ints) -> None:
        """Correlation from the very start is the stream's nature; only correlation that sets in later is drift."""
        calibration = self._calibration
        self.correlated = more_correlated(cells, calibration.roughness) & (calibration.cell_variance > 0)
        self._wander = calibration.wander
        if self.correlated.any():
            self._wander = widened(calibration.wander, self.correlated, cells, calibration.cell_variance)
        self.watch.wander = self._wander

    def _review(self) -> None:
        self.stuck = self._runs.features[self._runs.stuck(self.density)]
        self.watch.wander = self._wander.without(self.stuck)
        watches = [self.watch, *([self._trial.watch] if self._trial is not None and self._scoring else [])]
        ended = min(filter(None, (watch.ended() for watch in watches)), default=None)
        if ended:
            self._inherited = None
        for watch in watches:
            watch.forget_ended(ended)
            watch.review(self.density)
        if self._inherited is not None and self.blocks >= self._inherited[1]:
            self._inherited = None
        forecasts = [watch.forecast for watch in watches if watch.forecast is not None]
        forecasts += [self._inherited[0]] if self._inherited else []
        self.magnitude = max((float(each.magnitude.max()) for each in forecasts), default=0.0)
        self.age = int(forecasts[0].events[forecasts[0].strength.argmax()]) if forecasts else 0
        self._taught &= bool(forecasts)
        self._schedule.reviewed(self.blocks, self.age // BLOCK or None, ended)

    def _train(self, blocks: int) -> None:
        if (
            self._trial is not None
            and (evidence := self._trial.watch.forecast)
            and self.watch.forecast is None
        ):
            self._inherited = evidence, self.blocks + self._settings.window // BLOCK
        active = np.zeros_like(self.correlated) if self.watch.forecast is None else self.watch.forecast.active
        self._trial = Trial(
            self._calibration, self._settings, self.memory.latest(blocks * BLOCK), active, self._wander
        )
        self._scoring, self._taught = True, self._schedule.onset is not None

    def _choose_policy(self) -> None:
        onset, trial = self._schedule.onset, self._trial
        size = (
            self._settings.window
            if onset is None
            else min(self._settings.window, (self.blocks - onset) * BLOCK)
        )
        cells, scores, outside = self._window(size)
        forecast, views = self.watch.forecast, self._calibration.views
        testified = trial.watch.forecast if trial is not None and self._scoring else None
        if testified is not None:
            forecast = (forecast or Forecast.quiet(len(views))).beside(testified)
        elif self._taught:
            forecast = forecast or Forecast.quiet(len(views))
        ceiling = 2.0 * len(self._calibration.sample)
        self.policy = choose_policy(
            forecast, cells, scores if self._taught else None, outside, self._settings, ceiling
        )
        self.drifted = {} if self.watch.forecast is None else self.attribution.drifted(self.watch.forecast)
        self.leading = tuple(self.drifted)
        if not self.leading and not self.policy.is_flat:
            if trial is not None and trial.reliance is None and (self._taught or testified is not None):
                latest = self.memory.latest(self._settings.window).encoded
                trial.reliance = trial.witness.reliance(latest, self.attribution.groups)
            self.leading = self.attribution.suspects(
                self.watch.strength, None if trial is None else trial.reliance
            )

    def _window(self, size: int) -> tuple[Ints, Floats, Flags]:
        """The latest events' cells and witness scores, and which of them are outside the reference."""
        cells, scores = self.memory.latest(size).encoded.cells, np.empty(0)
        outside = self._calibration.views.unsupported_events(cells)
        if self._trial is not None and self._scoring:
            scores = self._trial.scores.latest(size)
            cells, outside = cells[:, -len(scores) :], outside[-len(scores) :]
            cells = np.vstack([cells, self._trial.cells(scores)])
        return cells, scores, outside

    def exposure(self) -> float:
        """The audit: the largest share of accepted traffic in any cell over the reference's, less sampling error."""
        if self.policy.is_flat:
            return 1.0
        cells, scores, outside = self._window(self._settings.window)
        ratios = np.where(outside, np.inf, self.policy.weigh(cells, scores)[0])
        watched = self._calibration.views.watched
        accepted = cell_totals(cells[: len(watched)], self.policy.accept_probabilities(ratios)[0])
        _, _, baseline = self.watch.expectation.split(
            self.watch.counts.windows(self.blocks, len(outside) // BLOCK)
        )
        return float(
            least_ratios(accepted, np.array(float(len(outside))), baseline.shares, baseline.size[:, None])[
                watched
            ].max()
        )
