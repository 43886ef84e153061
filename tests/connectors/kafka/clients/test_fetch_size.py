"""confluent's fetches grow only on a distant backlog that expands little."""

import json
import time

import numpy as np
import pytest

from connectors.kafka.clients.client import library_of
from connectors.kafka.clients.confluent import fetch_size
from connectors.kafka.clients.confluent.fetch_size import LARGEST, ONE_BATCH, SMALL, FetchSize
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from tests.support.broker import PATIENCE
from tests.support.harness import payments, produce

MEGABYTE = 10**6
LARGE = 512 * 1024
"""The next power of two above 10 MB a second for 30 ms."""


def size_after(size, received, expanded, message_bytes=400, is_behind=True, has_paused=False, trip_us=30_000):
    brokers = {"idle": {"rtt": {"min": 0, "cnt": 0}}, "leader": {"rtt": {"min": trip_us, "cnt": 8}}}
    for share in (0, 1):
        size.report(
            json.dumps({"rx_bytes": share * received, "rxmsg_bytes": share * expanded, "brokers": brokers})
        )
    size.update(message_bytes, is_behind=is_behind, has_paused=has_paused)
    return size.bytes


def test_the_size_follows_the_compression_without_flapping():
    size = FetchSize()
    sizes = [size_after(size, MEGABYTE, int(ratio * MEGABYTE)) for ratio in (12, 0.9, 12, 50, 12, 5)]
    assert sizes == [SMALL, LARGE, LARGE, SMALL, SMALL, LARGE]


def test_near_brokers_get_small_fetches_though_they_are_slow_for_a_while():
    size = FetchSize()
    assert [size_after(size, MEGABYTE, MEGABYTE, trip_us=us) for us in (400, 30_000)] == [SMALL, SMALL]


def test_brokers_share_the_small_fetch():
    assert size_after(FetchSize(brokers=2), MEGABYTE, 50 * MEGABYTE) == SMALL // 2


def test_live_or_idle_traffic_says_nothing_of_a_backlog():
    assert size_after(FetchSize(), MEGABYTE, MEGABYTE, is_behind=False) == SMALL
    assert size_after(FetchSize(), 20_000, 4000) == SMALL


def test_fetches_shrink_before_the_next_backlog_if_live_traffic_turns_compressed():
    size = FetchSize()
    assert size_after(size, MEGABYTE, MEGABYTE) == LARGE
    assert size_after(size, MEGABYTE, 50 * MEGABYTE, is_behind=False) == SMALL


def test_large_messages_come_by_the_batch_from_a_pause_until_they_are_small_again():
    size = FetchSize()
    assert size_after(size, MEGABYTE, MEGABYTE, message_bytes=20_000, has_paused=True) == ONE_BATCH
    assert size_after(size, MEGABYTE, MEGABYTE, message_bytes=20_000) == ONE_BATCH
    assert size_after(size, MEGABYTE, 12 * MEGABYTE) == SMALL


@pytest.mark.parametrize(("compression", "expected"), [("none", LARGEST), ("zstd", SMALL)])
def test_a_backlog_is_read_whole_and_once_through_a_change_of_size(
    apache_kafka, monkeypatch, compression, expected
):
    monkeypatch.setattr(fetch_size, "BYTES_A_SECOND", 10**12)
    topic, events = apache_kafka.topic(), [event | {"pad": "x" * 1000} for event in payments(12_000, seed=1)]
    produce(apache_kafka, topic, events, **{"compression.type": compression, "batch.size": 16_384})
    connection = Connection(bootstrap_servers=apache_kafka.address, client="confluent")
    with closing(library_of(connection).Consumer(connection, topic, "unused")) as reader:
        reader.follow_input()
        reader.assign(dict.fromkeys(range(4), 0))
        ends, read, deadline = reader.ends(range(4)), [], time.monotonic() + PATIENCE
        while sum(map(len, read)) < len(events):
            assert time.monotonic() < deadline
            read.append(reader.read(0.1))
            # As slowly as a sidecar that has work to do, so that the library reports in the meantime.
            time.sleep(len(read[-1]) / 8000)
            assert all(reader.unread(at) != 0 or reader.position(at) == end for at, end in ends.items())
        assert reader._fetch_size.bytes == expected
    for at, end in ends.items():
        offsets = np.concatenate([batch.offsets[batch.partitions == at] for batch in read])
        assert offsets.tolist() == list(range(end))
