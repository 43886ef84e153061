"""Each broker of three is killed in turn. Too slow for every run: name this file to pytest, with -s."""

from contextlib import ExitStack

import pytest

from tests.connectors.kafka.clients.test_failures import (
    assert_promise_kept,
    each_kind,
    traffic,
    wait_for_progress,
)
from tests.support.broker import JAVA, PATIENCE, ApacheKafka, Broker, wait_until

NODES = 3


class Cluster(Broker):
    copies = NODES

    def __init__(self, nodes):
        super().__init__(",".join(node.address for node in nodes))
        self.nodes = nodes

    def _create(self, topic):
        self.admin.create_topics([topic])[topic.topic].result(PATIENCE)

    def properties_for(self, client):
        return []

    def is_whole(self):
        found = self.admin.list_topics(timeout=PATIENCE)
        copies = (len(part.isrs) for topic in found.topics.values() for part in topic.partitions.values())
        return len(found.brokers) == NODES and all(count == NODES for count in copies)


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    # Without the optimising compiler, three brokers fit on two cores.
    monkeypatch.setattr("tests.support.broker.JAVA", [*JAVA, "-XX:TieredStopAtLevel=1"])
    nodes = [ApacheKafka(tmp_path_factory.mktemp("node")) for _ in range(NODES)]
    shared = {
        "controller.quorum.bootstrap.servers": None,
        "controller.quorum.voters": ",".join(f"{at}@{n.listeners['CONTROL']}" for at, n in enumerate(nodes)),
        "min.insync.replicas": 2,
        "offsets.topic.num.partitions": 2 * NODES,
        "offsets.topic.replication.factor": NODES,
        "transaction.state.log.num.partitions": 2 * NODES,
        "transaction.state.log.replication.factor": NODES,
        "transaction.state.log.min.isr": 2,
        "broker.session.timeout.ms": None,
        "broker.heartbeat.interval.ms": None,
    }
    with ExitStack() as stack:
        for at, node in enumerate(nodes):
            node.format(**shared, **{"node.id": at})
            node.launch()
            stack.callback(node.kill)
        wait_until((cluster := Cluster(nodes)).is_whole, "the cluster is up")
        yield cluster


def test_each_broker_is_killed_in_turn(cluster, reference, tmp_path_factory):
    with each_kind(cluster, reference, tmp_path_factory) as deployments:
        with traffic(deployments, pause=0.3):
            replicas = [deployment.start() for deployment in deployments]
            for replica in replicas:
                wait_for_progress(replica)
            for node in cluster.nodes:
                node.kill()
                wait_until(lambda: not cluster.is_whole(), "the cluster has noticed")
                for replica in replicas:
                    wait_for_progress(replica)
                node.start()
                wait_until(cluster.is_whole, "the broker has caught up")
        assert_promise_kept(deployments)
        assert [deployment.alert_states() for deployment in deployments] == [[]] * len(deployments)
