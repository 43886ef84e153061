"""Late labels teach the sidecar's gate, through restarts and on every replica, with nothing kept on disk."""

import json
from contextlib import closing

import numpy as np
import pytest

from connectors import reference_file
from monitor import Reference
from tests.support.harness import Deployment, payments, produce


def priced(count, seed, error=1.0):
    """Events with a prediction, and their labels."""
    events = [
        e | {"key": f"{seed}-{n}", "price": 2 * e["amount"]} for n, e in enumerate(payments(count, seed))
    ]
    noise = np.random.default_rng(seed).normal(0, error, count)
    return events, {
        event["key"]: event["price"] + off for event, off in zip(events, noise.tolist(), strict=True)
    }


@pytest.fixture(scope="module")
def knowing(tmp_path_factory):
    events, labels = priced(4000, 0)
    rows = [event | {"paid": labels[event["key"]]} for event in events]
    path = tmp_path_factory.mktemp("reference") / "prices.demur"
    reference_file.save(Reference.fit(rows, prediction="price", label="paid", ignore="key"), path)
    return path


def estimates_for(deployment, seed):
    """The mean expected cost of some new events, in each partition."""
    deployment.produce(priced(400, seed)[0])
    deployment.wait_until_decided()
    new = [each for each in deployment.decisions() if each["id"].startswith(f"{seed}-")]
    return [np.mean([each["expected_cost"] for each in new if each["partition"] == at]) for at in range(4)]


def learned(replica, outcomes):
    def read():
        lines = replica.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if 'outcomes_total{result="counted"' in line)

    replica.wait_until(lambda: read() == outcomes, "the outcomes are counted")


def test_labels_for_an_earlier_process_teach_every_replica_and_the_next(
    apache_kafka, client, knowing, tmp_path
):
    with closing(Deployment(apache_kafka, client, knowing, tmp_path)) as deployment:
        topic = apache_kafka.topic()
        deployment.options |= {"outcomes_topic": topic, "id_field": "key"}
        events, labels = priced(1500, 1, error=4)
        deployment.produce(events)
        first = deployment.start().ready()
        assert estimates_for(deployment, 2) == pytest.approx([1] * 4, abs=0.2)
        first.stop()

        replicas = [deployment.start(), deployment.start()]
        for replica in replicas:
            replica.wait_until(lambda replica=replica: len(replica.partitions) == 2, "the replicas share")
        # Each replica decides half of these, and learns from the labels of all.
        events, more = priced(500, 3, error=4)
        deployment.produce(events)
        late = [json.dumps({"id": key, "label": label}) for key, label in (labels | more).items()]
        produce(apache_kafka, topic, late)
        for replica in replicas:
            learned(replica, 2000)
        shared = estimates_for(deployment, 4)
        # Errors are four times as large, and a country with few events stays nearer to the reference.
        assert all(3.2 < estimate < 4.2 for estimate in shared)

        replicas[0].stop()
        replicas[1].wait_until(lambda: len(replicas[1].partitions) == 4, "one replica has all")
        assert estimates_for(deployment, 5) == pytest.approx(shared, rel=0.04)
        replicas[1].stop()
        learned(deployment.start().ready(), 2000)
        assert estimates_for(deployment, 6) == pytest.approx(shared, rel=0.04)
