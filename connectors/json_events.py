"""JSON messages as events. A message that cannot be read is one invalid event, never an error."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from connectors.event_ids import EventId, id_of
from monitor.events import Events
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.names import Picker
from monitor.schema import Schema

_strict = msgspec.json.Decoder().decode


def parse(message: bytes | None) -> Any:
    """A message's JSON value, or None where it is malformed, too large or too deeply nested."""
    if message is None or len(message) > MAX_MESSAGE_BYTES:
        return None
    try:
        try:
            return _strict(message)
        except msgspec.DecodeError:
            # Python producers write NaN and Infinity, which are not JSON but are data.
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
        self._pick_id = None if id_field is None else Picker([id_field])

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        return self.from_objects(map(parse, values))

    def from_objects(self, objects: Iterable[Any]) -> Decoded:
        """The same for messages that another codec has parsed. Anything but a mapping is invalid."""
        if self._pick_id is None:
            return Decoded(self._schema.coerce_rows(list(map(self._schema.row_of, objects))), None)
        rows, ids = [], []
        for event in objects:
            rows.append(self._schema.row_of(event))
            ids.append(id_of(self._pick_id(event)[0]) if isinstance(event, Mapping) else None)
        return Decoded(self._schema.coerce_rows(rows), ids)
