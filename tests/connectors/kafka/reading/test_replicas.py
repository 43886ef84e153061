"""Kafka is the state: restarts, rolling updates and scale-out, on a topic keyed by a feature."""

import time
from contextlib import ExitStack

import numpy as np
import pytest

from connectors import reference_file
from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.reading import merge, token_bucket
from connectors.kafka.reading.feed import Feed
from connectors.kafka.reading.rewind import Extent
from monitor import Reference
from tests.support.broker import PATIENCE, wait_until
from tests.support.harness import payments, records


def abstained_share(decisions):
    return sum(decision["decision"] == "abstain" for decision in decisions) / len(decisions)


def wait_for_shares(deployment, replicas):
    def shared():
        owned = [replica.partitions for replica in replicas]
        return all(owned) and sorted(partition for own in owned for partition in own) == [0, 1, 2, 3]

    wait_until(shared, "the replicas share the partitions", deployment.logs)
    for replica in replicas:
        replica.ready()


def test_a_restart_and_a_new_reference_both_resume_in_the_middle_of_a_drift(deployment, tmp_path):
    start = time.time() - 600
    deployment.produce(payments(12_000, seed=1) + payments(4000, seed=2, shift=1.5), start=start)
    first = deployment.start()
    deployment.wait_until_decided()
    first.wait_until(lambda: first.metric("demur_decisions_total") == 16_000, "all is counted")
    threshold = first.metric("demur_threshold")
    first.stop()

    deployment.produce(payments(200, seed=3, shift=1.5), start=start + 16)
    output = deployment.broker.topic()
    old = deployment.start(output_topic=output).ready()
    assert old.metric("demur_drift_active") == 1
    assert old.metric("demur_drift_alerts_total") == 0
    assert old.metric("demur_threshold") == pytest.approx(threshold, rel=0.3)
    resumed = wait_until(
        lambda: len(found := records(deployment.broker, output)) == 200 and found, "it resumes"
    )
    assert abstained_share(resumed) > 0.2

    refitted = Reference.fit(payments(10_000, seed=9))
    reference_file.save(refitted, tmp_path / "new.demur")
    new = deployment.start(output_topic=output, reference=tmp_path / "new.demur")
    wait_for_shares(deployment, [old, new])
    assert [replica.metric("demur_drift_active") for replica in (old, new)] == [1, 1]
    assert refitted.id in new.get("/metrics")[1]
    deployment.produce(payments(400, seed=4, shift=1.5), start=start + 17)
    both = wait_until(
        lambda: len(found := records(deployment.broker, output)) >= 600 and found, "both decide"
    )
    assert len(both) == 600
    assert len({decision["reference"] for decision in both}) == 2
    assert abstained_share([decision for decision in both if decision["reference"] == refitted.id]) > 0.2
    states = deployment.alert_states()
    assert (states.count("firing"), states.count("resolved")) == (1, 0)


def test_the_alerts_topic_tells_one_story_through_restarts(deployment):
    def run_until(states, events=(), start=None, **options):
        replica = deployment.start(**options).ready()
        active = replica.metric("demur_drift_active")
        deployment.produce(events, start=start)
        wait_until(lambda: deployment.alert_states() == states, f"the alerts are {states}", deployment.logs)
        replica.stop()
        return active

    # Between them, the two clients write the note both ways: in a commit and in a transaction.
    deployment.options["delivery"] = "exactly-once" if deployment.options["client"] == "confluent" else None
    start = time.time() - 600
    deployment.produce(payments(2000, seed=1, shift=1.5), start=start)
    assert run_until(["firing"], start_from="latest") == 1
    # With the feature muted, as with a reference that was fitted anew, the warm-up finds no drift.
    assert run_until(["firing", "resolved"], payments(600, seed=2, shift=1.5), start + 2, mute="score") == 1
    assert run_until(["firing", "resolved"], mute="score") == 0
    fired, resolved = records(deployment.broker, deployment.alerts)
    assert resolved["began_time"] == fired["began_time"]


def test_one_two_and_four_replicas_are_quiet_until_all_see_a_drift(deployment):
    def fired():
        return [
            alert for alert in records(deployment.broker, deployment.alerts) if alert["state"] == "firing"
        ]

    deployment.produce(payments(30_000, seed=1), start=time.time() - 600)
    replicas = []
    for count in (1, 2, 4):
        replicas += [deployment.start() for _ in range(count - len(replicas))]
        wait_for_shares(deployment, replicas)
        # A backlog from a slower past, then a live burst that the producer batches by partition.
        deployment.produce(payments(5000, seed=count), start=time.time() - 500 + 10 * count)
    deployment.produce(payments(10_000, seed=5), **{"linger.ms": 50})
    deployment.wait_until_decided()
    assert records(deployment.broker, deployment.alerts) == []
    assert abstained_share(deployment.decisions()) <= 0.001

    deployment.produce(payments(1500, seed=6, shift=1))
    for replica in replicas:
        replica.wait_until(lambda replica=replica: replica.metric("demur_drift_active"), "it sees the drift")
    deployment.wait_until_decided()
    wait_until(
        lambda: sum(replica.metric("demur_decisions_total") for replica in replicas) == 56_500, "all count"
    )
    wait_until(lambda: len(fired()) >= 4, "each has told of it", deployment.logs)
    firing = fired()
    assert len({alert["replica"] for alert in firing}) == len(firing) == 4
    assert [alert["features"][0] for alert in firing if alert["primary"]] == ["score"]
    assert deployment.audit() == (0, 0)


def test_on_a_fast_topic_a_replica_decides_all_its_own_and_learns_from_fair_slices(deployment, monkeypatch):
    monkeypatch.setattr(token_bucket, "BURST", 4000)
    monkeypatch.setattr(token_bucket, "LEARN_RATE", 2000)
    # However late a fetch comes, it is waited for, and what it then releases at once is a small share.
    monkeypatch.setattr("connectors.kafka.reading.feed.STALL", PATIENCE)
    monkeypatch.setattr(merge, "partition_bytes", lambda _: 500_000)
    # Only event time refills the allowance here, or a slow machine would learn from more.
    account = token_bucket.TokenBucket.account
    monkeypatch.setattr(token_bucket.TokenBucket, "account", lambda *given: account(*given[:-1], now=0))
    events = payments(80_000, seed=1)
    start, small = int(time.time()) - 600, {"batch.num.messages": 100}
    deployment.produce(events[:40_000], start=start, rate=20_000, **small)
    # Then stamped 10 ms at a time, as LogAppendTime would, so that slices begin where turns are shuffled.
    for at in range(40_000, 80_000, 200):
        deployment.produce(events[at : at + 200], start=start + at / 20_000, rate=10**9, **small)
    own = sum(event["country"] == "DE" for event in events)
    connection = Connection(bootstrap_servers=deployment.broker.address, client=deployment.options["client"])
    decided, learned = [], []
    with ExitStack() as stack:
        consumers = [
            library_of(connection).Consumer(connection, deployment.input, "unused") for _ in range(3)
        ]
        lookup, *readers = (stack.enter_context(closing(consumer)) for consumer in consumers)
        feed, deadline = Feed(lookup, readers, Extent(lookup, 4), {1: 0}, 9216), time.monotonic() + PATIENCE
        while len(decided) < own:
            assert time.monotonic() < deadline
            turn = feed.poll()
            learned += turn.learned.partitions.tolist()
            for batch in (turn.unlearned, turn.learned, turn.early):
                due = batch[batch.offsets >= feed.undecided_from[batch.partitions]]
                decided += due.offsets.tolist()
                due.advance(feed.undecided_from)
    assert decided == list(range(own))
    assert 4000 < len(learned) < len(events) / 2
    blocks = np.reshape(learned[: len(learned) // 128 * 128], (-1, 128))
    assert np.abs((blocks == 1).mean(axis=1) - 0.3).max() < 0.2
