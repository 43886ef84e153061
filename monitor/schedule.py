"""When to review the forecast, test the witness and train a new one. Everything is counted in blocks."""

import math

from monitor.settings import BLOCK, Settings

MIN_SECONDS = 1.0
"""Event time between trainings, which bounds their cost on a fast stream."""
MAX_SECONDS = 300.0
"""A slow stream is tested about this often, rather than waiting for a whole window."""
LULL_SECONDS, LULL_WINDOWS = 0.25, 8
"""On a fast stream, a witness is tested again, and the clock is read, only after so much time or traffic."""
MIN_TEST = 8
"""Fewer blocks make too weak a test."""
FIRST_LESSON = 4
"""A drift gets its first witness at this age, and a better one each time that its age doubles."""
UNMISTAKABLE, SETTLED_WINDOWS = 6, 4
"""The end of a drift of this strength is sure to surprise, so it can go this many windows between reviews."""
MAX_UNTRAINED = 4096
"""Blocks after which a witness is trained even if the clock stands still, as a date does."""
STIRRING = 0.01
"""After a test with a p-value below this, the next witness also learns from the same events."""


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._window, self._horizon = settings.window // BLOCK, settings.horizon // BLOCK
        self.onset: int | None = None
        """Since when the stream has been in its present drift."""
        self._changed = self._reviewed = self._trained = self._tested = self._lesson = 0
        self._trained_time = math.nan
        self._interval = self._rest = MIN_TEST
        self._lull = 1
        self._stirring = False
        self._training: tuple[int, int] | None = None
        """The blocks at which the lesson of the witness in training began, and at which it takes over."""
        self.next_look = MIN_TEST
        """The block at which something is next due."""

    def pace(self, block: int, rate: float, sustained: float) -> None:
        slow = rate * MAX_SECONDS < self._window * BLOCK
        self._interval = max(int(rate * MAX_SECONDS / BLOCK), MIN_TEST) if slow else self._window
        # A young stream may yet turn out to be one burst.
        windows = min(sustained * LULL_SECONDS / BLOCK, block / 4) / self._window
        self._lull = int(min(windows, LULL_WINDOWS)) if windows > 1 else 1

    def surprised(self, block: int, length: int) -> None:
        """The latest `length` blocks were not as forecast. A sharp change in an old drift is a new one."""
        if self.onset is None or length <= MIN_TEST:
            self._changed = block
        else:
            self._changed = max(self._changed, block - length // 2)
        if self.onset is not None and length <= MIN_TEST and block - self.onset > self._window:
            self.onset = block - length

    def hasten(self, block: int) -> None:
        """Review from the next block on, as after a change."""
        self._changed = self._reviewed = block
        self.next_look = block + 1

    def reviewed(self, block: int, age: int, strength: float, ended: int | None) -> None:
        """`age` and `strength` are the drift's, or 0; `ended` is how long ago an older one ended."""
        self._reviewed = block
        self._rest = self._interval * (SETTLED_WINDOWS if strength > UNMISTAKABLE else 1)
        if not age:
            self.onset = None
        elif self.onset is None:
            self.onset = block - age
        elif ended:
            self._changed, self.onset = block, max(self.onset, block - ended)

    def review_due(self, block: int) -> bool:
        return block >= self._next_review

    def test_due(self, block: int) -> int:
        """On how many blocks to test the witness now; 0 if not yet."""
        return min(block - self._trained, self._window) if block >= self._next_test else 0

    def tested(self, block: int, p_value: float) -> None:
        self._tested, self._stirring = block, p_value < STIRRING

    def training_due(self, block: int, now: float) -> int:
        """On how many blocks to train a witness now; 0 if not yet."""
        if self._training is not None or block < self._next_training:
            return 0
        if now < self._trained_time:
            self._trained_time = now
        too_soon = now - self._trained_time < MIN_SECONDS and block - self._trained < MAX_UNTRAINED
        if too_soon and not self._drift_is_new:
            return 0
        if self.onset is not None:
            return min(block - self.onset, self._horizon)
        return min(self.since_lesson(block) if self._stirring else self._window, self._horizon, block)

    def training(self, block: int, now: float, lesson: int, wait: int) -> None:
        self._training, self._trained_time = (block - lesson, block + wait), now

    def takes_over(self, block: int) -> bool:
        """Whether the witness in training does so now."""
        if self._training is None or block < self._training[1]:
            return False
        self._trained = self._tested = block
        self._lesson, self._training, self._stirring = block - self._training[0], None, False
        return True

    def since_lesson(self, block: int) -> int:
        """How long ago the events began that the witness was trained on."""
        return block - self._trained + self._lesson

    def plan(self, block: int, reviewing: bool) -> None:
        due = [self._next_training, self._next_test, self._next_review if reviewing else 0]
        self.next_look = min(
            (each for each in due if each > block), default=block + self._window * self._lull
        )

    @property
    def _drift_is_new(self) -> bool:
        return self.onset is not None and (
            not self._lesson or self._trained - self._lesson < self.onset - FIRST_LESSON
        )

    @property
    def _next_test(self) -> int:
        return self._tested + self._interval * (1 if self._tested == self._trained else self._lull)

    @property
    def _next_review(self) -> int:
        """Often while a change is young and each block teaches much; once a window when it is old."""
        return self._reviewed + min(max((self._reviewed - self._changed) // 4, 1), self._rest)

    @property
    def _next_training(self) -> int:
        if self._training is not None:
            return self._training[1]
        if self.onset is None:
            return self._trained + self._interval
        if self._drift_is_new:
            return max(self.onset + FIRST_LESSON, self._trained + FIRST_LESSON)
        return self._trained + max(self._lesson, FIRST_LESSON)
