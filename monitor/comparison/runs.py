"""Rows in time order resemble their neighbours. They are then shuffled and counted in runs, not singly."""

import numpy as np
from scipy import signal, stats

from monitor.arrays import Flags, Floats, Ints

CORRELATED = 0.1
"""A lag-one correlation above this, and above five standard errors, means that rows are not independent."""
MEMORIES_A_RUN = 4
"""Runs this many correlation times long are nearly independent of each other."""
FEWEST_RUNS = 40
"""With fewer in a table, a change in a fifth of it could not be significant."""


def run_length(values: Floats, in_b: Flags) -> int:
    """For `values` of shape (columns, rows). A pattern in one table alone is a difference, not wander."""
    shared = max(min(_memory(column[~in_b]), _memory(column[in_b])) for column in values)
    wanted = MEMORIES_A_RUN * shared if shared > 1 else 1
    return max(1, int(min(wanted, np.bincount(in_b).min() / FEWEST_RUNS)))


def _memory(values: Floats) -> float:
    """The ranks' correlation time: 1 + 2 * the sum of their leading positive autocorrelations."""
    ranks = stats.rankdata(values[~np.isnan(values)])
    ranks -= (len(ranks) + 1) / 2
    if ranks[1:] @ ranks[:-1] <= max(CORRELATED, 5 / np.sqrt(1 + len(ranks))) * (ranks @ ranks):
        return 1.0
    later = signal.correlate(ranks, ranks, method="fft")[len(ranks) :] / (ranks @ ranks)
    return float(1 + 2 * later[: np.argmax(later <= 0)].sum())


def runs_of(values: Floats, in_b: Flags) -> Ints:
    """Each row's run, counting from 0 through both tables. A table sorted by a column has no time order."""
    steps = [np.diff(values[:, side]) for side in (~in_b, in_b)]
    ordered = any((((step >= 0).all(1) | (step <= 0).all(1)) & step.any(1)).any() for step in steps)
    length = 1 if ordered else run_length(values, in_b)
    a, b = (np.arange(size) * (size // length) // size for size in np.bincount(in_b))
    return np.concatenate([a, b + a[-1] + 1])


def run_means(values: Floats | Flags, runs: Ints) -> Floats:
    places = np.unique(runs, return_inverse=True)[1]
    return np.bincount(places, values) / np.bincount(places)


def rows_per_independent(scores: Floats, in_b: Flags, runs: Ints) -> float:
    """How much more the runs' mean scores vary than those of independent rows would; at least 1."""
    sides = [(scores[side], run_means(scores[side], runs[side])) for side in (~in_b, in_b)]
    return max([1.0, *(float(m.var() / len(m) / (s.var() / len(s))) for s, m in sides if np.ptp(s) > 0)])
