"""The sidecar's loop: read, decide, deliver, commit.

Nothing is stored. After any trouble the clients are closed and all starts again from the committed offsets,
exactly as after a crash or a rebalance.
"""

import logging
import time
import uuid
from contextlib import ExitStack
from dataclasses import asdict
from threading import Event

from connectors.kafka.batch import Batch, Offsets
from connectors.kafka.client import Consumer, KafkaTrouble, Membership, library_of
from connectors.kafka.codec import parser_for
from connectors.kafka.columns import ColumnWatch
from connectors.kafka.connection import TIMEOUT, Connection
from connectors.kafka.deadline import closing
from connectors.kafka.encoding import JSON, Encoding
from connectors.kafka.feed import Feed, Turn
from connectors.kafka.gate import Gate
from connectors.kafka.job import Job
from connectors.kafka.outcomes import OutcomeFeed
from connectors.kafka.ranges import read_edge
from connectors.kafka.refusals import partitions_of
from connectors.kafka.review import ReviewFeed
from connectors.kafka.rewind import Extent, first_undecided
from connectors.kafka.routing import Router
from connectors.pipeline import Pipeline
from monitor import Monitor

log = logging.getLogger(__name__)

GATHER = 0.01
"""Seconds between turns on a live topic. A turn costs about a millisecond however few events it has."""
COMMIT_EVERY = 0.25
"""Seconds. At least once, a crash repeats the decisions of this long."""
PROBE_EVERY = 5.0
"""Seconds. To a reader, a dead cluster looks like an idle topic."""
RETRY_WAIT = 1.0


def run_sidecar(
    connection: Connection, job: Job, pipeline: Pipeline, stop: Event, encoding: Encoding = JSON
) -> None:
    """Return once `stop` is set and all that was decided has been delivered and committed."""
    _Sidecar(connection, job, pipeline, stop, encoding).run()


class _Sidecar:
    def __init__(
        self, connection: Connection, job: Job, pipeline: Pipeline, stop: Event, encoding: Encoding
    ) -> None:
        self._connection, self._job, self._pipeline, self._stop = connection, job, pipeline, stop
        self._parse = parser_for(encoding, job.input_topic)
        monitor = pipeline.monitor
        self._columns = ColumnWatch(monitor.reference.schema, monitor.settings.mute, self._parse)
        # The group's generation fences a zombie, so the id need not outlive the process.
        self._transactional_id = f"{job.group}-{uuid.uuid4()}" if job.delivery == "exactly-once" else None
        self._outcomes = OutcomeFeed(job, pipeline, job.mean_cost) if job.mean_cost else None
        self._review = ReviewFeed(job, pipeline, job.review_topic) if job.review_topic else None
        self._failing_since: float | None = None

    def run(self) -> None:
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                with ExitStack() as clients:
                    self._connect(clients)
                    while membership := self._join():
                        self._serve(membership)
            except KafkaTrouble as trouble:
                self._failing_since = self._failing_since or max(began, time.monotonic() - TIMEOUT)
                if time.monotonic() - self._failing_since >= self._job.give_up_after:
                    raise KafkaTrouble(
                        f"Giving up; a restart resumes from the last commit. {trouble}"
                    ) from None
                sequel = (
                    "The next start resumes from the last commit." if self._stop.is_set() else "Trying again."
                )
                log.warning("%s. %s", str(trouble).rstrip("."), sequel)
                self._pipeline.vitals.beat()
                self._stop.wait(RETRY_WAIT)

    def _connect(self, clients: ExitStack) -> None:
        job, connection, library = self._job, self._connection, library_of(self._connection)
        self._admin = clients.enter_context(closing(library.Admin(connection)))
        self._partition_count = partitions_of(self._admin, job.input_topic, "READ")
        outputs = {topic: partitions_of(self._admin, topic, "WRITE") for topic in job.outputs.values()}
        self._router = Router(job, self._pipeline.monitor.reference.id, outputs)
        self._member, self._own_reader, self._other_reader = (
            clients.enter_context(closing(self._open_consumer())) for _ in range(3)
        )
        self._producer = clients.enter_context(closing(library.Producer(connection, self._transactional_id)))
        if self._outcomes:
            self._outcomes.connect(connection, self._admin, clients)
        clients.callback(setattr, self._pipeline.vitals, "ready", False)
        self._probed_at = time.monotonic()
        self._member.join()

    def _open_consumer(self) -> Consumer:
        return library_of(self._connection).Consumer(self._connection, self._job.input_topic, self._job.group)

    def _join(self) -> Membership | None:
        self._pipeline.vitals.ready = False
        while not self._stop.is_set():
            if membership := self._member.membership():
                return membership
            self._pipeline.vitals.beat()
            self._probe()
        return None

    def _serve(self, membership: Membership) -> None:
        """Work until the group rebalances or the sidecar is stopped."""
        self._start(membership)
        checked_at = time.monotonic()
        while not self._stop.is_set():
            began = time.monotonic()
            self._deliver(self._feed.next_turn(), membership)
            if self._outcomes:
                self._outcomes.poll()
            self._report()
            if time.monotonic() - checked_at >= COMMIT_EVERY:
                # A rebalance begins only inside `membership`, so the next owner repeats nothing.
                self._commit()
                if self._member.membership() is not membership:
                    return
                self._probe()
                checked_at = time.monotonic()
            if not self._feed.busy:
                time.sleep(max(began + GATHER - time.monotonic(), 0))
        self._deliver(self._feed.last_turn(), membership)
        self._commit()
        self._pipeline.publish()

    def _start(self, membership: Membership) -> None:
        job, pipeline, owned = self._job, self._pipeline, membership.partitions
        self._probe(now=True)
        committed = self._resume_from(owned) if owned else {}
        extent = Extent(self._member, self._partition_count)
        self._committed = first_undecided(extent, committed, owned)
        settings = pipeline.monitor.settings
        if pipeline.monitor.status().events:
            pipeline.monitor = Monitor(pipeline.monitor.reference, **asdict(settings))
        readers, rewind = (self._own_reader, self._other_reader), settings.horizon + settings.window
        self._feed = Feed(self._member, readers, extent, self._committed, rewind)
        self._gate = Gate(
            job, pipeline, self._parse, self._router, self._feed.undecided_from, self._outcomes, self._review
        )
        log.info("Assigned partitions %s of %s.", owned, job.input_topic)

    def _resume_from(self, owned: list[int]) -> Offsets:
        """Only a new group skips the past. In any other, a partition without an offset is new and wanted."""
        committed, every = self._member.committed(owned), range(self._partition_count)
        if self._job.start_from != "latest" or len(committed) == len(owned):
            return committed
        if not committed and not self._member.committed(every):
            # For the other replicas too, or they would take their partitions for new ones.
            self._member.commit(self._member.ends(every))
        return self._member.committed(owned)

    def _deliver(self, turn: Turn, membership: Membership) -> None:
        self._columns.see((turn.history, turn.learned, turn.early), self._both_edges)
        outgoing, timestamps = self._gate.handle(turn)
        if not outgoing:
            return
        if self._transactional_id:
            offsets = self._uncommitted()
            self._producer.transact(outgoing, self._job.input_topic, offsets, membership.proof)
            self._note_commit(offsets)
        else:
            self._producer.send(outgoing)
        self._pipeline.vitals.delivered(timestamps)

    def _commit(self) -> None:
        if offsets := self._uncommitted():
            self._member.commit(offsets)
            self._note_commit(offsets)

    def _uncommitted(self) -> Offsets:
        decided_to = self._feed.undecided_from.tolist()
        return {at: decided_to[at] for at, offset in self._committed.items() if decided_to[at] > offset}

    def _note_commit(self, offsets: Offsets) -> None:
        self._committed |= offsets
        self._failing_since = None

    def _report(self) -> None:
        pipeline, vitals = self._pipeline, self._pipeline.vitals
        vitals.lag = self._feed.lag
        if not self._feed.warm:
            # A half-warm monitor is not published, or an alert would flicker off at each rebalance.
            return vitals.beat()
        if not vitals.ready:
            status = pipeline.publish().status
            vitals.ready = True
            log.info("Ready. The drift alert is %s.", "on" if status.drift_active else "off")
        if not self._feed.busy and not vitals.lag and not self._uncommitted():
            self._failing_since = None
        return pipeline.beat()

    def _probe(self, *, now: bool = False) -> None:
        if now or time.monotonic() - self._probed_at >= PROBE_EVERY:
            if self._admin.topic(self._job.input_topic).partitions != self._partition_count:
                raise KafkaTrouble(f"Topic {self._job.input_topic} has new partitions.")
            if self._outcomes:
                self._outcomes.probe()
            self._probed_at = time.monotonic()

    def _both_edges(self, count: int) -> Batch:
        extent = Extent(self._member, self._partition_count)
        with closing(self._open_consumer()) as reader:
            edges = (
                read_edge(reader, extent.beginnings, extent.ends, count, newest=new) for new in (False, True)
            )
            return Batch.join(list(edges))
