"""Bytes as a JSON value."""

import json
from typing import Any

import msgspec

from monitor.limits import MAX_MESSAGE_BYTES

_strict = msgspec.json.Decoder().decode


def parse(message: bytes | str | None) -> Any:
    """A message's JSON value, or None where it is malformed, too large or too deeply nested."""
    if message is None or len(message) > MAX_MESSAGE_BYTES:
        return None
    try:
        try:
            return _strict(message)
        except (ValueError, msgspec.DecodeError):
            # Python producers write NaN and Infinity, which are not JSON but are data. Nor should a
            # byte-order mark, or half an emoji in an extra field, cost the event.
            return json.loads(message)
    except (ValueError, RecursionError):
        return None
