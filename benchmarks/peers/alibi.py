"""alibi-detect."""

import signal
from contextlib import suppress

import numpy as np
import torch
from alibi_detect.cd import ClassifierDrift, MMDDriftOnline
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.peers import windowed
from benchmarks.scenarios import base, live_generator, reference_rows
from benchmarks.timing import cpu_seconds

torch.set_num_threads(1)

MMD_ROWS = 4000
"""Its kernel matrix grows with the square of the reference, and each trial needs three."""


def _five_folds(reference, model):
    return ClassifierDrift(reference, model, backend="sklearn", n_folds=5)


def classifier_drift(reference, window):
    """Five folds of the trees that demur's own test uses."""
    model = HistGradientBoostingClassifier(max_iter=30, max_leaf_nodes=8, early_stopping=False)
    detector = _five_folds(reference, model)
    return windowed(lambda x: detector.predict(x)["data"]["distance"], window)


def calibrated_mmd(reference, window, bootstraps=1000):
    torch.manual_seed(0)
    options = {"backend": "pytorch", "device": "cpu", "verbose": False, "n_bootstraps": bootstraps}
    return MMDDriftOnline(reference.astype(np.float32), ert=100, window_size=window, **options)


def online_mmd(reference, window):
    # Only its statistic is used, so its own thresholds may be rough.
    detector = calibrated_mmd(reference[:MMD_ROWS], window, bootstraps=400)

    def scan(x, start=0):
        detector.reset_state()
        for index in range(max(0, start - window), len(x)):
            statistic = detector.score(x[index].astype(np.float32))
            if index >= start:
                yield index, float(statistic)

    return scan


def classifier_rate(windows=4, window=1000):
    """Events per CPU second, with scikit-learn's trees at their defaults."""
    detector = _five_folds(reference_rows(0), HistGradientBoostingClassifier())
    batches = np.split(base(live_generator(0), windows * window), windows)
    return windows * window / cpu_seconds(lambda: [detector.predict(x) for x in batches])


def calibration_seconds(patience=60):
    """Stopped after `patience` CPU seconds, which makes the result a lower bound."""

    def stop(*_):
        raise TimeoutError

    def calibrate():
        with suppress(TimeoutError):
            calibrated_mmd(reference_rows(0), window=100)

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, patience)
    return cpu_seconds(calibrate)
