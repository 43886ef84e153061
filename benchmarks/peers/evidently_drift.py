"""Evidently."""

import pandas as pd
from evidently import Report
from evidently.metrics import ValueDrift

from benchmarks.peers import windowed
from benchmarks.scenarios import columns


def value_drift(reference, window):
    """Its default for a reference this long: the normed Wasserstein distance of each column."""
    table = pd.DataFrame(columns(reference))

    def score(x):
        report = Report([ValueDrift(column=name) for name in table])
        return max(
            metric["value"] for metric in report.run(pd.DataFrame(columns(x)), table).dict()["metrics"]
        )

    return windowed(score, window)
