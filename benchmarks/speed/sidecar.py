"""`demur run` on Apache Kafka: beside pass-through applications, in each mode, and over a long run."""

import time
from contextlib import contextmanager

import numpy as np

from benchmarks.environments import command
from benchmarks.figures import Figure, share
from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import codecs, workloads
from benchmarks.speed.consumers import Measured
from benchmarks.speed.library import BUSY, ratio_row
from benchmarks.speed.processes import DEMUR
from connectors import reference_file
from monitor import Reference

BACKLOG = 300_000
WARM_UP = 20_000
SOAK_STEPS = 10
RIVALS = {
    "confluent": ("Quix Streams passing JSON through", "quix", "quix_streams", 2),
    "kafka-python": ("kafka-python passing JSON through", None, "kafka_python", 0.75),
}


def _traffic(rows, shape=workloads.numeric):
    return workloads.messages(shape(np.random.default_rng(1), rows))


@contextmanager
def _sidecar(broker, folder, client, flags=(), shape=workloads.numeric):
    path, subject = folder / "model.demur", Measured(broker)
    reference_file.save(Reference.fit(shape(np.random.default_rng(0), REFERENCE_ROWS)), path)
    topics = f"--input-topic={subject.source}", f"--output-topic={subject.sink}", f"--group={subject.sink}"
    cluster = f"--bootstrap-servers={broker.address}", f"--client={client}", "--metrics-port=0"
    with subject.running([*DEMUR, "run", f"--reference={path}", *topics, *cluster, *flags], folder / "log"):
        yield subject
        if b"invalid_event" in subject.first_output():
            raise RuntimeError("The sidecar could not read the events, so its speed means nothing.")


def _warm_rate(subject, messages, events_a_second=BUSY):
    subject.rate(messages[:WARM_UP], events_a_second)
    return subject.rate(messages[WARM_UP:], events_a_second)


def kafka_rows(broker, folder, rounds):
    messages = _traffic(WARM_UP + BACKLOG)
    for client, (peer, environment, function, target) in RIVALS.items():
        ours, theirs = [], []
        for _ in range(rounds):
            with _sidecar(broker, folder, client) as subject:
                ours.append(_warm_rate(subject, messages))
            subject = Measured(broker)
            arguments = (
                f"benchmarks.peers.pass_through:{function}",
                broker.address,
                subject.source,
                subject.sink,
            )
            with subject.running(command(environment, *arguments), folder / "log"):
                theirs.append(_warm_rate(subject, messages))
        yield ratio_row(f"`run --client {client}`", peer, ours, theirs, target)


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
    yield row("routing", flags=[*routes, "--start-from=earliest", "--abstain-cost=10"])
    yield row("exactly-once", flags=["--delivery=exactly-once"])
    for name, encoded in codecs.FORMATS.items():
        with encoded(table, folder) as (messages, flags):
            yield row(name, messages, flags=flags)


def latency_rows(broker, folder, seconds=20, rate=1000):
    messages = _traffic(WARM_UP + seconds * rate)
    for client in RIVALS:
        with _sidecar(broker, folder, client) as subject:
            subject.rate(messages[:WARM_UP], rate)
            median, tail = 1000 * np.quantile(subject.latencies(messages[WARM_UP:], rate), [0.5, 0.99])
            start = subject.cpu_seconds
            time.sleep(seconds / 2)
            idle = (subject.cpu_seconds - start) / (seconds / 2)
            yield {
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
