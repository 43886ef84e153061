"""Notices a reference column that the topic never carries, such as the label."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from connectors.codecs.json_events import JsonDecoder
from connectors.kafka.clients.batch import Batch
from connectors.kafka.reading.codec import Parser
from monitor.schema.schema import Schema, never_carried

ENOUGH_EVENTS = 32
"""One odd message must not stop the sidecar."""
SAMPLE = 512


class ColumnWatch:
    """Looks at the first events of a process, once."""

    def __init__(self, schema: Schema, mute: Iterable[str], parse: Parser) -> None:
        self._schema, self._mute, self._parse = schema, set(mute), parse
        self._events_in = JsonDecoder(schema).events_in
        self._events: list[Any] = []

    def see(self, batches: Sequence[Batch], both_edges: Callable[[int], Batch]) -> None:
        """`both_edges` reads that many of the topic's oldest messages, and of its newest."""
        if len(self._events) >= ENOUGH_EVENTS:
            return
        self._events += self._readable(Batch.join(batches)[:SAMPLE])
        if len(self._events) < ENOUGH_EVENTS or not self._absent(self._events):
            return
        # If the topic once had the column, it has vanished. That is drift, and no reason to refuse to start.
        if absent := self._absent(self._events + self._readable(both_edges(SAMPLE))):
            raise never_carried(absent, self._schema)

    def _readable(self, batch: Batch) -> list[Any]:
        # One row of each message, or a single odd message would be enough.
        firsts = [event for value in batch.values for event in self._events_in(self._parse(value))[:1]]
        return [event for event in firsts if self._schema.row_of(event) is not None]

    def _absent(self, events: list[Any]) -> list[str]:
        return [name for name in self._schema.absent_from(events) if name not in self._mute]
