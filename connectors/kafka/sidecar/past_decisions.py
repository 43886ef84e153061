"""Decisions that this process did not make: those from before it started, and those of other replicas.

They are read from the output topic, so that late outcomes find them with nothing kept on disk.
"""

from collections.abc import Callable, Collection

from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.reading.ranges import read_range
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.session import Session

REWIND = 2**20
"""The most decisions that are read again at a start or a rebalance. Each takes some microseconds."""


class PastDecisions:
    """Hands each batch of decision records to `take`."""

    def __init__(self, job: Job, take: Callable[[Batch], None]) -> None:
        self._job, self._take = job, take
        self._read_to: Offsets = {}
        self._followed: set[int] = set()

    def connect(self, session: Session) -> None:
        self._inputs, self._outputs = (
            session.partitions[t] for t in (self._job.input_topic, self._job.output_topic)
        )
        self._reader = session.reader(self._job.output_topic)
        self.follow(())

    def follow(self, owned: Collection[int]) -> None:
        """Catch up, then follow only the decisions on input partitions that are not `owned`."""
        extent = Extent(self._reader, self._outputs)
        others = {at % self._outputs for at in range(self._inputs) if at not in owned}
        # A partition that was just lost is read again, since its new owner may have begun already.
        ends = {at: end for at, end in extent.ends.items() if at in others | self._followed}
        starts = {
            at: min(max(self._read_to.get(at, 0), extent.beginnings[at], end - REWIND // self._outputs), end)
            for at, end in ends.items()
        }
        for batch in read_range(self._reader, starts, ends):
            self._take(batch)
        self._read_to, self._followed = self._read_to | ends, others
        self._reader.assign({at: ends[at] for at in others})

    def poll(self) -> None:
        if self._followed and (batch := self._reader.read(0)):
            self._take(batch)
            self._read_to |= zip(batch.partitions.tolist(), (batch.offsets + 1).tolist(), strict=True)
