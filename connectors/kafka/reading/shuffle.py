"""A shuffle buffer for the order in which partitions take their turns."""

import numpy as np

from connectors.kafka.reading.timing import BLUR_MS, Timing
from monitor.arrays import Floats, Ints

RUNS_HELD = 32
"""A run then moves its partition's share of the buffer by about 3%, the default tolerance."""
SPANS_HELD = 16
"""Of the times between two batches. With many producers, each batch reaches back over several."""
LONGEST_BLUR_MS = 4000


def blur_of(timing: Timing) -> float:
    """The milliseconds within which order is not trusted: the time that several batches take."""
    span = float(timing.spans @ (timing.runs > 1)) / len(timing.spans)
    return min(max(SPANS_HELD * span, 2 * timing.disorder, BLUR_MS), LONGEST_BLUR_MS)


def buffer_size(times: Floats, longest_run: int, blur: float) -> int:
    """The most turns in `blur` milliseconds, or RUNS_HELD runs if that is fewer.

    So a real surge of one partition is spread over about `blur`.
    """
    size = RUNS_HELD * (longest_run - 1)
    times = np.sort(times)
    if (times[size:] - times[:-size] <= blur).any():
        return size
    return int((times.searchsorted(times + blur, side="right") - np.arange(1, len(times) + 1)).max())


def drawn(turns: Ints, size: int, count: int, random: np.random.Generator) -> Ints:
    """The first `count` to leave a buffer that holds `size`, and gives one at random for each that enters.

    All draws at once: a turn leaves when the hazard since it entered passes an exponential variate.
    """
    if not size or not count:
        return turns[:count]
    places = np.arange(len(turns))
    hazards = -np.log1p(-1 / (np.minimum(size + 1, len(turns) - places) + 1e-9))
    entries = (hazards.cumsum() - hazards)[np.maximum(places - size, 0)]
    leaves = entries + random.standard_exponential(len(turns))
    first = leaves.argpartition(count - 1)[:count]
    order: Ints = first[leaves[first].argsort()]
    return turns[order]
