"""Learning from the stream, block by block. Every change to the forecast and the policy starts here."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.c2st.schedule import MIN_TEST
from monitor.c2st.streaming import Scoring, StreamingC2ST
from monitor.c2st.training import Executor
from monitor.detection.counts import MAX_STAGED
from monitor.detection.detector import DriftDetector
from monitor.detection.faults import Faults
from monitor.drift import Drift
from monitor.policy.policy import Policy
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.stream.clock import block_time, event_rate, sustained_rate
from monitor.stream.forecaster import Forecaster
from monitor.stream.novelties import Novelties
from monitor.stream.schedule import Schedule
from monitor.stream.solver import PolicySolver
from monitor.stream.thresholds import LiveThresholds
from monitor.views.cells import FOREIGN_CELL
from monitor.views.memory import Memory, Stretch
from monitor.views.views import Encoded

SCAN_TALLIES = 4000
"""Blocks times views scanned at once: enough to spread numpy's overhead, few enough to stay in cache."""
UNMISTAKABLE = 6
"""The end of a drift of this strength is sure to cross a threshold within a window."""


@dataclass(frozen=True, slots=True)
class Learned:
    """Some blocks that `Learner.learn` took, and what was in force before them."""

    policy: Policy
    drift: Drift
    cells: Ints
    scores: Floats
    """As from `Learner.score`."""
    updated: bool
    """Whether there is a new forecast."""


class Learner:
    """Owns all that changes as blocks arrive, and steps each part in order. Others only read it."""

    def __init__(self, calibration: Calibration, settings: Settings, executor: Executor | None) -> None:
        self._settings, views = settings, calibration.views
        self.memory = Memory(views, len(calibration.sample.numbers), settings.horizon, settings.window)
        self.detector = DriftDetector(calibration.baselines, views.watched, views.own, settings)
        self.faults = Faults(calibration.records, len(views), settings.window)
        self.c2st = StreamingC2ST(calibration, settings, self.memory, executor)
        self.thresholds = LiveThresholds(calibration)
        self.novelties = Novelties()
        self._forecaster = Forecaster(
            views, settings, self.memory, self.detector, self.c2st, self.faults, self.thresholds
        )
        self._solver = PolicySolver(calibration, settings, self.detector, self.c2st)
        self._schedule = Schedule(settings)
        self.room = min(max(SCAN_TALLIES // len(views), MIN_TEST), MAX_STAGED)
        """How many blocks `learn` takes at most."""
        self.policy = Policy()
        self.rate = math.nan
        """Events a second, by their timestamps, over the horizon."""

    @property
    def drift(self) -> Drift:
        return self._forecaster.drift

    @property
    def blocks(self) -> int:
        return self.detector.counts.blocks

    def score(self, encoded: Encoded) -> tuple[Ints, Floats]:
        """The cells and witness scores that the policy weighs."""
        return self.scorer()(encoded)

    def scorer(self) -> Scoring:
        """`score` as it is now. It stays right for the present `policy`, and is safe on another thread."""
        return self.c2st.scorer()

    def learn(
        self, stretch: Stretch, unseen: np.ndarray | None, alert_is_on: Callable[[], bool]
    ) -> Iterator[Learned]:
        """Take whole blocks, and yield wherever the policy may change. `unseen` is as in `Events`."""
        self.detector.stage(stretch.encoded.cells, stretch.segment)
        self.faults.stage(stretch.numbers, stretch.encoded.cells, stretch.segment)
        start, first_category = 0, len(stretch.encoded.channels)
        while start < len(stretch.index):
            ahead = stretch[start : start + (self._schedule.next_step - self.blocks) * BLOCK]
            policy, drift, (cells, scores) = self.policy, self.drift, self.score(ahead.encoded)
            blocks, length, is_lead = self._scan(ahead, cells)
            size = blocks * BLOCK
            self.detector.advance(blocks)
            self.c2st.advance(blocks, scores, crossed=bool(length))
            self.faults.advance(blocks)
            self.memory.append(ahead, size)
            if unseen is not None:
                is_new = ahead.encoded.cells[first_category:, :size] == FOREIGN_CELL
                self.novelties.update(unseen[:, start : start + size], is_new)
            start += size
            if length:
                self._schedule.crossed(self.blocks, length)
            due = bool(length) or is_lead or self.blocks >= self._schedule.next_step
            updated = due and self._step(bool(length), alert_is_on())
            yield Learned(policy, drift, cells[:, :size], scores[:size], updated)

    def _scan(self, ahead: Stretch, cells: Ints) -> tuple[int, int, bool]:
        """The blocks until a crossing, how many of them show it, and if the screen has a lead there."""
        thresholds, forecast, blocks = self.thresholds, self._forecaster.of_views, len(ahead.index) // BLOCK
        pause = self._schedule.pause_end - self.blocks
        crossings = (
            self.detector.scan(blocks, thresholds.wander, thresholds.rate_ratio, pause),
            self.c2st.scan(cells, ahead.segment, thresholds.rate_ratio, pause),
            self.faults.scan(blocks, thresholds.spell_ratios, pause * forecast.active),
        )
        blocks, length = min(filter(None, crossings), default=(blocks, 0))
        lead = self.c2st.screen(ahead.encoded, self._schedule.onset, forecast)
        return (lead, 0, True) if lead and lead < blocks else (blocks, length, lead == blocks)

    def update_soon(self) -> None:
        self._schedule.hasten(self.blocks)

    def _step(self, crossed: bool, alert_is_on: bool) -> bool:
        """Do whatever is due: a forecast, a training. Returns whether there is a new forecast."""
        schedule, c2st, thresholds, block = self._schedule, self.c2st, self.thresholds, self.blocks
        recent = self.memory.latest(self._settings.window)
        rate, now = event_rate(recent.times), block_time(recent.times[-BLOCK:])
        horizon = self.memory.latest(self._settings.horizon)
        self.rate = min(rate, sustained_rate(horizon.times))
        updating = alert_is_on or schedule.onset is not None or self._settings.max_abstain_rate < 1
        thresholds.follow_rate(rate)
        thresholds.follow_correlation(block, horizon.encoded, matters=crossed or updating)

        if updated := crossed or (updating and block >= self._next_update(alert_is_on)):
            strength, ended = self._forecaster.update()
            schedule.updated(block, self.drift.age // BLOCK, strength > UNMISTAKABLE, ended, self.rate)
        views = self._forecaster.of_views
        took_over = c2st.train_if_due(schedule.onset, views, thresholds.wander, now, rate)
        if took_over and alert_is_on and not views.shifted.any():
            # Only the last witness showed the drift, and this one has yet to see a fresh event.
            schedule.defer(block)
        if took_over or updated:
            self.policy = self._solver.solve(schedule.onset, views)
        due = [c2st.next_due(schedule.onset, views)]
        schedule.plan(block, due + [self._next_update(alert_is_on)] * (updating or updated))
        return updated

    def _next_update(self, alert_is_on: bool) -> int:
        # The alert is then as the drift would have it, and neither about to fire nor to resolve.
        is_announced = alert_is_on and self.drift.magnitude > self._settings.tolerance
        return self._schedule.next_update(alert_is_on, is_announced)

    def exposure(self) -> float:
        return self._solver.exposure(self.policy)
