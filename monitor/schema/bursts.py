"""Categories that come once and pass: a single row, or the rows of one visit or session."""

import numpy as np

from monitor.arrays import Flags, Ints

LONG_TAIL = 20
"""Among fewer values than this, one that keeps to a short stretch is a season rather than a visit."""
MOST_SEASONS, REGULARS = 50, 0.2
"""So it is among up to this many, unless this share of the rows have values that keep coming back."""
LONGEST_BURST = 1 / 4
"""As a share of the rows."""
BY_CHANCE = 0.02
"""Rows in no order crowd together this seldom, which barely raises the expected rate of new values."""


def comes_once(codes: Ints) -> Flags:
    """For each code from 0 up, given rows in time order: whether a later stream would not bring it again."""
    rows = np.flatnonzero(codes >= 0)
    counts = np.bincount(codes[rows])
    once: Flags = counts == 1
    if len(counts) < LONG_TAIL:
        return once
    first, last = np.full(len(counts), len(codes)), np.zeros(len(counts), int)
    np.minimum.at(first, codes[rows], rows)
    np.maximum.at(last, codes[rows], rows)
    span = (last - first).clip(0) / len(codes)
    chance = counts * span ** (counts - 1).clip(0)
    passing: Flags = once | ((counts > 1) & (span < LONGEST_BURST) & (chance < BY_CHANCE))
    seasonal = len(counts) < MOST_SEASONS and counts[~passing].sum() < REGULARS * len(rows)
    return once if seasonal else passing
