"""`demur run` on Apache Kafka: beside pass-through applications, in each mode, and over a long run."""

import time
from contextlib import contextmanager
from functools import partial
from itertools import product

import numpy as np

from benchmarks.environments import command, installed
from benchmarks.figures import Figure, share
from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import codecs, workloads
from benchmarks.speed.consumers import Measured
from benchmarks.speed.library import BUSY, ratio_row
from connectors import reference_file

BACKLOG = 300_000
WARM_UP = 20_000
SOAK_STEPS = 10
RIVALS = {
    "confluent": ("Quix Streams passing JSON through", "quix", "quix_streams"),
    "kafka-python": ("kafka-python passing JSON through", None, "kafka_python"),
}


def _traffic(rows, shape=workloads.numeric):
    return workloads.messages(shape(np.random.default_rng(1), rows))


@contextmanager
def running_sidecar(broker, folder, client, reference, flags=()):
    path, subject = folder / "model.demur", Measured(broker)
    reference_file.save(reference, path)
    topics = f"--input-topic={subject.source}", f"--output-topic={subject.sink}", f"--group={subject.sink}"
    cluster = f"--bootstrap-servers={broker.address}", f"--client={client}", "--metrics-port=0"
    demur = installed("registry" if any(flag.startswith("--format") for flag in flags) else "") / "bin/demur"
    with subject.running([demur, "run", f"--reference={path}", *topics, *cluster, *flags], folder / "log"):
        yield subject
        if b"invalid_event" in subject.first_output():
            raise RuntimeError("The sidecar could not read the events, so its speed means nothing.")


def _sidecar(broker, folder, client, flags=(), shape=workloads.numeric):
    reference = workloads.fitted(shape(np.random.default_rng(0), REFERENCE_ROWS))
    return running_sidecar(broker, folder, client, reference, flags)


def pass_through(broker, folder, client):
    """The peer of that client, running."""
    subject, (_, environment, function) = Measured(broker), RIVALS[client]
    arguments = f"benchmarks.peers.pass_through:{function}", broker.address, subject.source, subject.sink
    return subject.running(command(environment, *arguments), folder / "log")


def _warm_rate(subject, messages, events_a_second=BUSY):
    subject.rate(messages[:WARM_UP], events_a_second)
    return subject.rate(messages[WARM_UP:], events_a_second)


def kafka_rows(broker, folder, rounds):
    for client, traffic, shape, target in (
        ("confluent", "", workloads.numeric, 3),
        ("confluent", ", under drift", workloads.drifting, 2),
        ("kafka-python", "", workloads.numeric, 1.25),
    ):
        messages, ours, theirs = _traffic(WARM_UP + BACKLOG, shape), [], []
        for _ in range(rounds):
            with _sidecar(broker, folder, client) as subject:
                ours.append(_warm_rate(subject, messages))
            with pass_through(broker, folder, client) as subject:
                theirs.append(_warm_rate(subject, messages))
        yield ratio_row(f"`run --client {client}`{traffic}", RIVALS[client][0], ours, theirs, target)


def mode_rows(broker, folder):
    rows = WARM_UP + BACKLOG // 3
    plain, table = _traffic(rows), workloads.numeric(np.random.default_rng(1), rows)
    routes = [f"--{kind}-topic={broker.topic()}" for kind in ("accepted", "abstained")]

    def row(name, messages=plain, events_a_second=BUSY, **options):
        rates = {}
        for client in RIVALS:
            with _sidecar(broker, folder, client, **options) as subject:
                rates[client] = _warm_rate(subject, messages, events_a_second)
        return {"`run`": name} | rates

    yield row("JSON")
    yield row("under drift", _traffic(rows, workloads.drifting))
    yield row("event times 0.1 s apart", events_a_second=10)
    yield row("NaN in every message", _traffic(rows, workloads.with_gaps), shape=workloads.with_gaps)
    yield row("mostly categorical", _traffic(rows, workloads.categorical), shape=workloads.categorical)
    for features in (3, 200):
        shape = partial(workloads.numeric, features=features)
        yield row(f"{features} features", _traffic(rows // (1 + features // 100), shape), shape=shape)
    yield row("8 segments", _traffic(rows, workloads.with_region), shape=workloads.with_region)
    embedded = _traffic(2 * WARM_UP, workloads.with_embedding)
    yield row("an embedding of 384", embedded, shape=workloads.with_embedding)
    yield row("routing", flags=[*routes, "--start-from=earliest", "--abstain-cost=10"])
    yield row("exactly-once", flags=["--delivery=exactly-once"])
    for name, encoded in codecs.FORMATS.items():
        with encoded(table, folder) as (messages, flags):
            yield row(name, messages, flags=flags)


def latency_rows(broker, folder, seconds=20, rate=1000):
    wide = partial(workloads.numeric, features=200)
    inputs = {
        "20 features": (workloads.numeric, workloads.numeric),
        "20, under drift": (workloads.numeric, workloads.drifting),
        "200, under drift": (wide, partial(workloads.drifting, features=200)),
    }
    for (name, (usual, live)), client in product(inputs.items(), RIVALS):
        messages = _traffic(WARM_UP + seconds * rate, live)
        with _sidecar(broker, folder, client, shape=usual) as subject:
            subject.rate(messages[:WARM_UP], rate)
            median, tail = 1000 * np.quantile(subject.latencies(messages[WARM_UP:], rate), [0.5, 0.99])
            start = subject.cpu_seconds
            time.sleep(seconds / 4)
            idle = (subject.cpu_seconds - start) / (seconds / 4)
            yield {
                "Input": name,
                "Client": client,
                "Median latency, ms": median,
                "p99, ms": Figure(tail, at_most=50),
                "Idle CPU": share(idle, at_most=0.02),
                "Memory, MB": Figure(subject.megabytes, at_most=300),
                "Threads": subject.process.num_threads(),
            }


def soak_rows(broker, folder, events):
    messages = _traffic(events // SOAK_STEPS)
    with _sidecar(broker, folder, "confluent") as subject:
        subject.rate(messages[:WARM_UP], BUSY)
        for step in range(1, SOAK_STEPS + 1):
            rate = subject.rate(messages, BUSY)
            memory = Figure(subject.megabytes, at_most=300)
            yield {"Events": step * len(messages), "Events per CPU second": rate, "Memory, MB": memory}
