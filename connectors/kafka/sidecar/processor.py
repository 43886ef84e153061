"""One turn's work: messages in, the monitor, records out."""

import logging
import os
import socket
from collections.abc import Sequence

import numpy as np

from connectors.codecs.event_ids import position_at, positions_of
from connectors.codecs.json_events import JsonDecoder
from connectors.kafka.clients.batch import Batch, Outgoing
from connectors.kafka.reading.codec import Parser, decode
from connectors.kafka.reading.feed import NEVER
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.outcomes import OutcomeFeed
from connectors.kafka.sidecar.review import ReviewFeed
from connectors.kafka.sidecar.routing import Router
from connectors.pipeline import Pipeline
from monitor.arrays import Floats, Ints
from monitor.drift import Alert

log = logging.getLogger(__name__)


class Processor:
    def __init__(
        self,
        job: Job,
        pipeline: Pipeline,
        parse: Parser,
        router: Router,
        undecided_from: Ints,
        checkpoint: AlertCheckpoint,
        outcomes: OutcomeFeed | None,
        review: ReviewFeed | None,
    ) -> None:
        self._pipeline, self._parse, self._router = pipeline, parse, router
        self._decoder = JsonDecoder(pipeline.monitor.reference.schema, job.id_field)
        self._undecided_from, self._checkpoint = undecided_from, checkpoint
        self._outcomes, self._review = outcomes, review
        self._share = float(np.mean(undecided_from != NEVER))
        firsts = [position_at(job.input_topic, partition) for partition in range(len(undecided_from))]
        self._first_positions = np.array(firsts, np.uint64)
        self._origin = {
            "stream": pipeline.snapshot.stream,
            "replica": f"{socket.gethostname()}-{os.getpid()}",
            # Exactly one replica holds partition 0, so its copies make one series of alerts.
            "primary": bool(undecided_from[0] != NEVER),
        }
        self._outgoing: list[Outgoing] = []
        self._times: list[Floats] = []

    def handle(self, polled: PollResult) -> tuple[list[Outgoing], Floats]:
        """The records to deliver, and the Kafka timestamps of the events that they decide."""
        self._outgoing, self._times = [], [np.zeros(0)]
        if polled.history:
            history = decode(self._decoder, self._parse, polled.history).events.timed(polled.history.seconds)
            self._pipeline.warm_up(self._checkpoint.still_relevant(history))
        if polled.warm:
            self._checkpoint.resume(self._pipeline.monitor)
        self._decide(polled.unlearned, learn=False)
        self._decide(polled.learned, learn=True)
        self._decide(polled.early, learn=False)
        if polled.caught_up:
            self._announce(self._checkpoint.settle(self._pipeline.monitor))
        if self._review:
            self._outgoing += self._review.due(self._share)
        return self._outgoing, np.concatenate(self._times)

    def _decide(self, batch: Batch, *, learn: bool) -> None:
        if not batch:
            return None
        due = batch.offsets >= self._undecided_from[batch.partitions]
        if not learn and not due.all():
            return self._decide(batch[due], learn=False)
        decoded, seconds = decode(self._decoder, self._parse, batch), batch.seconds
        if not due.any():
            return self._announce(self._checkpoint.news(self._pipeline.observe(decoded.events, seconds)))
        places = self._first_positions[batch.partitions] + batch.offsets.astype(np.uint64)
        positions = positions_of(decoded.ids, places)
        if learn:
            decisions = self._pipeline.decide(decoded.events, seconds, positions, due)
        else:
            decisions = self._pipeline.score(decoded.events, positions, seconds)
        self._outgoing += self._router.decisions(batch, decisions, decoded.ids, due)
        if self._outcomes:
            self._outcomes.expect(positions, decisions, due)
        if self._review:
            self._review.offer(batch, decoded, decisions, due)
        self._announce(self._checkpoint.news(decisions.alerts))
        self._pipeline.vitals.tombstones += batch.values[due & ~decoded.events.valid].tolist().count(None)
        self._times.append(seconds[due])
        batch.advance(self._undecided_from)
        return None

    def _announce(self, alerts: Sequence[Alert]) -> None:
        self._outgoing += self._router.alerts(alerts, self._origin)
        for alert in alerts:
            # Not `changes`: those quote the events' values.
            features = ", ".join(alert.features) or "no feature"
            log.warning("Drift alert %s: %s, magnitude %.2f.", alert.state, features, alert.magnitude)
