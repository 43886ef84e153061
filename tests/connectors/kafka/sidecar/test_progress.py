"""Where a group starts when its input topic is deleted and created again."""

import pytest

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
