"""JSON messages as events. A message that cannot be read is one invalid event, never an error."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import astuple

from connectors.codecs.event_ids import EventId, id_of, id_reader
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema.events import Events
from monitor.schema.schema import Schema

_strict = msgspec.json.Decoder().decode
_UNNAMEABLE = re.compile(r'["\\\0-\x1f\ud800-\udfff]')
"""msgspec allows none of these in a field's name."""


def parse(message: bytes | None) -> Any:
    """A message's JSON value, or None where it is malformed, too large or too deeply nested."""
    if message is None or len(message) > MAX_MESSAGE_BYTES:
        return None
    try:
        try:
            return _strict(message)
        except (ValueError, msgspec.DecodeError):
            # Python producers write NaN and Infinity, which are not JSON but are data. Nor should a
            # byte-order mark, or half an emoji in an extra field, cost the event.
            return json.loads(message)
    except (ValueError, RecursionError):
        return None


def _reader_of(names: Sequence[str]) -> Callable[[bytes | None], Sequence[Any] | None]:
    """Gives the values of exactly these keys, without building the rest. None leaves a message to `parse`."""
    if any(_UNNAMEABLE.search(name) for name in names):
        return lambda _: None
    keys = {f"field{at}": name for at, name in enumerate(names)}
    decode = msgspec.json.Decoder(msgspec.defstruct("Event", keys, rename=keys, gc=False)).decode

    def read(message: bytes | None) -> Sequence[Any] | None:
        # msgspec does not check the UTF-8 of what it skips.
        if message is None or len(message) > MAX_MESSAGE_BYTES or not message.isascii():
            return None
        try:
            return astuple(decode(message))
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None

    return read


@dataclass(frozen=True, slots=True)
class Decoded:
    events: Events
    ids: list[EventId] | None
    """With an id field, each event's own id, or None where it has none."""


class JsonDecoder:
    def __init__(self, schema: Schema, id_field: str | None = None) -> None:
        self._schema = schema
        self._id_in = None if id_field is None else id_reader(id_field)
        names = list(dict.fromkeys([*schema.fields, *([] if id_field is None else [id_field])]))
        self._named = _reader_of(names)
        self._id_at = None if id_field is None else names.index(id_field)

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        # A stream's messages are mostly alike, so the first says whether trying is worth the time.
        if not values or self._named(values[0]) is None:
            return self.from_objects(map(parse, values))
        rows, ids = list(map(self._named, values)), None
        if self._id_at is not None:
            ids = [id_of(row[self._id_at]) if row else None for row in rows]
            rows = [row and row[: len(self._schema.fields)] for row in rows]
        others = [] if all(rows) else [at for at, row in enumerate(rows) if row is None]
        other_rows, other_ids = self._rows_and_ids(parse(values[at]) for at in others)
        for place, at in enumerate(others):
            rows[at] = other_rows[place]
            if ids and other_ids:
                ids[at] = other_ids[place]
        return Decoded(self._schema.coerce_rows(rows), ids)

    def from_objects(self, objects: Iterable[Any]) -> Decoded:
        """The same for messages that another codec has parsed. Anything but a mapping is invalid."""
        rows, ids = self._rows_and_ids(objects)
        return Decoded(self._schema.coerce_rows(rows), ids)

    def _rows_and_ids(
        self, objects: Iterable[Any]
    ) -> tuple[list[Sequence[Any] | None], list[EventId] | None]:
        if self._id_in is None:
            return list(map(self._schema.row_of, objects)), None
        rows, ids = [], []
        for event in objects:
            rows.append(self._schema.row_of(event))
            ids.append(self._id_in(event))
        return rows, ids
