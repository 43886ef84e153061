"""When to test the witness, and when to train a new one. Everything is counted in blocks."""

import math
from dataclasses import dataclass

from monitor.settings import BLOCK, Settings

MIN_SECONDS = 1.0
"""Event time between trainings, which bounds their cost on a fast stream."""
MIN_TEST = 8
"""Fewer blocks make too weak a test."""
FIRST_TRAINING = 4
"""A drift gets its first witness at this age, and a better one each time that its age doubles."""
MAX_UNTRAINED = 4096
"""Blocks after which a witness is trained even if the clock stands still, as a date does."""
SUGGESTIVE = 0.01
"""After a test with a p-value below this, the next witness also learns from the same events."""


@dataclass(frozen=True, slots=True)
class Pace:
    """How often periodic work is due, given the stream's rate."""

    interval: int = MIN_TEST
    """Blocks between two trainings on a quiet stream."""
    stride: int = 1
    """On a fast stream, a witness is tested again only after this many intervals."""


class TrainingSchedule:
    """The blocks at which tests and trainings are due. `onset` is where the present drift began."""

    def __init__(self, settings: Settings) -> None:
        self._window, self._horizon = settings.window // BLOCK, settings.horizon // BLOCK
        self._trained = self._tested = self._trained_on = 0
        self._trained_time = math.nan
        self._suggestive = False
        self._training: tuple[int, int] | None = None
        """The blocks at which the next witness's training window began, and at which it takes over."""

    def test_due(self, block: int, pace: Pace) -> int:
        """On how many blocks to test the witness now; 0 if not yet."""
        return min(block - self._trained, self._window) if block >= self.next_test(pace) else 0

    def tested(self, block: int, p_value: float) -> None:
        self._tested, self._suggestive = block, p_value < SUGGESTIVE

    def training_due(self, block: int, now: float, pace: Pace, onset: int | None) -> int:
        """On how many blocks to train a witness now; 0 if not yet."""
        if self._training is not None or block < self.next_training(pace, onset):
            return 0
        if now < self._trained_time:
            self._trained_time = now
        too_soon = now - self._trained_time < MIN_SECONDS and block - self._trained < MAX_UNTRAINED
        if too_soon and not self._is_new(onset):
            return 0
        if onset is not None:
            return min(block - onset, self._horizon)
        return min(self.since_training(block) if self._suggestive else self._window, self._horizon, block)

    def training(self, block: int, now: float, blocks: int, wait: int) -> None:
        self._training, self._trained_time = (block - blocks, block + wait), now

    def takes_over(self, block: int) -> bool:
        """Whether the witness in training does so now."""
        if self._training is None or block < self._training[1]:
            return False
        self._trained = self._tested = block
        self._trained_on, self._training, self._suggestive = block - self._training[0], None, False
        return True

    def since_training(self, block: int) -> int:
        """How long ago the events began that the witness was trained on."""
        return block - self._trained + self._trained_on

    def next_test(self, pace: Pace) -> int:
        return self._tested + pace.interval * (1 if self._tested == self._trained else pace.stride)

    def next_training(self, pace: Pace, onset: int | None) -> int:
        if self._training is not None:
            return self._training[1]
        if onset is None:
            return self._trained + pace.interval
        if self._is_new(onset):
            return max(onset, self._trained) + FIRST_TRAINING
        return self._trained + max(self._trained_on, FIRST_TRAINING)

    def _is_new(self, onset: int | None) -> bool:
        """Whether there is a drift that the witness was not trained on."""
        return onset is not None and (
            not self._trained_on or self._trained - self._trained_on < onset - FIRST_TRAINING
        )
