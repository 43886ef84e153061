"""A healthy topic keyed by a feature is quiet however Kafka batched, trimmed or stamped it."""

import json
import signal
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from confluent_kafka import Producer

from connectors.codecs.encoding import JSON
from connectors.kafka.clients.batch import Batch
from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.reading.feed import Feed
from connectors.kafka.reading.history import history
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.reading.sampling import topic_table
from tests.support.broker import PATIENCE, wait_until
from tests.support.harness import COUNTRIES, payments, produce


def assert_quiet_until_one_key_surges(deployment, replica, start=None):
    deployment.wait_until_decided()
    assert (deployment.alert_states(), replica.metric("demur_drift_active")) == ([], 0)
    surge = [event for event in payments(20_000, seed=9) if event["country"] == "SE"]
    deployment.produce(surge, start=start)
    wait_until(deployment.alert_states, "the surge is seen", deployment.logs)


@pytest.mark.parametrize("stamps", ["CreateTime", "LogAppendTime"])
def test_four_producers_whose_batches_overlap(deployment, stamps):
    deployment.broker.configure(deployment.input, "message.timestamp.type", stamps)
    options = {"bootstrap.servers": deployment.broker.address, "linger.ms": 100}
    producers = [Producer(options) for _ in range(4)]
    for producer in producers:
        producer.list_topics(deployment.input, PATIENCE)
    for at, event in enumerate(payments(16_000, seed=1)):
        producers[at % 4].produce(
            deployment.input, json.dumps(event), None, COUNTRIES.index(event["country"])
        )
        if at % 100 == 0:
            time.sleep(0.01)
    assert [producer.flush(PATIENCE) for producer in producers] == [0] * 4
    assert_quiet_until_one_key_surges(deployment, deployment.start())


def test_partitions_that_retention_has_trimmed_unevenly(deployment):
    start, events = time.time() - 600, payments(12_000, seed=1)
    deployment.produce(events, start=start)
    deployment.broker.trim(deployment.input, {0: 2500, 1: 10, 2: 1000})
    assert_quiet_until_one_key_surges(deployment, deployment.start(), start + 12)


def test_retention_that_overtakes_a_running_reader_is_logged_and_is_no_drift(deployment):
    start = time.time() - 600
    deployment.produce(payments(2000, seed=1), start=start)
    replica = deployment.start()
    deployment.wait_until_decided()
    replica.signal(signal.SIGSTOP)
    # The fetch that is under way takes these, and so the next is for offsets that are then gone.
    deployment.produce(payments(100, seed=2), start=start + 2)
    deployment.produce(payments(12_000, seed=3), start=start + 2.1)
    deployment.broker.trim(deployment.input, {0: 4000})
    replica.signal(signal.SIGCONT)
    replica.wait_until(lambda: "Partition 0 no longer holds offset" in replica.log, "the loss is logged")
    replica.wait_until(lambda: deployment.committed() == 14_100, "the rest is decided")
    assert (deployment.alert_states(), replica.metric("demur_drift_active")) == ([], 0)


def test_a_stop_decides_the_held_events_that_are_not_learned_from(apache_kafka, client):
    topic = apache_kafka.topic()
    # The last partition is idle, so the whole burst is held for it.
    events = [event for event in payments(8000, seed=1) if event["country"] != COUNTRIES[-1]]
    produce(apache_kafka, topic, events, start=time.time() - 600)
    apache_kafka.trim(topic, {0: 1600})
    connection = Connection(bootstrap_servers=apache_kafka.address, client=client)
    with ExitStack() as stack:
        lookup, own, other = (
            stack.enter_context(closing(library_of(connection).Consumer(connection, topic, "g")))
            for _ in range(3)
        )
        extent = Extent(lookup, 4)
        feed = Feed(lookup, (own, other), extent, extent.beginnings, 9216)
        polls, deadline = [], time.monotonic() + PATIENCE
        while feed.busy or not feed.warm:
            assert time.monotonic() < deadline
            polls.append(feed.poll())
        polls.append(feed.drain())
    decided = Batch.join([batch for each in polls for batch in (each.unlearned, each.learned, each.early)])
    for at in range(4):
        assert set(decided.offsets[decided.partitions == at]) == set(
            range(extent.beginnings[at], extent.ends[at])
        )


def test_fit_leaves_out_the_time_that_only_some_partitions_still_hold(apache_kafka, client):
    topic, connection = (
        apache_kafka.topic(),
        Connection(bootstrap_servers=apache_kafka.address, client=client),
    )
    produce(apache_kafka, topic, payments(8000, seed=1), start=time.time() - 600)
    apache_kafka.trim(topic, {0: 1600})
    rows, _, notes = topic_table(connection, JSON, None, topic=topic, group="g", since=None, until=None)
    assert len(rows) == pytest.approx(4000, rel=0.05)
    assert np.mean([row["country"] == "PT" for row in rows]) == pytest.approx(0.4, abs=0.03)
    assert "retention has deleted" in notes[0]


def with_one_stamped_ahead(write, start):
    events = payments(30_000, seed=1)
    write(events[:1000], start=start)
    write([event for event in events if event["country"] == "DE"][:1], start=start + 3000)
    write(events[1000:], start=start + 1)
    return events


def test_a_restart_after_one_event_stamped_far_ahead(deployment):
    with_one_stamped_ahead(deployment.produce, start := time.time() - 600)
    first = deployment.start()
    deployment.wait_until_decided()
    first.stop()
    deployment.produce(payments(500, seed=2), start=start + 30)
    assert_quiet_until_one_key_surges(deployment, deployment.start().ready(), start + 31)


@pytest.fixture(scope="module")
def stamped_ahead(apache_kafka):
    topic = apache_kafka.topic()
    return topic, with_one_stamped_ahead(partial(produce, apache_kafka, topic), time.time() - 600)


@pytest.mark.parametrize("decided", [20_000, 30_000])
def test_a_replica_reads_back_one_horizon_in_all_partitions_whatever_one_stamp_says(
    apache_kafka, stamped_ahead, client, decided
):
    topic, events = stamped_ahead

    def offsets_after(count):
        counts = Counter(event["country"] for event in events[:count])
        return np.array([counts[country] + (country == "DE") for country in COUNTRIES])

    connection = Connection(bootstrap_servers=apache_kafka.address, client=client)
    with closing(library_of(connection).Consumer(connection, topic, "g")) as reader:
        starts, ends = history(Extent(reader, 4), reader, {0: int(offsets_after(decided)[0])}, 9216)
    assert [ends[at] for at in range(4)] == pytest.approx(offsets_after(decided), abs=10)
    assert [starts[at] for at in range(4)] == pytest.approx(offsets_after(decided - 9216), abs=10)
