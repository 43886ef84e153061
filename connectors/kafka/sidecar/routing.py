"""Turns decisions and alerts into the records of each output topic."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from connectors.codecs.event_ids import EventId
from connectors.codecs.items import messages_of, with_items
from connectors.codecs.records import alert_record, by_offset, decision_records
from connectors.kafka.clients.batch import Batch, Outgoing
from connectors.kafka.sidecar.job import Job
from monitor.arrays import Flags, Ints
from monitor.drift import Alert
from monitor.results import REASONS, Decisions, Reason

_INVALID = REASONS.index(Reason.INVALID_EVENT)


class Router:
    """Makes the records of one job's output topics."""

    def __init__(self, job: Job, reference: str, partitions: Mapping[str, int]) -> None:
        """`partitions` has the count for each output topic."""
        self._job, self._reference, self._partitions = job, reference, partitions
        shadow = b"true" if job.shadow else b"false"
        # All are always written, so that none is left over from an earlier gate or a producer.
        self._verdicts = [
            (
                ("demur-decision", b"abstain" if reason else b"accept"),
                ("demur-reason", (reason or "").encode()),
                ("demur-shadow", shadow),
            )
            for reason in REASONS
        ]

    def decisions(
        self,
        batch: Batch,
        decisions: Decisions,
        ids: Sequence[EventId] | None,
        due: Flags,
        items: Ints | None = None,
    ) -> list[Outgoing]:
        """All have an entry for each event. A message is routed once, and accepted if all its rows are."""
        job = self._job
        places = by_offset(job.input_topic, batch.partitions.tolist(), batch.offsets.tolist())
        places = with_items(places, items)
        records = decision_records(decisions, self._reference, places, ids, shadow=job.shadow)
        reasons = decisions.reason_code
        if not due.all():
            batch, reasons, records = batch[due], reasons[due], list(compress(records, due.tolist()))
        outgoing = [self._beside(job.output_topic, batch, records, batch.headers.tolist(), [0] * len(batch))]
        if items is not None:
            rows = _deciding_rows(items[due], reasons)
            batch, reasons, records = batch[rows], reasons[rows], [records[row] for row in rows.tolist()]
        for topic, chosen in self._routes(reasons):
            part = batch[chosen]
            stamps = zip(
                part.headers, reasons[chosen].tolist(), compress(records, chosen.tolist()), strict=True
            )
            headers = [
                [*(own or ()), *self._verdicts[reason], ("demur-record", record)]
                for own, reason, record in stamps
            ]
            times = np.maximum(part.milliseconds, 0).tolist()
            outgoing.append(self._beside(topic, part, part.values.tolist(), headers, times))
        return outgoing

    def alerts(self, alerts: Sequence[Alert], origin: Mapping[str, Any]) -> list[Outgoing]:
        """All go to partition 0, so that a reader sees them in order."""
        topic, key = self._job.alerts_topic, origin["stream"].encode()
        return [
            Outgoing(topic, [0], [key], [alert_record(alert, self._reference, origin)], [None], [0])
            for alert in alerts
            if topic
        ]

    def _routes(self, reasons: Ints) -> list[tuple[str, Flags]]:
        job = self._job
        accepted = (reasons == 0) | job.shadow
        invalid = ~accepted & (reasons == _INVALID) & bool(job.invalid_topic)
        routes = (
            (job.accepted_topic, accepted),
            (job.abstained_topic, ~accepted & ~invalid),
            (job.invalid_topic, invalid),
        )
        return [(topic, chosen) for topic, chosen in routes if topic and chosen.any()]

    def _beside(
        self,
        topic: str,
        batch: Batch,
        values: Sequence[bytes | None],
        headers: Sequence[Any],
        times: Sequence[int],
    ) -> Outgoing:
        """The partition follows the event's, which keeps order whatever the key or partitioner."""
        partitions = (batch.partitions % self._partitions[topic]).tolist()
        return Outgoing(topic, partitions, batch.keys.tolist(), values, headers, times)


def _deciding_rows(items: Ints, reasons: Ints) -> Ints:
    """For each message, its first invalid row, or else its first refused one, or else its first."""
    severity = (reasons != 0).astype(int) + (reasons == _INVALID)
    rows: Ints = np.lexsort((-severity, messages_of(items)))[items <= 0]
    return rows
