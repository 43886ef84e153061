"""When to update the forecast. Everything is counted in blocks."""

from collections.abc import Iterable

from monitor.c2st.schedule import MIN_TEST, Pace
from monitor.settings import BLOCK, Settings

MAX_SECONDS = 300.0
"""A slow stream is tested about this often, rather than waiting for a whole window."""
STRIDE_SECONDS, MAX_STRIDE = 0.25, 8
"""On a fast stream, periodic work waits for this much event time, up to so many windows."""
UNMISTAKABLE, SETTLED_WINDOWS = 6, 4
"""The end of a drift of this strength is sure to cross a threshold, so it can go this long unattended."""


class Schedule:
    """The onset of the present drift, and the block at which the learner next has work to do."""

    def __init__(self, settings: Settings) -> None:
        self._window = settings.window // BLOCK
        self._changed = self._updated = 0
        self._rest = MIN_TEST
        self.pace = Pace()
        self.onset: int | None = None
        self.next_step = MIN_TEST

    def set_pace(self, block: int, rate: float, sustained: float) -> None:
        slow = rate * MAX_SECONDS < self._window * BLOCK
        interval = max(int(rate * MAX_SECONDS / BLOCK), MIN_TEST) if slow else self._window
        # A young stream may yet turn out to be one burst.
        windows = min(sustained * STRIDE_SECONDS / BLOCK, block / 4) / self._window
        self.pace = Pace(interval, int(min(windows, MAX_STRIDE)) if windows > 1 else 1)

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

    def updated(self, block: int, age: int, strength: float, ended: int | None) -> None:
        """`age` and `strength` are the drift's, or 0; `ended` is how long ago an older one ended."""
        self._updated = block
        self._rest = self.pace.interval * (SETTLED_WINDOWS if strength > UNMISTAKABLE else 1)
        if not age:
            self.onset = None
        elif self.onset is None:
            self.onset = block - age
        elif ended:
            self._changed, self.onset = block, max(self.onset, block - ended)

    def update_due(self, block: int) -> bool:
        return block >= self._next_update

    def plan(self, block: int, updating: bool, others: Iterable[int]) -> None:
        """`others` are the blocks at which other work is due."""
        due = [*others, self._next_update if updating else 0]
        self.next_step = min(
            (each for each in due if each > block), default=block + self._window * self.pace.stride
        )

    @property
    def _next_update(self) -> int:
        """Often while a change is young and each block adds much; once a window when it is old."""
        return self._updated + min(max((self._updated - self._changed) // 4, 1), self._rest)
