"""Payments traffic, and `demur run` as a process, for tests on a broker."""

import json
import multiprocessing
import os
import re
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections import Counter
from functools import cache

import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from connectors.cli import main
from tests.support.broker import PATIENCE, wait_until

COUNTRIES = ("PT", "DE", "FR", "SE")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [__name__, "pytest", "connectors.web.server", "river.drift"]
    + [
        f"connectors.kafka.{module}"
        for module in ("sidecar.sidecar", "clients.confluent", "clients.kafka_python")
    ]
)


def payments(count, seed, shift=0.0):
    """`amount` depends strongly on `country`. `shift` drifts `score`, in standard deviations."""
    random = np.random.default_rng(seed)
    countries = random.choice(4, count, p=(0.4, 0.3, 0.2, 0.1))
    amounts, scores = 50 + 30 * countries + 10 * random.normal(size=count), random.normal(shift, 1, count)
    return [
        {"country": COUNTRIES[country], "amount": round(amount, 2), "score": round(score, 4)}
        for country, amount, score in zip(countries.tolist(), amounts.tolist(), scores.tolist(), strict=True)
    ]


@cache
def _producer(address, **properties):
    patient = {"enable.idempotence": True, "reconnect.backoff.max.ms": 200, "log_level": 0}
    return Producer({"bootstrap.servers": address, **patient, **properties})


def produce(broker, topic, events, *, start=None, rate=1000, partition=0, **properties):
    """Payments go to their country's partition. With `start`, they are stamped `rate` a second from then."""
    producer = _producer(broker.address, **properties)
    producer.list_topics(topic, PATIENCE)
    for index, event in enumerate(events):
        stamp = 0 if start is None else int((start + index / rate) * 1000)
        if isinstance(event, dict):
            country = event.get("country", "PT")
            producer.produce(topic, json.dumps(event), country, COUNTRIES.index(country), timestamp=stamp)
        else:
            producer.produce(topic, event, partition=partition, timestamp=stamp)
    assert producer.flush(PATIENCE) == 0


def read(broker, topic):
    """Every committed message that the topic now holds."""
    quick = {
        "enable.partition.eof": True,
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 10,
        "log_level": 0,
    }
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": "reader", **quick})
    unfinished = set(consumer.list_topics(topic, PATIENCE).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
    messages, deadline = [], time.monotonic() + PATIENCE
    while unfinished:
        assert time.monotonic() < deadline, f"cannot read {topic}"
        for message in consumer.consume(10_000, 0.02):
            if not message.error():
                messages.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unfinished.discard(message.partition())
    consumer.close()
    return messages


def ends_of(broker, topic):
    """The sum of the end offsets of the topic's partitions that can be reached."""
    partitions = broker.admin.list_topics(topic, PATIENCE).topics[topic].partitions
    asked = {TopicPartition(topic, partition): OffsetSpec.latest() for partition in partitions}
    answers = broker.admin.list_offsets(asked).values()
    return sum(answer.result().offset for answer in answers if not answer.exception(PATIENCE))


def records(broker, topic):
    return [json.loads(message.value()) for message in read(broker, topic)]


class Deployment:
    """Fresh topics and a group, and the replicas that are started on them."""

    def __init__(self, broker, client, reference, folder):
        self.broker, self.folder, self.replicas = broker, folder, []
        self.input, self.output, self.alerts = (broker.topic() for _ in range(3))
        self.options = {
            "reference": reference,
            "bootstrap_servers": broker.address,
            "client": client,
            "input_topic": self.input,
            "output_topic": self.output,
            "alerts_topic": self.alerts,
            "group": f"group-{uuid.uuid4().hex[:8]}",
            "metrics_port": 0,
        }
        self.properties = broker.properties_for(client)

    def arguments(self, command, **options):
        arguments = [command, *(f"--kafka-property={pair}" for pair in self.properties)]
        for name, value in (self.options | options).items():
            flag = "--" + name.replace("_", "-")
            arguments += [] if value is None else [flag] if value is True else [f"{flag}={value}"]
        return arguments

    def be_quickly_missed(self):
        """For replicas that are to be killed. Others keep the defaults, which a busy machine cannot trip."""
        self.properties += ["session.timeout.ms=2000", "transaction.timeout.ms=3000"]
        self.properties += ["message.timeout.ms=3000"] * (self.options["client"] == "confluent")

    def start(self, **options):
        log = self.folder / f"replica-{len(self.replicas)}.log"
        self.replicas.append(Replica(self.arguments("run", **options), log))
        return self.replicas[-1]

    def produce(self, events, **options):
        produce(self.broker, self.input, events, **options)

    def decisions(self):
        return records(self.broker, self.output)

    def alert_states(self):
        return [alert["state"] for alert in records(self.broker, self.alerts) if alert["primary"]]

    def audit(self):
        """How many events have no decision, and how many decisions are repeats."""
        events = {(message.partition(), message.offset()) for message in read(self.broker, self.input)}
        decided = Counter((decision["partition"], decision["offset"]) for decision in self.decisions())
        assert decided.keys() <= events
        return len(events - decided.keys()), decided.total() - len(decided)

    def wait_until_decided(self):
        def is_decided():
            # Reading both topics whole is slow, so not before the decisions can all be there.
            return ends_of(self.broker, self.output) >= events and self.audit()[0] == 0

        events = len(read(self.broker, self.input))
        wait_until(is_decided, "every event is decided", self.logs)

    def committed(self):
        """The sum of the group's offsets."""
        asked = self.broker.admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(self.options["group"])]
        )
        return sum(place.offset for answer in asked.values() for place in answer.result().topic_partitions)

    def logs(self):
        return "\n".join(f"{replica.log_path.name}:\n{replica.log[-3000:]}" for replica in self.replicas[-5:])

    def close(self):
        for replica in self.replicas:
            replica.kill()


def _become_demur(arguments, log_path, environment):
    with log_path.open("a") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    os.environ.update(environment)
    sys.exit(main(arguments))


class Replica:
    """`demur run` in its own process. Forked with its imports done, which saves seconds on each start."""

    def __init__(self, arguments, log_path):
        self.log_path = log_path
        log_path.touch()
        self.process = _FORKS.Process(
            target=_become_demur, args=(arguments, log_path, dict(os.environ)), daemon=True
        )
        self.process.start()

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_until(self, condition, what):
        def check():
            result = condition()
            assert result or self.process.is_alive(), f"exited with {self.process.exitcode}:\n{self.log}"
            return result

        return wait_until(check, what, lambda: self.log)

    def get(self, path):
        """The status code and the body."""
        url = self.wait_until(
            lambda: re.search(r"metrics at (http://127\.0\.0\.1:\d+)", self.log), "it serves"
        )[1]
        try:
            with urllib.request.urlopen(url + path, timeout=PATIENCE) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    def metric(self, name):
        """The sum over the metric's series."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        values = [sample.value for family in families for sample in family.samples if sample.name == name]
        assert values, f"no metric {name}"
        return sum(values)

    @property
    def partitions(self):
        assignments = re.findall(r"Assigned partitions (\[.*?\])", self.log)
        return json.loads(assignments[-1]) if assignments else []

    def ready(self):
        self.wait_until(lambda: self.get("/readyz")[0] == 200, "it is ready")
        return self

    def exit_status(self):
        self.process.join(PATIENCE)
        return self.process.exitcode

    def signal(self, number):
        os.kill(self.process.pid, number)

    def stop(self):
        self.process.terminate()
        assert self.exit_status() == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.join()
