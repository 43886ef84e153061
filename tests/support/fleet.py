"""Many streams under one `demur run --config`, with traffic and an audit, for tests and benchmarks."""

import json
import re
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections import Counter
from contextlib import contextmanager

from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from connectors import reference_file
from tests.support.broker import PATIENCE, wait_until
from tests.support.harness import read, records
from tests.support.programs import ROOT

PARTITIONS = 2


def request(url, body=None, headers=()):
    """The status code and the body. With a `body`, bytes or else JSON, it is a POST."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, data, dict(headers)), timeout=PATIENCE
        ) as got:
            return got.status, got.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def toml(defaults, tables):
    def lines(keys):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())

    return lines(defaults) + "".join(f'\n[streams."{name}"]\n{lines(keys)}' for name, keys in tables.items())


class Fleet:
    """Use in a `with` block. Change `defaults` and `tables`, then `write` them."""

    def __init__(self, broker, folder, client="confluent"):
        self.broker, self.folder, self.config = broker, folder, folder / "demur.toml"
        self.defaults = {"bootstrap-servers": broker.address, "client": client, "metrics-port": 0}
        self.tables, self.process = {}, None
        self._prefix = uuid.uuid4().hex[:8]
        patient = {"enable.idempotence": True, "reconnect.backoff.max.ms": 200, "log_level": 0}
        self._producer = Producer({"bootstrap.servers": broker.address, **patient})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()

    def add(self, references):
        """A stream for each name, with its own file, topics and group."""
        for name, reference in references.items():
            self.save(name, reference)
            self.tables[name] = {
                "reference": str(self.folder / f"{name}.demur"),
                "input-topic": f"{self._prefix}-{name}",
                "output-topic": f"{self._prefix}-{name}.decisions",
                "group": f"{self._prefix}-{name}",
            }
        self.create(
            [self.tables[name][key] for name in references for key in ("input-topic", "output-topic")]
        )

    def create(self, topics):
        admin = self.broker.admin
        for created in admin.create_topics([NewTopic(topic, PARTITIONS, 1) for topic in topics]).values():
            created.result(PATIENCE)
        wait_until(lambda: admin.list_topics(timeout=PATIENCE).topics.keys() >= set(topics), "topics exist")

    def delete_input(self, name):
        topic = self.tables[name]["input-topic"]
        self.broker.admin.delete_topics([topic])[topic].result(PATIENCE)

    def save(self, name, reference):
        reference_file.save(reference, self.folder / f"{name}.demur")

    def write(self):
        self.config.write_text(toml(self.defaults, self.tables))

    def start(self):
        self.write()
        command = [sys.executable, "-m", "connectors.cli", "run", "--config", self.config]
        with (self.folder / "demur.log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT)
        self.url = self.wait_until(lambda: re.search(r"metrics at (http://[\d.:]+)", self.log), "it serves")[
            1
        ]
        for name in self.tables:  # One by one, since many references together can take minutes to load.
            self.wait_until(lambda name=name: re.search(rf"\W{name}\W", self.log), f"{name} has loaded")
        self.wait_until(lambda: request(f"{self.url}/readyz")[0] == 200, "it is ready")

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log

    @property
    def log(self):
        return (self.folder / "demur.log").read_text()

    def wait_until(self, condition, what):
        def check():
            assert self.process.poll() is None, f"exited with {self.process.returncode}:\n{self.log[-3000:]}"
            # Most conditions scrape, which costs the process about 5 ms for each stream.
            return condition() or time.sleep(0.06 * len(self.tables))

        return wait_until(check, what, lambda: self.log[-3000:])

    def metric(self, name):
        """The sum of its series for each stream. None stands for the process."""
        text = request(f"{self.url}/metrics")[1]
        lines = "".join(re.findall(rf"^{name}[ {{].*\n", text, re.MULTILINE))
        sums = {}
        for family in text_string_to_metric_families(lines):
            for sample in family.samples:
                stream = sample.labels.get("stream")
                sums[stream] = sums.get(stream, 0) + sample.value
        return sums

    def decide(self, name, body):
        code, text = request(f"{self.url}/streams/{name}/decide", body)
        return code, json.loads(text)

    def send(self, name, messages, first=0):
        topic = self.tables[name]["input-topic"]
        for at, message in enumerate(messages, first):
            value = message if isinstance(message, bytes) else json.dumps(message)
            while len(self._producer) > 90_000:
                self._producer.poll(0.05)
            self._producer.produce(topic, value, partition=at % PARTITIONS)

    def flush(self):
        assert self._producer.flush(2 * PATIENCE) == 0

    @contextmanager
    def traffic(self, sources, rate):
        """Each stream gets `rate` messages a second from its iterator, for as long as it is in `sources`."""
        done = threading.Event()

        def flow():
            began, sent = time.monotonic(), 0
            while not done.wait(0.01):
                due = int((time.monotonic() - began) * rate) - sent
                for name, source in list(sources.items()):
                    self.send(name, [next(source) for _ in range(due)], sent)
                sent += due

        thread = threading.Thread(target=flow)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        self.flush()

    def decisions(self, name):
        return records(self.broker, self.tables[name]["output-topic"])

    def audit(self, name):
        """How many events the stream has, how many have no decision, and how many decisions are repeats."""
        events = {
            (each.partition(), each.offset()) for each in read(self.broker, self.tables[name]["input-topic"])
        }
        decided = Counter((decision["partition"], decision["offset"]) for decision in self.decisions(name))
        assert decided.keys() <= events
        return len(events), len(events - decided.keys()), decided.total() - len(decided)
