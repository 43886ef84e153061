"""Wild values in a reference, such as a sensor's glitch or a row of totals, which are not normal."""

import numpy as np

from monitor.arrays import Floats
from monitor.views.cells import HUGE, QUANTILES

GAP = 3
"""Wild values lie past a gap this many times as long as the way from the median to the last tame one."""


def without_glitches(numbers: Floats) -> tuple[Floats, dict[int, Floats]]:
    """`numbers` (features, n) with each wild value replaced by a tame neighbour, and those values by row."""
    cleaned = numbers
    found: dict[int, Floats] = {}
    for row, values in enumerate(numbers):
        finite = np.isfinite(values)
        ordered = np.sort(values[finite])
        wild = finite & ((values > _last_tame(ordered)) | (values < -_last_tame(-ordered[::-1])))
        if wild.any():
            cleaned = cleaned if found else numbers.copy()
            tame = np.flatnonzero(finite & ~wild)
            cleaned[row, wild] = values[tame[(np.searchsorted(tame, np.flatnonzero(wild)) - 1).clip(0)]]
            found[row] = values[wild]
    return cleaned, found


def _last_tame(ordered: Floats) -> float:
    """Only a few values can be wild: more are a feature of the data. A nearly constant column has none."""
    few = int(QUANTILES[1] * len(ordered)) + 1
    ordered = ordered.clip(-HUGE, HUGE)
    if len(ordered) <= 2 * few or not (body := ordered[-few - 1] - ordered[few]):
        return np.inf
    median, tail = ordered[len(ordered) // 2], ordered[-few - 1 :]
    reach, usual = tail[:-1] - median, ordered[int(QUANTILES[-3] * len(ordered))] - median
    # The heavier the tail up to there, the longer its own gaps are.
    gaps = np.diff(tail) > np.maximum(GAP * reach * (reach / usual if usual else 1), body)
    return float(tail[gaps.argmax()]) if gaps.any() else np.inf
