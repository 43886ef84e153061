"""Where a replica starts: Kafka holds the recent events, so the monitor needs no stored state.

All partitions must start at one time, or on a keyed topic the first events would look like drift.
"""

from typing import NamedTuple

import numpy as np

from connectors.kafka.clients.batch import Offsets
from connectors.kafka.clients.client import Consumer
from connectors.kafka.reading.rewind import Extent, Stretch, read_times

NEGLIGIBLE = 0.01
"""Partitions with this share of the traffic may be missing from what is learned: a third of the tolerance."""


class History(NamedTuple):
    """Offsets in every partition."""

    learned_from: Offsets
    ends: Offsets
    """What lies before was decided earlier, and is learned in silence."""


def history(extent: Extent, reader: Consumer, undecided: Offsets, events: int) -> History:
    """The `events` messages before the first undecided one."""
    ends, starts = extent.ends, extent.beginnings
    if undecided == extent.beginnings:
        ends = undecided
    elif firsts := extent.sample(reader, undecided):
        ends = extent.at(min(sample.times[0] for sample in firsts.values()), reader)
    ends = ends | {at: min(ends[at], first) for at, first in undecided.items()}
    if sum(ends[at] - start for at, start in starts.items()) > events:
        tails = latest(extent, reader, ends, events)
        starts = ends | {at: tail.offsets.item(0) for at, tail in tails.items()}
    return History(whole_from(extent, reader, starts), ends)


def latest(extent: Extent, reader: Consumer, ends: Offsets, events: int) -> dict[int, Stretch]:
    """The last `events` messages before `ends`, or fewer. By reading: a search by time can mislead."""
    tails: dict[int, Stretch] = {}
    short, length = list(ends), -(-2 * events // len(ends))
    while True:
        starts = {at: max(ends[at] - length, extent.beginnings[at]) for at in short}
        tails |= read_times(reader, starts, ends)
        times = np.sort(np.concatenate([[-np.inf], *(tail.times for tail in tails.values())]))
        since = times[-min(events, len(times))]
        short = [
            at
            for at, start in starts.items()
            if start > extent.beginnings[at] and at in tails and _begins(tails[at]) > since
        ]
        if not short or length >= events:
            break
        length = min(4 * length, events)
    since = max([since, *(tails[at].times[0] for at in short)])
    kept = {at: tail.times >= since for at, tail in tails.items() if tail.times[-1] >= since}
    return {at: Stretch(tails[at].offsets[own], tails[at].times[own]) for at, own in kept.items()}


def _begins(tail: Stretch) -> float:
    """Not by the first messages, which no earlier ones can show to be stamped by a slow clock."""
    return tail.times.item(len(tail.times) // 4)


def whole_from(extent: Extent, reader: Consumer, starts: Offsets) -> Offsets:
    """Past the time in which retention has deleted some partitions' events and not yet the others'."""
    trimmed = {at: start for at, start in starts.items() if start == extent.beginnings[at] > 0}
    oldest = sorted((sample.times[0], at) for at, sample in extent.sample(reader, trimmed).items())
    missing = 0
    for time, partition in reversed(oldest):
        missing += extent.ends[partition] - starts[partition]
        since_then = sum(extent.ends[at] - offset for at, offset in extent.at_or_before(time).items())
        if missing > NEGLIGIBLE * since_then:
            return {at: max(offset, starts[at]) for at, offset in extent.at(time, reader).items()}
    return starts
