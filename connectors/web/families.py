"""One family of demur's series."""

from collections.abc import Iterable

from prometheus_client import Metric

Series = Iterable[tuple[dict[str, str], float]]


def family(name: str, meaning: str, series: Series | float) -> Metric:
    """A counter if its name ends in `_total`, or else a gauge."""
    stem = name.removesuffix("_total")
    metric = Metric(f"demur_{stem}", meaning, "gauge" if stem == name else "counter")
    for labels, value in series if isinstance(series, Iterable) else [({}, series)]:
        metric.add_sample(f"demur_{name}", labels, float(value))
    return metric
