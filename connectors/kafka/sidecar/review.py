"""`--review-topic`: now and then, one message that is worth labelling."""

import time

from connectors.codecs.items import with_items
from connectors.codecs.json_events import Decoded
from connectors.codecs.records import by_offset, decision_records
from connectors.kafka.clients.batch import Batch, Outgoing
from connectors.kafka.sidecar.job import Job
from connectors.pipeline import Pipeline
from monitor.arrays import Flags
from monitor.feedback.review import Review
from monitor.results import Decisions


class ReviewFeed:
    """Outlives rebalances, which would otherwise reset the limit."""

    def __init__(self, job: Job, pipeline: Pipeline, topic: str) -> None:
        self._job, self._vitals, self._topic = job, pipeline.vitals, topic
        settings = pipeline.monitor.settings
        self._reference = pipeline.monitor.reference.id
        self._review = Review(pipeline.monitor.reference, 1, settings.seed, settings.abstain_cost)
        self._next = time.monotonic()

    def offer(self, batch: Batch, decoded: Decoded, decisions: Decisions, due: Flags) -> None:
        def message(row: int) -> Outgoing:
            place = by_offset(self._job.input_topic, [batch.partitions.item(row)], [batch.offsets.item(row)])
            place = with_items(place, None if decoded.items is None else decoded.items[row : row + 1])
            own = decoded.ids and decoded.ids[row : row + 1]
            [record] = decision_records(
                decisions.only(slice(row, row + 1)), self._reference, place, own, shadow=self._job.shadow
            )
            headers = [*(batch.headers[row] or ()), ("demur-record", record)]
            return Outgoing(self._topic, [0], [batch.keys[row]], [batch.values[row]], [headers], [0])

        self._review.offer(decoded.events, decisions, message, due)

    def due(self, share: float) -> list[Outgoing]:
        """`share` is this replica's share of the partitions, so that the limit is the whole group's."""
        if (
            not self._review
            or not share
            or time.monotonic() < self._next
            or not (picks := self._review.take())
        ):
            return []
        self._next = time.monotonic() + 3600 / (self._job.review_per_hour * share)
        self._vitals.reviewed += len(picks)
        return [pick.event for pick in picks]
