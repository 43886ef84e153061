"""Tries a configuration against the cluster, without writing anything or disturbing running replicas."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from connectors.codecs.encoding import Encoding
from connectors.kafka.check.suitability import describe_match
from connectors.kafka.clients.batch import Batch
from connectors.kafka.clients.client import Admin, Consumer, KafkaTrouble, Topic, library_of
from connectors.kafka.clients.connection import Connection
from connectors.kafka.clients.deadline import closing
from connectors.kafka.clients.failures import partitions_of
from connectors.kafka.reading.codec import parser_for
from connectors.kafka.reading.history import latest
from connectors.kafka.reading.ranges import read_edge
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.job import Job
from monitor import Monitor
from monitor.errors import InputError

RECENT = 1000
"""Events to compare with the reference."""


@dataclass(frozen=True)
class Outcome:
    """The result of one check."""

    subject: str
    passed: bool
    detail: str


def _attempt(subject: str, test: Callable[[], str]) -> Outcome:
    try:
        return Outcome(subject, True, test())
    except (InputError, KafkaTrouble) as error:
        return Outcome(subject, False, str(error))


def preflight(connection: Connection, job: Job, encoding: Encoding, monitor: Monitor) -> Iterator[Outcome]:
    library = library_of(connection)
    try:
        admin = library.Admin(connection)
    except (InputError, KafkaTrouble) as error:
        yield Outcome("broker", False, str(error))
        return
    yield Outcome("broker", True, f"{connection.bootstrap_servers} over {connection.security_protocol}")
    with closing(admin), closing(library.Consumer(connection, job.input_topic, job.group)) as consumer:
        yield (source := _attempt("input topic", partial(_topic, admin, job.input_topic, "READ")))
        if job.outcomes_topic:
            yield _attempt("outcomes topic", partial(_topic, admin, job.outcomes_topic, "READ"))
        for flag, topic in job.outputs.items():
            yield _attempt(flag.replace("-", " ").strip(), partial(_topic, admin, topic, "WRITE"))
        if job.delivery == "exactly-once":
            yield _attempt("transactions", partial(_transactions, connection, job))
        else:
            yield _attempt("producer", partial(_producer, connection))
        if not source.passed:
            return
        found = admin.topic(job.input_topic)
        yield (group := _attempt("group", partial(_group, connection, admin, job, found)))
        if group.passed:
            extent = Extent(consumer, found.partitions)
            recent = read_edge(consumer, extent, RECENT, newest=True)
            yield _attempt("events", partial(_events, recent, job, encoding, monitor))
            yield _attempt("rate", partial(_rate, extent, consumer, monitor))


def _topic(admin: Admin, topic: str, right: str) -> str:
    return f"{topic}, {partitions_of(admin, topic, right)} partitions, may {right.lower()}"


def _producer(connection: Connection) -> str:
    with closing(library_of(connection).Producer(connection, None)):
        return "accepts its settings"


def _transactions(connection: Connection, job: Job) -> str:
    with closing(library_of(connection).Producer(connection, f"{job.group}-{uuid.uuid4()}")) as producer:
        producer.transact([], job.input_topic, {}, None)
    return f"may use ids that start with {job.group}-"


def _group(connection: Connection, admin: Admin, job: Job, source: Topic) -> str:
    with closing(library_of(connection).Consumer(connection, job.input_topic, job.group)) as member:
        committed = member.committed(range(source.partitions))
        # A cluster that names no rights on a topic, such as the embedded broker, cannot describe a group.
        if source.rights:
            rights = admin.group_rights(job.group)
            if rights and "READ" not in rights:
                raise InputError(f"Cannot join group {job.group}: not authorised. Grant Read on the group.")
            if not rights and not committed:
                # Kafka 4 tells kafka-python nothing of a group that does not exist yet. So try it.
                member.join()
                member.membership()
        if not committed:
            return f"{job.group} is new and will start from the {job.start_from or 'earliest'} event"
        ends = member.ends(committed)
    lag = sum(ends[partition] - commit.offset for partition, commit in committed.items())
    return f"{job.group} will resume {lag:,} offsets behind"


def _events(recent: Batch, job: Job, encoding: Encoding, monitor: Monitor) -> str:
    parse = parser_for(encoding, job.input_topic)
    values = [value for value in recent.values if value is not None]
    if not values:
        return "the topic is empty, so nothing was compared with the reference"
    return describe_match(values, parse, monitor, job.id_field, encoding.format)


def _rate(extent: Extent, reader: Consumer, monitor: Monitor) -> str:
    """Measured over the latest horizon of events, or over all if there are fewer."""
    window, horizon = monitor.settings.window, monitor.settings.horizon
    tails = latest(extent, reader, extent.ends, horizon).values()
    times = np.sort(np.concatenate([[], *(tail.times for tail in tails)]))
    if len(times) < 2:
        return "too few events to tell"
    # Without the last hundredth, where a timestamp far ahead would be.
    times = times[: len(times) - len(times) // 100]
    if times[-1] - times[0] < 1:
        return "the messages' timestamps do not tell"
    rate = (len(times) - 1) / (times[-1] - times[0]) * 1000
    return (
        f"{rate:,.{0 if rate >= 100 else 2}f} events a second: the window lasts {_duration(window / rate)} "
        f"and the horizon {_duration(horizon / rate)}"
    )


def _duration(seconds: float) -> str:
    size, unit = next(
        (pair for pair in ((86400, "days"), (3600, "h"), (60, "min")) if seconds >= 2 * pair[0]), (1, "s")
    )
    return f"{seconds / size:.3g} {unit}"
