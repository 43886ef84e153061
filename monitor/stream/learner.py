"""Learning from the stream, block by block. Every change to the forecast and the policy starts here."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.c2st.streaming import Scoring, StreamingC2ST
from monitor.c2st.training import Executor
from monitor.detection.detector import MAX_SCAN, DriftDetector
from monitor.detection.faults import Faults
from monitor.detection.forecast import least_ratios
from monitor.drift import Drift
from monitor.policy.policy import Policy, choose_policy
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.stream.clock import block_time, event_rate, sustained_rate
from monitor.stream.forecaster import Forecaster
from monitor.stream.novelties import Novelties
from monitor.stream.schedule import Schedule
from monitor.stream.thresholds import LiveThresholds
from monitor.views.cells import FOREIGN_CELL, cell_totals
from monitor.views.memory import Memory, Stretch
from monitor.views.views import Encoded

SCAN_TALLIES = 3000
"""Blocks times views scanned at once: enough to spread numpy's overhead, few enough to stay in cache."""
UNMISTAKABLE = 6
"""The end of a drift of this strength is sure to cross a threshold within a window."""


@dataclass(frozen=True, slots=True)
class Learned:
    """The blocks that one call of `Learner.learn` took."""

    blocks: int
    cells: Ints
    scores: Floats
    """As from `Learner.score`, by the witness in force before them. They may go on past `blocks`."""
    updated: bool
    """Whether there is a new forecast."""


class Learner:
    """Owns all that changes as blocks arrive, and steps each part in order. Others only read it."""

    def __init__(self, calibration: Calibration, settings: Settings, executor: Executor | None) -> None:
        self._calibration, self._settings = calibration, settings
        views = calibration.views
        self.memory = Memory(views, len(calibration.sample.numbers), settings.horizon, settings.window)
        self.detector = DriftDetector(calibration.baselines, views.watched, views.own, settings)
        self._faults = Faults(calibration.records, len(views), settings.window)
        self.c2st = StreamingC2ST(calibration, settings, self.memory, executor)
        self.thresholds = LiveThresholds(calibration)
        self.novelties = Novelties()
        self._forecaster = Forecaster(
            views, settings, self.memory, self.detector, self.c2st, self._faults, self.thresholds
        )
        self._schedule = Schedule(settings)
        self._scan = min(max(SCAN_TALLIES // len(views), 8), MAX_SCAN)
        self.policy = Policy()
        self.rate = math.nan
        """Events a second, by their timestamps, over the horizon."""

    @property
    def drift(self) -> Drift:
        return self._forecaster.drift

    @property
    def blocks(self) -> int:
        return self.detector.counts.blocks

    @property
    def room(self) -> int:
        """How many blocks `learn` takes at most."""
        return min(self._schedule.next_step - self.blocks, self._scan)

    def score(self, encoded: Encoded) -> tuple[Ints, Floats]:
        """The cells and witness scores that the policy weighs."""
        return self.scorer()(encoded)

    def scorer(self) -> Scoring:
        """`score` as it is now. It stays right for the present `policy`, and is safe on another thread."""
        return self.c2st.scorer()

    def learn(self, stretch: Stretch, unseen: np.ndarray | None, alert_is_on: bool) -> Learned:
        """Take whole blocks, up to the first that crosses a threshold. `unseen` is as in `Events`."""
        cells, scores = self.score(stretch.encoded)
        wander, rate_ratio = self.thresholds.wander, self.thresholds.rate_ratio
        pause = (
            self._schedule.next_refinement(self.rate) - self.blocks if self._is_announced(alert_is_on) else 0
        )
        crossings = (
            self.detector.scan(stretch.encoded.cells, stretch.segment, wander, rate_ratio, pause),
            self.c2st.scan(cells, stretch.segment, rate_ratio, pause),
            self._faults.scan(
                stretch.numbers,
                cells,
                stretch.segment,
                self.thresholds.spell_ratios,
                pause * self._forecaster.of_views.active,
            ),
        )
        blocks, length = min(filter(None, crossings), default=(len(stretch.index) // BLOCK, 0))
        lead = self.c2st.screen(stretch.encoded, self._schedule.onset, self._forecaster.of_views)
        if lead and lead < blocks:
            blocks, length = lead, 0
        self.detector.advance(blocks)
        self.c2st.advance(blocks, scores)
        self._faults.advance(blocks)
        self.memory.append(stretch, blocks * BLOCK)
        if unseen is not None:
            categories = stretch.encoded.cells[len(stretch.encoded.channels) :, : blocks * BLOCK]
            self.novelties.update(unseen[:, : blocks * BLOCK], categories == FOREIGN_CELL)
        if length:
            self._schedule.crossed(self.blocks, length)
        due = length or lead == blocks or self.blocks >= self._schedule.next_step
        return Learned(blocks, cells, scores, bool(due) and self._step(bool(length), alert_is_on))

    def update_soon(self) -> None:
        self._schedule.hasten(self.blocks)

    def _step(self, crossed: bool, alert_is_on: bool) -> bool:
        """Do whatever is due: a forecast, a training. Returns whether there is a new forecast."""
        schedule, c2st, thresholds, block = self._schedule, self.c2st, self.thresholds, self.blocks
        recent = self.memory.latest(self._settings.window)
        rate, now = event_rate(recent.times), block_time(recent.times[-BLOCK:])
        self.rate = min(rate, sustained_rate(self.memory.latest(self._settings.horizon).times))
        thresholds.follow_rate(rate)
        thresholds.follow_correlation(block, self.memory.latest(self._settings.horizon).encoded)

        updating = alert_is_on or schedule.onset is not None or self._settings.max_abstain_rate < 1
        if updated := crossed or (updating and block >= self._next_update(alert_is_on)):
            strength, ended = self._forecaster.update()
            schedule.updated(block, self.drift.age // BLOCK, strength > UNMISTAKABLE, ended)
        if (
            c2st.train_if_due(schedule.onset, self._forecaster.of_views, thresholds.wander, now, rate)
            or updated
        ):
            self._choose_policy()
        due = [c2st.next_due(schedule.onset, self._forecaster.of_views)]
        schedule.plan(block, due + [self._next_update(alert_is_on)] * (updating or updated))
        return updated

    def _next_update(self, alert_is_on: bool) -> int:
        return self._schedule.next_update(alert_is_on, self._is_announced(alert_is_on), self.rate)

    def _is_announced(self, alert_is_on: bool) -> bool:
        """Whether the alert is as the drift would have it, and neither about to fire nor to resolve."""
        return alert_is_on and self.drift.magnitude > self._settings.tolerance

    def _choose_policy(self) -> None:
        onset, window, c2st = self._schedule.onset, self._settings.window, self.c2st
        cells, scores, outside = self._latest(
            window if onset is None else min(window, (self.blocks - onset) * BLOCK)
        )
        forecast = self.detector.forecast
        if c2st.forecast or c2st.knows_drift:
            forecast = self._forecaster.of_views
            forecast = forecast.beside(c2st.forecast) if c2st.forecast else forecast
        # No ratio can be shown to be higher than this by a reference of this size.
        ceiling = 2.0 * len(self._calibration.sample)
        trusted = scores if c2st.knows_drift else None
        self.policy = choose_policy(
            forecast, self._calibration.views.gating, cells, trusted, outside, self._settings, ceiling
        )

    def _latest(self, size: int) -> tuple[Ints, Floats, Flags]:
        """The latest events' cells and witness scores, and which of them are outside the reference."""
        views = self._calibration.views
        cells, scores = self.c2st.latest(size)
        return cells, scores, views.support.refuses(cells[: len(views)])

    def exposure(self) -> float:
        """The audit: the largest accepted mass in any cell over its reference mass, less its error."""
        if self.policy.is_flat:
            return 1.0
        cells, scores, outside = self._latest(self._settings.window)
        ratios = np.where(outside, np.inf, self.policy.weigh(cells, scores)[0])
        watched = self._calibration.views.gating
        (accepted,) = cell_totals(cells[: len(watched)], self.policy.accept_probabilities(ratios)[0])
        _, _, baseline = self.detector.latest(len(outside) // BLOCK)
        events = np.array(float(len(outside)))
        return float(least_ratios(accepted, events, baseline.shares, baseline.size[:, None])[watched].max())
