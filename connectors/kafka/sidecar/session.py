"""A sidecar's session to the cluster: its clients, opened together and closed together."""

import time
from contextlib import ExitStack

from connectors.kafka.clients.batch import Batch
from connectors.kafka.clients.client import Consumer, KafkaTrouble, library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.clients.failures import partitions_of
from connectors.kafka.reading.ranges import read_edge
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job

PROBE_EVERY = 5.0
"""Seconds. To a reader, a dead cluster looks like an idle topic."""


class Session:
    def __init__(
        self, connection: Connection, job: Job, transactional_id: str | None, stack: ExitStack
    ) -> None:
        self._connection, self._job, self._stack = connection, job, stack
        library = library_of(connection)
        self._admin = stack.enter_context(closing(library.Admin(connection)))
        rights = dict.fromkeys(job.inputs.values(), "READ") | dict.fromkeys(job.outputs.values(), "WRITE")
        self.partitions = {topic: partitions_of(self._admin, topic, right) for topic, right in rights.items()}
        """The count for each of the job's topics."""
        self.member = self.reader(job.input_topic)
        self.readers = self.reader(job.input_topic), self.reader(job.input_topic)
        self.producer = stack.enter_context(closing(library.Producer(connection, transactional_id)))
        self._probed_at = time.monotonic()

    def reader(self, topic: str) -> Consumer:
        return self._stack.enter_context(closing(self._open(topic)))

    def extent(self) -> Extent:
        return Extent(self.member, self.partitions[self._job.input_topic])

    def both_edges(self, count: int) -> Batch:
        """That many of the input's oldest messages, and of its newest."""
        extent = self.extent()
        with closing(self._open(self._job.input_topic)) as reader:
            return Batch.join([read_edge(reader, extent, count, newest=new) for new in (False, True)])

    def probe(self, *, now: bool = False) -> None:
        if now or time.monotonic() - self._probed_at >= PROBE_EVERY:
            for topic in self._job.inputs.values():
                if self._admin.topic(topic).partitions != self.partitions[topic]:
                    raise KafkaTrouble(f"Topic {topic} has new partitions.")
            self._probed_at = time.monotonic()

    def _open(self, topic: str) -> Consumer:
        return library_of(self._connection).Consumer(self._connection, topic, self._job.group)
