"""Logged requests to KServe, Seldon and SageMaker: the model's inputs, and each row's part of the response.

A reader gives the rows and the message's other fields, or None for a message of another kind.
"""

import base64
from typing import Any

from connectors.codecs.tensors import body_of, flat, is_seldon, is_tensors, seldon_array, tensor_rows

Fields = dict[str, Any]
Request = tuple[list[Fields], Fields]

UNNAMED = "input"
"""The column of inputs that the request does not name."""
_RESPONSE_FIELDS = {"predictions", "id", "model", "model_name", "model_version"}


def kserve(message: Fields) -> Request | None:
    """Version 1, which is TensorFlow Serving's, and version 2, the Open Inference Protocol."""
    instances, inputs = message.get("instances"), message.get("inputs")
    if type(instances) is list:
        return _rows(instances), without(message, "instances")
    if is_tensors(inputs):
        return _from_tensors(message), without(message, "inputs")
    # Many a plain event has a field named `inputs`, so only a batch counts.
    if type(inputs) is list and inputs and type(inputs[0]) in (list, dict):
        return _rows(inputs), without(message, "inputs")
    if type(inputs) is dict and _is_columns(inputs):
        return _zipped({name: list(map(flat, inputs[name])) for name in inputs}), without(message, "inputs")
    answered = type(message.get("predictions")) is list and message.keys() <= _RESPONSE_FIELDS
    if answered or (is_tensors(message.get("outputs")) and "model_name" in message):
        return [], message
    return None


def seldon(message: Fields) -> Request | None:
    if is_seldon(data := message.get("data")):
        entries, names = seldon_array(message["data"]), message["data"].get("names")
        if entries and type(entries[0]) is not list and len(names or ()) != 1 and _is_one_row(data, entries):
            entries = [entries]
        if not names or (len(names) == 1 and entries and type(entries[0]) is list):
            return _rows(entries, names[0] if names else UNNAMED), without(message, "data")
        rows = [dict(zip(names, row if type(row) is list else [row], strict=True)) for row in entries]
        return _some(rows), without(message, "data")
    for key in ("jsonData", "strData"):
        if (body := message.get(key)) is not None:
            rows, others = _from_body(body_of(body) if type(body) is str else body)
            return rows, others | without(message, key)
    return None


def sagemaker(message: Fields) -> Request | None:
    if type(capture := message.get("captureData")) is not dict:
        return None
    others = without(message, "captureData")
    if not capture.get("endpointInput"):
        return [], others
    rows, inner = _from_body(_captured(capture["endpointInput"]))
    try:
        others["response"] = _captured(capture["endpointOutput"])
    except (KeyError, TypeError, ValueError):  # the inputs stand without it
        others["response"] = None
    return rows, inner | others


def shares(value: Any, rows: int) -> list[Any]:
    """Each row's part of a field beside the inputs: its own entry where there is one for each, else all."""
    try:
        if type(value) is dict:
            if is_seldon(value.get("data")):
                return shares(seldon_array(value["data"]), rows)
            parts = {name: shares(part, rows) for name, part in value.items() if type(part) in (list, dict)}
            return [value | own for own in _zipped(parts)] if parts else [value] * rows
        if is_tensors(value):
            return _zipped({tensor["name"]: shares(tensor_rows(tensor), rows) for tensor in value})
        if type(value) is list:
            # One line of CSV may hold an answer for each row.
            entries = value[0] if len(value) == 1 < rows and type(value[0]) is list else value
            if len(entries) == rows:
                return list(map(flat, entries))
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
        value = None
    return [value] * rows


def without(fields: Fields, key: str) -> Fields:
    others = dict(fields)
    del others[key]
    return others


def _rows(entries: list[Any], name: str = UNNAMED) -> list[Fields]:
    return _some([entry if type(entry) is dict else {name: flat(entry)} for entry in entries])


def _some(rows: list[Fields]) -> list[Fields]:
    if not rows:
        raise ValueError("a request without inputs")
    return rows


def _zipped(columns: dict[str, list[Any]]) -> list[Fields]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_columns(inputs: Fields) -> bool:
    """A single flat list is more likely one event's embedding."""
    first = next(iter(inputs.values()), None)
    if not all(type(column) is list and 0 < len(column) == len(first or ()) for column in inputs.values()):
        return False
    return bool(first) and (len(inputs) > 1 or type(first[0]) is list)  # type: ignore[index]


def _is_one_row(data: Any, entries: list[Any]) -> bool:
    """An array of one axis is one row, unless it is a batch of texts."""
    axes = len((data.get("tensor") or {}).get("shape") or ())
    nested = bool(data.get("ndarray")) and type(data["ndarray"][0]) is list
    return axes < 2 and not nested and (bool(data.get("names")) or set(map(type, entries)) != {str})


def _from_tensors(message: Fields) -> list[Fields]:
    """The first axis is the batch, unless the tensors differ in it, or it is a lone vector's only axis."""
    first, *others = tensors = message["inputs"]
    columns = {tensor["name"]: tensor_rows(tensor) for tensor in tensors}
    is_frame = (message.get("parameters") or {}).get("content_type") == "pd"
    is_vector = not others and len(first["shape"]) == 1 and first["datatype"] != "BYTES" and not is_frame
    if is_vector or len(set(map(len, columns.values()))) > 1:
        return [{name: flat(values) for name, values in columns.items()}]
    return _zipped(columns)


def _from_body(body: Any) -> Request:
    if type(body) is dict:
        return kserve(body) or seldon(body) or ([body], {})
    if type(body) is not list or not body or type(body[0]) not in (list, dict):
        return _rows([body] if body else []), {}
    return _rows(body), {}


def _captured(part: Fields) -> Any:
    """SageMaker writes in base64 whatever it was not told is CSV or JSON."""
    data = part["data"]
    if part.get("encoding") == "BASE64":
        data = base64.b64decode(data, validate=True).decode()
    return body_of(data) if type(data) is str else data
