"""The metrics of what surrounds the pipelines: failures, reloads and HTTP requests."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from connectors.web.frontend.messages import CODES, DURATION_BOUNDS, Requests
from connectors.web.views import PlatformView

_BOUNDS = [floatToGoString(bound) for bound in (*DURATION_BOUNDS, math.inf)]  # type: ignore[no-untyped-call]


class PlatformCollector(Collector):
    """Has series for every configured stream, also one whose reference never loaded."""

    def __init__(self, platform: PlatformView, requests: Mapping[str, Requests]) -> None:
        self._platform, self._requests = platform, requests

    def collect(self) -> Iterator[Metric]:
        platform = self._platform
        yield GaugeMetricFamily(
            "demur_config_reload_successful",
            "0 while the latest configuration file is refused.",
            platform.refusal is None,
        )
        yield from _streams(platform)
        yield from _http({name: self._requests.get(name) or Requests() for name in platform.streams})


def _streams(platform: PlatformView) -> list[Metric]:
    label = ["stream"]
    up = GaugeMetricFamily("demur_stream_up", "0 while it has failed or cannot reach Kafka.", labels=label)
    failures = CounterMetricFamily("demur_stream_failures", "Times that it has failed.", labels=label)
    reloaded = GaugeMetricFamily(
        "demur_stream_reload_successful", "0 while its latest reference or options are refused.", labels=label
    )
    reloads = CounterMetricFamily("demur_stream_reloads", "Changes that have taken effect.", labels=label)
    for name, stream in platform.streams.items():
        up.add_metric([name], stream.problem is None)
        failures.add_metric([name], stream.failures)
        reloaded.add_metric([name], stream.refusal is None)
        reloads.add_metric([name], stream.reloads)
    return [up, failures, reloaded, reloads]


def _http(tallies: Mapping[str, Requests]) -> list[Metric]:
    decisions = CounterMetricFamily(
        "demur_http_decisions", "Events decided over HTTP.", labels=["stream", "decision"]
    )
    requests = CounterMetricFamily("demur_http_requests", "Requests to decide.", labels=["stream", "code"])
    durations = HistogramMetricFamily(
        "demur_http_request_duration_seconds", "From a request's headers to its answer.", labels=["stream"]
    )
    for name, tally in tallies.items():
        decisions.add_metric([name, "accept"], tally.accepted)
        decisions.add_metric([name, "abstain"], tally.abstained)
        for code in CODES:
            requests.add_metric([name, str(code)], tally.codes[code])
        buckets = list(zip(_BOUNDS, accumulate(tally.durations), strict=True))
        durations.add_metric([name], buckets, tally.seconds)
    return [decisions, requests, durations]
