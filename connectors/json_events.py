"""JSON messages as events. A message that cannot be read is one invalid event, never an error."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jiter
import msgspec

from connectors.event_ids import EventId, id_reader
from monitor.events import Events
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema import Schema

_strict = msgspec.json.Decoder().decode
_N = ord("N")
"""One byte is found, or ruled out, far sooner than three."""


def parse(message: bytes | None) -> Any:
    """A message's JSON value, or None where it is malformed, too large or too deeply nested."""
    if message is None or len(message) > MAX_MESSAGE_BYTES:
        return None
    try:
        try:
            # Python producers write NaN, which is not JSON but is data. msgspec is faster, and refuses it.
            return jiter.from_json(message) if _N in message and b"NaN" in message else _strict(message)
        except (ValueError, msgspec.DecodeError):
            # Nor should Infinity, a byte-order mark or half an emoji in an extra field cost the event.
            return json.loads(message)
    except (ValueError, RecursionError):
        return None


@dataclass(frozen=True, slots=True)
class Decoded:
    events: Events
    ids: list[EventId] | None
    """With an id field, each event's own id, or None where it has none."""


class JsonDecoder:
    def __init__(self, schema: Schema, id_field: str | None = None) -> None:
        self._schema = schema
        self._id_in = None if id_field is None else id_reader(id_field)

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        return self.from_objects(map(parse, values))

    def from_objects(self, objects: Iterable[Any]) -> Decoded:
        """The same for messages that another codec has parsed. Anything but a mapping is invalid."""
        if self._id_in is None:
            return Decoded(self._schema.coerce_rows(list(map(self._schema.row_of, objects))), None)
        rows, ids = [], []
        for event in objects:
            rows.append(self._schema.row_of(event))
            ids.append(self._id_in(event))
        return Decoded(self._schema.coerce_rows(rows), ids)
