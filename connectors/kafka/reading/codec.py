"""Messages as events, in whichever encoding the topic uses."""

from collections.abc import Callable
from typing import Any

from connectors.codecs import json_events
from connectors.codecs.encoding import Encoding
from connectors.kafka.clients.batch import Batch
from monitor.errors import InputError

Parser = Callable[[bytes | None], Any]
"""Gives a message's fields, or None where it is unreadable. Raises KafkaTrouble if the registry is down."""


def parser_for(encoding: Encoding, topic: str | None = None) -> Parser:
    if encoding.format == "json":
        return json_events.parse
    try:
        from connectors.kafka.reading.registry import registry_parser
    except ImportError:
        raise InputError(
            f"--format {encoding.format} needs the registry extra: pip install '.[registry]'."
        ) from None
    return registry_parser(encoding)


def decode(decoder: json_events.JsonDecoder, parse: Parser, batch: Batch) -> json_events.Decoded:
    values = batch.values.tolist()
    return decoder.decode(values) if parse is json_events.parse else decoder.from_objects(map(parse, values))
