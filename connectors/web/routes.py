"""What each path of the port answers."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import ip_address

from aiohttp import hdrs, web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector

from connectors.pipeline import Pipeline
from connectors.web.decide import MOST_BYTES, DecideEndpoint, refusal
from connectors.web.metrics import registry_of
from connectors.web.overview import overview_page
from connectors.web.page import status_page
from connectors.web.platform_metrics import PlatformCollector
from connectors.web.precedence import Precedence
from connectors.web.views import PlatformView, StreamView


def application(view: Callable[[], PlatformView], *, exposed: bool, show_values: bool) -> web.Application:
    routes = _Routes(view, exposed, show_values)
    app = web.Application(client_max_size=MOST_BYTES)
    app.add_routes(
        [
            web.post("/decide", routes.decide),
            web.post("/streams/{name:[^/]+}/decide", routes.decide),
            web.get("/", routes.home),
            web.get("/metrics", routes.metrics),
            web.get("/{probe:healthz|readyz|warmz}", routes.probe),
            web.get("/streams/{name:[^/]+}", routes.add_slash),
            web.get("/streams/{name:[^/]+}/", routes.stream_page),
            web.get("/streams/{name:[^/]+}/metrics", routes.stream_metrics),
            web.get("/streams/{name:[^/]+}/readyz", routes.stream_probe),
        ]
    )
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})


class _Routes:
    """Pages and scrapes are rendered on other threads, so that decisions do not wait for them."""

    def __init__(self, view: Callable[[], PlatformView], exposed: bool, show_values: bool) -> None:
        self._view, self._show_values = view, show_values
        self._endpoint = DecideEndpoint(exposed=exposed)
        self._registry = registry_of(
            lambda: view().precedence.giving_way(view().pipelines), show_values=show_values
        )
        self._registry.register(PlatformCollector(view, self._endpoint.requests))

    async def decide(self, request: web.Request) -> web.Response:
        platform, name = self._view(), request.match_info.get("name")
        if name is None and len(platform.streams) == 1:
            (name,) = platform.streams
        if name is None:
            return refusal(HTTPStatus.NOT_FOUND, "There are several streams. Use /streams/NAME/decide.")
        if name not in platform.streams:
            return refusal(HTTPStatus.NOT_FOUND, "There is no such stream. The page at / lists them.")
        return await self._endpoint.answer(request, platform, name)

    async def home(self, request: web.Request) -> web.Response:
        platform, shown = self._view(), self._shows_values(request)
        if len(platform.streams) == len(platform.pipelines) == 1:
            return _html(await asyncio.to_thread(status_page, platform.pipelines[0], show_values=shown))
        return _html(await asyncio.to_thread(overview_page, platform, show_values=shown))

    async def metrics(self, _: web.Request) -> web.Response:
        return await self._scrape(self._registry)

    async def probe(self, request: web.Request) -> web.Response:
        platform = self._view()
        if not platform.alive:
            raise web.HTTPServiceUnavailable(text="the loop is stuck\n")
        answers = {"healthz": True, "readyz": platform.ready, "warmz": platform.warm}
        return _readiness(answers[request.match_info["probe"]])

    async def add_slash(self, request: web.Request) -> web.Response:
        self._stream(request)
        raise web.HTTPPermanentRedirect(f"./{request.rel_url.raw_name}/")

    async def stream_page(self, request: web.Request) -> web.Response:
        pipeline, shown = self._pipeline(request), self._shows_values(request)
        return _html(await asyncio.to_thread(status_page, pipeline, show_values=shown))

    async def stream_metrics(self, request: web.Request) -> web.Response:
        return await self._scrape(registry_of(self._pipeline(request), show_values=self._show_values))

    async def stream_probe(self, request: web.Request) -> web.Response:
        return _readiness(self._stream(request).ready)

    async def _scrape(self, registry: CollectorRegistry) -> web.Response:
        body = await asyncio.to_thread(generate_latest, _GivingWay(registry, self._view().precedence))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _stream(self, request: web.Request) -> StreamView:
        if (stream := self._view().streams.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound(text="no such stream; / lists them\n")
        return stream

    def _pipeline(self, request: web.Request) -> Pipeline:
        if (pipeline := self._stream(request).pipeline) is None:
            raise web.HTTPServiceUnavailable(text="its reference has not loaded; see the log\n")
        return pipeline

    def _shows_values(self, request: web.Request) -> bool:
        # A proxy on loopback relays anyone.
        is_relayed = hdrs.FORWARDED in request.headers or hdrs.X_FORWARDED_FOR in request.headers
        is_local = request.remote is not None and ip_address(request.remote).is_loopback
        return self._show_values or (is_local and not is_relayed)


def _html(page: str) -> web.Response:
    return web.Response(body=page.encode(errors="replace"), content_type="text/html", charset="utf-8")


@dataclass(frozen=True)
class _GivingWay(Collector):
    """Lets requests in between samples. Writing them all takes about 5 ms for each stream."""

    registry: CollectorRegistry
    precedence: Precedence

    def collect(self) -> Iterator[Metric]:
        for metric in self.registry.collect():
            metric.samples = self.precedence.giving_way(metric.samples)  # type: ignore[assignment]
            yield metric


def _readiness(ready: bool) -> web.Response:
    if not ready:
        raise web.HTTPServiceUnavailable(text="waiting for partitions, or warming up\n")
    return web.Response(text="ok\n")
