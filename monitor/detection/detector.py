"""Drift in a set of views: rolling counts, tested against the reference."""

from dataclasses import replace

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.counts import RollingCounts, tally_blocks, window_lengths
from monitor.detection.distance import SUPPORT, Baseline, moments_of, share_at
from monitor.detection.forecast import PRIOR, Forecast, cell_ratios, least_distance
from monitor.detection.wander import CONFIDENCE, Wander
from monitor.settings import BLOCK, Settings
from monitor.views.cells import CELLS

MAX_SCAN = 128
"""Blocks that can be scanned at once."""
MAX_STRIDE = 32
"""Even the longest window is tested every so many blocks."""
HYSTERESIS = 0.7
"""An active view stays so down to this share of its limit."""
USUAL_WANDER = 0.6
"""The share of its limit that a view's normal wander seldom passes."""
MAIN_STRENGTH = 3
"""A view this far past its limit shows a drift of its own, even beside a stronger one."""
DECISIVE = 4.0
"""A log likelihood ratio that settles whether a drift is over."""


class DriftDetector:
    """Tests views for drift. `scan` is the cheap test of every block; `update_forecast` the full one.

    `wander` sets the thresholds, and `rate_ratio` is the live events in the time of one reference row.
    """

    def __init__(self, baselines: SegmentBaselines, watched: Flags, settings: Settings) -> None:
        self.baselines, self._watched = baselines, watched
        self._window = settings.window // BLOCK
        self._lengths = window_lengths(settings.horizon // BLOCK)
        # A long window changes little from one block to the next, so it is tested less often.
        self._strides = np.minimum(2 ** np.log2(self._lengths / 2.1).clip(0).astype(int), MAX_STRIDE)
        self.counts = RollingCounts(len(watched), len(baselines.shares), self._lengths[-1] + MAX_SCAN)
        self.forecast: Forecast | None = None
        """None while no view is active."""
        self.strength: Floats = np.zeros(len(watched))
        """Each view's evidence at the last update, active or not. At 1 it becomes active."""
        self._forecast_baseline: Baseline | None = None

    def scan(self, cells: Ints, segment: Ints, wander: Wander, rate_ratio: float) -> tuple[int, int] | None:
        """Stage some blocks. At a threshold crossing, say how many pass until then, and how many show it.

        An active view is held against its forecast, any other against the reference.
        """
        tallies = tally_blocks(cells, segment, len(self.baselines.shares))
        self.counts.stage(tallies)
        ends = self.counts.blocks + 1 + np.arange(len(tallies))
        block, window = np.nonzero(ends[:, None] % self._strides == 0)
        lengths = self._lengths[window]
        counts, events, baseline = self.baselines.split(self.counts.windows(ends[block], lengths))
        heeded = self._watched
        if self.forecast is not None:
            baseline = self._forecast_baseline or _with_forecast(baseline, self.forecast)
            # Without segments it is the same until the next update.
            self._forecast_baseline = baseline if len(self.baselines.shares) == 1 else None
            heeded = heeded & (~self.forecast.active | (2 * BLOCK * lengths[:, None] <= self.forecast.events))
        limits = wander.limits(baseline.noise(events), events / rate_ratio)
        crossed = (baseline.distances(counts, events) > limits).any(axis=0) & heeded
        if not crossed.any():
            return None
        first = crossed.any(axis=1).argmax()
        return int(block[first]) + 1, int(lengths[first])

    def advance(self, blocks: int) -> None:
        """Move past some of the staged blocks."""
        self.counts.blocks += blocks

    def latest(self, lengths: Ints | int) -> tuple[Floats, Floats, Baseline]:
        """Cell counts, event counts and the baseline for the latest `lengths` blocks."""
        return self.baselines.split(self.counts.windows(self.counts.blocks, lengths))

    def update_forecast(self, wander: Wander, rate_ratio: float, ended: int | None) -> None:
        """Make a new forecast. `ended` is how many blocks ago a main drift ended, if it just has."""
        was_active = self._forget(ended)
        self._forecast_baseline = None
        counts, events, baseline = self.latest(self._lengths)
        noise, rows = baseline.noise(events), events / rate_ratio
        distances = baseline.distances(counts, events)
        strengths = (distances / wander.limits(noise, rows)).max(axis=0) * self._watched
        self.strength = strengths.max(axis=0)
        evident = strengths > np.where(was_active, HYSTERESIS, 1)
        if not evident.any():
            self.forecast = None
            return
        live, expected = counts / events[..., None], np.broadcast_to(baseline.shares, counts.shape)
        best = strengths.argmax(axis=0)
        # Other windows may show more than the most telling one, but they are many, so must be surer.
        doubt = np.where(np.arange(len(strengths))[:, None] == best, 1, 2)
        # What the reference never holds cannot be its wander.
        magnitudes = share_at(distances[SUPPORT] - doubt * CONFIDENCE * np.sqrt(noise)) * evident
        seen = live[evident], expected[evident], noise[evident]
        bounds = [
            magnitudes[evident],
            least_distance(*seen, (doubt * wander.slack(noise, rows))[evident]),
        ]
        if not wander.is_nil:
            # That allows for the view's most restless kind of change. Of the kind that is evident, wander
            # explains only a part, and the rest must raise an alert since it causes abstentions.
            beyond_noise = least_distance(*seen, (doubt * CONFIDENCE * np.sqrt(noise))[evident])
            bounds.append(beyond_noise * (1 - USUAL_WANDER / strengths[evident]))
        magnitudes[evident] = np.max(bounds, axis=0)
        chosen = best, np.arange(len(best))
        self.forecast = Forecast(
            evident.any(axis=0),
            strengths[chosen],
            magnitudes.max(axis=0),
            events[chosen].round(),
            live[chosen],
            expected[chosen],
            *cell_ratios(counts, events, expected, baseline.size, best),
        )

    def ended(self) -> int | None:
        """If a main drift, a window old or more, is over: for how many blocks, most likely."""
        if (forecast := self.forecast) is None:
            return None
        lengths = np.append(self._lengths[self._lengths < self._window], self._window)
        support = self._support_for(forecast, lengths)
        main = (forecast.strength >= forecast.strength.max()) | (forecast.strength > MAIN_STRENGTH)
        over = main & (forecast.events >= self._window * BLOCK) & (support[-1] < -DECISIVE)
        return int(lengths[support[:, over].sum(axis=1).argmin()]) if over.any() else None

    def _forget(self, main_ended: int | None) -> Flags:
        """Without this, an ended drift would linger in the long windows for a whole horizon.

        When a main drift is over, its faint echoes in other views are presumed over too.
        Returns the views that still count as active.
        """
        forecast = self.forecast or Forecast.quiet(len(self._watched))
        support = self._support_for(forecast, main_ended or self._window)
        over = support < 2 * DECISIVE if main_ended else forecast.active & (support < -DECISIVE)
        self.counts.forget(over, main_ended or self._window)
        return forecast.active & ~over if main_ended else forecast.active

    def _support_for(self, forecast: Forecast, lengths: Ints | int) -> Floats:
        """The latest blocks' log likelihood under each view's forecast, less that under the reference."""
        latest = self.counts.windows(self.counts.blocks, lengths)[..., :CELLS]
        prior = PRIOR / forecast.events.clip(1)[:, None]
        support: Floats = np.sum(
            latest * np.log((forecast.shares + prior) / (forecast.expected + prior)), axis=-1
        )
        return support


def _with_forecast(baseline: Baseline, forecast: Forecast) -> Baseline:
    active = forecast.active
    return replace(
        baseline,
        shares=np.where(active[:, None], forecast.shares, baseline.shares),
        moments=np.where(active[:, None], moments_of(forecast.shares, baseline.contrasts), baseline.moments),
        size=np.where(active, forecast.events, baseline.size),
        unsupported=baseline.unsupported & ~active[:, None],
    )
