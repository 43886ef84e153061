"""JSON Lines, read as the same messages would be from Kafka."""

from collections.abc import Iterator
from typing import IO, Any

from connectors.codecs.json_events import parse
from connectors.files.batch import BATCH_BYTES, BATCH_ROWS, TOO_LONG, Batch, bounded_lines
from monitor.errors import InputError


def read_json_lines(file: IO[bytes]) -> Iterator[Batch]:
    events: list[Any] = []
    problems: dict[int, str] = {}
    size, any_object = 0, False
    for number, line in enumerate(bounded_lines(file, (b"\n",)), 1):
        if line is not None and line.isspace():
            continue
        if not isinstance(event := parse(line), dict):
            why = TOO_LONG if line is None else "is not one JSON object in UTF-8, as JSON Lines requires"
            problems[len(events)], event = f"line {number} {why}", None
        events.append(event)
        any_object |= event is not None
        size += len(line or b"")
        if len(events) == BATCH_ROWS or size > BATCH_BYTES:
            yield Batch(events, len(events), problems)
            events, problems, size = [], {}, 0
    if problems and not any_object:
        raise InputError(f"{problems[0]}, and no other line holds an event.")
    if events:
        yield Batch(events, len(events), problems)
