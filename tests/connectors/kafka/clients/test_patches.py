"""Each test shows a fault of kafka-python for which demur reaches into it. If one fails, remove that."""

import asyncio
import socket
from contextlib import closing, suppress
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from connectors.kafka.clients import confluent
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.kafka_python import patches
from tests.support.broker import wait_until
from tests.support.harness import produce


@pytest.mark.parametrize("kind", [KafkaTCPTransport, KafkaSSLTransport])
def test_it_drops_an_answer_that_comes_with_the_end_of_the_stream(kind):
    def heard_through(receive):
        heard, (ours, theirs) = [], socket.socketpair()
        with ours, theirs:
            theirs.sendall(b"refused")
            theirs.shutdown(socket.SHUT_WR)
            transport = SimpleNamespace(_read=True, _closed=False, _sock=ours, abort=lambda error: None)
            transport._net = SimpleNamespace(wait_read=lambda _: asyncio.sleep(0))
            transport._protocol = SimpleNamespace(_sensors=None, data_received=heard.append)
            transport._sock_recv = lambda: receive(transport)
            asyncio.run(kind._read_from_sock(transport))
        return heard

    assert heard_through(kind._sock_recv.__wrapped__) == []
    assert heard_through(kind._sock_recv) == [b"refused"]


def test_it_cannot_read_a_header_name_that_is_no_text(monkeypatch):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1000)
    builder.append(0, 1, None, b"event", [("ab", b"")])
    batch = bytes(builder.build()).replace(b"\4ab", b"\4\xff\xfe")
    assert [record.value for record in DefaultRecordBatch(batch)] == [b"event"]
    monkeypatch.setattr(DefaultRecordBatch, "_read_msg", DefaultRecordBatch._read_msg.__wrapped__)
    with pytest.raises(errors.CorruptRecordError):
        list(DefaultRecordBatch(batch))


def test_its_warning_of_a_slow_task_has_no_setting():
    assert {"slow_task_threshold_secs", "raise_on_slow_task"} <= NetworkSelector.DEFAULT_CONFIG.keys()
    assert "slow_task_threshold_secs" not in KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG


def test_it_keeps_a_batch_for_every_paused_partition(apache_kafka):
    count = patches.MOST_PAUSED_FETCHES + 4
    topic = apache_kafka.topic(count)
    for partition in range(count):
        produce(apache_kafka, topic, [b"first", b"second"], partition=partition, **{"linger.ms": 1000})
    places = [TopicPartition(topic, partition) for partition in range(count)]
    options = {"bootstrap_servers": apache_kafka.address, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(**options)) as consumer:
        consumer.assign(places)
        wait_until(
            lambda: consumer.pause(*consumer.poll(50, 1)) or len(consumer.paused()) == count, "all paused"
        )
        consumer.poll(0)
        assert len(consumer._fetcher._paused_partition_records) == count
        patches.drop_excess_paused(consumer)
        assert len(consumer._fetcher._paused_partition_records) == patches.MOST_PAUSED_FETCHES
        consumer.resume(*places)
        rest = []
        wait_until(lambda: rest.extend(consumer.poll(50).values()) or len(rest) == count, "all is read")
        assert [[record.value for record in records] for records in rest] == [[b"second"]] * count


def test_a_close_that_cannot_flush_leaves_its_sender_running(apache_kafka):
    with (
        closing(KafkaProducer(bootstrap_servers=apache_kafka.address)) as producer,
        patch.object(producer, "flush", side_effect=errors.KafkaTimeoutError),
    ):
        with suppress(errors.KafkaTimeoutError):
            producer.close(timeout=0)
        assert not producer._sender._force_close


def test_a_join_that_ends_between_two_polls_is_thrown_away(apache_kafka):
    topic = apache_kafka.topic()

    def group():
        return apache_kafka.admin.describe_consumer_groups([topic])[topic].result()

    connection = Connection(bootstrap_servers=apache_kafka.address, client="confluent")
    late = KafkaConsumer(topic, bootstrap_servers=apache_kafka.address, group_id=topic)
    # A rebalance cannot end until this member takes part.
    with closing(confluent.Consumer(connection, topic, topic)) as first, closing(late):
        first.join()
        wait_until(first.membership, "the first has joined")
        wait_until(lambda: late.poll(50) or len(group().members) == 2, "the second has asked to join")
        wait_until(
            lambda: (joined := first.membership()) and len(joined.partitions) == 2, "the join has ended"
        )
        wait_until(lambda: late._coordinator._join_task.is_done, "the second has heard of it")
        with patch.object(
            late._coordinator, "_do_join_and_sync_async", wraps=late._coordinator._do_join_and_sync_async
        ) as join:
            wait_until(lambda: late.poll(1000) or join.called or late.assignment(), "it goes on")
        assert join.called
