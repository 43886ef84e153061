"""CPU per event of `demur run` with 1, 2 and 4 replicas."""

import signal
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import psutil
from confluent_kafka import Producer

from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import workloads
from connectors import reference_file
from monitor import Reference
from tests.support.harness import Deployment, records, wait_until

PARTITIONS = 8
KEY = "x0"
EVENTS = {"confluent": 600_000, "kafka-python": 200_000}
WARM_UP = 250_000
"""More than the burst that every replica learns from in full."""
RATES = (5_000, 1_000_000)
"""Events a second of event time: below and far above the rate at which learning is sliced."""


def keyed_traffic(rows):
    """Each partition holds one eighth of the range of a feature, so none looks like the reference."""
    table = workloads.numeric(np.random.default_rng(1), rows)
    edges = np.quantile(table[KEY], np.arange(1, PARTITIONS) / PARTITIONS)
    return list(zip(workloads.messages(table), edges.searchsorted(table[KEY]).tolist(), strict=True))


def cpu_to_drain(deployment, traffic, start, rate):
    """CPU seconds of all replicas together, on a backlog that is written while they are frozen."""
    replicas = deployment.replicas
    processes = [psutil.Process(replica.process.pid) for replica in replicas]
    processes += [child for process in processes for child in process.children()]

    def decided():
        time.sleep(0.5)
        return sum(replica.metric("demur_decisions_total") for replica in replicas)

    goal, before = decided() + len(traffic), sum(sum(process.cpu_times()[:2]) for process in processes)
    for replica in replicas:
        replica.signal(signal.SIGSTOP)
    producer = Producer({"bootstrap.servers": deployment.broker.address, "queue.buffering.max.messages": 0})
    for index, (message, partition) in enumerate(traffic):
        producer.produce(
            deployment.input, message, None, partition, timestamp=int(1000 * (start + index / rate))
        )
    producer.flush()
    for replica in replicas:
        replica.signal(signal.SIGCONT)
    while decided() < goal:
        pass
    return sum(sum(process.cpu_times()[:2]) for process in processes) - before


def measure(deployment, count, traffic, rate):
    deployment.input = deployment.options["input_topic"] = deployment.broker.topic(PARTITIONS)
    deployment.properties = ["session.timeout.ms=120000", "max.poll.interval.ms=300000"]
    replicas = [deployment.start() for _ in range(count)]
    wait_until(lambda: all(len(each.partitions) == PARTITIONS // count for each in replicas), "they share")
    start = time.time() - 3600
    cpu_to_drain(deployment, traffic[:WARM_UP], start, rate)
    seconds = cpu_to_drain(deployment, traffic[WARM_UP:], start + WARM_UP / rate, rate)
    if alerts := records(deployment.broker, deployment.alerts):
        raise RuntimeError(f"Undrifted traffic raised an alert: {alerts[0]}")
    return 1e6 * seconds / (len(traffic) - WARM_UP)


def replica_rows(broker, folder):
    traffic, path = keyed_traffic(WARM_UP + max(EVENTS.values())), folder / "model.demur"
    reference_file.save(Reference.fit(workloads.numeric(np.random.default_rng(0), REFERENCE_ROWS)), path)
    for (client, events), rate in product(EVENTS.items(), RATES):
        row = {"Client": client, "Events a second, by timestamp": rate}
        for count in (1, 2, 4):
            with closing(Deployment(broker, client, path, Path(tempfile.mkdtemp(dir=folder)))) as deployment:
                row[f"{count} running"] = measure(deployment, count, traffic[: WARM_UP + events], rate)
        yield row
