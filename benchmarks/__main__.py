"""Each command prints Markdown tables and saves them under build/benchmarks. A missed target is bold."""

from pathlib import Path

from cyclopts import App, Parameter
from threadpoolctl import threadpool_limits

from benchmarks import calm, comparisons, drifts
from benchmarks.figures import publish
from benchmarks.real import STREAMS, real_streams
from benchmarks.scenarios import DRIFTS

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
def daily(*, seeds: int = 3, days: float = 2):
    """Day-and-night traffic against a thin, shuffled sample of one week."""
    publish("daily", calm.days_and_nights(seeds, days))


@app.command
def real(data: Path, /, *names: str):
    """Real streams, from the folder DATA."""
    publish("real", real_streams(data, names or STREAMS))


@app.command
def compare(*, trials: int = 200):
    """Error rates of the offline two-sample test."""
    publish("compare-errors", comparisons.error_rates(trials))
    publish("compare-experiments", comparisons.experiments(trials))


with threadpool_limits(1):
    app()
