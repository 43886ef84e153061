"""Drift in a set of views: rolling counts, tested against the reference."""

import numpy as np

from monitor.arrays import Flags, Floats, Ints
from monitor.detection.baselines import SegmentBaselines
from monitor.detection.counts import RollingCounts, tally_blocks, window_lengths
from monitor.detection.distance import MISSING, VALUE_KINDS, Baseline, moments_of, standardised
from monitor.detection.ending import Ended, EndingTest
from monitor.detection.faults import Found
from monitor.detection.forecast import CONFIDENCE, Forecast, cell_ratios, changed_only_in, least_distance
from monitor.detection.wander import Wander
from monitor.settings import BLOCK, Settings
from monitor.views.cells import CELLS, IS_VALUE, VALUE_CELLS


class DriftDetector:
    """Tests views for drift. `scan` is the cheap test of every block; `update_forecast` the full one.

    `wander` sets the thresholds, and `rate_ratio` is the live events in the time of one reference row.
    """

    def __init__(self, baselines: SegmentBaselines, watched: Flags, own: Flags, settings: Settings) -> None:
        """`own` marks the views of one feature by itself. The others may only echo a drift in those."""
        self.baselines, self._watched, window = baselines, watched, settings.window // BLOCK
        self._lengths = window_lengths(settings.horizon // BLOCK)
        # A long window changes little from one block to the next, so it is tested four times in its length.
        self._strides = 2 ** np.log2((self._lengths - 1).clip(2, 2 * window) / 2).astype(int)
        self.counts = RollingCounts(len(watched), len(baselines.shares), self._lengths[-1])
        self._ending = EndingTest(self.counts, self._lengths, window, own)
        self.forecast: Forecast | None = None
        """None while no view is active."""
        self.strength: Floats = np.zeros(len(watched))
        """Each view's evidence at the last update, active or not. At 1 it becomes active."""
        self._forecast_baseline: Baseline | None = None

    def stage(self, cells: Ints, segment: Ints) -> None:
        """Count the next blocks, which are then to `scan` and to `advance` over."""
        tallies = tally_blocks(cells, segment, len(self.baselines.shares))
        self.counts.stage(tallies)
        self._not_values = tallies[..., VALUE_CELLS:CELLS]

    def scan(self, blocks: int, wander: Wander, rate_ratio: float, pause: int) -> tuple[int, int] | None:
        """At a threshold crossing in the next `blocks`: how many pass until then, and how many show it.

        An active view is held against its forecast, any other against the reference. Before the block
        `pause`, only nulls or foreign values in a further view count.
        """
        forecast, ahead = self.forecast, np.arange(1, blocks + 1)
        heeded = quiet = self._watched if forecast is None else self._watched & ~forecast.active
        if pause > 1:
            ahead = ahead[(ahead >= pause) | self._not_values[:blocks, quiet].any(axis=(1, 2))]
            if not len(ahead):
                return None
        block, window = ((self.counts.blocks + ahead[:, None]) % self._strides == 0).nonzero()
        ahead, lengths = ahead[block], self._lengths[window]
        tallies = self.counts.windows(self.counts.blocks + ahead, lengths)
        counts, events, baseline = self.baselines.split(tallies)
        if forecast is not None:
            baseline = self._forecast_baseline or _with_forecast(baseline, forecast)
            # Without segments it is the same until the next update.
            self._forecast_baseline = baseline if len(self.baselines.shares) == 1 else None
            heeded = quiet | (forecast.active & (2 * BLOCK * lengths[:, None] <= forecast.events))
        noise = baseline.noise(events)
        limits = wander.limits(noise, events / rate_ratio)
        if forecast is not None and (broken := forecast.evident[:, MISSING:].any(axis=1)).any():
            # Bursts in the reference make nulls slow to count, but must not make their end slow too.
            limits[MISSING:, :, broken] = wander.steady_limits(noise)[MISSING:, :, broken]
        if early := ahead.searchsorted(pause):
            limits[VALUE_KINDS, :early] = limits[MISSING:, :early, ~quiet] = np.inf
        if not heeded.all():
            np.copyto(limits, np.inf, where=~heeded)
        crossed = np.logical_or.reduce(baseline.exceeded(counts, events, limits))
        first = int(crossed.argmax()) // crossed.shape[1]
        return (int(ahead[first]), int(lengths[first])) if crossed[first].any() else None

    def advance(self, blocks: int) -> None:
        """Move past some of the staged blocks."""
        self.counts.blocks += blocks
        self._not_values = self._not_values[blocks:]

    def latest(self, lengths: Ints | int) -> tuple[Floats, Floats, Baseline]:
        """Cell counts, event counts and the baseline for the latest `lengths` blocks."""
        return self.baselines.split(self.counts.windows(self.counts.blocks, lengths))

    def update_forecast(
        self, wander: Wander, rate_ratio: float, ended: Ended | None, faults: Found | None = None
    ) -> None:
        """Make a new forecast. `ended` is from `ended()`, of this detector or of another on the stream."""
        if ended is not None:
            # Without this, an ended drift would linger in the long windows for a whole horizon.
            over = self._ending.views_over(ended, self.forecast or Forecast.quiet(len(self._watched)))
            self.counts.forget(over, ended.blocks)
        self._forecast_baseline = None
        counts, events, baseline = self.latest(self._lengths)
        noise, rows = baseline.noise(events), events / rate_ratio
        distances = baseline.distances(counts, events)
        strengths = distances / wander.limits(noise, rows) * self._watched
        by_window = strengths.max(axis=0)
        self.strength, best = by_window.max(axis=0), by_window.argmax(axis=0)
        evident = strengths.max(axis=1) > 1
        active, changed = evident.any(axis=0), evident[VALUE_KINDS].any(axis=0)[:, None] | ~IS_VALUE
        faulty = np.zeros_like(active)
        if faults is not None and (faulty := faults.strength.any(axis=0)).any():
            lasted = np.searchsorted(self._lengths * BLOCK, faults.events.max(axis=0), side="right") - 1
            best = np.where(faulty, lasted.clip(0), best)
            self.strength = np.maximum(self.strength, faults.strength.max(axis=0))
            active, changed = active | faulty, changed | faults.cells
        if not active.any():
            self.forecast = None
            return

        expected, chosen = np.broadcast_to(baseline.shares, counts.shape), (best, np.arange(len(best)))
        if len(partly := np.flatnonzero(active & ~changed.all(axis=1))):
            counts[:, partly] = changed_only_in(
                changed[partly], counts[:, partly], events[:, partly], expected[:, partly]
            )
        live = counts[chosen] / events[chosen][:, None]
        magnitude = least_distance(live, expected[chosen], noise[chosen], CONFIDENCE * np.sqrt(noise[chosen]))
        # Wander explains a part of the distance that is evident, and no part of a fault.
        strongest = strengths[:, *chosen].argmax(axis=0), chosen[1]
        usual = CONFIDENCE * np.sqrt(wander.freedom[:, 0] * wander.over(rows[chosen]))[strongest] * ~faulty
        magnitude *= active * (1 - usual / (distances[:, *chosen][strongest] + 1e-9)).clip(0)
        self.forecast = Forecast(
            active,
            self.strength,
            magnitude,
            events[chosen].round(),
            evident.T,
            live,
            expected[chosen],
            *cell_ratios(counts, events, expected, baseline.size, best),
        )

    def ended(self, wander: Wander, rate_ratio: float) -> Ended | None:
        """If the latest blocks show that some view's drift is over: for how many, most likely."""
        return None if self.forecast is None else self._ending.find(self.forecast, wander, rate_ratio)


def _with_forecast(baseline: Baseline, forecast: Forecast) -> Baseline:
    active, moments = forecast.active, standardised(moments_of(forecast.shares, baseline.contrasts))
    return Baseline(
        np.where(active[:, None], forecast.shares, baseline.shares),
        np.where(active, moments, baseline.moments),
        np.where(active, forecast.events, baseline.size),
        baseline.contrasts,
    )
