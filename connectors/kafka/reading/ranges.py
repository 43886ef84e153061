"""Reads a bounded stretch of a topic, outside any group's bookkeeping."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.clients.client import Consumer, KafkaTrouble
from connectors.kafka.clients.connection import TIMEOUT

if TYPE_CHECKING:
    from connectors.kafka.reading.rewind import Extent

POLL = 0.05


def read_range(consumer: Consumer, starts: Offsets, ends: Offsets) -> Iterator[Batch]:
    """The messages from `starts` up to `ends`, as they arrive."""
    open_partitions = {partition for partition, start in starts.items() if start < ends[partition]}
    if not open_partitions:
        return
    limits = np.array([ends.get(partition, 0) for partition in range(max(ends, default=0) + 1)])
    consumer.assign({partition: starts[partition] for partition in open_partitions})
    deadline = time.monotonic() + TIMEOUT
    while open_partitions:
        if batch := consumer.read(POLL):
            yield batch[batch.offsets < limits[batch.partitions]]
            deadline = time.monotonic() + TIMEOUT
        elif time.monotonic() > deadline:
            raise KafkaTrouble(f"Partition {min(open_partitions)} delivered nothing for {TIMEOUT:.0f} s.")
        finished = {at for at in open_partitions if (consumer.position(at) or 0) >= ends[at]}
        open_partitions -= finished
        if finished:
            consumer.pause(finished, True)
    consumer.assign({})


def read_edge(consumer: Consumer, extent: "Extent", count: int, *, newest: bool) -> Batch:
    """About `count` of the newest or oldest messages, shared among the partitions."""
    beginnings, ends = extent.beginnings, extent.ends
    each = -(-count // len(ends))
    if newest:
        beginnings = {
            partition: max(ends[partition] - each, first) for partition, first in beginnings.items()
        }
    else:
        ends = {partition: min(beginnings[partition] + each, end) for partition, end in ends.items()}
    return Batch.join(list(read_range(consumer, beginnings, ends)))
