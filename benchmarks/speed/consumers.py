"""A program that reads one topic and writes another, measured from outside."""

import subprocess
import time
from contextlib import contextmanager

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.environments import ROOT
from benchmarks.scenarios import DAY
from benchmarks.speed.processes import MEGABYTE

PARTITIONS = 4
PATIENCE = 300


class Measured:
    def __init__(self, broker):
        self.source, self.sink = broker.topic(PARTITIONS), broker.topic(PARTITIONS)
        self.producer = Producer({"bootstrap.servers": broker.address, "queue.buffering.max.messages": 0})
        self.reader = Consumer(
            {"bootstrap.servers": broker.address, "group.id": "bench", "fetch.wait.max.ms": 10}
        )
        self.sent = 0
        # Far enough back that no event is stamped in the future, which the broker refuses.
        self._clock = time.time() - DAY

    @contextmanager
    def running(self, command, log):
        with log.open("w") as output:
            self.process = psutil.Popen(command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
        self._log = log
        try:
            yield self
        finally:
            if self.process.poll() is None:
                self.process.kill()
            self.process.wait()
            self.reader.close()

    @property
    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)

    @property
    def megabytes(self):
        return sum(process.memory_info().rss for process in self._processes) / MEGABYTE

    @property
    def _processes(self):
        return [self.process, *self.process.children()]

    def ends(self):
        partitions = [TopicPartition(self.sink, at) for at in range(PARTITIONS)]
        return [
            TopicPartition(self.sink, p.partition, self.reader.get_watermark_offsets(p, 30)[1])
            for p in partitions
        ]

    def first_output(self):
        self.reader.assign([TopicPartition(self.sink, 0, 0)])
        return self.reader.poll(PATIENCE).value()

    def rate(self, messages, events_a_second):
        """Events per CPU second on a backlog, which is written while the program is paused."""
        self.process.suspend()
        for index, message in enumerate(messages):
            stamp = int(1000 * (self._clock + index / events_a_second))
            self.producer.produce(self.source, message, partition=index % PARTITIONS, timestamp=stamp)
        self.producer.flush()
        self._clock += len(messages) / events_a_second
        self.sent += len(messages)
        start, deadline = self.cpu_seconds, time.monotonic() + PATIENCE
        self.process.resume()
        while sum(end.offset for end in self.ends()) < self.sent:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The program stopped short:\n{self._log.read_text()}")
            time.sleep(0.05)
        return len(messages) / (self.cpu_seconds - start)

    def latencies(self, messages, events_a_second):
        """Seconds from when each message was due to be sent until its decision is read."""
        self.reader.assign(self.ends())
        self.reader.poll(1)
        start, sent, delays = time.time(), 0, []
        while len(delays) < len(messages):
            while sent < len(messages) and (due := start + sent / events_a_second) <= time.time():
                self.producer.produce(self.source, messages[sent], repr(due), sent % PARTITIONS)
                sent += 1
            while decision := self.reader.poll(0):
                delays.append(time.time() - float(decision.key()))
            time.sleep(0.001)
            if time.time() > start + PATIENCE:
                raise RuntimeError(f"Decisions are missing:\n{self._log.read_text()}")
        self.producer.flush()
        self.sent += sent
        return delays
