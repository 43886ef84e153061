"""`demur run --config` on Apache Kafka, each stream with its own reference of 20 numbers."""

import itertools
import json
import re
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure, share
from benchmarks.platform.asking import asking, milliseconds
from benchmarks.scenarios import REFERENCE_ROWS
from benchmarks.speed import workloads
from benchmarks.speed.processes import MEGABYTE
from tests.support.fleet import Fleet, request
from tests.support.harness import read

TOPIC_RATE = 3200
"""Events a second, over all streams."""
BACKLOG = 20_000
"""Events that wait for each stream at the start. They fill its horizon."""
FLOOD = 100_000
DISTINCT = 30_000
DRIFTING_ONE_IN = 8
SETTLE, OUTAGE = 3, 5
"""Seconds."""
SCRAPES = 2
MEGABYTES = {1: 300, 8: 500, 32: 1200}


@cache
def _reference(seed, shape):
    return workloads.fitted(shape(np.random.default_rng(seed), REFERENCE_ROWS))


def _live(random, shape, *, drifting):
    """Messages. The drift is a shift in x7."""
    table = shape(random, DISTINCT)
    table.pop("label", None)
    return workloads.messages(table | {"x7": (table["x7"] + drifting).round(workloads.DIGITS)})


class _Running:
    """A started fleet that has worked off its backlog. The first stream drifts, and every eighth after."""

    def __init__(self, fleet, count, shape=workloads.numeric):
        self.fleet, self.names = fleet, [f"model-{number:02}" for number in range(count)]
        fleet.add({name: _reference(seed, shape) for seed, name in enumerate(self.names, 1)})
        random = np.random.default_rng(0)
        calm, drifted = (_live(random, shape, drifting=drifting) for drifting in (False, True))
        self.drifting = self.names[::DRIFTING_ONE_IN]
        self.sources = {
            name: itertools.cycle(drifted if name in self.drifting else calm) for name in self.names
        }
        self.questions = [(f"/streams/{name}/decide", body) for body in drifted[:50] for name in self.names]
        for name, source in self.sources.items():
            fleet.send(name, itertools.islice(source, BACKLOG))
        fleet.flush()
        fleet.start()
        main = psutil.Process(fleet.process.pid)
        self.processes = [main, *main.children(recursive=True)]
        fleet.wait_until(lambda: min(fleet.metric("demur_decisions_total").values()) >= BACKLOG, "no backlog")

    def traffic(self):
        return self.fleet.traffic(self.sources, TOPIC_RATE / len(self.names))

    def cpu(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)

    def delays(self, name, since, until):
        """Seconds from event to decision, by Kafka's timestamps, for the events of that stretch."""
        broker, table = self.fleet.broker, self.fleet.tables[name]
        events = read(broker, table["input-topic"])
        sent = {(event.partition(), event.offset()): event.timestamp()[1] / 1000 for event in events}
        delays = []
        for message in read(broker, table["output-topic"]):
            decision = json.loads(message.value())
            if since <= (at := sent[decision["partition"], decision["offset"]]) <= until:
                delays.append(message.timestamp()[1] / 1000 - at)
        return delays

    def peak_megabytes(self):
        """The sum of each process's own peak, in which the libraries that they share count twice."""
        statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return sum(map(int, re.findall(r"VmHWM:\s+(\d+) kB", statuses))) * 1024 / MEGABYTE


def size_rows(broker, folder, counts, seconds, *, model, client):
    for count in counts:
        with Fleet(broker, folder, client) as fleet:
            running = _Running(fleet, count, workloads.answered if model else workloads.numeric)
            with running.traffic():
                time.sleep(SETTLE)
                with asking(fleet.url, running.questions, 500) as answers:
                    since, cpu = time.time(), running.cpu()
                    for _ in range(SCRAPES):
                        time.sleep(seconds / SCRAPES)
                        request(f"{fleet.url}/metrics")
                    until, cpu = time.time(), running.cpu() - cpu
            if {status for _, status in answers} != {200}:
                raise RuntimeError("Some requests were refused, so their speed means nothing.")
            peak = running.peak_megabytes()
            fleet.stop()
            yield {
                "Streams": count,
                "Peak memory, MB": Figure(peak, at_most=MEGABYTES.get(count)),
                "Share of a core": share(cpu / (until - since)),
                "HTTP median, ms": milliseconds(answers, 50),
                "HTTP p99, ms": Figure(milliseconds(answers, 99), at_most=5),
                "Kafka p99, ms": 1000 * np.percentile(running.delays(running.names[0], since, until), 99),
            }


def failure_rows(broker, folder, count):
    """Under load: flood one stream, delete another's topic, give a third its new normal, kill the broker."""
    with Fleet(broker, folder) as fleet:
        running = _Running(fleet, count)
        bystander, swapped, killed = running.names[1], running.drifting[0], running.names[-1]
        flooded = running.names[2]
        survivors, normal = running.names[:-1], _reference(0, workloads.drifting)

        def all_decide_again():
            before = fleet.metric("demur_decisions_total")

            def have_moved():
                now, lag = fleet.metric("demur_decisions_total"), fleet.metric("demur_consumer_lag")
                return all(now[name] > before[name] and lag[name] < TOPIC_RATE / count for name in survivors)

            fleet.wait_until(have_moved, "every other stream decides")

        with running.traffic(), asking(fleet.url, running.questions, 100) as answers:
            del running.sources[killed]
            all_decide_again()
            flooded_at = time.time()
            fleet.send(flooded, itertools.islice(running.sources[flooded], FLOOD))
            fleet.wait_until(
                lambda: fleet.metric("demur_decisions_total")[flooded] > BACKLOG + FLOOD, "it is worked off"
            )
            all_decide_again()
            deleted_at = time.time()
            fleet.delete_input(killed)
            fleet.wait_until(lambda: fleet.metric("demur_stream_up")[killed] == 0, "the stream is down")
            swapped_at = time.time()
            fleet.save(swapped, normal)
            fleet.wait_until(lambda: fleet.metric("demur_stream_reloads_total")[swapped], "it takes over")
            took_over_at = time.time()
            all_decide_again()
            broker.kill()
            time.sleep(OUTAGE)
            broker.start()
            back_at = time.time()
            all_decide_again()
            recovered_at = time.time()
        fleet.wait_until(lambda: not any(map(fleet.metric("demur_consumer_lag").get, survivors)), "no lag")
        time.sleep(SETTLE)
        peak, alerting = running.peak_megabytes(), fleet.metric("demur_drift_active")[swapped]
        fleet.stop()
        events, lost, repeated = np.sum([fleet.audit(name) for name in survivors], axis=0).tolist()
        figures = {
            f"Events in the {len(survivors)} streams that kept their topic": events,
            "Without a decision": Figure(lost, at_most=0),
            "Decided twice, at least once": repeated,
            "HTTP requests": len(answers),
            "Not answered with a decision": Figure(sum(status != 200 for _, status in answers), at_most=0),
            f"Longest wait of a bystander's event beside a burst of {FLOOD:,}, s": max(
                running.delays(bystander, flooded_at, deleted_at)
            ),
            "The same while a topic is deleted, s": max(running.delays(bystander, deleted_at, swapped_at)),
            "From the new reference's file to its takeover, s": took_over_at - swapped_at,
            "Longest wait of that stream's events meanwhile, s": max(
                running.delays(swapped, swapped_at, took_over_at)
            ),
            "Its drift alert at the end": "on" if alerting else "off",
            "From the broker's return until every stream has caught up, s": recovered_at - back_at,
            "Peak memory, MB": Figure(peak, at_most=MEGABYTES.get(count)),
        }
    return [{"Figure": name, "Measured": value} for name, value in figures.items()]
