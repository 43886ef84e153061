"""Segments, outcomes and review through `demur run`, on a broker."""

import itertools
import json
import time
from contextlib import closing

import pytest

from connectors import reference_file
from connectors.kafka.sidecar.job import Job
from monitor import InputError, Reference
from tests.support.harness import Deployment, payments, produce, read, records


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "payments.demur"
    reference_file.save(Reference.fit(payments(6000, seed=0), segment="country"), path)
    return path


def outcomes(replica, result):
    series = f'demur_outcomes_total{{result="{result}"'
    return sum(float(line.split()[-1]) for line in replica.get("/metrics")[1].splitlines() if series in line)


@pytest.mark.parametrize(("client", "id_field"), [("kafka-python", None), ("confluent", "payment")])
def test_outcomes_raise_the_cost_alert_and_bring_it_back_after_a_restart(
    broker, segmented, tmp_path, client, id_field
):
    with closing(Deployment(broker, client, segmented, tmp_path)) as deployment:
        topic = broker.topic()
        options = {"outcomes_topic": topic, "mean_cost": 2, "id_field": id_field}
        deployment.produce([event | {"payment": f"p{n}"} for n, event in enumerate(payments(600, seed=1))])
        replica = deployment.start(**options).ready()
        deployment.wait_until_decided()
        decisions = [decision for decision in deployment.decisions() if decision["decision"] == "accept"]
        names = ["id"] if id_field else ["partition", "offset"]
        bare = [json.dumps({name: d[name] for name in names} | {"cost": 6}) for d in decisions[:300]]
        whole = [json.dumps(decision | {"cost": 6}) for decision in decisions[300:500]]
        junk = ["{", "[]", '{"cost": 1}', bare[0].replace("6}", '"six"}'), bare[0].replace("6}", "-1}")]
        produce(broker, topic, [*bare, *bare[:40], *junk])
        produce(broker, topic, whole, partition=1)

        def counts():
            return [outcomes(replica, result) for result in ("counted", "repeated", "invalid", "unmatched")]

        replica.wait_until(lambda: counts() == [500, 40, 5, 0], "the outcomes are counted")
        assert replica.metric("demur_realised_cost") == pytest.approx(3, abs=0.05)
        assert (replica.metric("demur_cost_alert_active"), replica.metric("demur_drift_active")) == (1, 0)
        assert "accepted events cost 3.00" in replica.get("/")[1]
        replica.stop()

        replica = deployment.start(**options).ready()
        replica.wait_until(
            lambda: counts() == [200, 40, 5, 300], "those that state their decision are counted"
        )
        assert replica.metric("demur_cost_alert_active") == 1


def test_a_drift_names_its_segment_and_fills_the_review_topic_at_its_rate(broker, segmented, tmp_path):
    with closing(Deployment(broker, "kafka-python", segmented, tmp_path)) as deployment:
        topic, began = broker.topic(), time.monotonic()
        seeds = itertools.count(1)

        def drift_in_france(count, **stamps):
            events = payments(count, next(seeds))
            drifted = [e | {"score": e["score"] + 5 * (e["country"] == "FR")} for e in events]
            deployment.produce(drifted, **stamps)

        drift_in_france(4000, start=time.time() - 60)
        replica = deployment.start(review_topic=topic, review_per_hour=7200).ready()
        replica.wait_until(
            lambda: drift_in_france(200) or replica.metric("demur_review_events_total") >= 3,
            "three are picked",
        )
        deployment.wait_until_decided()
        replica.stop()
        picked, events = read(broker, topic), read(broker, deployment.input)
        assert 3 <= len(picked) <= 1 + 2 * (time.monotonic() - began)
        originals = {(event.partition(), event.offset()): (event.key(), event.value()) for event in events}
        refused = [decision for decision in deployment.decisions() if decision["decision"] == "abstain"]
        assert len(refused) > 20 * len(picked)
        for message in picked:
            decision = json.loads(dict(message.headers())["demur-record"])
            assert decision in refused
            assert originals[decision["partition"], decision["offset"]] == (message.key(), message.value())
        assert records(broker, deployment.alerts)[0]["segments"] == ["FR"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"mean_cost": 1}, "name their topic"),
        ({"outcomes_topic": "out", "mean_cost": 1}, "its own output"),
        ({"review_topic": "in"}, "its own output"),
        ({"review_topic": "review", "review_per_hour": 0}, "above 0"),
    ],
)
def test_mistaken_topics_are_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        Job(input_topic="in", output_topic="out", group="group", **options)
