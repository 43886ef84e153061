"""When to update the forecast. Everything is counted in blocks."""

import math
from collections.abc import Iterable

from monitor.c2st.schedule import MIN_TEST
from monitor.settings import BLOCK, Settings

SETTLED_WINDOWS = 4
"""A quiet stream, or a drift that is as forecast, goes this long unattended: a change crosses a threshold."""
FREE_UPDATES = 8
"""So many updates may follow each other block by block. After that, every second one doubles the pause."""
PAUSE_SECONDS = 0.05
"""Event time that the pause may grow to: too short for anybody to act on."""


class Schedule:
    """The onset of the present drift, and the block at which the learner next has work to do."""

    def __init__(self, settings: Settings) -> None:
        self._window = settings.window // BLOCK
        self._changed = self._updated = self._deferred = 0
        self._rest = self._window
        self._recent = 0.0
        """Updates so far, less one for each longest pause that has passed."""
        self.pause_end = 0
        """Before this block, only a fault in a further feature brings an update."""
        self.onset: int | None = None
        self.next_step = MIN_TEST

    def crossed(self, block: int, length: int) -> None:
        """The latest `length` blocks were not as forecast. A sharp change in an old drift is a new one."""
        if self.onset is None or length <= MIN_TEST:
            self._changed = block
        else:
            self._changed = max(self._changed, block - length // 2)
        if self.onset is not None and length <= MIN_TEST and block - self.onset > self._window:
            self.onset = block - length

    def hasten(self, block: int) -> None:
        """Update from the next block on, as after a change."""
        self._changed = self._updated = self.pause_end = block
        self.next_step = block + 1

    def defer(self, block: int) -> None:
        """For a window, only a crossing brings an update."""
        self._deferred = block + self._window

    def updated(self, block: int, age: int, is_clear: bool, ended: int | None, rate: float) -> None:
        """`age` is the drift's, or 0; `ended` is how long ago an older one ended.

        The end of a drift that `is_clear` is sure to cross a threshold. That of a faint one must be sought.
        """
        timed = rate * PAUSE_SECONDS / BLOCK if math.isfinite(rate) else 0
        longest = min(max(timed, MIN_TEST / 2), self._window * SETTLED_WINDOWS)
        self._recent = max(self._recent - (block - self._updated) / longest, 0) + 1
        self._recent = min(self._recent, FREE_UPDATES + 2 * math.log2(longest))
        self._updated, self.pause_end = block, block + round(2 ** ((self._recent - FREE_UPDATES) / 2))
        self._rest = self._window * SETTLED_WINDOWS if is_clear else max(self._window // 2, int(longest))
        self._deferred = 0
        if ended:
            self._changed = block
        if not age:
            self.onset = None
        elif self.onset is None:
            self.onset = block - age
        elif ended:
            self.onset = max(self.onset, block - ended)

    def next_update(self, alert_is_on: bool, is_announced: bool) -> int:
        """Often while a change is young and each block adds much, and most often before an alert fires."""
        age = self._updated - self._changed
        wait = 2 * age + 1 if is_announced else age if alert_is_on else age // 4
        return max(self._updated + min(max(wait, 1), self._rest), self.pause_end, self._deferred)

    def plan(self, block: int, due: Iterable[int]) -> None:
        """`due` are the blocks at which there is work. The rate is followed closely on a young stream."""
        self.next_step = min(
            block + min(max(block, MIN_TEST), self._window * SETTLED_WINDOWS),
            *(max(each, block + 1) for each in due),
        )
