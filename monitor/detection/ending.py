"""Whether a drift is over: the latest blocks' likelihood under its forecast, against the reference's."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.counts import RollingCounts
from monitor.detection.distance import VALUE_KINDS
from monitor.detection.forecast import PRIOR, Forecast
from monitor.detection.wander import Wander
from monitor.settings import BLOCK
from monitor.views.cells import CELLS, IS_VALUE, VALUE_CELLS

DECISIVE = 12.0
"""A log likelihood ratio that settles that a drift is over: wrong once in 160,000 blocks, at most."""


@dataclass(frozen=True)
class Ended:
    """A drift that has been over for the latest `blocks`."""

    blocks: int
    is_main: bool = True
    """Whether it was the strongest, of which weaker ones may be echoes."""
    views: Flags | None = None
    """Where it is known to be over."""


class EndingTest:
    """Looks for a drift's end in a detector's `counts`, up to `window` blocks back. It only reads them."""

    def __init__(self, counts: RollingCounts, lengths: Ints, window: int, own: Flags) -> None:
        self._counts, self._window, self._own = counts, window, own
        self._lengths = np.append(lengths[lengths < window], window)

    def find(self, forecast: Forecast, wander: Wander, rate_ratio: float) -> Ended | None:
        events = BLOCK * self._lengths[:, None]
        values, others = self._support_for(forecast, self._lengths)
        # Correlated events say less. A whole window settles it more readily, so that nothing lingers.
        dispersion = 1 + wander.over(events / rate_ratio)[VALUE_KINDS].max(axis=0) * events
        dispersion[-1] = np.minimum(dispersion[-1] / 3, events[-1] / 2 / DECISIVE)
        support = np.minimum(values / dispersion, others)
        over = forecast.active & ((support < -DECISIVE) & (events <= forecast.events)).any(axis=0)
        if not over.any():
            return None
        blocks = int(self._lengths[np.minimum(values, others)[:, over].sum(axis=1).argmin()])
        return Ended(blocks, is_main=bool(over[forecast.strength.argmax()]), views=over)

    def views_over(self, ended: Ended, forecast: Forecast) -> Flags:
        """When the main drift is over, its echoes in other views are presumed over too."""
        over = np.zeros_like(forecast.active) if ended.views is None else ended.views
        if ended.is_main:
            support = np.sum(self._support_for(forecast, ended.blocks), axis=0)
            # A feature's own drift gets the benefit of the doubt, the more so the fewer blocks there are.
            needed = DECISIVE * np.where(self._own & forecast.active, ended.blocks / self._window, 1)
            over = over | (support < needed)
        return over

    def _support_for(self, forecast: Forecast, lengths: Ints | int) -> tuple[Floats, Floats]:
        """The latest blocks' log likelihood under each view's forecast, less that under the reference.

        It is in two parts: that of the values, and that of how many are missing or foreign.
        """
        latest = self._counts.windows(self._counts.blocks, lengths)[..., :CELLS]
        prior = PRIOR / forecast.events.clip(1)[:, None]
        live, expected = forecast.shares + prior, forecast.expected + prior
        logs = np.log(live / expected)
        valued = np.log(live[:, :VALUE_CELLS].sum(axis=1) / expected[:, :VALUE_CELLS].sum(axis=1))
        others = np.einsum("...c,...c->...", latest, np.where(IS_VALUE, valued[:, None], logs))
        return np.einsum("...c,...c->...", latest, logs) - others, others
