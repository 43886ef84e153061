"""A message as its rows. A plain event is one; an inference log or a change event wraps them."""

import base64
import csv
from functools import lru_cache
from itertools import repeat
from typing import Any

from connectors.codecs.envelopes.change_events import connect_payload, debezium
from connectors.codecs.envelopes.inference_logs import Fields, Request, kserve, sagemaker, seldon, without
from connectors.codecs.envelopes.responses import named_outputs, shares
from connectors.codecs.parsing import parse
from monitor.limits import MAX_MESSAGE_ROWS
from monitor.schema.names import EnvelopeName, is_wrapped
from monitor.schema.schema import Schema

_READERS = {
    **dict.fromkeys(("instances", "inputs", "predictions", "outputs"), kserve),
    **dict.fromkeys(("data", "jsonData", "strData"), seldon),
    "captureData": sagemaker,
    "op": debezium,
}
"""By the key without which a message is not theirs."""
_WRAPPERS = ("request", "request_body", "body", "data", "data_base64", "payload")
"""Where loggers and CloudEvents put the request."""
_KEYS = frozenset((*_READERS, *_WRAPPERS))
_TOMBSTONE = {"schema": None, "payload": None}
"""As Kafka Connect's JSON converter may write one."""
_marked = lru_cache(maxsize=64)(EnvelopeName)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, csv.Error)


def events_in(message: Any, schema: Schema) -> list[Any]:
    """A message's rows for a reference. One that has all the features as it stands is a plain event."""
    if not schema.unwraps or type(message) is not dict:
        return [message]
    if all(map(message.__contains__, schema.fields)) and (
        message.keys().isdisjoint(_KEYS) or not is_named_like_an_envelope(schema)
    ):
        return [message]
    return rows_of(message)


def is_named_like_an_envelope(schema: Schema) -> bool:
    """A tensor may be called `inputs`. Then a message that has that field need not be a plain event."""
    return schema.unwraps and all(each.output or each.source in _KEYS for each in schema.features)


def rows_of(message: Any, *, marked: bool = False) -> list[Any]:
    """Each row holds its inputs and its share of the message's other fields.

    A delete, or a response alone, has no rows. What breaks its format is one row, None. For a table to fit,
    `marked` names the other fields as `EnvelopeName`.
    """
    if type(message) is not dict or message.keys().isdisjoint(_KEYS):
        return [message]
    try:
        if (request := _request(message)) is None:
            return [message]
        return _joined(*request, marked) if len(request[0]) <= MAX_MESSAGE_ROWS else [None]
    except _MALFORMED:
        return [None]


def _joined(inputs: list[Fields], others: Fields, marked: bool) -> list[Fields]:
    rows = list(map(dict, inputs))
    if marked and not others and rows and any(map(is_wrapped, rows[0])):
        others = {"envelope": None}  # or the inputs' names would pass for paths through an unopened one
    if (response := others.get("response")) is not None:
        response = (parse(response) or response) if type(response) is str else response
        named = {f"response.{name}": column for name, column in named_outputs(response).items()}
        others = others | {"response": response} | named
    for name, value in others.items() if rows else ():
        key = _marked(name) if marked else name
        parts = shares(value, len(rows)) if type(value) in (list, dict) else repeat(value)
        for row, part in zip(rows, parts, strict=False):
            row.setdefault(key, part)
    return rows


def _request(message: Fields) -> Request | None:
    if "schema" in message and (payload := connect_payload(message)) is not None:
        return _request(payload) or ([payload], {})
    if message == _TOMBSTONE:
        return [], message
    for key, read in _READERS.items():
        if key in message and (request := read(message)):
            return request
    for key in _WRAPPERS:
        inner = message.get(key)
        if key == "data_base64" and "specversion" in message and inner:
            inner = parse(base64.b64decode(inner))
        inner = parse(inner) if type(inner) is str and inner.startswith("{") else inner
        if type(inner) is dict and (request := _request(inner)):
            return request[0], without(message, key) | request[1]
    return None
