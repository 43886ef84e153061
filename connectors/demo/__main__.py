"""The Compose stack's traffic: python -m connectors.demo reference FILE | produce HOST:PORT TOPIC"""

import itertools
from pathlib import Path

from cyclopts import App

from connectors import reference_file
from connectors.demo.fraud_model import model_reference
from connectors.demo.payments import INCIDENTS
from connectors.demo.producer import Act, Traffic

RATE = 200
MINUTE = 60 * RATE

app = App(name="python -m connectors.demo")


@app.command
def reference(path: Path) -> None:
    """Write the reference of the generated payments."""
    reference_file.save(model_reference(), path)


@app.command
def produce(servers: str, topic: str) -> None:
    """Produce for ever. Each incident lasts long enough to page, and each calm to resolve the page."""
    cycle = [act for incident in INCIDENTS for act in (Act(13 * MINUTE, incident), Act(22 * MINUTE))]
    traffic = Traffic(servers, topic, RATE)
    for act in itertools.chain([Act(2 * MINUTE)], itertools.cycle(cycle)):
        print(act.description, flush=True)
        for _ in traffic.perform(act):
            pass


if __name__ == "__main__":
    app()
