"""Whether a sample of events has the reference's columns and types."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from connectors.codecs.event_ids import id_reader
from connectors.codecs.json_events import JsonDecoder
from connectors.kafka.reading.codec import Parser, why_unreadable
from monitor import Monitor
from monitor.errors import InputError
from monitor.schema.events import UNSEEN
from monitor.schema.schema import Kind, Schema, never_carried

TOLERATED = 0.05
"""Every topic has a little junk. A larger share means that the configuration is wrong."""
FOREIGN = 0.5
"""When this much more of a column is new than the reference expects, its values are coded another way."""


def describe_match(
    values: Sequence[bytes], parse: Parser, monitor: Monitor, id_field: str | None, format_name: str
) -> str:
    """Raises InputError, naming the fix, if the sidecar would be of no use on such messages."""
    schema = monitor.reference.schema
    decoder = JsonDecoder(schema, id_field)
    parsed = [row for value in values for row in decoder.events_in(parse(value))]
    if not parsed:
        return "the topic holds no events, so nothing was compared with the reference"
    objects = [event for event in parsed if isinstance(event, Mapping)]
    if len(objects) < (1 - TOLERATED) * len(parsed):
        advice = "Set --format, and --registry-url, to what the producer uses."
        raise InputError(
            f"{len(parsed) - len(objects)} of {len(parsed)} recent messages cannot be read as {format_name} "
            f"objects. {why_unreadable(parse, values) or advice}"
        )
    if all(schema.row_of(event) is None for event in objects):
        raise InputError(
            "Recent events have none of the reference's columns. Fit it on data that names its columns as "
            "the events do, as demur fit --topic does."
        )
    if absent := [name for name in schema.absent_from(objects) if name not in monitor.settings.mute]:
        raise never_carried(absent, schema)
    events = schema.coerce_rows(list(map(schema.row_of, objects)))
    if np.mean(~events.valid) > TOLERATED:
        raise InputError(
            f"{np.count_nonzero(~events.valid)} of {len(objects)} recent events are invalid, with values "
            f"of the wrong type or length in {_mistyped(schema, objects)}. Mend the producer, or fit "
            "again with --categorical or --ignore for that column."
        )
    for feature, codes in zip(schema.of_kind(Kind.CATEGORICAL), events.codes[:, events.valid], strict=True):
        if np.mean(codes == UNSEEN) > feature.novelty + FOREIGN and feature.name not in monitor.settings.mute:
            raise InputError(
                f"Most recent values of {feature.name!r} are not in the reference. If the topic codes them "
                "another way, fit the reference from data that is coded as the topic is."
            )
    if id_field and (lacking := list(map(id_reader(id_field), objects)).count(None)) > TOLERATED * len(
        objects
    ):
        raise InputError(f"{lacking} of {len(objects)} recent events have no id. Check --id-field.")
    return f"{np.count_nonzero(events.valid)} of {len(parsed)} recent events match the reference"


def _mistyped(schema: Schema, objects: list[Mapping[str, Any]]) -> str:
    def is_mistyped(alone: Schema) -> bool:
        rows = [row for row in map(alone.row_of, objects) if row is not None]
        return bool(rows) and not alone.coerce_rows(rows).valid.all()

    found = [
        each.name for each in schema.features if is_mistyped(replace(schema, features=(each,), time=None))
    ]
    return ", ".join(map(repr, found)) or "some column"
