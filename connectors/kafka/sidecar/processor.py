"""One turn's work: messages in, the monitor, records out."""

import logging
import os
import socket
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from connectors.codecs.event_ids import position_at, positions_of
from connectors.codecs.json_events import JsonDecoder
from connectors.kafka.clients.batch import Batch, Offsets, Outgoing
from connectors.kafka.reading.codec import Parser, decode
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from connectors.kafka.sidecar.columns import ColumnWatch
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.outcomes import OutcomeFeed
from connectors.kafka.sidecar.review import ReviewFeed
from connectors.kafka.sidecar.routing import Router
from connectors.kafka.sidecar.session import Session
from connectors.pipeline import Pipeline
from connectors.web.decider import Decider
from monitor import Monitor
from monitor.arrays import Floats, Ints
from monitor.drift import Alert

log = logging.getLogger(__name__)


class Processor:
    """Turns messages into the records to deliver. It drives the pipeline's monitor, and keeps no offsets."""

    def __init__(self, job: Job, pipeline: Pipeline, parse: Parser) -> None:
        self._job, self._pipeline, self._parse = job, pipeline, parse
        self._outgoing: list[Outgoing] = []
        self._times: list[Floats] = []
        self._follow_reference(note="")
        pipeline.outcomes = None
        self._outcomes = OutcomeFeed(job, pipeline) if job.outcomes_topic else None

    @property
    def note(self) -> str:
        """What to commit beside the offsets."""
        return self._checkpoint.note

    def decider(self) -> Decider:
        return Decider(self._pipeline.monitor.scorer(), self._decoder, self._job.shadow)

    def connect(self, session: Session) -> None:
        self._session = session
        self._router = Router(self._job, self._pipeline.monitor.reference.id, session.partitions)
        if self._outcomes:
            self._outcomes.connect(session)

    def assign(self, owned: list[int], note: str, starts: Offsets) -> None:
        """Start a generation of the group, with a monitor that has yet to learn the topic's history."""
        before, topic = self._pipeline.monitor, self._job.input_topic
        self._pipeline.adopt(Monitor(before.reference, executor=before.executor, **asdict(before.settings)))
        # A replica without partitions has no commit to keep its note in.
        self._checkpoint = AlertCheckpoint(note if owned else self.note, before.reference.id)
        self._checkpoint.follow(self._pipeline, starts)
        self._pipeline.vitals.shadow = self._job.shadow
        partitions = range(self._session.partitions[topic])
        self._share = len(owned) / len(partitions)
        self._first_positions = np.array([position_at(topic, at) for at in partitions], np.uint64)
        self._origin = {
            "stream": self._pipeline.snapshot.stream,
            "replica": f"{socket.gethostname()}-{os.getpid()}",
            # Exactly one replica holds partition 0, so its copies make one series of alerts.
            "primary": 0 in owned,
        }
        if self._outcomes:
            self._outcomes.assign(owned)

    def adopt(
        self, monitor: Monitor, outcomes: OutcomeFeed | None, owned: list[int], starts: Offsets
    ) -> None:
        """Go on with a warm monitor and its connected outcomes, on another reference or other settings."""
        self._pipeline.adopt(monitor)
        self._follow_reference(self.note)
        self._checkpoint.follow(self._pipeline, starts)
        self._router = Router(self._job, monitor.reference.id, self._session.partitions)
        self._outcomes = outcomes
        if outcomes:
            outcomes.move_to(self._pipeline)
            outcomes.assign(owned)

    def _follow_reference(self, note: str) -> None:
        job, pipeline = self._job, self._pipeline
        reference = pipeline.monitor.reference
        self._decoder = JsonDecoder(reference.schema, job.id_field)
        self._columns = ColumnWatch(reference.schema, pipeline.monitor.settings.mute, self._parse)
        self._checkpoint = AlertCheckpoint(note, reference.id)
        self._review = ReviewFeed(job, pipeline, job.review_topic) if job.review_topic else None

    def handle(self, polled: PollResult, undecided_from: Ints) -> tuple[list[Outgoing], Floats]:
        """The records to deliver, and the Kafka timestamps of the events that they decide.

        `undecided_from` has each partition's first offset that needs a decision from this replica.
        """
        self._columns.see((polled.history, polled.learned, polled.early), self._session.both_edges)
        self._outgoing, self._times = [], [np.zeros(0)]
        if polled.history:
            decoded = decode(self._decoder, self._parse, polled.history)
            history = decoded.events.timed(decoded.spread(polled.history.seconds))
            self._checkpoint.track(decoded.spread(polled.history))
            self._pipeline.warm_up(self._checkpoint.still_relevant(history))
        if polled.warm:
            self._checkpoint.resume(self._pipeline.monitor)
        self._decide(polled.unlearned, undecided_from, learn=False)
        self._decide(polled.learned, undecided_from, learn=True)
        self._decide(polled.early, undecided_from, learn=False)
        if polled.caught_up:
            self._announce(self._checkpoint.settle(self._pipeline.monitor))
        if self._review:
            self._outgoing += self._review.due(self._share)
        # Not kept: an idle stream would hold its last backlog's records.
        outgoing, self._outgoing = self._outgoing, []
        return outgoing, np.concatenate(self._times)

    def read_outcomes(self) -> None:
        if self._outcomes:
            self._outcomes.poll()

    def _decide(self, batch: Batch, undecided_from: Ints, *, learn: bool) -> None:
        if not batch:
            return None
        due = batch.offsets >= undecided_from[batch.partitions]
        if not learn and not due.all():
            return self._decide(batch[due], undecided_from, learn=False)
        decoded = decode(self._decoder, self._parse, batch)
        # From here on there is an entry for each event, of which a message may hold several.
        batch, due = decoded.spread(batch), decoded.spread(due)
        seconds = batch.seconds
        if learn:
            self._checkpoint.track(batch)
        if not due.any():
            return self._announce(self._checkpoint.news(self._pipeline.observe(decoded.events, seconds)))
        places = self._first_positions[batch.partitions] + batch.offsets.astype(np.uint64)
        positions = positions_of(decoded.ids, places, decoded.items)
        tombstones = ~decoded.events.valid
        tombstones[tombstones] = [value is None for value in batch.values[tombstones]]
        if decoded.rowless is not None:
            tombstones |= decoded.rowless
        if learn:
            decisions = self._pipeline.decide(decoded.events, seconds, positions, due, tombstones)
        else:
            decisions = self._pipeline.score(decoded.events, positions, seconds, tombstones)
        self._outgoing += self._router.decisions(batch, decisions, decoded.ids, due, decoded.items)
        if self._outcomes:
            self._outcomes.expect(positions, decisions, due)
        if self._review:
            self._review.offer(batch, decoded, decisions, due)
        self._announce(self._checkpoint.news(decisions.alerts))
        self._pipeline.vitals.tombstones += int(np.count_nonzero(tombstones & due))
        self._times.append(seconds[due])
        return None

    def _announce(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            self._outgoing += self._router.alerts([alert], self._origin | self._checkpoint.details(alert))
            # Not `changes`: those quote the events' values.
            features = ", ".join(alert.features) or "no feature"
            log.warning("Drift alert %s: %s, magnitude %.2f.", alert.state, features, alert.magnitude)
