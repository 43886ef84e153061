"""The sidecar's loop: read, decide, deliver, commit.

Nothing is stored here. After any trouble the clients are closed and all starts again from the last commit,
exactly as after a crash or a rebalance.
"""

import logging
import time
import uuid
from contextlib import ExitStack
from dataclasses import asdict
from threading import Event

from connectors.codecs.encoding import JSON, Encoding
from connectors.kafka.clients.client import Commits, KafkaTrouble, Membership
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.reading.codec import parser_for
from connectors.kafka.reading.feed import Feed
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from connectors.kafka.sidecar.columns import ColumnWatch
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.outcomes import OutcomeFeed
from connectors.kafka.sidecar.processor import Processor
from connectors.kafka.sidecar.progress import Progress, skip_the_past
from connectors.kafka.sidecar.review import ReviewFeed
from connectors.kafka.sidecar.routing import Router
from connectors.kafka.sidecar.session import Session
from connectors.pipeline import Pipeline
from monitor import Monitor

log = logging.getLogger(__name__)

GATHER = 0.01
"""Seconds between turns on a live topic. A turn costs about a millisecond however few events it has."""
COMMIT_EVERY = 0.25
"""Seconds. At least once, a crash repeats the decisions of this long."""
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
        self._parse = parser_for(encoding)
        monitor = pipeline.monitor
        self._columns = ColumnWatch(monitor.reference.schema, monitor.settings.mute, self._parse)
        # The group's generation fences a zombie, so the id need not outlive the process.
        self._transactional_id = f"{job.group}-{uuid.uuid4()}" if job.delivery == "exactly-once" else None
        self._outcomes = OutcomeFeed(job, pipeline, job.mean_cost) if job.mean_cost else None
        self._review = ReviewFeed(job, pipeline, job.review_topic) if job.review_topic else None
        self._checkpoint = AlertCheckpoint("", monitor.reference.id)
        self._failing_since: float | None = None

    def run(self) -> None:
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                with ExitStack() as stack:
                    self._connect(stack)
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

    def _connect(self, stack: ExitStack) -> None:
        self._session = Session(self._connection, self._job, self._transactional_id, stack)
        if self._outcomes:
            self._outcomes.connect(self._session)
        stack.callback(setattr, self._pipeline.vitals, "ready", False)
        self._session.member.join()

    def _join(self) -> Membership | None:
        self._pipeline.vitals.ready = False
        while not self._stop.is_set():
            if membership := self._session.member.membership():
                return membership
            self._pipeline.vitals.beat()
            self._session.probe()
        return None

    def _serve(self, membership: Membership) -> None:
        """Work until the group rebalances or the sidecar is stopped."""
        self._start(membership)
        checked_at = time.monotonic()
        while not self._stop.is_set():
            began = time.monotonic()
            for part in self._feed.poll().parts():
                self._deliver(part, membership)
            if self._outcomes:
                self._outcomes.poll()
            self._report()
            if time.monotonic() - checked_at >= COMMIT_EVERY:
                # A rebalance begins only inside `membership`, so the next owner repeats nothing.
                self._commit()
                if self._session.member.membership() is not membership:
                    return
                self._session.probe()
                checked_at = time.monotonic()
            if not self._feed.busy:
                time.sleep(max(began + GATHER - time.monotonic(), 0))
        self._deliver(self._feed.drain(), membership)
        self._commit()
        self._pipeline.publish()

    def _start(self, membership: Membership) -> None:
        job, pipeline, session, owned = self._job, self._pipeline, self._session, membership.partitions
        session.probe(now=True)
        if owned and job.start_from == "latest":
            skip_the_past(session.member, session.partitions[job.input_topic])
        # In this order, or an offset could lie beyond its partition's end.
        committed, extent = session.member.committed(owned) if owned else {}, session.extent()
        self._progress = Progress(owned, committed, extent)
        # A replica without partitions has no commit to keep its note in.
        self._checkpoint = AlertCheckpoint(
            self._progress.note if owned else self._checkpoint.note, pipeline.monitor.reference.id
        )
        before, settings = pipeline.monitor, pipeline.monitor.settings
        pipeline.monitor = Monitor(before.reference, executor=before.executor, **asdict(settings))
        rewind = settings.horizon + settings.window
        self._feed = Feed(session.member, session.readers, extent, self._progress.offsets, rewind)
        router = Router(job, pipeline.monitor.reference.id, session.partitions)
        self._processor = Processor(
            job,
            pipeline,
            self._parse,
            router,
            self._feed.undecided_from,
            self._checkpoint,
            self._outcomes,
            self._review,
        )
        log.info("Assigned partitions %s of %s.", owned, job.input_topic)

    def _deliver(self, polled: PollResult, membership: Membership) -> None:
        self._columns.see((polled.history, polled.learned, polled.early), self._session.both_edges)
        outgoing, timestamps = self._processor.handle(polled)
        if not outgoing:
            return
        if self._transactional_id:
            commits = self._pending()
            self._session.producer.transact(outgoing, self._job.input_topic, commits, membership.proof)
            self._confirm(commits)
        else:
            self._session.producer.send(outgoing)
        self._pipeline.vitals.delivered(timestamps)

    def _commit(self) -> None:
        if commits := self._pending():
            self._session.member.commit(commits)
            self._confirm(commits)

    def _pending(self) -> Commits:
        return self._progress.pending(self._feed.undecided_from, self._checkpoint.note)

    def _confirm(self, commits: Commits) -> None:
        self._progress.confirm(commits)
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
        if not self._feed.busy and not vitals.lag and not self._pending():
            self._failing_since = None
        return pipeline.beat()
