"""The classifier two-sample test on a stream: a succession of witnesses, each trained and then tested."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.c2st.evidence import Result, WitnessTest
from monitor.c2st.schedule import MIN_TEST, TrainingSchedule
from monitor.c2st.training import Executor, Training
from monitor.detection.ending import Ended
from monitor.detection.forecast import Forecast
from monitor.detection.screen import Screen
from monitor.detection.wander import Wander
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.views.memory import Memory
from monitor.views.views import Encoded

Scoring = Callable[[Encoded], tuple[Ints, Floats]]
"""Gives events' cells and witness scores, as a `WitnessScorer` does."""


class StreamingC2ST:
    """Scores events with the current witness, and replaces it when its schedule or the screen says so.

    It reads the latest events from `memory`, and never writes there.
    """

    def __init__(
        self, calibration: Calibration, settings: Settings, memory: Memory, executor: Executor | None
    ) -> None:
        self._calibration, self._settings, self._memory = calibration, settings, memory
        self._executor = executor
        self._schedule = TrainingSchedule(settings, len(calibration.views))
        self._screen = Screen(calibration.products, memory)
        self._lead: tuple[int, int] | None = None
        self._training: Training | None = None
        self._test: WitnessTest | None = None
        """The witness that is scoring events."""
        self._blocks = 0
        self.knows_drift = False
        """Whether it was trained on a drift that is still on, so that its score can stand for w."""
        self._latest: list[tuple[WitnessTest | partial[WitnessTest], int]] = []
        """The newest witness, and the newest that is old enough to test, with their first blocks."""
        self._rate_ratio = 1.0

    @property
    def result(self) -> Result | None:
        """The two-sample test on the latest window, or on as much of it as a witness has not seen."""
        for at, (test, since) in enumerate(self._latest):
            if self._blocks - since >= MIN_TEST:
                if isinstance(test, partial):
                    test = test()
                    self._latest[at] = test, since
                unseen = min((self._blocks - since) * BLOCK, self._settings.window)
                return test.result(self._memory.latest(unseen), self._rate_ratio)
        return None

    @property
    def forecast(self) -> Forecast | None:
        return None if self._test is None else self._test.detector.forecast

    @property
    def training_age(self) -> int:
        """How many blocks ago the events began that the witness was trained on."""
        return self._schedule.since_training(self._blocks)

    def scorer(self) -> Scoring:
        """Scores with the witness of this moment, even after another has taken over."""
        return _unscored if self._test is None else self._test.scorer

    def latest(self, events: int) -> tuple[Ints, Floats]:
        """The latest events' cells and scores, as far back as the witness has scored."""
        cells = self._memory.latest(events).encoded.cells
        if self._test is None:
            return cells, np.empty(0)
        scores = self._test.scores.latest(cells.shape[1])
        return np.vstack([cells[:, -len(scores) :], self._test.scorer.cells(scores)]), scores

    def reliance(self, groups: Sequence[Ints]) -> Floats | None:
        """How much the witness relies on each group of views, if it shows a drift."""
        if self._test is None or self.forecast is None:
            return None
        events = min(int(self.forecast.events[0]), self._settings.window)
        return self._test.reliance(self._memory.latest(events).encoded, groups)

    def scan(self, cells: Ints, segment: Ints, rate_ratio: float, pause: int) -> tuple[int, int] | None:
        """As `DriftDetector.scan`, for the witness's own view."""
        self._rate_ratio = rate_ratio
        if self._test is None:
            return None
        self._test.detector.stage(cells[-1:], segment)
        # A new witness that confirms the drift that it was trained on is no news.
        if self.knows_drift and self.forecast is None:
            return None
        return self._test.detector.scan(len(segment) // BLOCK, self._test.wander, rate_ratio, pause)

    def screen(self, rows: Encoded, onset: int | None, views: Forecast) -> int | None:
        """After how many of the blocks in `rows` a witness is worth training, if at all."""
        self._lead = self._screen.scan(rows, self._schedule.next_lead(self._onset_to_learn(onset, views)))
        return None if self._lead is None else self._lead[0]

    def advance(self, blocks: int, scores: Floats, *, crossed: bool) -> None:
        self._blocks += blocks
        if crossed:
            self._schedule.changed = self._blocks
        self._screen.advance(blocks)
        if self._lead is not None and self._lead[0] > blocks:
            self._lead = None
        if self._test is not None:
            self._test.detector.advance(blocks)
            self._test.scores.append(scores[: blocks * BLOCK])

    def ended(self, rate_ratio: float, least_variance: Floats) -> Ended | None:
        """As `DriftDetector.ended`, with no less wander than `least_variance`."""
        if self._test is None:
            return None
        return self._test.detector.ended(self._test.wander.at_least(least_variance), rate_ratio)

    def update_forecast(self, rate_ratio: float, ended: Ended | None, *, views_drift: bool) -> None:
        if self._test is not None:
            self._test.detector.update_forecast(self._test.wander, rate_ratio, ended)
        self.knows_drift &= views_drift or self.forecast is not None
        # A new witness would start its evidence afresh, and a faint drift would seem to be over.
        if self.forecast and not views_drift and self.forecast.strength[0] < 2:
            self._schedule.put_off(self._blocks + self._settings.window // BLOCK)

    def train_if_due(
        self, onset: int | None, views: Forecast, wander: Wander, now: float, rate: float
    ) -> bool:
        """Returns whether a witness that was trained on the present drift has just taken over."""
        if self._blocks >= self._retirement:
            self._test = None
        if not self._latest and self._blocks >= MIN_TEST:
            # The first witness is there only to give `result`, so it is trained when that is asked for.
            first = deepcopy(self._memory.latest(MIN_TEST * BLOCK))
            train = partial(WitnessTest, self._calibration, self._settings, first, views.shifted, wander)
            self._latest = [(train, self._blocks)]
        onset = self._onset_to_learn(onset, views)
        lead = 0 if self._lead is None else self._lead[1]
        if blocks := self._schedule.training_due(self._blocks, now, onset, lead):
            self._training = Training(
                self._calibration,
                self._settings,
                self._memory,
                views.shifted,
                wander,
                blocks=blocks,
                drifting=onset is not None,
                rate=rate,
                executor=self._executor,
            )
            self._schedule.training(self._blocks, blocks, self._training.wait)
        if self._training is None or not self._schedule.takes_over(self._blocks):
            return False
        self._test = test = self._training.finish()
        self.knows_drift = self._training.drifting and onset is not None
        ripe = [each for each in self._latest if self._blocks - each[1] >= MIN_TEST]
        self._latest, self._training = [(test, self._blocks), *(ripe[:1] or self._latest[-1:])], None
        return self.knows_drift

    def next_due(self, onset: int | None, views: Forecast) -> int:
        """The block at which a witness is next trained or retired."""
        return int(min(self._schedule.next_training(self._onset_to_learn(onset, views)), self._retirement))

    @property
    def _retirement(self) -> float:
        """A witness that shows nothing in a window stops scoring events, to save the work."""
        idle = self._test is not None and not self.knows_drift and self.forecast is None
        return self._schedule.trained + self._settings.window // BLOCK if idle else math.inf

    def _onset_to_learn(self, onset: int | None, views: Forecast) -> int | None:
        """A fault's own cells give its ratio exactly. A witness would only add the season to it."""
        return onset if onset is not None and (self.forecast or views.shifted.any()) else None


def _unscored(rows: Encoded) -> tuple[Ints, Floats]:
    return rows.cells, np.empty(0)
