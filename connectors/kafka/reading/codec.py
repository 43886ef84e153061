"""Messages as events, in whichever encoding the topic uses."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from connectors.codecs import parsing
from connectors.codecs.encoding import Encoding
from connectors.codecs.framing import Unreadable, foreign_framing
from connectors.codecs.json_events import Decoded, JsonDecoder
from connectors.kafka.clients.batch import Batch
from connectors.kafka.reading.framed import FramedParser
from connectors.logs import STREAM
from monitor.errors import InputError

log = logging.getLogger(__name__)

Parser = Callable[[bytes | None], Any]
"""Gives a message's fields, or None where it is unreadable. Raises KafkaTrouble if the registry is down."""


def parser_for(encoding: Encoding, topic: str | None = None) -> Parser:
    if encoding.format == "json":
        return parsing.parse
    try:
        return FramedParser(encoding, topic)
    except ImportError:
        raise InputError(
            f"--format {encoding.format} needs the registry extra: pip install '.[registry]'."
        ) from None


def decode(decoder: JsonDecoder, parse: Parser, batch: Batch) -> Decoded:
    values = batch.values.tolist()
    if isinstance(parse, FramedParser):
        parse.expect_new_schemas()
        return decoder.from_objects(map(parse, values))
    decoded = decoder.decode(values)
    if not decoded.events.valid.any() and (cause := why_unreadable(parse, values[:1])):
        _log_once(STREAM.get(), cause)
    return decoded


def why_unreadable(parse: Parser, values: Iterable[bytes | None]) -> str | None:
    """The most common cause that is known, as advice for the operator."""
    causes = Counter(filter(None, (_cause(parse, value) for value in values if value)))
    return max(causes, key=causes.__getitem__, default=None)


def _cause(parse: Parser, value: bytes) -> str | None:
    if not isinstance(parse, FramedParser):
        return foreign_framing(value)
    try:
        parse.read(value)
    except Unreadable as unreadable:
        return str(unreadable)
    return None


@lru_cache
def _log_once(_stream: str | None, cause: str) -> None:
    log.warning("%s Such messages are invalid events.", cause)
