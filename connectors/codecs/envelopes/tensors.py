"""The arrays and text in a model server's request or response, as one value for each row."""

import csv
import math
import re
from itertools import chain
from typing import Any

from connectors.codecs.parsing import parse

_TEXT = re.compile(r"[^-+0-9.eE, \r\n]")
_TENSORFLOW_VALUES = ("floatVal", "doubleVal", "intVal", "int64Val", "boolVal")


def flat(value: Any) -> Any:
    """Nested lists as one list in row-major order, and a list of one entry as that entry."""
    if type(value) is not list:
        return value
    while value and type(value[0]) is list:
        value = list(chain.from_iterable(value))
    return value[0] if len(value) == 1 else value


def is_tensors(value: Any) -> bool:
    """Whether it is the Open Inference Protocol's list of named tensors."""
    first = value[0] if type(value) is list and value else None
    return type(first) is dict and "name" in first and "shape" in first and "datatype" in first


def tensor_rows(tensor: dict[str, Any]) -> list[Any]:
    """Over gRPC the values are in `contents`, under the name of their type."""
    data: Any = tensor["data"] if "data" in tensor else next(filter(None, tensor["contents"].values()), [])
    return _reshaped(data, tensor["shape"])


def is_seldon(data: Any) -> bool:
    return type(data) is dict and ("ndarray" in data or "tensor" in data or "tftensor" in data)


def seldon_array(data: dict[str, Any]) -> list[Any]:
    """The entries along the first axis of Seldon's `DefaultData`."""
    if data.get("ndarray") is not None:
        return list(map(flat, data["ndarray"]))
    if tensor := data.get("tensor"):
        return _reshaped(tensor["values"], tensor.get("shape") or [len(tensor["values"])])
    tensor = data["tftensor"]
    values: Any = next(filter(None, map(tensor.get, _TENSORFLOW_VALUES)), [])
    return _reshaped(values, [axis["size"] for axis in tensor["tensorShape"]["dim"]])


def seldon_axes(data: dict[str, Any]) -> int:
    if (array := data.get("ndarray")) is not None:
        return 2 if array and type(array[0]) in (list, dict) else 1
    tensor = data.get("tensor")
    return len(tensor.get("shape") or [-1] if tensor else data["tftensor"]["tensorShape"]["dim"])


def body_of(text: str) -> Any:
    """An HTTP body as its JSON value, or as a list with an entry for each line of JSON Lines or CSV."""
    text = text.strip()
    if text.startswith(("{", "[")):
        if (value := parse(text)) is not None:
            return value
        if None not in (values := [parse(line) for line in text.split("\n")]):
            return values
        raise ValueError("malformed JSON")
    if not _TEXT.search(text) and (numbers := parse("[[" + text.replace("\n", "],[") + "]]")):
        return numbers
    return [cells for cells in csv.reader(text.splitlines(), skipinitialspace=True) if cells]


def _reshaped(data: Any, shape: list[Any]) -> list[Any]:
    if type(data) is list and len(data) > 1 and shape == [1, len(data)] and type(data[0]) is not list:
        return [data]
    values = flat(data)
    values = values if type(values) is list else [values]
    rows, *others = list(map(int, shape)) or [1]
    rows = len(values) // math.prod(others) if rows == -1 else rows
    if rows < 1 or rows * (width := math.prod(others)) != len(values) or not width:
        raise ValueError("the values do not fill the shape")
    return values if width == 1 else [values[at : at + width] for at in range(0, len(values), width)]


def zipped(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
