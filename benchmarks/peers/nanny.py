"""NannyML."""

import nannyml
import pandas as pd

from benchmarks.peers import windowed
from benchmarks.scenarios import columns
from benchmarks.timing import cpu_seconds


def _scan(calculator, reference, window):
    table = pd.DataFrame(columns(reference))
    fitted = calculator(list(table), chunk_size=window).fit(table)

    def score(x):
        results = fitted.calculate(pd.DataFrame(columns(x))).data
        return results.xs("value", axis=1, level=-1).iloc[-1].max()

    return windowed(score, window)


def univariate(reference, window):
    """Its default: the Jensen-Shannon distance of each column."""
    return _scan(nannyml.UnivariateDriftCalculator, reference, window)


def reconstruction(reference, window):
    return _scan(nannyml.DataReconstructionDriftCalculator, reference, window)


def univariate_rate(reference_file, events_file):
    """Events per CPU second in chunks of 1,000, from reading the file on."""
    reference = pd.read_parquet(reference_file)
    fitted = nannyml.UnivariateDriftCalculator(list(reference), chunk_size=1000).fit(reference)
    return len(pd.read_parquet(events_file)) / cpu_seconds(
        lambda: fitted.calculate(pd.read_parquet(events_file))
    )
