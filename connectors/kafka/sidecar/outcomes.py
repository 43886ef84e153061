"""`--outcomes-topic`: JSON records of what decided events really cost, or of their labels.

Each replica reads all of it, outside the group, since an outcome's partition says nothing of its event's.
"""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from connectors.codecs.outcome_records import OutcomeReader
from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.reading.ranges import read_edge
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.past_decisions import PastDecisions
from connectors.kafka.sidecar.session import Session
from connectors.pipeline import Pipeline
from monitor.arrays import Flags, Ints
from monitor.errors import InputError
from monitor.feedback.cost_alarm import CostAlert
from monitor.feedback.outcomes import Outcomes
from monitor.reference.reference import Reference
from monitor.results import Decisions

log = logging.getLogger(__name__)

REWIND = 2**15
"""Outcomes read again at start: enough to bring back what they taught, and an alert on rare, large costs."""


def mean_cost_of(job: Job, reference: Reference) -> float:
    if mean_cost := job.mean_cost or reference.model.mean_cost:
        return mean_cost
    raise InputError(
        "--outcomes-topic needs the model's mean cost per event. Fit the reference with --prediction and "
        "--label, or with --cost, or give --mean-cost."
    )


class OutcomeFeed:
    """Outlives connections and rebalances, since decisions that are forgotten can match nothing."""

    def __init__(self, job: Job, pipeline: Pipeline) -> None:
        self._job, self._pipeline = job, pipeline
        monitor, reference = pipeline.monitor, pipeline.monitor.reference
        self._outcomes = Outcomes(monitor.settings, mean_cost_of(job, reference), model=reference.cost_model)
        monitor.outcomes = pipeline.outcomes = self._outcomes
        self._records = OutcomeReader(reference, job.input_topic, job.id_field)
        # Only a gate that learns from outcomes needs the right to read its own output.
        self._past = PastDecisions(job, self._recall) if reference.cost_model else None
        self._read_to: Offsets = {}
        self._warned = False

    def connect(self, session: Session) -> None:
        if self._past:
            self._past.connect(session)
        topic = str(self._job.outcomes_topic)
        reader = self._reader = session.reader(topic)
        extent = Extent(reader, session.partitions[topic])
        if not self._read_to:
            self._record(read_edge(reader, extent, REWIND, newest=True))
            self._read_to = extent.ends
        self._read_to = {
            at: min(max(self._read_to.get(at, 0), first), extent.ends[at])
            for at, first in extent.beginnings.items()
        }
        reader.assign(self._read_to)

    def assign(self, owned: Collection[int]) -> None:
        """Call when the pipeline has a new monitor, for these partitions of the input."""
        self._pipeline.monitor.outcomes = self._outcomes
        if self._past:
            self._past.follow(owned)

    def move_to(self, pipeline: Pipeline) -> None:
        """Go on in another pipeline, which has adopted this one's monitor."""
        self._pipeline, pipeline.outcomes = pipeline, self._outcomes

    def expect(self, positions: Ints, decisions: Decisions, due: Flags) -> None:
        self._announce(self._outcomes.expect(positions, decisions, due))

    def poll(self) -> None:
        if self._past:
            self._past.poll()
        if batch := self._reader.read(0):
            self._record(batch)
            self._read_to |= zip(batch.partitions.tolist(), (batch.offsets + 1).tolist(), strict=True)

    def _recall(self, batch: Batch) -> None:
        self._announce(self._outcomes.remember(*self._records.decisions(batch.values.tolist())))
        # Outcomes may have been waiting for these decisions.
        self._pipeline.touch()
        self._pipeline.vitals.beat()

    def _record(self, batch: Batch) -> None:
        values = batch.values[np.argsort(batch.milliseconds, kind="stable")]
        if not (messages := [value for value in values if value is not None]):
            return
        read = self._records.outcomes(messages)
        self._announce(self._outcomes.remember(*read.decisions))
        self._announce(self._outcomes.record(read.keys, read.costs, labels=read.labels))
        self._pipeline.touch()
        if not self._warned and self._outcomes.status().invalid:
            self._warned = True
            log.warning(
                "Some outcomes cannot be used. Each is a JSON object with a cost of 0 or more%s, and %s.",
                " or a label like those of the reference" if self._past else "",
                "the event's id" if self._job.id_field else "the partition and offset of its event",
            )

    def _announce(self, alerts: Sequence[CostAlert]) -> None:
        for alert in alerts:
            log.warning("Cost alert %s: accepted events cost %.2f times the mean.", alert.state, alert.cost)
