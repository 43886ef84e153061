"""The status page and the alert records across restarts and outages, on Apache Kafka."""

import re
import time

import pytest

from connectors import reference_file
from monitor import Reference
from tests.support.broker import wait_until
from tests.support.harness import payments, read, records


@pytest.fixture
def client():
    return "confluent"


def page(replica):
    return replica.get("/")[1]


def state(replica):
    return re.search(r'<main class="(\w+)"', page(replica))[1]


def starts(replica):
    return re.findall(r"Began about ([\d\- :]+) UTC", page(replica))


def decided(replica, count):
    replica.wait_until(lambda: replica.metric("demur_decisions_total") == count, "all is decided")


def test_history_and_offsets_are_true_after_a_restart_and_with_a_new_reference(deployment, tmp_path):
    calm = [payments(3000, seed=seed) for seed in (1, 2, 3)]
    # The second drift outlasts the warm-up, which therefore cannot see where it began.
    events = calm[0] + payments(1000, seed=4, shift=3) + calm[1] + payments(11_000, seed=5, shift=3)
    start = int(time.time()) - 2000
    deployment.produce(events, start=start, rate=10)
    first = deployment.start().ready()
    decided(first, len(events))
    before, onset = starts(first), first.metric("demur_incident_onset_timestamp_seconds")
    assert "from 2 drift alerts" in page(first)
    first.stop()

    firing = [alert for alert in records(deployment.broker, deployment.alerts) if alert["state"] == "firing"][
        -1
    ]
    offsets = firing["began_offsets"]
    assert offsets.keys() == {"0", "1", "2", "3"}
    assert firing["incidents"][0]["began_offsets"].keys() == offsets.keys()
    messages = read(deployment.broker, deployment.input)
    found = sum(message.offset() >= offsets[str(message.partition())] for message in messages)
    assert 11_000 - 32 <= found <= 11_000 + 128

    second = deployment.start().ready()
    assert starts(second) == before
    assert second.metric("demur_incident_onset_timestamp_seconds") == onset
    assert "from 2 drift alerts, restarts included" in page(second)
    assert second.metric("demur_drift_alerts_total") == 0
    # To the next reference, these calm stretches will look like drifts.
    shifted = [payments(1500, seed=seed, shift=3) for seed in (6, 7, 8)]
    later = calm[2][:600] + shifted[0] + calm[2][600:1200] + shifted[1] + shifted[2]
    deployment.produce(later, start=start + len(events) / 10, rate=100)
    decided(second, len(later))
    before, told = starts(second), deployment.alert_states()
    second.stop()

    reference_file.save(Reference.fit(payments(10_000, seed=9, shift=3)), tmp_path / "new.demur")
    third = deployment.start(reference=tmp_path / "new.demur").ready()
    deployment.produce(payments(1000, seed=10, shift=3))
    third.wait_until(lambda: state(third) == "recovered", "the incident ends")
    assert starts(third) == before
    third.stop()
    assert deployment.alert_states() == [*told, "resolved"]


def test_an_outage_is_named_and_adds_nothing_to_the_history(deployment):
    deployment.produce(payments(2000, seed=1) + payments(2000, seed=2, shift=1), start=time.time() - 5)
    replica = deployment.start().ready()
    decided(replica, 4000)
    # What is not yet committed is repeated after an outage, its incidents too.
    wait_until(lambda: deployment.committed() == 4000, "all is committed")
    before = starts(replica)
    assert len(before) == 1
    deployment.broker.kill()
    try:
        replica.wait_until(lambda: state(replica) == "unreachable", "the page says so")
        assert "Kafka cannot be reached" in page(replica)
    finally:
        deployment.broker.start()
    deployment.produce(payments(500, seed=3, shift=1))
    replica.wait_until(lambda: state(replica) == "drifting", "it is back")
    deployment.wait_until_decided()
    assert starts(replica) == before
    assert "from 1 drift alert<" in page(replica)
    assert deployment.alert_states() == ["firing"]
