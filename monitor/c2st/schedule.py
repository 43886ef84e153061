"""When to train a new witness. Everything is counted in blocks."""

import math

from monitor.settings import BLOCK, MIN_WINDOW, Settings

MIN_TEST = MIN_WINDOW // BLOCK
"""Fewer blocks make too weak a test."""
FIRST_TRAINING = 4
"""A drift gets its first witness at this age, and a better one each time that its age doubles."""
MIN_SECONDS = 1.0
"""Event time between trainings of one kind, which bounds their cost on a fast stream."""
BURST = 6
"""Trainings that may follow each other closely: enough for one drift to double its age up to the horizon."""
MAX_WINDOWS = 32
"""A quiet stream trains once in as many windows as it has views, up to this.

The screen finds most of what a witness can. Trees add relations of any shape, but only among a few views.
"""


class TrainingSchedule:
    """The blocks at which trainings are due. `onset` is where the present drift began, if there is one."""

    def __init__(self, settings: Settings, views: int) -> None:
        self._window, self._horizon = settings.window // BLOCK, settings.horizon // BLOCK
        self._interval = self._window * min(max(views, FIRST_TRAINING), MAX_WINDOWS)
        self.trained = 0
        """The block at which the witness took over."""
        self.changed = 0
        """The last block that was not as forecast."""
        self._trained_on = 0
        self._times = {False: math.nan, True: math.nan}
        """The event time of the latest training without a drift, and with one."""
        self._put_off, self._spent = 0, -BURST * 2 * self._window
        self._false_leads = 0
        self._training: tuple[int, int] | None = None
        """The blocks at which the next witness's training window began, and at which it takes over."""

    def next_lead(self, onset: int | None) -> float:
        """From which block the screen is heeded. The wait doubles with each lead that came to nothing."""
        if onset is not None or self._training is not None:
            return math.inf
        wait = min(self._trained_on << self._false_leads >> 1, self._interval) if self._false_leads else 0
        return max(self.trained + wait, self._put_off)

    def next_training(self, onset: int | None) -> int:
        if self._training is not None:
            return self._training[1]
        if onset is None:
            due = self.trained + self._interval
        elif self._is_new(onset):
            due = max(onset, self.trained) + FIRST_TRAINING
        else:
            # A drift that has long been as forecast has nothing new to teach.
            settled = min(self.trained - self.changed, self._window * MAX_WINDOWS)
            due = self.trained + max(self._trained_on, settled, FIRST_TRAINING)
        return max(due, self._put_off)

    def training_due(self, block: int, now: float, onset: int | None, lead: int) -> int:
        """On how many blocks to train a witness now; 0 if not yet. The screen gives a `lead`'s length."""
        if self._training is not None or not (lead or block >= self.next_training(onset)):
            return 0
        # A clock that stands still, as a date does, says nothing of how fast events come.
        if 0 < now - self._times[onset is not None or bool(lead)] < MIN_SECONDS:
            self._put_off = block + min(max(block - self.trained, MIN_TEST), self._horizon)
            return 0
        self._times[onset is not None or bool(lead)] = now
        # A stream that never settles trains once in two windows, after a first burst.
        self._put_off = self._spent = max(self._spent, block - BURST * 2 * self._window) + 2 * self._window
        again = lead and self._false_leads and block - self.trained <= self._window
        self._false_leads = self._false_leads + 1 if lead else self._false_leads // 2 * (onset is None)
        if onset is not None:
            return min(block - onset, self._horizon)
        return min(self.since_training(block) if again else lead or self._window, self._horizon, block)

    def put_off(self, block: int) -> None:
        self._put_off = max(self._put_off, block)

    def training(self, block: int, blocks: int, wait: int) -> None:
        self._training = block - blocks, block + wait

    def takes_over(self, block: int) -> bool:
        """Whether the witness in training does so now."""
        if self._training is None or block < self._training[1]:
            return False
        self.trained, self._trained_on, self._training = block, block - self._training[0], None
        return True

    def since_training(self, block: int) -> int:
        """How long ago the events began that the witness was trained on."""
        return block - self.trained + self._trained_on

    def _is_new(self, onset: int) -> bool:
        """Whether the witness was not trained on this drift."""
        return not self._trained_on or self.trained - self._trained_on < onset - FIRST_TRAINING
