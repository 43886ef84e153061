"""The pieces of PromQL that the dashboard's panels share."""


def series(name: str, *matchers: str) -> str:
    selector = ", ".join(('stream="$stream"', *matchers))
    return f"demur_{name}{{{selector}}}"


def worst(name: str, by: str = "") -> str:
    """Over replicas."""
    return f"max by ({by}) ({series(name)})"


def rate(name: str, *matchers: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({series(name, *matchers)}[$__rate_interval]))"


def leading(name: str, by: str = "feature") -> str:
    """The eight highest over the whole time range, so that lines do not come and go."""
    peaks = f"max by ({by}) (max_over_time({series(name)}[$__range] @ end()))"
    return f"{worst(name, by)} and topk(8, {peaks})"


def latency(quantile: float) -> str:
    return f"histogram_quantile({quantile}, {rate('decision_latency_seconds_bucket', by='le')})"


def performance(figure: str, source: str, band: str = "value") -> str:
    """The mean replica's."""
    matchers = f'figure=~"{figure}"', f'source="{source}"', f'band=~"{band}"'
    return f"avg by (figure, band) ({series('model_performance', *matchers)})"
