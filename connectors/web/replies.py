"""What the main process answers for a page, for metrics or for a probe."""

from collections.abc import Callable
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from connectors.web.frontend.messages import Query, Reply
from connectors.web.metrics import registry_of
from connectors.web.overview import overview_page
from connectors.web.page import status_page
from connectors.web.platform_metrics import PlatformCollector
from connectors.web.views import PlatformView, StreamView

PROBES = "healthz", "readyz", "warmz"


class Replies:
    """Answers queries from the streams as they are at that moment. Safe on any thread."""

    def __init__(self, view: Callable[[], PlatformView], *, show_values: bool) -> None:
        self._view, self._show_values = view, show_values

    def to(self, query: Query) -> Reply:
        platform = self._view()
        if query.stream is None:
            return self._of_platform(query, platform)
        if query.stream not in platform.streams:
            return Reply(HTTPStatus.NOT_FOUND, b"no such stream; / lists them\n")
        return self._of_stream(query, platform.streams[query.stream])

    def _of_platform(self, query: Query, platform: PlatformView) -> Reply:
        if query.page in PROBES:
            if not platform.alive:
                return Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"the loop is stuck\n")
            return _readiness({"healthz": True, "readyz": platform.ready, "warmz": platform.warm}[query.page])
        if query.page == "metrics":
            registry = registry_of(*platform.pipelines, show_values=self._show_values)
            registry.register(PlatformCollector(platform, query.requests))
            return _scrape(registry)
        if len(platform.streams) == len(platform.pipelines) == 1:
            return self._of_stream(query, *platform.streams.values())
        return _html(overview_page(platform, show_values=self._show_values or query.is_local))

    def _of_stream(self, query: Query, stream: StreamView) -> Reply:
        if query.page in PROBES:
            return _readiness(stream.ready)
        if stream.pipeline is None:
            return Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"its reference has not loaded; see the log\n")
        if query.page == "metrics":
            return _scrape(registry_of(stream.pipeline, show_values=self._show_values))
        return _html(status_page(stream.pipeline, show_values=self._show_values or query.is_local))


def _scrape(registry: CollectorRegistry) -> Reply:
    return Reply(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)


def _html(page: str) -> Reply:
    return Reply(HTTPStatus.OK, page.encode(errors="replace"), "text/html; charset=utf-8")


def _readiness(ready: bool) -> Reply:
    if not ready:
        return Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"waiting for partitions, or warming up\n")
    return Reply(HTTPStatus.OK, b"ok\n")
