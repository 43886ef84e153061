"""The real sidecar loop on the embedded broker, through three incidents."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from confluent_kafka import Producer
from rich.console import Console
from rich.live import Live

from connectors.demo.display import Display
from connectors.demo.payments import INCIDENTS, REFERENCE_ROWS, reference_table
from connectors.demo.producer import TICK, Act, Traffic
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.embedded import embedded_broker
from connectors.kafka.sidecar import processor
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.sidecar import run_sidecar
from connectors.pipeline import Pipeline
from connectors.web.server import serve
from monitor import Monitor, Reference

TOPIC = "payments"
JOB = Job(input_topic=TOPIC, output_topic=f"{TOPIC}.decisions", group="demo")
PROPERTIES = ("api_version=2.3", "session.timeout.ms=3000")
"""kafka-python cannot work out the embedded broker's version, and a join there takes a session timeout."""
ACTS = (Act(5000), *(act for incident in INCIDENTS for act in (Act(4000, incident), Act(5000))))


def play(console: Console, rate: int, port: int) -> None:
    # The display tells of alerts already.
    logging.getLogger(processor.__name__).setLevel(logging.ERROR)
    pipeline = Pipeline(Monitor(Reference.fit(reference_table())), TOPIC)
    total = sum(act.events for act in ACTS)
    with serve(pipeline, port=port) as url, embedded_broker() as broker:
        console.print(
            f"The reference is {REFERENCE_ROWS:,} normal payments. "
            f"{total:,} more now pass through Kafka, in about {total / rate:.0f} s.\n"
            f"Status page  {url}/\nMetrics      {url}/metrics\n"
        )
        with (
            _sidecar(broker, pipeline) as wait,
            closing(Traffic(broker, TOPIC, rate)) as traffic,
            Live(console=console, auto_refresh=False) as live,
        ):
            display = Display(live)
            display.show(pipeline.snapshot)
            wait(0)
            for act in ACTS:
                display.begin(act, traffic.sent)
                for _ in traffic.perform(act):
                    display.show(pipeline.snapshot)
                # The checkpoint must not run ahead of the sidecar on a slow machine.
                wait(traffic.sent)
                display.show(pipeline.snapshot)
    snapshot = pipeline.snapshot
    console.print(
        f"\n{len(INCIDENTS)} incidents, {snapshot.alerts_fired} drift alerts. "
        f"Abstained on {snapshot.abstained:,} of {snapshot.decided:,} events.\n"
        "Try your own data: demur replay TABLE --split 0.3 --report report.html"
    )


@contextmanager
def _sidecar(broker: str, pipeline: Pipeline) -> Iterator[Callable[[int], None]]:
    """Run the loop in a thread. Yield a way to wait until it has decided so many events."""
    creator = Producer({"bootstrap.servers": broker, "log_level": 3})
    for topic in (JOB.input_topic, JOB.output_topic):
        creator.list_topics(topic, TIMEOUT)
    creator.close()
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        connection = Connection(bootstrap_servers=broker, kafka_property=PROPERTIES)
        loop = thread.submit(run_sidecar, connection, JOB, pipeline, stop)

        def wait(events: int) -> None:
            while not (pipeline.vitals.ready and pipeline.snapshot.decided >= events):
                if loop.done():
                    loop.result()  # It ends early only by raising.
                time.sleep(TICK)

        try:
            yield wait
        finally:
            stop.set()
        loop.result()
