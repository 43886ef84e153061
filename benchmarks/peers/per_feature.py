"""The two usual baselines, which watch each feature alone."""

import numpy as np
from river.drift import ADWIN

from benchmarks.peers import windowed


def adwin(_reference, delta):
    def scan(x, start=0):
        detectors = [ADWIN(delta) for _ in range(x.shape[1])]
        for index, event in enumerate(x):
            fired = False
            for detector, value in zip(detectors, event.tolist(), strict=True):
                detector.update(value)
                fired |= detector.drift_detected
            if index >= start:
                yield index, float(fired)

    return scan


def kolmogorov_smirnov(reference, window):
    ordered = np.sort(reference.T)
    steps = np.arange(window + 1) / window

    def score(x):
        below = np.array([*map(np.searchsorted, ordered, np.sort(x.T))]) / len(reference)
        return max((steps[1:] - below).max(), (below - steps[:-1]).max())

    return windowed(score, window)
