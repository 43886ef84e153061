"""The accept draw: a hash of the seed and the event's position, so that a retry gets no second chance."""

import hashlib

import numpy as np

from monitor.arrays import Floats, Ints

_GOLDEN = 0x9E3779B97F4A7C15


def position_of(key: bytes) -> int:
    """A stable position for an event id, or for a partition to which offsets are added."""
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) >> 1


def uniform(seed: int, positions: Ints) -> Floats:
    """One number in [0, 1) for each position, by the SplitMix64 mixing function."""
    start = np.uint64(position_of(seed.to_bytes(8)))
    bits = (positions.astype(np.uint64) + start) * np.uint64(_GOLDEN)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    draws: Floats = (bits >> np.uint64(11)) / 2.0**53
    return draws
