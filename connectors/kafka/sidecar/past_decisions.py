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
"""Decisions read again at start. Each takes some microseconds, and the replica joins its group afterwards."""


class PastDecisions:
    """Hands each batch of decision records to `take`."""

    def __init__(self, job: Job, take: Callable[[Batch], None]) -> None:
        self._job, self._take = job, take
        self._read_to: Offsets | None = None
        """For each partition that is followed."""

    def connect(self, session: Session) -> None:
        self._inputs, self._outputs = (
            session.partitions[t] for t in (self._job.input_topic, self._job.output_topic)
        )
        self._reader = session.reader(self._job.output_topic)
        self.follow(())

    def follow(self, owned: Collection[int]) -> None:
        """Catch up, then follow only the decisions on input partitions that are not `owned`."""
        extent = Extent(self._reader, self._outputs)
        starts = {
            at: min(
                max(start, extent.beginnings[at], extent.ends[at] - REWIND // self._outputs), extent.ends[at]
            )
            for at, start in (extent.beginnings if self._read_to is None else self._read_to).items()
            if at in extent.ends
        }
        for batch in read_range(self._reader, starts, extent.ends):
            self._take(batch)
        others = {at % self._outputs for at in range(self._inputs) if at not in owned}
        self._read_to = {at: extent.ends[at] for at in others}
        self._reader.assign(self._read_to)

    def poll(self) -> None:
        if self._read_to and (batch := self._reader.read(0)):
            self._take(batch)
            self._read_to |= zip(batch.partitions.tolist(), (batch.offsets + 1).tolist(), strict=True)
