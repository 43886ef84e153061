"""Messages from confluent-kafka's serialisers, read with the schemas that they put in Apicurio."""

import json
import uuid

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from connectors.cli import main
from connectors.codecs.encoding import Encoding
from connectors.kafka.reading.codec import parser_for, why_unreadable
from tests.connectors.kafka.reading.test_registry import AVRO, EVENT, framed, valid_among
from tests.support.broker import why_unavailable
from tests.support.harness import payments
from tests.support.registry import apicurio


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(reason)
    with apicurio(tmp_path_factory.mktemp("registry")) as url:
        yield url


def writer(url, topic, schema):
    by_topic = {"subject.name.strategy": lambda context, _: f"{context.topic}-value"}
    serialise = AvroSerializer(SchemaRegistryClient({"url": url}), json.dumps(schema), conf=by_topic)
    return lambda event: serialise(event, SerializationContext(topic, MessageField.VALUE))


def test_two_versions_of_a_schema_are_decided_and_an_unknown_one_is_named(deployment, url, capsys):
    wider = AVRO | {"fields": [{"name": "note", "type": "string", "default": ""}, *AVRO["fields"]]}
    old, new = (writer(url, deployment.input, schema) for schema in (AVRO, wider))
    events = payments(200, seed=1)
    deployment.produce([*map(old, events[:100]), *map(new, events[100:]), *[framed(987, b"x")] * 3])
    options = {"format": "avro", "registry_url": url}
    assert main(deployment.arguments("check", **options)) == 0
    assert "200 of 203 recent events match" in capsys.readouterr().out
    replica = deployment.start(**options)
    deployment.wait_until_decided()
    assert [decision["reason"] for decision in deployment.decisions()].count("invalid_event") == 3
    assert replica.log.count("has no schema 987") == 1


def test_a_schema_under_another_subject_and_one_of_another_type(url):
    message = writer(url, uuid.uuid4().hex, AVRO)(EVENT)
    assert parser_for(Encoding(format="avro", registry_url=url), "unrelated")(message) == EVENT

    schema = Schema(
        json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}), "JSON"
    )
    message = framed(SchemaRegistryClient({"url": url}).register_schema("json-value", schema), b'{"a": 1}')
    assert parser_for(Encoding(format="json-schema", registry_url=url), "json")(message) == {"a": 1}
    as_avro = parser_for(Encoding(format="avro", registry_url=url), "json")
    assert "is of type JSON. Check --format" in why_unreadable(as_avro, [message])


def test_a_flood_of_unknown_ids_is_answered_from_the_subject_s_versions(url):
    topic = uuid.uuid4().hex
    parse = parser_for(Encoding(format="avro", registry_url=url), topic)
    junk = [framed(1000 + at, b"x") for at in range(3000)]
    assert valid_among(parse, [writer(url, topic, AVRO)(EVENT), *junk]) == [0]
    assert valid_among(parse, [writer(url, topic, AVRO | {"name": "Renamed"})(EVENT)]) == [0]
    assert len(parse.expect_new_schemas.__self__._ids_by_version) == 2


def test_a_schema_that_refers_to_another(url):
    card = {"type": "record", "name": "shop.Card", "fields": [{"name": "issuer", "type": "string"}]}
    order = {"type": "record", "name": "shop.Order", "fields": [{"name": "card", "type": "shop.Card"}]}
    client = SchemaRegistryClient({"url": url})
    client.register_schema("card", Schema(json.dumps(card), "AVRO"))
    referring = Schema(json.dumps(order), "AVRO", [SchemaReference("shop.Card", "card", 1)])
    message = framed(client.register_schema("orders-value", referring), b"\4PT")
    parse = parser_for(Encoding(format="avro", registry_url=url), "orders")
    assert (why_unreadable(parse, [message]), parse(message)) == (None, {"card": {"issuer": "PT"}})
