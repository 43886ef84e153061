"""JSON Lines, read as the same messages would be from Kafka."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from connectors.codecs.envelopes import events_in, rows_of
from connectors.codecs.items import items_of
from connectors.codecs.parsing import parse
from connectors.files.batch import BATCH_BYTES, BATCH_ROWS, TOO_LONG, Batch, Reading, bounded_lines
from monitor.errors import InputError
from monitor.schema.schema import Schema

NOT_AN_OBJECT = "is not one JSON object in UTF-8, as JSON Lines requires"
ONE_A_LINE = "Write one JSON object a line, as jq -c does, or pandas with orient='records', lines=True"
MANY = 32

Message = tuple[int, int, Any]
"""Its number in the file, its size, and its fields or else why it has none. None for a tombstone."""


def read_json_lines(file: IO[bytes], reading: Reading) -> Iterator[Batch]:
    lines = bounded_lines(file, (b"\n",))
    opening = list(islice(lines, 2))
    _refuse_documents(opening, reading.schema)
    return message_batches(_messages(chain(opening, lines)), reading, "line")


def message_batches(messages: Iterable[Message], reading: Reading, unit: str) -> Iterator[Batch]:
    """A message's rows stay in one batch. A table to fit passes over messages without any."""
    schema = reading.schema
    events: list[Any] = []
    counts: list[int] = []
    problems: dict[int, str] = {}
    stand_ins: list[int] = []
    size, rowless, any_object = 0, 0, False

    def batch() -> Batch:
        items = items_of(counts)
        return Batch(events, len(events), problems, items=items, rowless=rowless, rowless_rows=stand_ins)

    for number, length, message in messages:
        if type(message) is str:
            rows, why = [None], message
        elif message is None:
            rows = []
        else:
            rows = rows_of(message, marked=True) if schema is None else events_in(message, schema)
            any_object = True
            why = "is a logged request that breaks its format, or has too many rows"
        if not rows:
            rowless += 1
            if schema is None:
                continue
            stand_ins.append(len(events))
            rows, why = [None], "holds no inputs: it is a delete, or a response alone"
        if rows[0] is None:
            problems[len(events)] = f"{unit} {number} {why}"
        events += rows
        counts.append(len(rows))
        size += length
        if len(events) >= BATCH_ROWS or size > BATCH_BYTES:
            yield batch()
            events, counts, problems, stand_ins, size, rowless = [], [], {}, [], 0, 0
    if problems and not any_object:
        raise InputError(f"{problems[0]}, and no other line holds an event.")
    if events or rowless:
        yield batch()


def _messages(lines: Iterable[bytes | None]) -> Iterator[Message]:
    for number, line in enumerate(lines, 1):
        if line is None:
            yield number, 0, TOO_LONG
        elif line.startswith(b"null") and line.strip() == b"null":  # as Kafka's tools print a tombstone
            yield number, len(line), None
        elif not line.isspace():
            yield number, len(line), event if type(event := parse(line)) is dict else NOT_AN_OBJECT


def _refuse_documents(opening: list[bytes | None], schema: Schema | None) -> None:
    if opening == [None]:
        raise InputError(f"it is a single JSON document that {TOO_LONG}. {ONE_A_LINE}.")
    first = opening[0] or b""
    if first.removeprefix(b"\xef\xbb\xbf").strip() == b"{":
        raise InputError(f"it is JSON that is indented over several lines. {ONE_A_LINE}.")
    if any(line is None or line.strip() for line in opening[1:]) or type(whole := parse(first)) is not dict:
        return
    if rows_of(whole) != [whole] or (
        schema and schema.coerce_one(whole).valid[0] and not schema.absent_from([whole])
    ):
        return
    if _holds_rows(whole) or any(map(_holds_rows, whole.values())):
        raise InputError(f"it is a whole table in one JSON object. {ONE_A_LINE}.")


def _holds_rows(value: Any) -> bool:
    """Whether it is many rows, or columns of many values each."""
    parts = list(value.values()) if type(value) is dict else value if type(value) is list else []
    nested = bool(parts) and all(type(part) in (list, dict) for part in parts)
    return nested and (len(parts) > MANY or (len(parts) > 1 and min(map(len, parts)) > MANY))
