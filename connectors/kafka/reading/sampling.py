"""A reference's rows from a time range of a topic."""

import re
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import compress
from typing import Any

import numpy as np

from connectors.codecs.encoding import Encoding
from connectors.codecs.envelopes import rows_of
from connectors.codecs.records import iso_time
from connectors.kafka.clients.batch import Batch, Offsets
from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.clients.failures import partitions_of
from connectors.kafka.reading.codec import Parser, parser_for, why_unreadable
from connectors.kafka.reading.history import whole_from
from connectors.kafka.reading.merge import Merger
from connectors.kafka.reading.ranges import read_range
from connectors.kafka.reading.rewind import Extent
from monitor.errors import InputError
from monitor.limits import too_many_bad

TIME_COLUMN = "kafka_timestamp"
MOST_ROWS = 100_000
"""A longer range is thinned at random to about this many events, which bounds memory."""
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def millisecond_of(text: str, flag: str) -> int:
    """An ISO 8601 time, in UTC unless it has a zone, or an age such as 7d."""
    if age := re.fullmatch(r"(\d{1,9})([smhd])", text):
        return max(int((time.time() - int(age[1]) * _UNITS[age[2]]) * 1000), 0)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{flag} must be a time, such as 2026-03-01T12:00Z, or an age, such as 7d."
        ) from None
    return max(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000), 0)


def topic_table(
    connection: Connection,
    encoding: Encoding,
    time_column: str | None,
    *,
    topic: str,
    group: str,
    since: str | None,
    until: str | None,
) -> tuple[list[Mapping[str, Any]], str, list[str]]:
    """The readable events in the order of time, the name of their time column, and notes for the user."""
    first = None if since is None else millisecond_of(since, "--since")
    last = None if until is None else millisecond_of(until, "--until")
    parse, library = parser_for(encoding, topic), library_of(connection)
    with closing(library.Admin(connection)) as admin:
        partitions = partitions_of(admin, topic, "READ")
    with closing(library.Consumer(connection, topic, group)) as consumer:
        extent = Extent(consumer, partitions)
        starts = extent.beginnings if first is None else extent.at(first, consumer)
        ends = extent.ends if last is None else extent.at(last, consumer)
        asked, starts = _count(starts, ends), whole_from(extent, consumer, starts)
        total = _count(starts, ends)
        messages = _thinned(read_range(consumer, starts, ends), MOST_ROWS / max(total, 1))
    notes = []
    if asked > total:
        notes.append(
            f"Left out the oldest {asked - total:,} messages: retention has deleted other partitions' "
            "messages of that time."
        )
    if not messages:
        raise InputError(
            " ".join([f"Topic {topic} has no messages in that range.", *notes, "Widen --since and --until."])
        )
    rows, unreadable, rowless = _rows(messages, parse, time_column)
    if not rows or too_many_bad(unreadable, len(messages) - rowless):
        raise InputError(
            f"{unreadable:,} of {len(messages):,} messages of {topic} could not be read as "
            f"{encoding.format}. {why_unreadable(parse, messages.values) or 'Check --format.'}"
        )
    if total > MOST_ROWS:
        notes.append(f"Took {len(messages):,} of about {total:,} messages at random.")
    if unreadable + rowless:
        notes.append(f"Left out {unreadable + rowless:,} unreadable messages and tombstones.")
    return rows, time_column or TIME_COLUMN, notes


def _count(starts: Offsets, ends: Offsets) -> int:
    return sum(max(ends[partition] - start, 0) for partition, start in starts.items())


def _rows(
    messages: Batch, parse: Parser, time_column: str | None
) -> tuple[list[Mapping[str, Any]], int, int]:
    """Also counts the messages that are unreadable, and those that rightly have no rows."""
    rows: list[Mapping[str, Any]] = []
    unreadable = rowless = 0
    share, random = 1.0, np.random.default_rng(0)
    for value, seconds in zip(messages.values, messages.seconds.tolist(), strict=True):
        events = [] if value is None else rows_of(parse(value), marked=True)
        rowless += not events
        if not all(isinstance(event, Mapping) for event in events):
            unreadable += 1
            continue
        stamp = {} if time_column else {TIME_COLUMN: iso_time(seconds)}
        rows += [{**event, **stamp} for event in events if share == 1 or random.random() < share]
        if len(rows) > 2 * MOST_ROWS:
            # Messages with many rows each.
            rows, share = list(compress(rows, random.random(len(rows)) < 0.5)), share / 2
    return rows, unreadable, rowless


def _thinned(batches: Iterable[Batch], share: float) -> Batch:
    """That share of the messages, in the order of time. The choice does not depend on how they arrive."""
    lanes: dict[int, tuple[np.random.Generator, list[Batch]]] = {}
    for batch in batches:
        for partition in np.unique(batch.partitions).tolist():
            random, kept = lanes.setdefault(partition, (np.random.default_rng(partition), []))
            own = batch[batch.partitions == partition]
            kept.append(own[random.random(len(own)) < share])
    merger = Merger(max(lanes, default=0) + 1)
    merger.expect(sorted(lanes))
    merger.add(Batch.join([part for _, kept in lanes.values() for part in kept]), now=0)
    return merger.release(behind=(), now=np.inf)
