"""No event goes without a decision, on Apache Kafka. KILLS=50 makes the long run."""

import json
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from confluent_kafka import Producer

from connectors.cli import main
from connectors.kafka.clients.batch import Outgoing
from connectors.kafka.clients.client import Commit, KafkaTrouble, library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from tests.support.broker import wait_until
from tests.support.harness import Deployment, payments, produce

KILLS = int(os.environ.get("KILLS", 2))
CLIENTS, DELIVERIES = ("kafka-python", "confluent"), ("at-least-once", "exactly-once")


@contextmanager
def traffic(deployments, pause=0.02):
    """A few hundred events a second into each, through a broker's restart too."""
    stop = threading.Event()

    def flow():
        for seed in range(10**9):
            for deployment in deployments:
                deployment.produce(payments(20, seed))
            if stop.wait(pause):
                return

    thread = threading.Thread(target=flow)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def each_kind(broker, reference, tmp_path_factory):
    """Both clients with both deliveries, side by side, so that they share the waiting."""
    deployments = []
    for client in CLIENTS:
        for delivery in DELIVERIES:
            deployments.append(Deployment(broker, client, reference, tmp_path_factory.mktemp(client)))
            deployments[-1].options["delivery"] = delivery
    try:
        yield deployments
    finally:
        for deployment in deployments:
            deployment.close()


@pytest.fixture
def every_kind(apache_kafka, reference, tmp_path_factory):
    with each_kind(apache_kafka, reference, tmp_path_factory) as deployments:
        for deployment in deployments:
            deployment.be_quickly_missed()
        yield deployments


def wait_for_progress(replica):
    before = replica.ready().metric("demur_decisions_total")
    replica.wait_until(lambda: replica.metric("demur_decisions_total") > before, "it decides")


def assert_promise_kept(deployments):
    for deployment in deployments:
        deployment.wait_until_decided()
    for deployment in deployments:
        deployment.replicas[-1].stop()
        lost, repeated = deployment.audit()
        client, delivery = deployment.options["client"], deployment.options["delivery"]
        print(
            f"{client}, {delivery}: {len(deployment.decisions())} decisions, {lost} lost, {repeated} repeated"
        )
        assert lost == 0
        assert repeated == 0 or delivery == "at-least-once"


def test_kills_at_random_moments(every_kind):
    moments = random.Random(0)
    with traffic(every_kind):
        for deployment in every_kind:
            deployment.start()
        for _ in range(KILLS):
            for deployment in every_kind:
                # The moment after it is ready is its busiest, with the backlog of its own absence.
                replica = deployment.replicas[-1].ready()
                time.sleep(moments.uniform(0, 0.4))
                replica.kill()
                deployment.start()
    assert_promise_kept(every_kind)


def test_a_broker_that_is_down_at_start_and_restarts_later(every_kind, apache_kafka):
    for deployment in every_kind:
        deployment.produce(payments(500, seed=1))
    apache_kafka.kill()
    try:
        replicas = [deployment.start() for deployment in every_kind]
        assert [(replica.get("/healthz")[0], replica.get("/readyz")[0]) for replica in replicas] == [
            (200, 503)
        ] * 4
    finally:
        apache_kafka.start()
    with traffic(every_kind):
        for replica in replicas:
            wait_for_progress(replica)
        apache_kafka.kill()
        apache_kafka.start()
    assert_promise_kept(every_kind)


def test_a_frozen_replica_that_wakes_after_losing_its_partitions(every_kind):
    with traffic(every_kind):
        sleepers = [deployment.start() for deployment in every_kind]
        for sleeper in sleepers:
            wait_for_progress(sleeper)
            sleeper.signal(signal.SIGSTOP)
        for heir in [deployment.start() for deployment in every_kind]:
            wait_for_progress(heir)
            assert heir.partitions == [0, 1, 2, 3]
        for sleeper in sleepers:
            sleeper.signal(signal.SIGCONT)
        for sleeper in sleepers:
            sleeper.wait_until(lambda sleeper=sleeper: len(sleeper.partitions) == 2, "it has rejoined")
        for sleeper in sleepers:
            sleeper.stop()
    assert_promise_kept(every_kind)


def test_a_transaction_from_an_old_generation_of_the_group_is_refused(deployment):
    """The frozen replica above may be stopped at a harmless moment. This is the worst one."""
    connection = Connection(bootstrap_servers=deployment.broker.address, client=deployment.options["client"])
    library, group = library_of(connection), deployment.options["group"]

    def membership_of(member):
        member.join()
        return wait_until(member.membership, "it has joined")

    def write(value, membership):
        with closing(library.Producer(connection, f"{group}-{value}")) as producer:
            record = Outgoing(deployment.output, [0], [None], [b"%d" % value], [None], [0])
            producer.transact(
                [record], deployment.input, {0: Commit(value, f"note {value}")}, membership.proof
            )

    with closing(library.Consumer(connection, deployment.input, group)) as zombie:
        stale = membership_of(zombie)
    with closing(library.Consumer(connection, deployment.input, group)) as heir:
        current = membership_of(heir)
        with pytest.raises(KafkaTrouble):
            write(1, stale)
        write(2, current)
        assert heir.committed([0]) == {0: Commit(2, "note 2")}
    assert wait_until(deployment.decisions, "the output can be read") == [2]


def test_an_output_topic_that_refuses_writes(every_kind, apache_kafka):
    def limit_size(size):
        for deployment in every_kind:
            apache_kafka.configure(deployment.output, "max.message.bytes", size)

    limit_size(100)
    for deployment in every_kind:
        deployment.produce(payments(300, seed=1))
        deployment.start()
    for deployment in every_kind:
        assert deployment.replicas[0].exit_status() == 2, deployment.logs()
        assert (
            f"{deployment.output}: a record or a batch is too large. Raise max.message.bytes"
            in deployment.replicas[0].log
        )
    limit_size(10**6)
    for deployment in every_kind:
        deployment.start()
    assert_promise_kept(every_kind)


def test_starting_from_latest_skips_the_past_and_nothing_later(deployment):
    deployment.produce(payments(100, seed=1))
    deployment.be_quickly_missed()
    deployment.start(start_from="latest").ready().kill()
    deployment.properties.clear()
    deployment.produce(payments(30, seed=2))
    replica = deployment.start(start_from="latest").ready()
    deployment.broker.grow(deployment.input, 5)
    produce(deployment.broker, deployment.input, [b"junk"], partition=4)
    wait_until(lambda: len(deployment.decisions()) >= 31, "the later events are decided", deployment.logs)
    replica.stop()
    assert deployment.audit() == (100, 0)


def test_starting_from_latest_keeps_a_partition_that_was_added_while_stopped(deployment):
    deployment.produce(payments(100, seed=1))
    for replica in [deployment.start(start_from="latest") for _ in range(2)]:
        replica.ready()
    for replica in deployment.replicas:
        replica.stop()
    deployment.broker.grow(deployment.input, 5)
    produce(deployment.broker, deployment.input, [b"junk"], partition=4)
    deployment.start(start_from="latest")
    wait_until(deployment.decisions, "the new partition is decided", deployment.logs)
    assert [decision["partition"] for decision in deployment.decisions()] == [4]


def test_an_upstream_transaction_counts_only_once_committed(deployment):
    upstream = Producer(
        {"bootstrap.servers": deployment.broker.address, "transactional.id": deployment.input}
    )
    upstream.init_transactions()
    for finish in (upstream.commit_transaction, upstream.abort_transaction, lambda: None):
        upstream.begin_transaction()
        for event in payments(40, seed=1):
            upstream.produce(deployment.input, json.dumps(event), partition=1)
        upstream.flush()
        finish()
    # The third is still open, and must hold up neither another partition nor a check.
    deployment.produce([b"junk"], partition=2)
    replica = deployment.start()
    assert main(deployment.arguments("check")) == 0
    wait_until(lambda: len(deployment.decisions()) == 41, "the committed events are decided", deployment.logs)
    upstream.commit_transaction()
    wait_until(lambda: len(deployment.decisions()) == 81, "the rest are decided", deployment.logs)
    replica.wait_until(lambda: replica.metric("demur_consumer_lag") == 0, "it has no lag")
    assert deployment.audit() == (0, 0)
