"""`--outcomes-topic`: JSON records of what decided events really cost.

Each replica reads all of it, outside the group, since an outcome's partition says nothing of its event's.
"""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from connectors.codecs.event_ids import id_of, position_at, positions_of
from connectors.codecs.json_events import parse
from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.reading.ranges import read_edge
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.session import Session
from connectors.pipeline import Pipeline
from monitor.arrays import Flags, Ints
from monitor.feedback.cost_alarm import CostAlert
from monitor.feedback.outcomes import Outcomes
from monitor.results import Decisions
from monitor.schema.names import Picker
from monitor.schema.values import UNREADABLE, number_of

log = logging.getLogger(__name__)

REWIND = 2**15
"""Outcomes read again at start: enough to bring back an alert on rare, large costs."""
_VERDICTS = {"accept": True, "abstain": False}
_UNREADABLE = (None, 0, math.nan, None)


class OutcomeFeed:
    """Outlives connections and rebalances, since decisions that are forgotten can match nothing."""

    def __init__(self, job: Job, pipeline: Pipeline, mean_cost: float) -> None:
        self._job, self._pipeline = job, pipeline
        self._outcomes = pipeline.outcomes = Outcomes(pipeline.monitor.settings, mean_cost)
        self._pick = Picker(["cost", "decision", "partition", "offset", "id", job.id_field or "id"])
        self._read_to: Offsets = {}
        self._warned = False

    def connect(self, session: Session) -> None:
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

    def expect(self, positions: Ints, decisions: Decisions, due: Flags) -> None:
        self._announce(self._outcomes.expect(positions, decisions, due))

    def poll(self) -> None:
        if batch := self._reader.read(0):
            self._record(batch)
            self._read_to |= zip(batch.partitions.tolist(), (batch.offsets + 1).tolist(), strict=True)

    def _record(self, batch: Batch) -> None:
        values = batch.values[np.argsort(batch.milliseconds, kind="stable")]
        if not (outcomes := [self._read(parse(value)) for value in values if value is not None]):
            return
        ids, places, costs, accepted = zip(*outcomes, strict=True)
        self._announce(self._outcomes.record(positions_of(ids, np.array(places, np.uint64)), costs, accepted))
        self._pipeline.touch()
        if not self._warned and self._outcomes.status().invalid:
            self._warned = True
            log.warning(
                "Some outcomes cannot be used. Each is a JSON object with a cost of 0 or more, and %s.",
                "the event's id" if self._job.id_field else "the partition and offset of its event",
            )

    def _read(self, record: Any) -> tuple[Any, int, float, bool | None]:
        """Its id, or else its event's position; its cost; and its decision, if it says."""
        if not isinstance(record, dict):
            return _UNREADABLE
        cost, decision, partition, offset, *ids = self._pick(record)
        # The record's own "id" may be the outcome's, so the events' name for theirs comes first.
        own = next((own for own in map(id_of, ids[::-1]) if own is not None and self._job.id_field), None)
        placed = all(type(number) is int and 0 <= number < 2**63 for number in (partition, offset))
        if own is None and not placed:
            return _UNREADABLE
        try:
            place = position_at(self._job.input_topic, partition) + offset if placed else 0
            return own, place, number_of(cost), _VERDICTS.get(decision)
        except UNREADABLE:
            return _UNREADABLE

    def _announce(self, alerts: Sequence[CostAlert]) -> None:
        for alert in alerts:
            log.warning("Cost alert %s: accepted events cost %.2f times the mean.", alert.state, alert.cost)
