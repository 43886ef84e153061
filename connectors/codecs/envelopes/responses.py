"""A logged response, or any other field beside a request's inputs, divided among its rows."""

from contextlib import suppress
from typing import Any

from connectors.codecs.envelopes.tensors import flat, is_seldon, is_tensors, seldon_array, tensor_rows, zipped

_CONTAINERS = frozenset((list, dict))
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError)


def named_outputs(response: Any) -> dict[str, list[Any]]:
    """The columns of a Seldon response that names them."""
    data: Any = response.get("data") if type(response) is dict else None
    if is_seldon(data) and data.get("names"):
        with suppress(*_MALFORMED):
            rows = [row if type(row) is list else [row] for row in seldon_array(data)]
            return {name: column for name, *column in zip(data["names"], *rows, strict=True)}
    return {}


def shares(value: Any, rows: int) -> list[Any]:
    """Each row's part of a field beside the inputs: its own entry where there is one for each, else all."""
    try:
        if type(value) is dict:
            if _CONTAINERS.isdisjoint(map(type, value.values())):
                return [value] * rows
            if is_seldon(value.get("data")):
                return shares(seldon_array(value["data"]), rows)
            parts = {name: shares(part, rows) for name, part in value.items() if type(part) in _CONTAINERS}
            return [value | own for own in zipped(parts)]
        if is_tensors(value):
            return zipped({tensor["name"]: shares(tensor_rows(tensor), rows) for tensor in value})
        if type(value) is list:
            # One line of CSV may hold an answer for each row.
            entries = value[0] if len(value) == 1 < rows and type(value[0]) is list else value
            if len(entries) == rows:
                return list(map(flat, entries))
    except _MALFORMED:
        value = None
    return [value] * rows
