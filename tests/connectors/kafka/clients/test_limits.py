"""Memory on a backlog that compresses well, and the size of requests, on Apache Kafka."""

import json
import re
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from confluent_kafka import Producer

from connectors.kafka.clients.batch import Outgoing
from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from tests.support.broker import PATIENCE, ApacheKafka, wait_until
from tests.support.harness import payments, produce, read

EVENT_HUBS_REQUEST = 1_046_528


@pytest.fixture(
    scope="module",
    params=[(64, 20_000, 16_000, 0), (4, 100_000, 6000, 60_000)],
    ids=["wide", "large after plain"],
)
def backlog(apache_kafka, request):
    """320 or 600 MB of padded events in a few megabytes of zstd, after any that are not compressed."""
    partitions, padding, count, plain = request.param
    topic, start = apache_kafka.topic(partitions), int(time.time() - 600) * 1000
    events = [json.dumps(event | {"pad": "x" * 300}) for event in payments(plain, seed=2)]
    for at in range(partitions if plain else 0):
        produce(
            apache_kafka,
            topic,
            events[at::partitions],
            start=start / 1000 - 60,
            partition=at,
            **{"batch.size": 16_384},
        )
    producer = Producer(
        {"bootstrap.servers": apache_kafka.address, "compression.type": "zstd", "linger.ms": 1000}
    )
    producer.list_topics(topic, PATIENCE)
    pad = b', "pad": "%s"}' % (b"x" * padding)
    events = payments(count, seed=1)
    for partition in range(partitions):
        for at in range(partition, count, partitions):
            producer.produce(
                topic, json.dumps(events[at])[:-1].encode() + pad, None, partition, timestamp=start + at
            )
        assert producer.flush(PATIENCE) == 0
    return topic, count + plain


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak memory from /proc")
def test_memory_is_bounded_however_well_a_backlog_compresses(deployment, backlog):
    topic, count = backlog
    replica = deployment.start(input_topic=topic)
    replica.wait_until(lambda: replica.metric("demur_decisions_total") == count, "all is decided")
    status = Path(f"/proc/{replica.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) < 450_000
    replica.stop()
    assert len({(decision["partition"], decision["offset"]) for decision in deployment.decisions()}) == count


def test_kafka_python_does_not_sleep_on_what_a_resumed_partition_has_ready(apache_kafka, monkeypatch):
    topic, slept = apache_kafka.topic(2), []
    for at in range(2):
        produce(apache_kafka, topic, [b"x" * 100_000] * 100, partition=at, **{"compression.type": "zstd"})
    connection = Connection(bootstrap_servers=apache_kafka.address, client="kafka-python")
    with closing(library_of(connection).Consumer(connection, topic, "unused")) as reader:
        reader.assign({0: 0, 1: 0})
        wait_until(lambda: reader.read(0.1), "both partitions are fetched")
        monkeypatch.setattr("kafka.consumer.group.time", SimpleNamespace(sleep=slept.append))
        for at in (0, 1, 0, 1):
            reader.pause([1 - at], True)
            reader.pause([at], False)
            assert set(reader.read(PATIENCE).partitions.tolist()) == {at}
    assert slept == []


def write(broker, client, topic, values):
    connection, count = Connection(bootstrap_servers=broker.address, client=client), len(values)
    partitions, headers = (np.arange(count) % 16).tolist(), [[("trace", b"x" * 100)]] * count
    with closing(library_of(connection).Producer(connection, None)) as producer:
        producer.send([Outgoing(topic, partitions, [None] * count, values, headers, [0] * count)])
    assert sorted(message.value() for message in read(broker, topic)) == sorted(values)


@pytest.fixture(scope="module")
def strict_broker(apache_kafka, tmp_path_factory):
    """Hangs up on a large request, as Azure Event Hubs does."""
    limit = {"socket.request.max.bytes": EVENT_HUBS_REQUEST}
    with ApacheKafka(tmp_path_factory.mktemp("strict"), **limit) as kafka:
        yield kafka


def test_requests_stay_within_a_megabyte(strict_broker, client):
    write(strict_broker, client, strict_broker.topic(16), [b"%500d" % at for at in range(8000)])
    assert "InvalidReceiveException" not in (strict_broker.folder / "broker.log").read_text()


def test_a_larger_message_is_still_written_where_the_topic_allows_it(apache_kafka, client):
    topic = apache_kafka.topic(16, max_message_bytes=4_000_000)
    write(apache_kafka, client, topic, [b"before", b"x" * 3_000_000, b"after"])
