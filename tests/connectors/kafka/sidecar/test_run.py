"""The main job, and routing. These also pass on the embedded broker."""

import json
import time

from confluent_kafka import Producer
from kafka import KafkaProducer

from tests.support.harness import payments, produce, read, records

JUNK = [b"", b"\xff\xfe", b"[1]", b'{"amount": "much", "country": "PT", "score": 0}', None]


def test_each_event_gets_one_decision_in_order_and_drift_is_reported(anywhere):
    events = [*payments(3000, seed=1), *JUNK, *payments(3000, seed=2, shift=2)]
    start = int(time.time()) - 60
    for part, codec in enumerate(("gzip", "snappy", "lz4", "zstd")):
        anywhere.produce(
            events[part * 1502 :][:1502], start=start + 1.502 * part, **{"compression.type": codec}
        )
    replica = anywhere.start(log_format="json").ready()
    replica.wait_until(lambda: replica.metric("demur_decisions_total") == len(events), "all is decided")
    assert replica.metric("demur_drift_active") == 1
    replica.wait_until(lambda: replica.metric("demur_consumer_lag") == 0, "it has no lag")
    assert replica.metric("demur_tombstones_total") == 1
    assert replica.get("/healthz")[0] == 200
    replica.stop()

    assert anywhere.audit() == (0, 0)
    inputs = {
        (message.partition(), message.offset()): message for message in read(anywhere.broker, anywhere.input)
    }
    abstained = {"before": 0, "after": 0, "invalid": 0}
    for message in read(anywhere.broker, anywhere.output):
        decision = json.loads(message.value())
        assert (decision["partition"], decision["offset"]) == (message.partition(), message.offset())
        event = inputs[decision["partition"], decision["offset"]]
        assert (decision["topic"], message.key()) == (anywhere.input, event.key())
        assert (decision["reason"] == "invalid_event") == (event.value() in JUNK)
        phase = (
            "invalid"
            if event.value() in JUNK
            else "after"
            if event.timestamp()[1] > (start + 3) * 1000
            else "before"
        )
        abstained[phase] += decision["decision"] == "abstain"
    assert abstained["before"] <= 3
    assert abstained["after"] > 500
    first = records(anywhere.broker, anywhere.alerts)[0]
    assert (first["state"], first["features"][0], first["reference"]) == (
        "firing",
        "score",
        decision["reference"],
    )
    assert 3000 < first["index"] < 3200
    assert all(json.loads(line)["message"] for line in replica.log.splitlines())
    assert "much" not in replica.log


def test_routing_forwards_each_message_untouched_and_shadow_only_records(anywhere):
    broker = anywhere.broker
    topics = {f"{route}_topic": broker.topic(2) for route in ("accepted", "abstained", "invalid")}
    settings = {"start_from": "earliest", "abstain_cost": 10, "id_field": "meta.id"}
    shadowed, shadow_output = broker.topic(), broker.topic()
    outliers = [event | {"amount": 1e9} for event in payments(5, seed=4)]
    events = [event | {"meta": {"id": f"e{at}"}} for at, event in enumerate(payments(200, seed=3) + outliers)]
    produce(broker, anywhere.input, events + JUNK)
    producer = Producer({"bootstrap.servers": broker.address})
    traced = [("trace", b"\x00\x01"), ("trace", b"again"), ("demur-decision", b"accept")]
    producer.produce(anywhere.input, b"junk", b"\xffkey", 3, headers=traced)
    producer.produce(anywhere.input, json.dumps(events[0]), partition=3, headers=[("empty", None)])
    producer.flush()
    shadow = {
        "shadow": True,
        "group": f"shadow-{shadowed}",
        "output_topic": shadow_output,
        "accepted_topic": shadowed,
    }
    for replica in [anywhere.start(**topics, **settings), anywhere.start(**topics | shadow, **settings)]:
        replica.wait_until(
            lambda replica=replica: replica.metric("demur_decisions_total") == 212, "all is decided"
        )
        replica.stop()

    inputs = {(message.partition(), message.offset()): message for message in read(broker, anywhere.input)}
    reasons = {}
    for topic in (*topics.values(), shadowed):
        for message in read(broker, topic):
            headers = dict(message.headers())
            record = json.loads(headers["demur-record"])
            event = inputs[record["partition"], record["offset"]]
            assert message.value() == event.value()
            # kafka-python cannot write a record that has neither key nor value.
            assert message.key() == event.key() or (message.key(), event.key(), event.value()) == (
                b"",
                None,
                None,
            )
            assert message.timestamp() == event.timestamp()
            assert headers["demur-decision"].decode() == record["decision"]
            assert record.get("shadow", False) == (topic == shadowed) == (headers["demur-shadow"] == b"true")
            if message.key() == b"\xffkey":
                assert message.headers()[:3] == traced
            if record["reason"] != "invalid_event":
                assert record["id"] == json.loads(event.value())["meta"]["id"]
            reasons.setdefault(topic, []).append(record["reason"])
    accepted, abstained, invalid = topics.values()
    assert reasons[accepted] == [None] * 201
    assert reasons[abstained] == ["outside_reference"] * 5
    assert reasons[invalid] == ["invalid_event"] * 6
    assert (len(reasons[shadowed]), reasons[shadowed].count(None)) == (212, 201)
    assert [m.headers() for m in read(broker, anywhere.output) if m.key() == b"\xffkey"] == [traced]


def test_mute_and_the_reviewers_capacity_reach_the_monitor(anywhere):
    anywhere.produce(payments(6000, seed=1, shift=2), start=time.time() - 60)
    muted = anywhere.start(
        mute="score", group=f"muted-{anywhere.input}", output_topic=anywhere.broker.topic()
    )
    capped = anywhere.start(max_abstain_rate=0.05)
    for replica in (muted, capped):
        replica.wait_until(
            lambda replica=replica: replica.metric("demur_decisions_total") == 6000, "it is done"
        )
    assert (muted.metric("demur_drift_active"), capped.metric("demur_drift_active")) == (0, 1)
    capped.stop()
    decisions = anywhere.decisions()
    assert 0.02 < sum(decision["decision"] == "abstain" for decision in decisions) / 6000 < 0.06
    assert sum("over_capacity" in decision for decision in decisions) > 1000


def test_a_header_name_that_is_no_text_does_not_stop_the_stream(deployment, client):
    class Binary(str):
        def encode(self, *_):
            return b"\xff\xfe"

    producer = KafkaProducer(bootstrap_servers=deployment.broker.address)
    for name, event in zip(("before", Binary("ab"), "after"), payments(3, seed=1), strict=True):
        producer.send(deployment.input, json.dumps(event).encode(), headers=[(name, b"x")], partition=0)
    producer.close()
    deployment.start()
    deployment.wait_until_decided()
    headers = [message.headers() for message in read(deployment.broker, deployment.output)]
    mangled = None if client == "confluent" else [("\ufffd\ufffd", b"x")]
    assert headers == [[("before", b"x")], mangled, [("after", b"x")]]
