"""The paths of the port."""

from http import HTTPStatus
from ipaddress import ip_address

from aiohttp import hdrs, web

from connectors.web.frontend.backend import Backend
from connectors.web.frontend.decide import MOST_BYTES, DecideEndpoint, refusal
from connectors.web.frontend.messages import Query


def application(backend: Backend, *, exposed: bool) -> web.Application:
    routes = _Routes(backend, exposed)
    app = web.Application(client_max_size=MOST_BYTES)
    app.add_routes(
        [
            web.post("/decide", routes.decide),
            web.post("/streams/{name:[^/]+}/decide", routes.decide),
            web.get("/{page:|metrics|healthz|readyz|warmz}", routes.pass_on),
            web.get("/streams/{name:[^/]+}", _add_slash),
            web.get("/streams/{name:[^/]+}/{page:|metrics|readyz}", routes.pass_on),
        ]
    )
    app.on_response_prepare.append(_add_headers)
    return app


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})


async def _add_slash(request: web.Request) -> web.Response:
    raise web.HTTPPermanentRedirect(f"./{request.rel_url.raw_name}/")


class _Routes:
    def __init__(self, backend: Backend, exposed: bool) -> None:
        self._backend, self._endpoint = backend, DecideEndpoint(exposed=exposed)

    async def decide(self, request: web.Request) -> web.Response:
        policies, name = self._backend.policies, request.match_info.get("name")
        if name is None and len(policies.deciders) == 1:
            (name,) = policies.deciders
        if name is None:
            return refusal(HTTPStatus.NOT_FOUND, "There are several streams. Use /streams/NAME/decide.")
        if name not in policies.deciders:
            return refusal(HTTPStatus.NOT_FOUND, "There is no such stream. The page at / lists them.")
        return await self._endpoint.answer(request, policies, name)

    async def pass_on(self, request: web.Request) -> web.Response:
        page, name = request.match_info["page"], request.match_info.get("name")
        requests = self._endpoint.requests if page == "metrics" else {}
        reply = await self._backend.ask(Query(page, name, _is_local(request), requests))
        return web.Response(
            status=reply.status, body=reply.body, headers={"Content-Type": reply.content_type}
        )


def _is_local(request: web.Request) -> bool:
    # A proxy on loopback relays anyone.
    is_relayed = hdrs.FORWARDED in request.headers or hdrs.X_FORWARDED_FOR in request.headers
    return request.remote is not None and ip_address(request.remote).is_loopback and not is_relayed
