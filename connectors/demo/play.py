"""The real sidecar loop on the embedded broker, through a harmless incident and a harmful one."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
from confluent_kafka import Producer
from rich.console import Console
from rich.live import Live

from connectors.demo.display import Display
from connectors.demo.fraud_model import MANUAL_CHECK, model_reference
from connectors.demo.payments import INCIDENTS, REFERENCE_ROWS
from connectors.demo.producer import ID_FIELD, TICK, Act, Traffic
from connectors.demo.savings import Bill, DecisionReader
from connectors.kafka.clients.connection import TIMEOUT, Connection
from connectors.kafka.clients.embedded import embedded_broker
from connectors.kafka.sidecar import processor
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.sidecar import run_sidecar
from connectors.pipeline import Pipeline
from connectors.web.server import serve
from monitor import Monitor

TOPIC = "payments"
JOB = Job(input_topic=TOPIC, output_topic=f"{TOPIC}.decisions", group="demo", id_field=ID_FIELD)
PROPERTIES = ("api_version=2.3", "session.timeout.ms=3000")
"""kafka-python cannot work out the embedded broker's version, and a join there takes a session timeout."""
CENTS, NEW_COUNTRY, _ = INCIDENTS
ACTS = (Act(4000), Act(4000, NEW_COUNTRY), Act(3000), Act(4000, CENTS), Act(3000))


def play(console: Console, rate: int, port: int) -> None:
    # The display tells of alerts already.
    logging.getLogger(processor.__name__).setLevel(logging.ERROR)
    reference = model_reference()
    mean_cost = reference.model.mean_cost or 1.0
    pipeline = Pipeline(Monitor(reference, abstain_cost=MANUAL_CHECK / mean_cost), TOPIC)
    whole = Bill()
    total = sum(act.events for act in ACTS)
    with serve(pipeline, port=port) as url, embedded_broker() as broker:
        console.print(
            f"On {REFERENCE_ROWS:,} normal payments, a fraud model's mistakes cost €{mean_cost:.2f} each on "
            f"average. A manual check costs €{MANUAL_CHECK:.2f}.\n"
            f"{total:,} more now pass through Kafka, in about {total / rate:.0f} s.\n"
            f"Status page  {url}/\nMetrics      {url}/metrics\n"
        )
        with (
            _sidecar(broker, pipeline) as wait,
            closing(Traffic(broker, TOPIC, rate)) as traffic,
            closing(DecisionReader(broker, JOB.output_topic)) as decisions,
            Live(console=console, auto_refresh=False) as live,
        ):
            display = Display(live)
            display.show(pipeline.snapshot)
            wait(0)
            for act in ACTS:
                display.begin(act, traffic.sent)
                first, losses = traffic.sent, []
                for tick in traffic.perform(act):
                    losses.append(tick)
                    display.show(pipeline.snapshot)
                # The log must not run ahead of the sidecar on a slow machine.
                wait(traffic.sent)
                display.show(pipeline.snapshot)
                whole += (bill := decisions.bill(first, np.concatenate(losses)))
                display.end(bill, traffic.sent)
    console.print(
        f"\nIn all, {whole}\nTry your own data: demur replay TABLE --split 0.3 --report report.html"
    )


@contextmanager
def _sidecar(broker: str, pipeline: Pipeline) -> Iterator[Callable[[int], None]]:
    """Run the loop in a thread. Yield a way to wait until it has decided so many events."""
    creator = Producer({"bootstrap.servers": broker, "log_level": 3})
    for topic in (JOB.input_topic, JOB.output_topic):
        creator.list_topics(topic, TIMEOUT)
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
