"""Rows as each model server's log, or a change event, holds them."""

import base64
import json

import numpy as np

NAMES = ["income", "age", "rate", "member"]


def applicants(count, seed, age_factor=1):
    random = np.random.default_rng(seed)
    columns = random.lognormal(10.5, 0.5, count), random.normal(40, 10, count) * age_factor
    return np.c_[*columns, random.random(count), random.integers(0, 2, count)].round(3).tolist()


def tensor(name, shape, data, datatype="FP64"):
    return {"name": name, "shape": shape, "datatype": datatype, "data": data}


def as_lines(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


def captured(text, encoding, output=None):
    data = base64.b64encode(text.encode()).decode() if encoding == "BASE64" else text
    capture = {"endpointInput": {"mode": "INPUT", "data": data, "encoding": encoding}}
    if output is not None:
        capture["endpointOutput"] = {"mode": "OUTPUT", "data": output, "encoding": "CSV"}
    metadata = {"eventId": "e1", "inferenceTime": "2025-01-31T14:05:00Z"}
    return {"captureData": capture, "eventMetadata": metadata, "eventVersion": "0"}


def objects(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def columns(rows):
    return dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))


def flat(rows):
    return [value for row in rows for value in row]


NAMED = {
    "v1 objects": lambda rows: {"instances": objects(rows)},
    "v1 columns": lambda rows: {"signature_name": "serving_default", "inputs": columns(rows)},
    "v1 frames": lambda rows: {"inputs": [columns(rows)]},
    "v1 lists of objects": lambda rows: {"instances": [objects(rows)]},
    "v2 columns": lambda rows: {"inputs": [tensor(n, [len(rows)], c) for n, c in columns(rows).items()]},
    "v2 matrices": lambda rows: {"inputs": [tensor(n, [len(rows), 1], c) for n, c in columns(rows).items()]},
    "seldon ndarray": lambda rows: {"meta": {"puid": "p"}, "data": {"names": NAMES, "ndarray": rows}},
    "seldon tensor": lambda rows: {
        "data": {"names": NAMES, "tensor": {"shape": [len(rows), 4], "values": flat(rows)}}
    },
    "seldon tftensor": lambda rows: {
        "data": {
            "names": NAMES,
            "tftensor": {
                "tensorShape": {"dim": [{"size": str(len(rows))}, {"size": "4"}]},
                "doubleVal": flat(rows),
            },
        }
    },
    "seldon json": lambda rows: {"jsonData": objects(rows)},
    "sagemaker json lines": lambda rows: captured("\n".join(map(json.dumps, objects(rows))), "JSON"),
    "sagemaker header": lambda rows: captured(as_lines([NAMES, *rows]), "CSV"),
    "cloud event": lambda rows: {"specversion": "1.0", "data": {"instances": objects(rows)}},
    "request in text": lambda rows: {"request": json.dumps({"instances": objects(rows)}), "status": 200},
}
UNNAMED = {
    "v1": lambda rows: {"model": "m", "instances": rows},
    "v1 inputs": lambda rows: {"inputs": rows},
    "v2 flat": lambda rows: {"id": "r", "inputs": [tensor("input", [len(rows), 4], flat(rows))]},
    "v2 nested": lambda rows: {"inputs": [tensor("input", [len(rows), 4], rows)]},
    "v2 grpc": lambda rows: {
        "inputs": [
            {
                "name": "input",
                "shape": [str(len(rows)), "4"],
                "datatype": "FP64",
                "contents": {"fp64Contents": flat(rows)},
            }
        ]
    },
    "seldon": lambda rows: {"data": {"names": [], "ndarray": rows}},
    "sagemaker csv": lambda rows: captured(as_lines(rows) + "\n", "CSV"),
    "sagemaker base64": lambda rows: captured(as_lines(rows).replace("\n", "\r\n"), "BASE64"),
    "sagemaker instances": lambda rows: captured(json.dumps({"instances": rows}), "BASE64"),
}


def messages(form, rows, sizes=(1, 3, 2)):
    """In requests of each size in turn."""
    ends = np.cumsum(np.resize(sizes, len(rows))).tolist()
    return [form(rows[start:end]) for start, end in zip([0, *ends], ends, strict=False) if rows[start:end]]


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def change_event(after, op="c", *, with_schema=True):
    """`after` may have an amount in cents and a day number."""
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    fields = [
        {"field": "amount", "type": "bytes", **decimal},
        {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
    ]
    row = after and after | {"amount": unscaled(after["amount"])}
    payload = {"before": None, "after": row, "source": {"db": "shop", "lsn": 7}, "op": op, "ts_ms": 1.7e12}
    sides = [{"field": side, "type": "struct", "fields": fields} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": sides}, "payload": payload} if with_schema else payload
