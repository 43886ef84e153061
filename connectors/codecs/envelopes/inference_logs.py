"""Logged requests to KServe, Seldon and SageMaker: the rows that the model was given.

A reader gives the rows and the message's other fields, or None for a message of another kind.
"""

import base64
import re
from functools import lru_cache
from itertools import chain
from typing import Any

from connectors.codecs.envelopes.tensors import (
    body_of,
    flat,
    is_seldon,
    is_tensors,
    seldon_array,
    seldon_axes,
    tensor_rows,
    zipped,
)
from connectors.codecs.parsing import parse
from monitor.limits import SHORT_LIST
from monitor.schema.lists import entry_name
from monitor.schema.values import BLANKS

Fields = dict[str, Any]
Request = tuple[list[Fields], Fields]

UNNAMED = "input"
"""The column of inputs that the request does not name."""
ANSWERS = 4
"""Up to this many cells in a line of a CSV response can be named one by one, as a class and its score."""
_LOG_FIELD = re.compile(
    r"(?i)in(stances|puts)|id$|^ts|time|date|_at$|model|version|signature|param|meta|latency"
    r"|predict|output|response|label|score|prob|endpoint|namespace|service|offset|partition"
)
_is_log_field = lru_cache(maxsize=256)(_LOG_FIELD.search)
_RESPONSE_FIELDS = {"predictions", "id", "model", "model_name", "model_version"}


def kserve(message: Fields) -> Request | None:
    """Version 1, which is TensorFlow Serving's, and version 2, the Open Inference Protocol."""
    instances, inputs = message.get("instances"), message.get("inputs")
    if type(instances) is list and (_is_batch(instances) or _is_all_log(message)):
        return _unless_plain(_instances(instances), without(message, "instances"))
    if is_tensors(inputs):
        return _from_tensors(message), without(message, "inputs")
    if _is_batch(inputs) and (type(message["inputs"][0]) is list or _is_all_log(message)):
        return _unless_plain(_instances(message["inputs"]), without(message, "inputs"))
    if type(inputs) is dict and _is_columns(inputs) and _is_all_log(message):
        return _from_columns(inputs), without(message, "inputs")
    answered = type(message.get("predictions")) is list and message.keys() <= _RESPONSE_FIELDS
    if answered or (is_tensors(message.get("outputs")) and "model_name" in message):
        return [], message
    return None


def seldon(message: Fields) -> Request | None:
    if is_seldon(message.get("data")):
        # Seldon's server numbers the outputs of a model that does not name them.
        if "meta" in message and (message["data"].get("names") or [""])[0] == "t:0":
            return [], message
        return _from_default_data(message["data"]), without(message, "data")
    for key in ("jsonData", "strData"):
        if (body := message.get(key)) is not None:
            rows, others = _from_body(body_of(body) if type(body) is str else body)
            return _unless_plain(rows, others | without(message, key))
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
    lines = others["response"] if _is_batch(others["response"]) else ()
    if len(lines) == len(rows) and all(type(line) is list and 1 < len(line) <= ANSWERS for line in lines):
        others |= {entry_name("response", at): [*cells] for at, cells in enumerate(zip(*lines, strict=False))}
    return rows, inner | others


def without(fields: Fields, key: str) -> Fields:
    others = dict(fields)
    del others[key]
    return others


def _rows(entries: list[Any], name: str = UNNAMED) -> list[Fields]:
    return _some([entry if type(entry) is dict else {name: flat(entry)} for entry in entries])


def _instances(instances: list[Any]) -> list[Fields]:
    """To KServe's own servers, an instance may be a table: its columns, or a list of its rows."""
    first = instances[0] if instances else None
    if type(first) is list and first and type(first[0]) is dict:
        return _rows(list(chain.from_iterable(instances)))
    if type(first) is dict and set(map(type, first.values())) == {list}:
        lengths = set(map(len, first.values()))
        # TensorFlow Serving would mean one row of vectors, which are long, or a lone list.
        if lengths == {1} or (len(lengths) == 1 < len(first) and min(lengths) < SHORT_LIST):
            return _some([row for each in instances for row in _from_columns(each)])
    return _rows(instances)


def _from_columns(columns: Fields) -> list[Fields]:
    return zipped({name: list(map(flat, values)) for name, values in columns.items()})


def _some(rows: list[Fields]) -> list[Fields]:
    if not rows:
        raise ValueError("a request without inputs")
    return rows


def _is_batch(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) in (list, dict)


def _is_all_log(message: Fields) -> bool:
    """Many a plain event has a field named `inputs`, but beside fields that no log has."""
    return all(map(_is_log_field, message))


def _unless_plain(rows: list[Fields], others: Fields) -> Request | None:
    """A plain event may have a field of a request's name. It then has as many numbers beside it as in it."""
    beside = sum(type(value) in (int, float) and not _is_log_field(name) for name, value in others.items())
    if beside and rows and beside >= sum(len(v) if type(v) in (list, dict) else 1 for v in rows[0].values()):
        return None
    return rows, others


def _is_columns(inputs: Fields) -> bool:
    """A single flat list is more likely one event's embedding."""
    columns = list(inputs.values())
    if set(map(type, columns)) != {list} or len(set(map(len, columns))) > 1 or not columns[0]:
        return False
    return len(columns) > 1 or type(columns[0][0]) is list


def _from_default_data(data: Fields) -> list[Fields]:
    """An array of one axis is one row, unless it has one name or is a batch of texts."""
    entries, names = seldon_array(data), data.get("names") or ()
    if seldon_axes(data) == 1 and len(names) != 1 and (names or set(map(type, entries)) - {str}):
        entries = [entries]
    if len(names) < 2:
        return _rows(entries, *names)
    return _some([dict(zip(names, row, strict=True)) for row in entries])


def _from_tensors(message: Fields) -> list[Fields]:
    """The first axis is the batch, unless the tensors differ in it, or it is a lone vector's only axis."""
    first, *others = tensors = message["inputs"]
    if not others and len(first["shape"]) > 1:
        return [{first["name"]: row} for row in tensor_rows(first)]
    columns = {tensor["name"]: tensor_rows(tensor) for tensor in tensors}
    # MLServer, whose requests state a content type, takes one axis for a column.
    is_column = any("content_type" in (each.get("parameters") or ()) for each in (message, first))
    is_vector = not others and len(first["shape"]) == 1 and first["datatype"] != "BYTES" and not is_column
    if is_vector or len(set(map(len, columns.values()))) > 1:
        return [{name: flat(values) for name, values in columns.items()}]
    return zipped(columns)


def _from_body(body: Any) -> Request:
    if type(body) is dict:
        return kserve(body) or seldon(body) or (_from_object(body), {})
    if not _is_batch(body):
        return _rows([body] if body else []), {}
    if len(body) > 1 and _is_header(body[0], body[1]):
        return [dict(zip(body[0], line, strict=True)) for line in body[1:]], {}
    return _rows(body), {}


def _from_object(body: Fields) -> list[Fields]:
    """One row, unless it is a data frame as pandas and MLflow write it, or a batch under a single key."""
    if type(body.get("columns")) is list and _is_batch(body.get("data")):
        return [dict(zip(body["columns"], row, strict=True)) for row in body["data"]]
    if "dataframe_split" in body:
        return _from_object(body["dataframe_split"])
    if len(body) == 1 and _is_batch(batch := next(iter(body.values()))):
        return _rows(batch, *body)
    return [body]


def _is_header(first: Any, second: Any) -> bool:
    """Of CSV: names alone, over a line with a number in it."""
    if type(first) is not list or set(map(type, first)) != {str}:
        return False
    names = {name for name in first if name[:1].isalpha()} - BLANKS
    return len(names) == len(first) and any(type(parse(str(cell))) in (int, float) for cell in second)


def _captured(part: Fields) -> Any:
    """SageMaker writes in base64 whatever it was not told is CSV or JSON."""
    data = part["data"]
    if part.get("encoding") == "BASE64":
        data = base64.b64decode(data, validate=True).decode()
    return body_of(data) if type(data) is str else data
