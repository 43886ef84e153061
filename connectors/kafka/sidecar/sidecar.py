"""The sidecar's loop: read, decide, deliver, commit.

Nothing is stored here. After any trouble the clients are closed and all starts again from the last commit,
exactly as after a crash or a rebalance.
"""

import logging
import time
import uuid
from contextlib import ExitStack
from threading import Event

from connectors.codecs.encoding import JSON, Encoding
from connectors.kafka.clients.client import Commits, KafkaTrouble, Membership
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.failures import MissingTopic
from connectors.kafka.reading.codec import parser_for
from connectors.kafka.reading.feed import Feed
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.processor import Processor
from connectors.kafka.sidecar.progress import Progress, StartOffsets
from connectors.kafka.sidecar.session import Session
from connectors.kafka.sidecar.successor import Handover, Replacement, Succession, Successor
from connectors.kafka.sidecar.turns import Turns
from connectors.pipeline import PUBLISH_EVERY, Pipeline
from connectors.web.decider import Decider

log = logging.getLogger(__name__)

COMMIT_EVERY = 0.25
"""Seconds. At least once, a crash repeats the decisions of this long."""
TURNS_PER_STATUS = 2
"""At least. A status costs half as much as a turn, and many streams share the core."""
RETRY_WAIT = 1.0


def run_sidecar(
    connection: Connection, job: Job, pipeline: Pipeline, stop: Event, encoding: Encoding = JSON
) -> None:
    Sidecar(connection, job, pipeline, encoding).run(stop)


class Sidecar:
    """One stream's loop. It owns the clients, the group membership and the offsets."""

    def __init__(
        self,
        connection: Connection,
        job: Job,
        pipeline: Pipeline,
        encoding: Encoding = JSON,
        turns: Turns | None = None,
    ) -> None:
        self._connection, self._job, self._pipeline = connection, job, pipeline
        self._turns = turns or Turns()
        self._parse = parser_for(encoding, job.input_topic)
        self._start_offsets = StartOffsets(job.start_from)
        # The group's generation fences a zombie, so the id need not outlive the process.
        self._transactional_id = f"{job.group}-{uuid.uuid4()}" if job.delivery == "exactly-once" else None
        self.succession = Succession()
        self.decider: Decider | None = None
        """The policy as of the latest turn with a warm monitor. Any thread may use it."""
        self._frozen_at: int | None = None
        """The monitor's count of events then. None once another monitor has come."""

    def run(self, stop: Event) -> None:
        """Return once `stop` is set and all that was decided has been delivered and committed.

        After an error it may be run again, with whatever monitor the pipeline has by then.
        """
        self._processor = Processor(self._job, self._pipeline, self._parse)
        self._failing_since: float | None = None
        while not stop.is_set():
            began = time.monotonic()
            try:
                with ExitStack() as stack:
                    self._connect(stack)
                    while membership := self._join(stop):
                        self._serve(membership, stop)
            except (KafkaTrouble, MissingTopic) as trouble:
                if isinstance(trouble, MissingTopic) and not self._start_offsets.has_joined:
                    raise
                is_news = self._pipeline.vitals.trouble != str(trouble)
                self._pipeline.vitals.trouble = str(trouble)
                self._failing_since = self._failing_since or max(began, time.monotonic() - TIMEOUT)
                if time.monotonic() - self._failing_since >= self._job.give_up_after:
                    raise KafkaTrouble(
                        f"Giving up; a restart resumes from the last commit. {trouble}"
                    ) from None
                sequel = "The next start resumes from the last commit." if stop.is_set() else "Trying again."
                if is_news or stop.is_set():
                    log.warning("%s. %s", str(trouble).rstrip("."), sequel)
                self._pipeline.vitals.beat()
                stop.wait(RETRY_WAIT)

    def _connect(self, stack: ExitStack) -> None:
        self._session = Session(
            self._turns.with_share(self._connection), self._job, self._transactional_id, stack
        )
        self._processor.connect(self._session)
        stack.callback(self._stand_down)
        self._session.member.join()

    def _stand_down(self) -> None:
        self._pipeline.vitals.ready = False
        self.succession.abandon()

    def _join(self, stop: Event) -> Membership | None:
        self._stand_down()
        while not stop.is_set():
            if membership := self._session.member.membership():
                return membership
            self._pipeline.vitals.beat()
            self._session.probe()
        return None

    def _serve(self, membership: Membership, stop: Event) -> None:
        """Work until the group rebalances or the sidecar is stopped."""
        self._start(membership.partitions)
        checked_at = time.monotonic()
        while not stop.is_set():
            began = time.monotonic()
            self._deliver(self._feed.poll(), membership)
            if handover := self.succession.poll(self._start_successor):
                self._take_over(handover, membership)
            self._processor.read_outcomes()
            self._report()
            if time.monotonic() - checked_at >= COMMIT_EVERY:
                # A rebalance begins only inside `membership`, so the next owner repeats nothing.
                self._commit()
                if self._session.member.membership() is not membership:
                    return
                self._session.probe()
                checked_at = time.monotonic()
            if not self._feed.busy:
                stop.wait(began + self._turns.gather - time.monotonic())
        self._deliver(self._feed.drain(), membership)
        self._session.probe(now=True)
        self._commit()
        self._pipeline.publish()

    def _start(self, owned: list[int]) -> None:
        job, session, settings = self._job, self._session, self._pipeline.monitor.settings
        session.probe(now=True)
        self._start_offsets.commit(session.member, session.input, owned, session.input_was_recreated)
        # In this order, or an offset could lie beyond its partition's end.
        committed, extent = session.member.committed(owned) if owned else {}, session.extent()
        self._progress = Progress(owned, committed, extent)
        rewind = settings.horizon + settings.window
        self._feed = Feed(session.member, session.readers, extent, self._progress.offsets, rewind)
        self._processor.assign(owned, self._progress.note, self._feed.starts)
        self._frozen_at = None
        log.info("Assigned partitions %s of %s.", owned, job.input_topic)

    def _deliver(self, polled: PollResult, membership: Membership) -> None:
        for part in polled.parts():
            with self._turns.take():
                outgoing, timestamps = self._processor.handle(part, self._feed.undecided_from)
            self._feed.mark_decided(part)
            if not outgoing:
                continue
            if self._transactional_id:
                commits = self._pending()
                self._session.producer.transact(outgoing, self._job.input_topic, commits, membership.proof)
                self._confirm(commits)
            else:
                self._session.producer.send(outgoing)
            self._pipeline.vitals.delivered(timestamps)

    def _start_successor(self, wanted: Replacement) -> Successor:
        undecided = {at: self._feed.undecided_from.item(at) for at in self._progress.offsets}
        successor = Successor(wanted, self._session, self._parse, self._processor.note, self._turns)
        successor.start(self._job, undecided, self._feed)
        return successor

    def _take_over(self, handover: Handover, membership: Membership) -> None:
        self._session.replace_readers(handover.readers, handover.opened)
        handover.feed.skip_to(self._feed.undecided_from)
        self._feed, self._frozen_at = handover.feed, None
        try:
            self._processor.adopt(
                handover.monitor, handover.outcomes, membership.partitions, handover.feed.starts
            )
        finally:
            # Trouble from here on is met by a reconnect, with the new reference.
            handover.outcome.set_result(None)
        self._deliver(handover.unhandled, membership)
        self._pipeline.publish()

    def _commit(self) -> None:
        if commits := self._pending():
            self._session.member.commit(commits)
            self._confirm(commits)

    def _pending(self) -> Commits:
        return self._progress.pending(self._feed.undecided_from, self._processor.note)

    def _confirm(self, commits: Commits) -> None:
        self._progress.confirm(commits)
        self._failing_since = None

    def _report(self) -> None:
        pipeline, vitals = self._pipeline, self._pipeline.vitals
        vitals.lag = self._feed.lag
        pipeline.publish_every = max(PUBLISH_EVERY, TURNS_PER_STATUS * self._turns.gather)
        if not self._feed.warm:
            # A half-warm monitor is not published, or an alert would flicker off at each rebalance.
            return vitals.beat()
        # Only events and outcomes change the policy.
        if self._frozen_at != pipeline.monitor.events or self._job.outcomes_topic:
            self.decider, self._frozen_at = self._processor.decider(), pipeline.monitor.events
        if not vitals.ready:
            status = pipeline.publish().status
            vitals.ready, vitals.trouble, vitals.failure = True, None, None
            log.info("Ready. The drift alert is %s.", "on" if status.drift_active else "off")
        if not self._feed.busy and not vitals.lag and not self._pending():
            self._failing_since = None
        return pipeline.beat()
