"""The classifier two-sample test on a stream: a succession of witnesses, each trained and then tested."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.c2st.evidence import Result, WitnessTest
from monitor.c2st.schedule import Pace, TrainingSchedule
from monitor.c2st.training import Executor, Training
from monitor.detection.detector import Ended
from monitor.detection.forecast import Forecast
from monitor.detection.wander import Wander
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.views.memory import Memory
from monitor.views.views import Encoded

Scorer = Callable[[Encoded], tuple[Ints, Floats]]
"""Gives events' cells and witness scores. While there is a witness, its own cells are the last row."""


class StreamingC2ST:
    """Scores events with the current witness, and tests and replaces it on its own schedule.

    It reads the latest events from `memory`, and never writes there.
    """

    def __init__(
        self, calibration: Calibration, settings: Settings, memory: Memory, executor: Executor | None
    ) -> None:
        self._calibration, self._settings, self._memory = calibration, settings, memory
        self._executor = executor
        self._schedule = TrainingSchedule(settings)
        self._training: Training | None = None
        self._test: WitnessTest | None = None
        """The witness that is scoring events. One that fails its test is dropped, to save the work."""
        self._inherited: tuple[Forecast, int] | None = None
        """What only the last witness showed. It stands until the given block, while the next is tested."""
        self._blocks = 0
        self.knows_drift = False
        """Whether it was trained on a drift that is still on, so that its score can stand for w."""
        self.result: Result | None = None

    @property
    def forecast(self) -> Forecast | None:
        return None if self._test is None else self._test.detector.forecast

    @property
    def training_age(self) -> int:
        """How many blocks ago the events began that the witness was trained on."""
        return self._schedule.since_training(self._blocks)

    def scorer(self) -> Scorer:
        """Scores with the witness of this moment, even after another has taken over."""
        return partial(_score, self._test)

    def latest(self, events: int) -> tuple[Ints, Floats]:
        """The same for the latest events, from memory, as far back as the witness has scored."""
        cells = self._memory.latest(events).encoded.cells
        if self._test is None:
            return cells, np.empty(0)
        scores = self._test.scores.latest(cells.shape[1])
        return np.vstack([cells[:, -len(scores) :], self._test.cells(scores)]), scores

    def reliance(self, groups: Sequence[Ints]) -> Floats | None:
        """How much the witness relies on each group of views, if it shows a drift."""
        if self._test is None or self.forecast is None:
            return None
        return self._test.reliance(self._memory.latest(self._settings.window).encoded, groups)

    def scan(self, cells: Ints, segment: Ints, rate_ratio: float) -> tuple[int, int] | None:
        """As `DriftDetector.scan`, for the witness's own view."""
        if self._test is None:
            return None
        crossing = self._test.detector.scan(cells[-1:], segment, self._test.wander, rate_ratio)
        # A new witness that confirms the drift that it was trained on is no news.
        return None if self.knows_drift and self.forecast is None else crossing

    def advance(self, blocks: int, scores: Floats) -> None:
        self._blocks += blocks
        if self._test is not None:
            self._test.detector.advance(blocks)
            self._test.scores.append(scores[: blocks * BLOCK])

    def ended(self, rate_ratio: float) -> Ended | None:
        return None if self._test is None else self._test.detector.ended(self._test.wander, rate_ratio)

    def update_forecast(self, rate_ratio: float, ended: Ended | None, *, views_drift: bool) -> list[Forecast]:
        """The evidence of this witness and the last."""
        if self._test is not None:
            self._test.detector.update_forecast(self._test.wander, rate_ratio, ended)
        if self._inherited is not None and (ended or self._blocks >= self._inherited[1]):
            self._inherited = None
        evidence = [each for each in (self.forecast, self._inherited and self._inherited[0]) if each]
        self.knows_drift &= views_drift or bool(evidence)
        return evidence

    def test_if_due(self, pace: Pace, rate_ratio: float) -> None:
        untested = self._schedule.test_due(self._blocks, pace) * BLOCK
        if untested and self._test is not None:
            self.result = self._test.result(self._memory.latest(untested).segment, rate_ratio)
            self._schedule.tested(self._blocks, self.result.p_value)
            if not self.knows_drift and self.forecast is None:
                self._test = None

    def train_if_due(
        self, pace: Pace, onset: int | None, views: Forecast, wander: Wander, now: float, rate: float
    ) -> bool:
        """Returns whether a witness that was trained on the present drift has just taken over."""
        onset = self._onset_to_learn(onset, views)
        if blocks := self._schedule.training_due(self._blocks, now, pace, onset):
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
            self._schedule.training(self._blocks, now, blocks, self._training.wait)
        if self._training is None or not self._schedule.takes_over(self._blocks):
            return False
        if self.forecast is not None and self.forecast.magnitude.max() > 1.5 * views.magnitude.max():
            self._inherited = self.forecast, self._blocks + self._settings.window // BLOCK
        self._test, self.knows_drift = self._training.finish(), self._training.drifting and onset is not None
        self._training = None
        return self.knows_drift

    def next_due(self, pace: Pace, onset: int | None, views: Forecast) -> tuple[int, int]:
        """The blocks of the next training and the next test."""
        return self._schedule.next_training(
            pace, self._onset_to_learn(onset, views)
        ), self._schedule.next_test(pace)

    def _onset_to_learn(self, onset: int | None, views: Forecast) -> int | None:
        """A fault's own cells give its ratio exactly. A witness would only add the season to it."""
        return onset if views.shifted.any() or self.forecast or self._inherited else None


def _score(test: WitnessTest | None, encoded: Encoded) -> tuple[Ints, Floats]:
    if test is None:
        return encoded.cells, np.empty(0)
    scores = test.witness.score(encoded)
    return np.vstack([encoded.cells, test.cells(scores)]), scores
