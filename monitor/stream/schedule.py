"""When to update the forecast. Everything is counted in blocks."""

import math
from collections import deque
from collections.abc import Iterable

from monitor.c2st.schedule import MIN_TEST
from monitor.settings import BLOCK, Settings

SETTLED_WINDOWS = 4
"""A quiet stream, or a drift that is as forecast, goes this long unattended: a change crosses a threshold."""
REFINING_SECONDS = 0.05
"""Event time from one change in an announced drift until the next is looked at."""


class Schedule:
    """The onset of the present drift, and the block at which the learner next has work to do."""

    def __init__(self, settings: Settings) -> None:
        self._window = settings.window // BLOCK
        self._changed = self._updated = 0
        self._rest = self._window
        self._recent: deque[int] = deque()
        """The blocks of the latest window's updates."""
        self._since: int | None = None
        """From when some drift has been on without a break."""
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
        self._changed = self._updated = block
        self.next_step = block + 1

    def updated(self, block: int, age: int, is_clear: bool, ended: int | None) -> None:
        """`age` is the drift's, or 0; `ended` is how long ago an older one ended.

        The end of a drift that `is_clear` is sure to cross a threshold. That of a faint one must be sought.
        """
        self._updated = block
        self._rest = self._window * SETTLED_WINDOWS if is_clear else self._window // 2
        self._recent.append(block)
        while self._recent[0] <= block - self._window:
            self._recent.popleft()
        if ended:
            self._changed = block
        if not age:
            self.onset = self._since = None
        elif self.onset is None:
            self.onset = self._since = block - age
        elif ended:
            self.onset = max(self.onset, block - ended)

    def next_refinement(self, rate: float) -> int:
        """Before this block, a drift that is announced and keeps changing is not looked at again.

        The wait grows with the updates of the latest window, and with a `rate` too fast for any to matter.
        """
        if self._since is None or self._updated - self._since < MIN_TEST:
            return 0
        return max(self._updated + len(self._recent) // 2, self._changed + self._too_soon(rate))

    def _too_soon(self, rate: float) -> int:
        blocks = rate * REFINING_SECONDS / BLOCK if math.isfinite(rate) else 0
        age = self._updated - (self._changed if self._since is None else self._since)
        return int(min(blocks, age, self._window * SETTLED_WINDOWS))

    def next_update(self, alert_is_on: bool, is_announced: bool, rate: float) -> int:
        """Often while a change is young and each block adds much, and most often before an alert fires."""
        age, rest = self._updated - self._changed, max(self._rest, self._too_soon(rate))
        if not is_announced:
            return self._updated + min(max(age if alert_is_on else age // 4, 1), rest)
        return max(self._updated + min(2 * age + 1, rest), self.next_refinement(rate))

    def plan(self, block: int, due: Iterable[int]) -> None:
        """`due` are the blocks at which there is work. The rate is followed closely on a young stream."""
        self.next_step = min(
            block + min(max(block, MIN_TEST), self._window * SETTLED_WINDOWS),
            *(max(each, block + 1) for each in due),
        )
