"""Other tools, each run in an environment of its own. None is a dependency of demur.

These modules are imported in those environments, so they import only the peer and `benchmarks.scenarios`.
A detector is a function (reference, setting) -> scan, where scan(events, start) yields (event, score)
from `start` on. A higher score means more drift.
"""


def windowed(score, window):
    """A scan that scores each full window when its last event arrives."""

    def scan(x, start=0):
        for stop in range(start - start % window + window, len(x) + 1, window):
            yield stop - 1, float(score(x[stop - window : stop]))

    return scan
