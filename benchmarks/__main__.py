"""Each command prints Markdown tables and saves them under build/benchmarks. A missed target is bold."""

from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from cyclopts import App, Parameter

from benchmarks.datasets import REAL_STREAMS
from benchmarks.detection import calm, comparisons, drifts, rivals
from benchmarks.detection.broken import flight_rows, planted_rows
from benchmarks.detection.dependent import dependent_rows
from benchmarks.detection.real import STREAMS, real_streams
from benchmarks.detection.topic_change import topic_rows
from benchmarks.figures import publish
from benchmarks.gate.paging import paging_tables
from benchmarks.gate.reviewing import review_rows
from benchmarks.gate.savings import publish_savings
from benchmarks.pages import write_pages
from benchmarks.scenarios import DRIFTS
from benchmarks.speed import interfaces, library, sidecar
from benchmarks.speed import real as on_real
from benchmarks.speed.formats import format_rows
from benchmarks.speed.inputs import input_rows
from benchmarks.speed.replicas import replica_rows
from tests.support.broker import ApacheKafka

app = App(name="python -m benchmarks", help=__doc__, default_parameter=Parameter(negative=()))


@app.command
def delay(*names: str, seeds: int = 20):
    """Events from a drift's onset to its alert, and the feature blamed."""
    publish("delay", drifts.delays(seeds, names or DRIFTS))


@app.command
def cost(*names: str, seeds: int = 5):
    """Worst-case cost against the policy that knows the true density ratio."""
    publish("cost", drifts.costs(seeds, names or DRIFTS))


@app.command
def recovery(*names: str, seeds: int = 5):
    """One alert per drift, and calm soon after it."""
    publish("recovery", drifts.recoveries(seeds, names or [*DRIFTS, "ramp"]))


@app.command
def quiet(*names: str, seeds: int = 5, events: int = 200_000):
    """False alerts and needless abstention."""
    publish("quiet", calm.false_alerts(seeds, events, names or calm.CALM))


@app.command
def dependent(*, seeds: int = 10, events: int = 100_000):
    """False alerts on sessions, slow wander, long memory and clustered volatility."""
    publish("dependent", dependent_rows(range(100, 100 + seeds), events))


@app.command
def daily(*, seeds: int = 3, days: float = 2):
    """Day-and-night traffic against a thin, shuffled sample of one week."""
    publish("daily", calm.days_and_nights(seeds, days))


@app.command
def real(data: Path, /, *names: str):
    """Real streams, from the folder DATA."""
    publish("real", real_streams(data, names or STREAMS))


@app.command
def broken(data: Path, /, *names: str):
    """How soon a fault planted in a real stream is named."""
    publish("broken", planted_rows(data, names or REAL_STREAMS))
    publish("flights", flight_rows())


@app.command
def compare(*, trials: int = 200):
    """Error rates of the offline two-sample test."""
    publish("compare-errors", comparisons.error_rates(trials))
    publish("compare-experiments", comparisons.experiments(trials))


@app.command
def peers(*names: str):
    """Delay and false alarms beside other tools. The first run installs them, and takes about an hour."""
    publish("peers", rivals.side_by_side(names or rivals.PEERS))


@app.command
def savings(data: Path, /, *names: str):
    """What the gate saves on real streams, beside a confidence cut and NannyML."""
    publish_savings(data, names)


@app.command
def paging(data: Path, /):
    """How much of the time a critical page is open on real streams, where the model suffers and where not."""
    shares, pages = paging_tables(data)
    publish("paging", shares)
    publish("pages", pages)


@app.command
def review(data: Path, /):
    """How abstention falls as reviewed rows join the reference."""
    publish("review", review_rows(data))


@app.command
def topics(*files: Path):
    """A change of topic in sentence embeddings. FILES are pairs of .npy matrices: the usual, then the new."""
    publish("topics", topic_rows(zip(files[::2], files[1::2], strict=True)))


@contextmanager
def _kafka():
    with TemporaryDirectory() as folder, ApacheKafka(folder) as broker:
        yield broker, Path(folder)


@app.command
def speed(*, rounds: int = 3):
    """Events per CPU second beside the fastest peers, in alternating rounds. Needs Java and Maven."""
    with _kafka() as (broker, folder):
        publish(
            "speed", chain(sidecar.kafka_rows(broker, folder, rounds), library.library_rows(folder, rounds))
        )


@app.command
def real_speed(data: Path, /, *names: str, rounds: int = 3):
    """Speed on the real streams: the library beside ADWIN, then `replay` and `run` beside Quix Streams."""
    publish("real-speed", on_real.library_rows(data, names, rounds))
    with _kafka() as (broker, folder):
        publish("real-commands", on_real.command_rows(broker, folder, data, names))


@app.command
def shapes():
    """The library and the file commands on inputs of other shapes and sizes."""
    publish("shapes", interfaces.shape_rows())
    publish("batches", interfaces.batch_rows())
    with TemporaryDirectory() as folder:
        publish("commands", interfaces.command_rows(Path(folder)))
    publish("size", interfaces.size_rows())


@app.command
def inputs():
    """Time and memory of `fit` and `replay` as input grows, and of refusing input past a limit."""
    with TemporaryDirectory() as folder:
        publish("inputs", chain(input_rows(Path(folder)), format_rows(Path(folder))))


@app.command
def modes():
    """The sidecar with each client, codec and kind of delivery."""
    with _kafka() as (broker, folder):
        publish("modes", sidecar.mode_rows(broker, folder))


@app.command
def latency():
    """Event to decision through Kafka at 1,000 events a second, and the sidecar at rest."""
    with _kafka() as (broker, folder):
        publish("latency", sidecar.latency_rows(broker, folder))


@app.command
def soak(*, events: int = 10_000_000):
    """The sidecar's speed and memory over a long run."""
    with _kafka() as (broker, folder):
        publish("soak", sidecar.soak_rows(broker, folder, events))


@app.command
def replicas():
    """CPU for each event with 1, 2 and 4 replicas on a keyed topic."""
    with _kafka() as (broker, folder):
        publish("replicas", replica_rows(broker, folder))


@app.command
def report():
    """Put the saved tables into docs/, and draw its plots."""
    write_pages()


@app.command(name="all")
def everything(data: Path, /):
    """Every benchmark but `topics` and those of `benchmarks.platform`, then the report."""
    for on_real_data in (real, broken, savings, paging, review, real_speed):
        on_real_data(data)
    detection = delay, cost, recovery, quiet, dependent, daily, compare, peers
    for section in (*detection, speed, shapes, inputs, modes, latency, soak, replicas, report):
        section()


app()
