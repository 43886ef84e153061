"""Where a group starts when its input topic is deleted and created again."""

import json
from contextlib import ExitStack

import pytest

from connectors.kafka.clients.client import Commit, Topic
from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.progress import StartOffsets
from connectors.kafka.sidecar.session import Session
from tests.support.harness import payments, produce


@pytest.mark.parametrize("noticed", [False, True], ids=["at once", "after a while"])
def test_all_of_a_recreated_topic_is_decided_though_the_group_began_at_latest(deployment, noticed):
    broker = deployment.broker
    deployment.produce(payments(100, seed=1))
    replica = deployment.start(start_from="latest", id_field="id").ready()
    deployment.produce([event | {"id": "old"} for event in payments(40, seed=2)])
    replica.wait_until(lambda: len(deployment.decisions()) == 40, "the old topic is decided")

    broker.delete(deployment.input)
    if noticed:
        replica.wait_until(lambda: "the topic does not exist" in replica.log, "it misses the topic")
    broker.topic(name=deployment.input)
    events = [event | {"id": f"new-{at}"} for at, event in enumerate(payments(1000, seed=3))]
    # A producer of its own, since the usual one remembers the old topic.
    produce(broker, deployment.input, events, **{"client.id": deployment.input})
    wanted = {"old", *(event["id"] for event in events)}
    replica.wait_until(
        lambda: {decision["id"] for decision in deployment.decisions()} == wanted, "the new topic is decided"
    )
    replica.stop()


@pytest.mark.parametrize(("count", "recreated"), [(1000, True), (5, True), (1000, False)])
def test_a_group_without_offsets_skips_the_past_unless_the_topic_is_newer_than_the_last_decision(
    deployment, count, recreated
):
    broker = deployment.broker
    first = deployment.start(start_from="latest", id_field="id").ready()
    deployment.produce([event | {"id": "old"} for event in payments(200, seed=2)])
    deployment.wait_until_decided()
    first.stop()
    if recreated:
        broker.delete(deployment.input)
        broker.topic(name=deployment.input)
    else:
        deployment.options["group"] += "-renamed"
    events = [event | {"id": f"new-{at}"} for at, event in enumerate(payments(count + 1, seed=3))]
    produce(broker, deployment.input, events[1:], **{"client.id": deployment.input})
    second = deployment.start(start_from="latest", id_field="id").ready()
    produce(broker, deployment.input, events[:1], **{"client.id": deployment.input})
    wanted = {"old", *(event["id"] for event in (events if recreated else events[:1]))}
    second.wait_until(
        lambda: {decision["id"] for decision in deployment.decisions()} == wanted,
        "the new events are decided",
    )


def test_a_topic_that_another_group_is_deciding_does_not_look_recreated(deployment, monkeypatch):
    newest_outputs = Session._newest_outputs

    def after_one_more_decision(session):
        deployment.produce([b"{}"])
        decision = {"topic": deployment.input, "partition": 0, "offset": 0}
        produce(deployment.broker, deployment.output, [json.dumps(decision).encode()])
        return newest_outputs(session)

    monkeypatch.setattr(Session, "_newest_outputs", after_one_more_decision)
    connection = Connection(bootstrap_servers=deployment.broker.address, client=deployment.options["client"])
    job = Job(input_topic=deployment.input, output_topic=deployment.output, group="new")
    with ExitStack() as stack:
        assert not Session(connection, job, None, stack).input_was_recreated()


class Group:
    def __init__(self, commits):
        self.commits = commits

    def committed(self, partitions):
        return {at: self.commits[at] for at in partitions if at in self.commits}

    def beginnings(self, partitions):
        return dict.fromkeys(partitions, 0)

    def commit(self, commits):
        self.commits |= commits


def test_a_partition_that_changes_hands_with_the_topic_does_not_keep_its_old_offset():
    # Both replicas committed once more before they noticed. The other has yet to take its offset back.
    group, starts = Group({0: Commit(500), 1: Commit(700)}), StartOffsets("latest")
    starts.commit(group, Topic(2, frozenset(), "old"), owned=[0])
    assert group.commits == {0: Commit(500), 1: Commit(700)}
    starts.commit(group, Topic(2, frozenset(), "new"), owned=[1])
    assert group.commits == {0: Commit(0), 1: Commit(0)}


def test_a_replica_that_finds_the_topic_recreated_does_not_undo_anothers_progress():
    group = Group({})

    def was_recreated():
        group.commit({0: Commit(300), 1: Commit(0)})
        return True

    StartOffsets("latest").commit(group, Topic(2, frozenset(), "new"), [1], was_recreated)
    assert group.commits == {0: Commit(300), 1: Commit(0)}
