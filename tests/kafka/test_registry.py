"""Registry codecs. The registry is a stand-in that serves the one REST route that a reader uses."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format

from connectors.kafka.client import KafkaTrouble
from connectors.kafka.codec import parser_for
from connectors.kafka.encoding import Encoding
from monitor import InputError
from tests.kafka.broker import free_ports
from tests.kafka.harness import payments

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
EVENT = {"country": "PT", "amount": 12.5, "score": 0.25}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        schema = SCHEMAS.get(self.path.partition("?")[0].removeprefix("/schemas/ids/"))
        status, body = (
            (200, schema) if schema else (404, {"error_code": 40403, "message": "Schema not found"})
        )
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"reader:loquat-3").decode():
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        if self.server.fault:
            status, body = self.server.fault
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("DEMUR_REGISTRY_PASSWORD", "loquat-3")
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.fault = None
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
        return parser_for(Encoding(format=format_name, **registry.options | changes), "payments")

    parse = parser()
    assert parse(message) == EVENT
    assert [parse(junk) for junk in (breach, None, b"", b"{}", framed(99, b"x"))] == [None] * 5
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
        parser_for(encoding, "payments")(avro(EVENT))


@pytest.mark.parametrize("url", ["http://127.0.0.1:80a1", "http://[::1"])
def test_a_malformed_registry_url_is_not_the_message_s_fault(url):
    with pytest.raises(InputError, match="--registry-url"):
        parser_for(Encoding(format="avro", registry_url=url), "payments")(avro(EVENT))


def test_protobuf_keeps_zeros_nesting_and_field_names(tmp_path):
    file = text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto())
    (path := tmp_path / "shop.pb").write_bytes(
        descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
    )
    payment = message_factory.GetMessages([file])["shop.Payment"](amount=0, card={"issuer_country": "PT"})
    parse = parser_for(
        Encoding(format="protobuf", protobuf_descriptor=path, protobuf_message="shop.Payment"), "t"
    )
    second_message = b"\x02\x02"
    assert parse(framed(3, second_message + payment.SerializeToString())) == {
        "amount": 0,
        "card": {"issuer_country": "PT"},
    }
    assert parse(framed(3, second_message + b"\xff\xff")) is None
    with pytest.raises(InputError, match=r"It has: shop\.Card, shop\.Payment"):
        parser_for(Encoding(format="protobuf", protobuf_descriptor=path, protobuf_message="Payment"), "t")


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
