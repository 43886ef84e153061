"""JSON messages as events. A message that cannot be read is one invalid event, never an error."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import astuple

from connectors.codecs.envelopes import events_in, is_named_like_an_envelope
from connectors.codecs.event_ids import EventId, id_of, id_reader
from connectors.codecs.items import items_of, messages_of
from connectors.codecs.parsing import parse
from monitor.arrays import Flags, Ints
from monitor.limits import MAX_MESSAGE_BYTES
from monitor.schema.events import Events
from monitor.schema.schema import Schema

_PerMessage = TypeVar("_PerMessage")
_UNNAMEABLE = re.compile(r'["\\\0-\x1f\ud800-\udfff]')
"""msgspec allows none of these in a field's name."""
CELLS_AT_ONCE, FEWEST_AT_ONCE = 16_384, 256
"""Values and messages that are Python objects at once: few enough to stay in the processor's cache."""
NAN_SAMPLE = 16
"""Messages. A NaN that none of so many has is rare enough to be left to `parse`, which is slower."""


def _nan_as_null(message: bytes | None) -> bytes | None:
    """msgspec refuses Python's bare NaN. It refuses a line break inside a string too, so no text changes."""
    return message and message.replace(b"NaN", b"\nnull")


def _reader_of(names: Sequence[str]) -> Callable[[bytes | None], Sequence[Any] | None]:
    """Gives the values of exactly these keys, without building the rest. None leaves a message to `parse`."""
    if any(_UNNAMEABLE.search(name) for name in names):
        return lambda _: None
    keys = {f"field{at}": name for at, name in enumerate(names)}
    decode = msgspec.json.Decoder(msgspec.defstruct("Event", keys, rename=keys, gc=False)).decode

    def read(message: bytes | None) -> Sequence[Any] | None:
        if message is None or len(message) > MAX_MESSAGE_BYTES:
            return None
        try:
            # msgspec does not check the UTF-8 of what it skips, so all but ASCII is given to it as text.
            return astuple(decode(message if message.isascii() else message.decode()))
        except (ValueError, msgspec.DecodeError, RecursionError):
            return None

    return read


@dataclass(frozen=True, slots=True)
class Decoded:
    """The events of some messages, in order. Every message gives at least one."""

    events: Events
    ids: list[EventId] | None
    """With an id field, each event's own id, or None where it has none."""
    items: Ints | None = None
    """Each event's place in its message, or ALONE. None if no message has several rows."""
    rowless: Flags | None = None
    """The invalid events that stand for a delete or a lone response: like a tombstone, no one's fault."""

    def spread(self, per_message: _PerMessage) -> _PerMessage:
        """An array or a batch with an entry for each message, as one with an entry for each event."""
        entries: Any = per_message
        return per_message if self.items is None else entries[messages_of(self.items)]


class JsonDecoder:
    """Turns one stream's messages into its events."""

    def __init__(self, schema: Schema, id_field: str | None = None) -> None:
        self._schema, self._id_field = schema, id_field
        self._id_in = None if id_field is None else id_reader(id_field)
        names = list(dict.fromkeys([*schema.fields, *([] if id_field is None else [id_field])]))
        self._named = (lambda _: None) if is_named_like_an_envelope(schema) else _reader_of(names)
        self._id_at = None if id_field is None else names.index(id_field)

    def __reduce__(self) -> tuple[Any, ...]:
        return JsonDecoder, (self._schema, self._id_field)

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        # A stream's messages are mostly alike, so the first says whether trying is worth the time.
        if not values or self._named(_nan_as_null(values[0])) is None:
            return self.from_objects(map(parse, values))
        size, parts = max(CELLS_AT_ONCE // len(self._schema.fields), FEWEST_AT_ONCE), []
        for start in range(0, len(values), size):
            if (part := self._decode_named(values[start : start + size])) is None:
                return self.from_objects(map(parse, values))
            parts.append(part)
        ids = [name for part in parts for name in part.ids or ()] if self._id_in else None
        return Decoded(Events.join([part.events for part in parts]), ids)

    def _decode_named(self, values: Sequence[bytes | None]) -> Decoded | None:
        """None if a message is not exactly one event."""
        has_nan = any(b"NaN" in value for value in values[:NAN_SAMPLE] if value)
        rows, ids = list(map(self._named, map(_nan_as_null, values) if has_nan else values)), None
        if self._id_at is not None:
            ids = [id_of(row[self._id_at]) if row else None for row in rows]
            rows = [row and row[: len(self._schema.fields)] for row in rows]
        for at in () if all(rows) else [at for at, row in enumerate(rows) if row is None]:
            events = self.events_in(parse(values[at]))
            if len(events) != 1:
                return None
            rows[at] = self._schema.row_of(events[0])
            if ids and self._id_in:
                ids[at] = self._id_in(events[0])
        return Decoded(self._schema.coerce_rows(rows), ids)

    def from_objects(self, objects: Iterable[Any]) -> Decoded:
        """The same for messages that another codec has parsed. Anything but a mapping is invalid."""
        rows: list[Sequence[Any] | None] = []
        ids: list[EventId] = []
        counts, schema, row_of = [], self._schema, self._schema.row_of
        for message in objects:
            events = events_in(message, schema)
            counts.append(len(events))
            for event in events or [message]:
                rows.append(row_of(event) if events else None)
                if self._id_in:
                    ids.append(self._id_in(event))
        decoded = self._schema.coerce_rows(rows), ids if self._id_in else None
        if counts.count(1) == len(counts):
            return Decoded(*decoded)
        return Decoded(*decoded, items_of(counts), np.repeat(np.equal(counts, 0), np.maximum(counts, 1)))

    def events_in(self, message: Any) -> list[Any]:
        """A parsed message's rows, as this stream's reference reads it."""
        return events_in(message, self._schema)
