"""A table's rows through the pipeline: the part of `demur replay` that is not the command line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from connectors.codecs.event_ids import EventId, id_of, id_reader, positions_of
from connectors.codecs.incidents import incident_fields
from connectors.codecs.items import with_items
from connectors.codecs.records import alert_record, by_index, decision_records
from connectors.files.batch import Batch
from connectors.pipeline import Pipeline
from connectors.replay.costing import Costing
from connectors.replay.invalid_rows import why_invalid
from connectors.replay.paging import PagingLog
from monitor.arrays import Ints
from monitor.errors import InputError
from monitor.feedback.review import Review, row_at
from monitor.results import Decisions
from monitor.schema.columns import columns_of, is_rows
from monitor.schema.events import Events
from monitor.schema.names import ABSENT, match

HOPELESS_ROWS = 100
"""When at least this many rows open a file and none can be read, it is the file that is wrong."""


class Replay:
    """Decides a table's batches. `rows` is each event's row in the table that it was split from."""

    def __init__(
        self,
        pipeline: Pipeline,
        decisions: BinaryIO | None,
        alerts: BinaryIO | None,
        *,
        id_field: str | None = None,
        rows: Ints | None = None,
        timeline: bool = False,
        costing: Costing | None = None,
        review: Review | None = None,
    ) -> None:
        self.pipeline = pipeline
        self.paging = PagingLog()
        self.events = self.empty_rows = 0
        self.first_invalid: str | None = None
        self.backward_steps = 0
        """How many events are dated before the one ahead of them."""
        self._decisions, self._alerts = decisions, alerts
        self._id_field, self.rows, pipeline.charted = id_field, rows, timeline
        self.costing, self._review = costing, review
        self._reference = pipeline.monitor.reference

    def add(self, batch: Batch) -> None:
        schema = self._reference.schema
        events = schema.coerce(batch.table, batch.valid)
        ids = None if self._id_field is None else _ids(batch.table, self._id_field)
        tombstones = np.isin(np.arange(len(events)), batch.rowless_rows)
        if self.first_invalid is None and not (excused := events.valid | tombstones).all():
            self.first_invalid = why_invalid(schema, batch, replace(events, valid=excused), self.events)
        if not self.events:
            self._check_opening(batch, events, ids)
        if events.times is not None:
            self.backward_steps += int(np.count_nonzero(np.diff(events.times) < 0))
        positions = positions_of(
            ids, np.arange(self.events, self.events + len(events), dtype=np.uint64), batch.items
        )
        outcomes = self.costing.read(batch.table, len(events)) if self.costing else None
        for part in self._parts(len(events)):
            some = events[part]
            decisions = self.pipeline.decide(some, None, positions[part], tombstones=tombstones[part])
            if self.costing and outcomes is not None:
                self.costing.add(some, decisions, outcomes[part], positions[part])
            self.paging.add(some.times, decisions, tombstones[part])
            if self._review is not None:
                self._review.offer(some, decisions, partial(_row, batch.table, part.start))
            self._write(decisions, ids and ids[part], None if batch.items is None else batch.items[part])
        self.events += len(events)
        self.pipeline.vitals.tombstones += batch.rowless
        self.empty_rows += batch.empty_rows

    def _parts(self, events: int) -> Iterator[slice]:
        start = 0
        while start < events:
            step = self.pipeline.span_events if self.pipeline.charted else events
            if self.costing:
                # At fixed places, so that results depend neither on the file's format nor on a report.
                step = self.costing.step - (self.events + start) % self.costing.step
            yield slice(start, start + step)
            start += step

    def _write(self, decisions: Decisions, ids: Sequence[EventId] | None, items: Ints | None) -> None:
        reference, first = self._reference.id, decisions.first_index
        if self._decisions:
            places = with_items(by_index(decisions), items)
            if self.rows is not None:
                rows = self.rows[first : first + len(decisions)].tolist()
                places = [b'%b"row":%d,' % pair for pair in zip(places, rows, strict=True)]
            self._decisions.write(b"\n".join(decision_records(decisions, reference, places, ids)) + b"\n")
        if self._alerts:
            for alert in decisions.alerts:
                details: dict[str, Any] = {"incidents": list(map(incident_fields, alert.incidents))}
                if self.rows is not None:
                    details |= {
                        "row": self.rows.item(alert.index),
                        "began_row": self.rows.item(alert.began_index),
                    }
                self._alerts.write(alert_record(alert, reference, details) + b"\n")

    def _check_opening(self, batch: Batch, events: Events, ids: list[EventId] | None) -> None:
        self._reference.schema.require(batch.table)
        if len(events) - len(batch.rowless_rows) >= HOPELESS_ROWS and not events.valid.any():
            raise InputError(f"None of the first {len(events):,} events can be read: {self.first_invalid}.")
        if ids is not None and events.valid.any() and all(own is None for own in ids):
            raise InputError(f"The events have no {self._id_field!r}, given as --id-field.")


def _row(table: Any, start: int, row: int) -> Any:
    return row_at(table, start + row)


def _ids(table: Any, field: str) -> list[EventId]:
    if is_rows(table):
        return list(map(id_reader(field), table))
    columns = columns_of(table, [field])
    [name] = match([field], columns)
    return [] if name is ABSENT else list(map(id_of, columns[name].tolist()))
