"""What demur does when nothing is wrong, on streams that tempt a monitor to raise an alert."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.figures import Figure, share
from benchmarks.scenarios import (
    DAY,
    DRIFTED,
    base,
    columns,
    day_and_night,
    live_generator,
    random_onset,
)
from benchmarks.watch import base_reference, watch
from monitor import Reference

SHIFTED_ROWS = 4096
EVENTS_A_SECOND = 10
EPOCH = 20_000 * DAY


@dataclass(frozen=True)
class Calm:
    shape: dict = field(default_factory=dict)
    reference_rows: int = 10_000
    shift: float = 0.0
    abstention: float = 0.001
    delay: int | None = None
    """The target for a shift of 1 in one feature of this stream."""

    def draw(self, rng, rows):
        x = base(rng, rows, **self.shape)
        x[:, DRIFTED] += self.shift
        return x


CALM = {
    "independent": Calm(),
    "small-reference": Calm(reference_rows=1000),
    "200-features": Calm({"features": 200}),
    "below-tolerance": Calm(shift=0.02),
    "ar-0.5": Calm({"memory": 0.5}, abstention=0.005, delay=1200),
    "ar-0.95": Calm({"memory": 0.95}, abstention=0.005, delay=1200),
    "small-ar-0.5": Calm({"memory": 0.5}, reference_rows=1000, abstention=0.005),
}


def _shift_delay(reference, x, onset, **time):
    x[onset:, DRIFTED] += 1
    return watch(reference, columns(x) | time, until_alert_after=onset).delay(onset)


def _row(name, runs, delays, abstention, delay, alerts_a_million):
    events = sum(len(run.accept_probability) for run in runs)
    spells = [last - first for run in runs for first, last in run.spells]
    return {
        "Stream": name,
        "Events": events,
        "False alerts a million": Figure(1e6 * len(spells) / events, at_most=alerts_a_million),
        "Longest": Figure(max(spells, default=0), at_most=2000),
        "Abstention": share(np.mean([run.abstention() for run in runs]), at_most=abstention),
        "Delay of mean-1": Figure(np.median(delays), at_most=delay),
    }


def false_alerts(seeds, events, names):
    for name in names:
        calm, runs, delays = CALM[name], [], []
        for seed in range(seeds):
            reference = base_reference(seed, rows=calm.reference_rows, **calm.shape)
            rng = live_generator(seed)
            runs.append(watch(reference, columns(calm.draw(rng, events))))
            onset = random_onset(rng)
            delays.append(_shift_delay(reference, calm.draw(rng, onset + SHIFTED_ROWS), onset))
        yield _row(name, runs, delays, calm.abstention, calm.delay, alerts_a_million=1)


def thin_week(rng):
    """A shuffled 1% sample of one week of day-and-night traffic, with its time column."""
    seconds = rng.uniform(EPOCH - 7 * DAY, EPOCH, 7 * DAY * EVENTS_A_SECOND // 100)
    return columns(day_and_night(rng, seconds)) | {"time": seconds}


def days_and_nights(seeds, days):
    runs, delays = [], []
    for seed in range(seeds):
        rng = live_generator(seed)
        reference = Reference.fit(thin_week(rng), time="time")
        seconds = EPOCH + np.arange(int(days * DAY * EVENTS_A_SECOND)) / EVENTS_A_SECOND
        runs.append(watch(reference, columns(day_and_night(rng, seconds)) | {"time": seconds}))
        onset = random_onset(rng)
        seconds = EPOCH + rng.uniform(0, DAY) + np.arange(onset + SHIFTED_ROWS) / EVENTS_A_SECOND
        delays.append(_shift_delay(reference, day_and_night(rng, seconds), onset, time=seconds))
    yield _row("day-and-night", runs, delays, abstention=0.005, delay=200, alerts_a_million=0)
