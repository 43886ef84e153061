"""Avro, Protobuf and JSON Schema messages, each with a schema's id before it."""

import logging
import time
from collections.abc import Callable
from typing import Any

from connectors.codecs import parsing
from connectors.codecs.encoding import Encoding
from connectors.codecs.framing import HEADER, Unreadable, schema_id
from monitor.limits import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

Reader = Callable[[bytes], Any]

MISSING_FOR = 60.0
"""Seconds for which a schema is not asked for again. It may yet come, as where registries are linked."""
MOST_REMEMBERED = 65_536
"""Of missing schemas and of logged causes. Junk can hold any id."""


class FramedParser:
    """A `Parser` that asks for each schema once, and logs each cause of unreadable messages once."""

    def __init__(self, encoding: Encoding, topic: str | None) -> None:
        self._format = encoding.format
        self._reader_of, self.expect_new_schemas = _reader_source(encoding, topic)
        self._readers: dict[bytes, Reader] = {}
        """By a message's header."""
        self._missing: dict[int, tuple[float, str]] = {}
        """When to ask again, and the cause."""
        self._logged: set[str] = set()

    def __call__(self, message: bytes | None) -> Any:
        if message is None:
            return None
        try:
            return self.read(message)
        except Unreadable as unreadable:
            if (cause := str(unreadable)) not in self._logged and len(self._logged) < MOST_REMEMBERED:
                self._logged.add(cause)
                log.warning("%s Such messages are invalid events.", cause)
            return None

    def read(self, message: bytes) -> Any:
        """Raises Unreadable, where a call gives None."""
        if len(message) > MAX_MESSAGE_BYTES:
            raise Unreadable(f"A message is larger than {MAX_MESSAGE_BYTES:,} bytes.")
        reader = self._readers.get(message[:HEADER]) or self._find_reader(message)
        try:
            return reader(message[HEADER:])
        except Unreadable:
            raise
        except Exception as error:
            # Each library has many ways to say that bytes make no sense, and its text may quote them.
            raise Unreadable(
                f"A message is not readable as {self._format} ({type(error).__name__})."
            ) from None

    def _find_reader(self, message: bytes) -> Reader:
        wanted = schema_id(message)
        until, cause = self._missing.get(wanted, (0.0, ""))
        if time.monotonic() < until:
            raise Unreadable(cause)
        try:
            reader = self._reader_of(wanted)
        except Unreadable as unreadable:
            if len(self._missing) >= MOST_REMEMBERED:
                self._missing.clear()
            self._missing[wanted] = time.monotonic() + MISSING_FOR, str(unreadable)
            raise
        # With an id of 0, the next bytes tell the framing. Without a registry, any id has a reader.
        if wanted and len(self._readers) < MOST_REMEMBERED:
            self._readers[message[:HEADER]] = reader
        return reader


def _reader_source(
    encoding: Encoding, topic: str | None
) -> tuple[Callable[[int], Reader], Callable[[], None]]:
    """Also gives what to call before each turn. Imports only the libraries that the format needs."""
    if encoding.protobuf_descriptor and encoding.format == "protobuf":
        from connectors.codecs.protobuf import message_class, protobuf_reader

        read = protobuf_reader(message_class(encoding.protobuf_descriptor, str(encoding.protobuf_message)))
        return lambda _: read, lambda: None

    from connectors.codecs.avro import avro_reader
    from connectors.kafka.reading.registry import Registry

    registry = Registry(encoding, topic)

    def avro(wanted: int) -> Reader:
        referenced = registry.referenced(schema := registry.schema(wanted, "AVRO"))
        try:
            return avro_reader(schema.schema_str, referenced)
        except Exception as error:
            raise Unreadable(f"Schema {wanted} is not valid Avro ({error}).") from None

    def json_schema(wanted: int) -> Reader:
        # The reference checks the fields that matter, and validating the rest would cost most of the time.
        registry.schema(wanted, "JSON")
        return parsing.parse

    return avro if encoding.format == "avro" else json_schema, registry.expect_new_schemas
