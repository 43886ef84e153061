"""Training a witness: at once, or on an executor where wide data would hold decisions up."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Protocol

from monitor.arrays import Flags
from monitor.c2st.evidence import WIDE, WitnessTest
from monitor.detection.wander import Wander
from monitor.reference.calibration import Calibration
from monitor.settings import BLOCK, Settings
from monitor.views.memory import Memory

SECONDS = 0.25
"""About twice what a training on wide data takes."""


class Executor(Protocol):
    """Such as a `ThreadPoolExecutor`. The caller owns its threads."""

    def submit(self, work: Callable[[], Any], /) -> Any: ...


class Training:
    """One witness in the making. It takes over at a fixed block, so that results do not depend on timing."""

    def __init__(
        self,
        calibration: Calibration,
        settings: Settings,
        memory: Memory,
        shifted: Flags,
        wander: Wander,
        *,
        blocks: int,
        drifting: bool,
        rate: float,
        executor: Executor | None,
    ) -> None:
        """Learn from the latest `blocks` of a stream of `rate` events a second."""
        self._memory, live = memory, memory.latest(blocks * BLOCK)
        events = rate * SECONDS
        self.drifting = drifting
        """Whether the training window is of a drift."""
        self.wait = 0
        """Blocks from the end of the training window until `finish` is due."""
        train = partial(WitnessTest, calibration, settings, shifted=shifted, wander=wander)
        self._result: Callable[[], WitnessTest] = partial(train, live=live)
        if executor is not None and len(calibration.views) >= WIDE and events >= BLOCK:
            # No longer, for the rate may be that of a burst, and the next may be hours away.
            self.wait = int(min(events, settings.window)) // BLOCK
            self._result = executor.submit(partial(train, live=deepcopy(live))).result

    def finish(self) -> WitnessTest:
        test = self._result()
        if self.wait:
            missed = self._memory.latest(self.wait * BLOCK)
            test.scores.append(test.witness.score(missed.encoded))
        return test
