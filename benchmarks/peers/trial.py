"""Put one detector at one setting through the generated streams."""

from pkgutil import resolve_name

import numpy as np

from benchmarks.scenarios import DRIFTS, base, drifting_stream, live_generator, reference_rows

STRETCH = 1000
"""Alarms are counted once in each stretch of this many events, whatever a detector's window."""
PATIENCE = 3072
MEMORIES = (0.5, 0.95)
CORRELATED_EVENTS = 10_000
CALM_SEED = 1000


def calm_stream(events, **shape):
    return base(live_generator(CALM_SEED), events, **shape)


def _peaks(scan, x):
    peaks = np.full(len(x) // STRETCH, -np.inf)
    for index, score in scan(x):
        peaks[index // STRETCH] = max(peaks[index // STRETCH], score)
    return peaks


def trial(detector_name, setting, calm_events, seeds):
    """Set the threshold to allow one false alarm in `calm_events`, then time each drift's first alarm."""
    detector = resolve_name(detector_name)
    scan = detector(reference_rows(0), setting)
    threshold = np.sort(_peaks(scan, calm_stream(calm_events)))[-2]

    def delay(name, seed):
        x, onset = drifting_stream(name, seed, PATIENCE)
        return next((index - onset for index, score in scan(x, onset) if score > threshold), np.inf)

    def alarmed(memory):
        correlated = detector(reference_rows(0, memory=memory), setting)
        return np.mean(_peaks(correlated, calm_stream(CORRELATED_EVENTS, memory=memory)) > threshold)

    return {
        "delays": {name: np.median([delay(name, seed) for seed in range(seeds)]) for name in DRIFTS},
        "alarmed": [alarmed(memory) for memory in MEMORIES],
    }
