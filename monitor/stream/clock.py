"""Event time, read from the events themselves."""

import math

import numpy as np

from monitor.arrays import Floats
from monitor.settings import BLOCK


def block_time(times: Floats) -> float:
    """The median time of a block, so that one wild value moves nothing. NaN without timestamps."""
    return float(np.sort(times)[len(times) // 2])


def event_rate(times: Floats) -> float:
    """Events a second over some whole blocks: infinite if they share one instant, NaN without timestamps."""
    medians = np.sort(times.reshape(-1, BLOCK // 4), axis=1)[:, BLOCK // 8]
    steps = np.diff(medians)
    steps = np.sort(steps[steps >= 0])
    if not len(steps):
        return math.nan
    # Timestamps may be coarse, so take the mean step, less the one that a pause or a jump would be.
    step = float(steps[: max(len(steps) - 1, 1)].mean())
    return BLOCK // 4 / step if step else math.inf


def sustained_rate(times: Floats) -> float:
    """The same with its pauses counted, which tells a fast stream from one that comes in bursts."""
    seconds = abs(block_time(times[-BLOCK:]) - block_time(times[:BLOCK]))
    return len(times) / seconds if seconds else math.inf
