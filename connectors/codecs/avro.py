"""Avro messages as events, each read by its writer's schema."""

import json
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader


def avro_reader(schema: str, referenced: Iterable[str]) -> Callable[[bytes], Any]:
    """`referenced` are the schemas that it names, each after those that it names itself."""
    named: dict[str, Any] = {}
    for text in referenced:
        parse_schema(json.loads(text), named)
    # A record of one field has the field's bytes, and fastavro keeps named schemas only for a record.
    fields = [{"name": "value", "type": json.loads(schema)}]
    parsed = parse_schema({"type": "record", "name": "demur.Message", "fields": fields}, named)

    def read(body: bytes) -> Any:
        record: Any = schemaless_reader(BytesIO(body), parsed, None)
        return record["value"]

    return read
