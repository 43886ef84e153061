"""Many streams in one process, on Apache Kafka. Needs Java and Maven, and Linux for the peak memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cyclopts import App

from benchmarks.figures import publish
from benchmarks.platform.streams import failure_rows, size_rows
from tests.support.broker import ApacheKafka

app = App(name="python -m benchmarks.platform", help=__doc__)


@app.command
def size(*streams: int, seconds: float = 20, model: bool = False, client: str = "confluent"):
    """Memory, CPU and latency with so many streams, at 500 requests a second.

    With `model`, the references and the events have the model's columns.
    """
    with TemporaryDirectory() as folder, ApacheKafka(folder) as broker:
        rows = size_rows(broker, Path(folder), streams or (1, 8, 32), seconds, model=model, client=client)
        name = "platform-size-model" if model else "platform-size"
        publish(name if client == "confluent" else f"{name}-{client}", rows)


@app.command
def failures(*, streams: int = 32):
    """A deleted topic, a new reference and a killed broker, under load."""
    with TemporaryDirectory() as folder, ApacheKafka(folder) as broker:
        publish("platform-failures", failure_rows(broker, Path(folder), streams))


if __name__ == "__main__":
    app()
