"""Change data capture: Kafka Connect's typed values, and the row in Debezium's envelope."""

import base64
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from connectors.codecs.envelopes.inference_logs import Fields, Request, without
from connectors.codecs.parsing import parse

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
_OPERATIONS = ("c", "r", "u", "d", "t", "m")
"""Create, read in a snapshot, update, delete, truncate and message. The last three leave no row."""
_VARIABLE_SCALE = {"scale", "value"}


def _date(days: int) -> str:
    return (_EPOCH + timedelta(days)).date().isoformat()


def _moment(ticks_a_second: int) -> Callable[[int], str]:
    return lambda ticks: (_EPOCH + timedelta(microseconds=ticks * 10**6 // ticks_a_second)).isoformat()


def _seconds(ticks_a_second: int) -> Callable[[int], float]:
    return lambda ticks: ticks / ticks_a_second


_TIMES: dict[str, Callable[[int], Any]] = {
    f"{_CONNECT}Date": _date,
    f"{_CONNECT}Timestamp": _moment(10**3),
    f"{_CONNECT}Time": _seconds(10**3),
    f"{_DEBEZIUM}Date": _date,
    **{
        f"{_DEBEZIUM}{unit}{name}": read(ticks)
        for unit, ticks in (("", 10**3), ("Micro", 10**6), ("Nano", 10**9))
        for name, read in (("Timestamp", _moment), ("Time", _seconds), ("Duration", _seconds))
    },
}


def connect_payload(message: Fields) -> Fields | None:
    """What Connect's JSON converter wrapped with its schema, with decimals as numbers and dates as text."""
    schema, payload = message.get("schema", ...), message.get("payload")
    is_struct = type(schema) is dict and schema.get("type") == "struct"
    if type(payload) is not dict or not (is_struct or (schema is None and len(message) == 2)):
        return None
    return _typed(payload, schema) if is_struct else payload


def debezium(message: Fields) -> Request | None:
    if message.get("op") not in _OPERATIONS or not ("before" in message or "source" in message):
        return None
    row = message.get("after")
    if row is None:
        return ([], message) if message["op"] in _OPERATIONS[3:] else None
    row = parse(row) if type(row) is str else row  # as from MongoDB
    if type(row) is not dict:
        return None
    if dict in map(type, row.values()):
        row = {name: _variable_scale(value) for name, value in row.items()}
    return [row], without(message, "after")


def _typed(struct: Fields, schema: Any) -> Fields:
    struct = dict(struct)
    for field in schema.get("fields", ()):
        kind, name = field.get("name"), field["field"]
        if (kind is None and "fields" not in field) or (value := struct.get(name)) is None:
            continue
        with suppress(ValueError, OverflowError):  # it stays as it came, and the feature judges it
            if type(value) is dict:
                struct[name] = _variable_scale(_typed(value, field))
            elif kind == f"{_CONNECT}Decimal" and type(value) is str:
                struct[name] = _decimal(value, field["parameters"]["scale"])
            elif kind in _TIMES and type(value) is int:
                struct[name] = _TIMES[kind](value)
    return struct


def _variable_scale(value: Any) -> Any:
    """A decimal that carries its own scale, and so needs no schema."""
    if type(value) is dict and value.keys() == _VARIABLE_SCALE and isinstance(value["value"], str | bytes):
        with suppress(ValueError, TypeError, OverflowError):
            return _decimal(value["value"], value["scale"])
    return value


def _decimal(unscaled: str | bytes, scale: Any) -> int | float:
    """From a big-endian two's complement integer. Whole numbers stay exact, since they may be ids."""
    raw = unscaled if isinstance(unscaled, bytes) else base64.b64decode(unscaled, validate=True)
    number = int.from_bytes(raw, signed=True)
    return float(f"{number}e{-int(scale)}") if int(scale) else number
