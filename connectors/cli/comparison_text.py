"""A comparison as a person reads it."""

from collections.abc import Iterator

from connectors.cli.terminal import printable
from connectors.flags import as_flags
from monitor.comparison import Comparison
from monitor.comparison.accuracy import Bounds

SHOWN_FEATURES = 10
SMALLEST_SHOWN = 1e-12
"""Far out in the tail, a p-value's digits mean nothing."""


def describe(result: Comparison) -> Iterator[str]:
    yield _verdict(result)
    yield ""
    yield f"rows        {result.rows[0]:,} and {result.rows[1]:,}"
    yield f"p-value     {_p(result.p_value)} ({result.classifier}, alpha {result.alpha:g})"
    textbook = f"p {_p(result.accuracy_p_value)}, power {result.power:.2f}"
    yield f"accuracy    {result.accuracy:.3f} held out ({textbook})"
    bound = min(result.magnitude, 0.999)
    yield f"magnitude   at least {bound:.1%} of rows differ; about {result.distance:.1%} seen"
    if result.t_test_p_value is not None:
        yield f"t-test      p {_p(result.t_test_p_value)} for equal means"
    if result.bounds:
        yield from _bounds(result.bounds)
    yield ""
    yield from _features(result)
    for note in result.notes:
        yield f"note: {printable(as_flags(note))}"


def _verdict(result: Comparison) -> str:
    if result.drift:
        more = len(result.features) - SHOWN_FEATURES
        names = printable(", ".join(result.features[:SHOWN_FEATURES]))
        return f"Drift: the tables differ in {names}{f' and {more} more' if more > 0 else ''}."
    if result.p_value <= result.alpha:
        return "No drift: the tables differ, but by less than the tolerance."
    return "No drift: the classifier cannot tell the tables apart."


def _bounds(bounds: Bounds) -> Iterator[str]:
    def remark(vacuous: bool) -> str:
        return " (vacuous with these rows)" if vacuous else ""

    interval = f"{_p(bounds.p_value_at_least)} to {_p(bounds.p_value_at_most)}{remark(bounds.vacuous)}"
    ceiling = f"{_p(bounds.loss_p_value_at_most)} at most{remark(bounds.loss_vacuous)}"
    yield f"bounds      on the accuracy's p, from the training rows, with {bounds.confidence:.0%} confidence"
    yield f"            by accuracy {bounds.training_accuracy:.3f}: {interval}"
    yield f"            by logistic loss {bounds.training_loss:.3f} bits: {ceiling}"


def _features(result: Comparison) -> Iterator[str]:
    shown = sorted(result.by_feature, key=lambda feature: feature.name not in result.features)[
        :SHOWN_FEATURES
    ]
    names = [printable(feature.name) for feature in shown]
    width = max(map(len, ["feature", *names]))
    yield f"{'feature':{width}}  importance  distance  histogram p  t-test p"
    for name, feature in zip(names, shown, strict=True):
        t_test = "-" if feature.t_test_p_value is None else _p(feature.t_test_p_value)
        yield (
            f"{name:{width}}  {feature.importance:10.3f}  {feature.distance:8.1%}  "
            f"{_p(feature.distance_p_value):>11}  {t_test:>8}"
        )


def _p(value: float) -> str:
    return f"<{SMALLEST_SHOWN:g}" if value < SMALLEST_SHOWN else f"{value:.2g}"
