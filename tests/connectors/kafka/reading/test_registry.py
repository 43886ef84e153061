"""Registry codecs. The registry is a stand-in, for faults, rate limits and contexts that Apicurio lacks."""

import base64
import io
import json
import math
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import numpy as np
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError
from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    duration_pb2,
    json_format,
    message_factory,
    text_format,
    timestamp_pb2,
)

from connectors.cli import main
from connectors.codecs.encoding import Encoding
from connectors.codecs.json_events import JsonDecoder
from connectors.codecs.protobuf import fields_of, message_class
from connectors.kafka.clients.batch import Batch
from connectors.kafka.clients.client import KafkaTrouble
from connectors.kafka.reading import framed as framed_module
from connectors.kafka.reading.codec import decode, parser_for, why_unreadable
from monitor import InputError
from monitor.schema.schema import Feature, Kind, Schema
from tests.support.broker import free_ports
from tests.support.harness import payments

FIELDS = {"country": "string", "amount": ["null", "double"], "score": "double"}
AVRO = {"type": "record", "name": "Payment", "fields": [{"name": k, "type": v} for k, v in FIELDS.items()]}
SCHEMAS = {
    "1": {"schema": json.dumps(AVRO)},
    "2": {"schemaType": "JSON", "schema": json.dumps({"type": "object", "required": ["amount"]})},
}
PROTO = """name: "shop.proto" package: "shop" syntax: "proto3"
message_type { name: "Card" field { name: "issuer_country" number: 1 type: TYPE_STRING } }
message_type { name: "Payment"
  field { name: "amount" number: 1 type: TYPE_DOUBLE }
  field { name: "card" number: 2 type: TYPE_MESSAGE type_name: ".shop.Card" } }"""
EVERY_KIND = """name: "order.proto" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
enum_type { name: "State" value { name: "NEW" number: 0 } value { name: "PAID" number: 1 } }
message_type { name: "Order" oneof_decl { name: "discount" }
  nested_type { name: "TagsEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type: TYPE_ENUM type_name: ".State" } }
  field { name: "share" number: 1 type: TYPE_FLOAT }
  field { name: "state" number: 2 type: TYPE_ENUM type_name: ".State" }
  field { name: "token" number: 3 type: TYPE_BYTES }
  field { name: "at" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "vector" number: 5 type: TYPE_FLOAT label: LABEL_REPEATED }
  field { name: "tags" number: 6 type: TYPE_MESSAGE type_name: ".Order.TagsEntry" label: LABEL_REPEATED }
  field { name: "count" number: 7 type: TYPE_INT64 }
  field { name: "rebate" number: 8 type: TYPE_DOUBLE oneof_index: 0 }
  field { name: "parent" number: 9 type: TYPE_MESSAGE type_name: ".Order" } }"""
EVENT = {"country": "PT", "amount": 12.5, "score": 0.25}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        schema_id = self.path.partition("?")[0].removeprefix("/schemas/ids/")
        self.server.asked.append(schema_id)
        in_context = schema_id == "7" and self.path.endswith("?subject=payments-value")
        schema = SCHEMAS.get("1" if in_context else schema_id)
        status, body = (
            (200, schema) if schema else (404, {"error_code": 40403, "message": "Schema not found"})
        )
        if not schema_id.isdecimal() or int(schema_id) >= 2**31:
            status, body = 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        if versions := self.server.subjects.get(subject := "".join(schema_id.split("/")[2:3])):
            version = schema_id.removeprefix(f"/subjects/{subject}/versions").lstrip("/")
            status, body = 200, {"id": versions[int(version)]} if version else list(versions)
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"reader:loquat-3").decode():
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        if self.server.fault:
            status, body = self.server.fault
        is_limited = len(self.server.asked) % self.server.limited_every == 0
        if time.monotonic() < self.server.closed_until:
            is_limited, self.server.was_rushed = True, True
        self.send_response(429 if is_limited else status)
        if is_limited:
            self.server.closed_until = time.monotonic() + self.server.retry_after
            self.send_header("Retry-After", self.server.retry_after)
            body = {"error_code": 429, "message": "Too many requests"}
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("DEMUR_REGISTRY_PASSWORD", "loquat-3")
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.fault, server.asked, server.was_rushed = None, [], False
        server.limited_every, server.retry_after, server.closed_until = math.inf, 1, 0
        server.subjects = {}
        server.options = {
            "registry_url": f"http://127.0.0.1:{server.server_port}",
            "registry_username": "reader",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


def avro(event):
    fastavro.schemaless_writer(body := io.BytesIO(), AVRO, event)
    return framed(1, body.getvalue())


@pytest.mark.parametrize(
    ("format_name", "message", "breach"),
    [
        ("avro", avro(EVENT), avro(EVENT)[:-3]),
        ("json-schema", framed(2, json.dumps(EVENT).encode()), framed(2, b"{")),
    ],
    ids=["avro", "json-schema"],
)
def test_bad_messages_are_invalid_but_a_bad_registry_is_trouble(
    registry, monkeypatch, format_name, message, breach
):
    def parser(**changes):
        return parser_for(Encoding(format=format_name, **registry.options | changes))

    parse = parser()
    assert parse(message) == EVENT
    junk = breach, None, b"", b"{}", framed(99, b"x"), framed(2**31, b"x"), b"\x01" * 30
    assert list(map(parse, junk)) == [None] * len(junk)
    with pytest.raises(KafkaTrouble, match="Cannot reach"):
        parser(registry_url=f"http://127.0.0.1:{free_ports(1)[0]}")(message)
    with pytest.raises(InputError, match="DEMUR_REGISTRY_PASSWORD"):
        parser(registry_username="stranger")(message)
    for registry.fault in ((200, "a proxy's page"), (200, {}), (404, "no such path"), (500, [])):
        with pytest.raises(KafkaTrouble, match="--registry-url"):
            parser()(message)


def test_a_token_issuer_that_is_down_is_trouble(registry):
    bearer = {
        "credentials.source": "OAUTHBEARER",
        "issuer.endpoint.url": f"http://127.0.0.1:{free_ports(1)[0]}",
    } | dict.fromkeys(
        ("client.id", "client.secret", "scope", "logical.cluster", "identity.pool.id"), "sloe-5"
    )
    properties = tuple(f"bearer.auth.{name}={value}" for name, value in bearer.items())
    encoding = Encoding(
        format="avro", registry_url=registry.options["registry_url"], registry_property=properties
    )
    with pytest.raises(KafkaTrouble, match="Cannot get a token"):
        parser_for(encoding)(avro(EVENT))


@pytest.mark.parametrize("url", ["http://127.0.0.1:80a1", "http://[::1"])
def test_a_malformed_registry_url_is_not_the_message_s_fault(url):
    with pytest.raises(InputError, match="--registry-url"):
        parser_for(Encoding(format="avro", registry_url=url))(avro(EVENT))


def test_protobuf_keeps_zeros_nesting_and_field_names(tmp_path):
    file = text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto())
    (path := tmp_path / "shop.pb").write_bytes(
        descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    )
    payment = message_factory.GetMessages([file])["shop.Payment"](amount=0, card={"issuer_country": "PT"})
    parse = parser_for(Encoding(format="protobuf", protobuf_descriptor=path, protobuf_message="shop.Payment"))
    second_message = b"\x02\x02"
    assert parse(framed(3, second_message + payment.SerializeToString())) == {
        "amount": 0,
        "card": {"issuer_country": "PT"},
    }
    assert parse(framed(3, second_message + b"\xff\xff")) is None
    for indexes, named in {b"\0": "shop.Card", b"\2\0": "shop.Card", b"\4\2\0": "an unknown type"}.items():
        assert parse(other := framed(3, indexes + b"\n\2PT")) is None
        assert f"is of {named}, not shop.Payment" in why_unreadable(parse, [other])
    with pytest.raises(InputError, match=r"It has: shop\.Card, shop\.Payment"):
        parser_for(Encoding(format="protobuf", protobuf_descriptor=path, protobuf_message="Payment"))


def test_protobuf_fields_have_the_values_of_the_json_mapping():
    files = [text_format.Parse(EVERY_KIND, descriptor_pb2.FileDescriptorProto())]
    timestamp_pb2.DESCRIPTOR.CopyToProto(stamps := descriptor_pb2.FileDescriptorProto())
    order = message_factory.GetMessages([stamps, *files])["Order"]
    given = {
        "share": 0.1,
        "state": "PAID",
        "token": "/wA=",
        "at": "2026-03-01T12:00:00Z",
        "vector": [0.25, -1.5],
        "tags": {"channel": "PAID"},
        "count": 2**60,
    }
    unset = {"share": 0, "state": "NEW", "token": "", "at": None, "vector": [], "tags": {}, "count": 0}
    unset |= {"rebate": None, "parent": None}
    message = json_format.ParseDict(given | {"parent": {"rebate": 0}}, order())
    assert fields_of(message) == unset | given | {"parent": unset | {"rebate": 0}}


def test_protobuf_reads_a_nested_message_a_duration_and_an_unknown_any(tmp_path):
    text = """name: "trip.proto" syntax: "proto3"
    dependency: "google/protobuf/duration.proto" dependency: "google/protobuf/any.proto"
    message_type { name: "Trip" nested_type { name: "Leg"
      field { name: "wait" number: 1 type: TYPE_MESSAGE type_name: ".google.protobuf.Duration" }
      field { name: "extra" number: 2 type: TYPE_MESSAGE type_name: ".google.protobuf.Any" } } }"""
    files = descriptor_pb2.FileDescriptorSet()
    for known in (duration_pb2, any_pb2):
        known.DESCRIPTOR.CopyToProto(files.file.add())
    text_format.Parse(text, files.file.add())
    (path := tmp_path / "trip.pb").write_bytes(files.SerializeToString())
    leg = message_class(path, "Trip.Leg")(wait={"seconds": 3, "nanos": 5 * 10**8}, extra={"type_url": "x/Y"})
    assert fields_of(leg) == {"wait": 3.5, "extra": {"type_url": "x/Y", "value": ""}}
    parse = parser_for(Encoding(format="protobuf", protobuf_descriptor=path, protobuf_message="Trip.Leg"))
    assert parse(framed(3, b"\4\0\0" + leg.SerializeToString())) == fields_of(leg)


def test_the_sidecar_waits_for_a_registry_that_is_down(deployment, registry):
    registry.fault = 503, {}
    deployment.produce([*map(avro, payments(200, seed=1)), b"junk"])
    replica = deployment.start(format="avro", **registry.options)
    replica.wait_until(lambda: "The Schema Registry answered 503" in replica.log, "it has tried")
    assert deployment.decisions() == []
    registry.fault = None
    deployment.wait_until_decided()
    assert [decision["reason"] for decision in deployment.decisions()] == [None] * 200 + ["invalid_event"]
    assert "loquat" not in replica.log


def test_unknown_ids_and_a_rate_limit_hold_up_no_event_for_long(deployment, registry):
    registry.limited_every = 150
    messages = list(map(avro, payments(1500, seed=1)))
    messages[::5] = [framed(1000 + at % 100, b"x") for at in range(300)]
    deployment.produce(messages)
    replica = deployment.start(format="avro", **registry.options)
    deployment.wait_until_decided()
    assert [decision["reason"] for decision in deployment.decisions()].count("invalid_event") == 300
    # With the subject and without, one again after the pause, and one for a list that this registry lacks.
    assert (len(registry.asked), registry.was_rushed) == (1 + 2 * 100 + 1 + 1, False)
    assert [replica.log.count(f"has no schema {1000 + at}.") for at in range(100)] == [1] * 100


def valid_among(parse, messages):
    nothing = [None] * len(messages)
    batch = Batch.of(len(messages), *[range(len(messages))] * 3, nothing, messages, nothing)
    decoder = JsonDecoder(Schema((Feature("amount", Kind.NUMERIC),)))
    return np.flatnonzero(decode(decoder, parse, batch).events.valid).tolist()


def test_thousands_of_unknown_ids_cost_few_requests_and_hide_no_new_schema(registry, monkeypatch):
    registry.subjects["payments-value"] = {1: 1}
    parse = parser_for(Encoding(format="avro", **registry.options), "payments")
    junk = [framed(1000 + at, b"x") for at in range(6000)]
    assert valid_among(parse, [avro(EVENT), *junk[:3000]]) == [0]
    monkeypatch.setitem(SCHEMAS, "5", SCHEMAS["1"])
    registry.subjects["payments-value"][2] = 5
    assert valid_among(parse, [*junk[3000:], framed(5, avro(EVENT)[5:])]) == [3000]
    assert len(registry.asked) < 150


def test_each_id_is_asked_for_where_producers_use_other_subjects(registry, monkeypatch):
    registry.subjects["payments-value"] = {1: 2}
    monkeypatch.setitem(SCHEMAS, "5", SCHEMAS["1"])
    parse = parser_for(Encoding(format="avro", **registry.options), "payments")
    junk = [framed(1000 + at, b"x") for at in range(100)]
    assert valid_among(parse, [avro(EVENT), *junk, framed(5, avro(EVENT)[5:])]) == [0, 101]


def test_a_long_retry_after_is_trouble_and_is_kept(registry):
    registry.limited_every, registry.retry_after = 1, 3600
    parse = parser_for(Encoding(format="avro", **registry.options))
    for _ in range(3):
        with pytest.raises(KafkaTrouble, match="left alone"):
            parse(avro(EVENT))
    assert registry.asked == ["1"]


def test_the_library_ignores_retry_after(registry):
    """When this fails, stop reaching into its HTTP session."""
    registry.limited_every, registry.retry_after = 1, 60
    quick = {"timeout": 15, "max.retries": 1, "retries.wait.ms": 1, "retries.max.wait.ms": 1}
    with pytest.raises(SchemaRegistryError):
        SchemaRegistryClient({"url": registry.options["registry_url"], **quick}).get_schema(1)
    assert registry.was_rushed


def test_a_missing_schema_is_asked_for_again_after_a_while(registry, monkeypatch):
    monkeypatch.setattr(framed_module, "MISSING_FOR", 0)
    parse, message = parser_for(Encoding(format="avro", **registry.options)), framed(5, avro(EVENT)[5:])
    assert parse(message) is None
    monkeypatch.setitem(SCHEMAS, "5", SCHEMAS["1"])
    assert parse(message) == EVENT


def test_the_topic_s_subject_finds_a_schema_in_another_context(registry):
    encoding, message = Encoding(format="avro", **registry.options), framed(7, avro(EVENT)[5:])
    assert parser_for(encoding, "payments")(message) == EVENT
    assert parser_for(encoding, "refunds")(message) is None


@pytest.mark.parametrize(
    ("format_name", "header", "cause"),
    [
        ("avro", b"\3\0" + uuid.UUID(int=1).bytes, "AWS Glue's framing"),
        ("avro", b"\0" + (1).to_bytes(8), "Apicurio's 8-byte schema ids"),
        ("json", b"\3\0" + uuid.UUID(int=1).bytes, "AWS Glue's framing"),
    ],
    ids=["Glue", "Apicurio", "Glue as JSON"],
)
def test_another_registry_s_framing_is_named_in_check_and_once_in_the_log(
    deployment, registry, capsys, format_name, header, cause
):
    options = {"format": format_name} | (registry.options if format_name == "avro" else {})
    deployment.produce([header + avro(event)[5:] for event in payments(50, seed=1)])
    replica = deployment.start(**options)
    assert main(deployment.arguments("check", **options)) == 2
    assert cause in capsys.readouterr().out
    deployment.wait_until_decided()
    assert (replica.log.count(cause), registry.asked) == (1, [])
