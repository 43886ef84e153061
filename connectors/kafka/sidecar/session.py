"""A sidecar's session to the cluster: its clients, opened together and closed together."""

import copy
import threading
import time
from contextlib import AbstractContextManager, ExitStack, suppress
from operator import itemgetter

from connectors.codecs.parsing import parse
from connectors.kafka.clients.batch import EMPTY, Batch
from connectors.kafka.clients.client import Consumer, KafkaTrouble, library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.clients.failures import partitions_of
from connectors.kafka.reading.ranges import read_edge
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job
from monitor.errors import InputError

PROBE_EVERY = 5.0
"""Seconds. To a reader, a dead cluster looks like an idle topic."""
EDGE = 8
"""Offsets of each partition, of which transaction markers take some."""


class Session:
    """The open clients of one job. They close with `stack`."""

    def __init__(
        self, connection: Connection, job: Job, transactional_id: str | None, stack: ExitStack
    ) -> None:
        self._connection, self._job = connection, job
        library = library_of(connection)
        self._admin = stack.enter_context(closing(library.Admin(connection)))
        rights = dict.fromkeys(job.inputs.values(), "READ") | dict.fromkeys(job.outputs.values(), "WRITE")
        self.partitions = {topic: partitions_of(self._admin, topic, right) for topic, right in rights.items()}
        """The count for each of the job's topics."""
        self.input = self._admin.topic(job.input_topic)
        self.member = stack.enter_context(self.open(job.input_topic))
        self._reading = stack.enter_context(ExitStack())
        self.readers = self.reader(job.input_topic), self.reader(job.input_topic)
        self.producer = stack.enter_context(closing(library.Producer(connection, transactional_id)))
        self._probed_at = time.monotonic()

    def open(self, topic: str) -> AbstractContextManager[Consumer]:
        """A consumer that is the caller's to close. Any thread may ask."""
        return closing(library_of(self._connection).Consumer(self._connection, topic, self._job.group))

    def reader(self, topic: str) -> Consumer:
        """A consumer that lasts until the session ends or its readers are replaced."""
        return self._reading.enter_context(self.open(topic))

    def beside(self, stack: ExitStack) -> "Session":
        """The same session for another thread, whose new readers close with `stack`."""
        other = copy.copy(self)
        other._reading = stack
        return other

    def replace_readers(self, readers: tuple[Consumer, Consumer], opened: ExitStack) -> None:
        # On a thread, since a close waits for the broker and decisions must not.
        threading.Thread(target=self._reading.pop_all().close, daemon=True).start()
        self._reading.push(opened)
        self.readers = readers

    def extent(self) -> Extent:
        return Extent(self.member, self.partitions[self._job.input_topic])

    def both_edges(self, count: int) -> Batch:
        """That many of the input's oldest messages, and of its newest. Any thread may ask."""
        with self.open(self._job.input_topic) as reader:
            extent = Extent(reader, self.partitions[self._job.input_topic])
            return Batch.join([read_edge(reader, extent, count, newest=new) for new in (False, True)])

    def input_was_recreated(self) -> bool:
        """Whether the output's last decision on this input is of an earlier topic of the same name."""
        # In this order, or a decision that another group has just made would lie past the input's end.
        job, newest, extent = self._job, self._newest_outputs(), self.extent()
        if any(extent.beginnings.values()):
            return False
        decisions = [
            (millisecond, record.get("partition"), record.get("offset"))
            for millisecond, record in zip(
                newest.milliseconds.tolist(), map(parse, newest.values), strict=True
            )
            if isinstance(record, dict) and record.get("topic") == job.input_topic
        ]
        if not decisions:
            return False
        decided_at, partition, offset = max(decisions, key=itemgetter(0))
        if type(partition) is not int or type(offset) is not int:
            return False
        if offset >= extent.ends.get(partition, 0):
            return True
        with self.open(job.input_topic) as reader:
            oldest = read_edge(reader, extent, len(extent.ends), newest=False)
        return bool(oldest) and bool(oldest.milliseconds.min() > decided_at)

    def _newest_outputs(self) -> Batch:
        """None without the right to read them, which a sidecar need not have."""
        topic = self._job.output_topic
        with suppress(InputError), self.open(topic) as reader:
            extent = Extent(reader, partitions := partitions_of(self._admin, topic, "READ"))
            return read_edge(reader, extent, EDGE * partitions, newest=True)
        return EMPTY

    def probe(self, *, now: bool = False) -> None:
        if now or time.monotonic() - self._probed_at >= PROBE_EVERY:
            for topic in self._job.inputs.values():
                found = self._admin.topic(topic)
                if topic == self._job.input_topic and found.id != self.input.id:
                    raise KafkaTrouble(f"Topic {topic} was deleted and created again.")
                if found.partitions != self.partitions[topic]:
                    raise KafkaTrouble(f"Topic {topic} has new partitions.")
            self._probed_at = time.monotonic()
