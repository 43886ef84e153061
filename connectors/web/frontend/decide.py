"""POST /decide: who may ask, how much, and the count of what was answered."""

import asyncio
import hmac
import time
from bisect import bisect_left
from collections import defaultdict
from http import HTTPStatus

from aiohttp import hdrs, web

from connectors.web.decider import TooMany
from connectors.web.frontend.batching import Batcher
from connectors.web.frontend.messages import DURATION_BOUNDS, Requests
from connectors.web.frontend.policies import Policies
from monitor.errors import InputError
from monitor.limits import MAX_MESSAGE_BYTES

MOST_BYTES = MAX_MESSAGE_BYTES
BODY_WAIT = 10.0
"""Seconds. A client that never finishes its request must not keep its buffer."""


def refusal(status: HTTPStatus, why: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": why}, status=status, headers=headers)


class DecideEndpoint:
    """Answers POST /decide for every stream."""

    def __init__(self, *, exposed: bool) -> None:
        """`exposed` is whether the port listens beyond loopback."""
        self._exposed, self._batcher = exposed, Batcher()
        self.requests: defaultdict[str, Requests] = defaultdict(Requests)

    async def answer(self, request: web.Request, policies: Policies, name: str) -> web.Response:
        began, tally = time.perf_counter(), self.requests[name]
        response = self._unauthorised(request, policies.token)
        if response is None:
            response = await self._decide(request, policies, name)
        seconds = time.perf_counter() - began
        tally.codes[response.status] += 1
        tally.durations[bisect_left(DURATION_BOUNDS, seconds)] += 1
        tally.seconds += seconds
        return response

    def _unauthorised(self, request: web.Request, token: str | None) -> web.Response | None:
        if token is None:
            # By the port and not by the caller, since a mesh's proxy makes every caller look local.
            why = "This port listens beyond loopback, so set DEMUR_DECIDE_TOKEN or --decide-token-file."
            return refusal(HTTPStatus.FORBIDDEN, why) if self._exposed else None
        scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        if scheme.lower() == "bearer" and given.isascii() and hmac.compare_digest(given.strip(), token):
            return None
        why = "Send the header 'Authorization: Bearer TOKEN', with this server's token."
        return refusal(HTTPStatus.UNAUTHORIZED, why, {"WWW-Authenticate": "Bearer"})

    async def _decide(self, request: web.Request, policies: Policies, name: str) -> web.Response:
        if (decider := policies.deciders[name]) is None:
            why = f"Stream {name} is not warm yet."
            return refusal(HTTPStatus.SERVICE_UNAVAILABLE, why, {"Retry-After": "1"})
        try:
            answer = await self._batcher.answer(decider, await _read(request))
        except web.HTTPRequestEntityTooLarge:
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A body may have {MOST_BYTES:,} bytes.")
        except TooMany as error:
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, str(error))
        except TimeoutError:
            return refusal(HTTPStatus.REQUEST_TIMEOUT, f"The body did not arrive within {BODY_WAIT:.0f} s.")
        except (web.RequestPayloadError, ConnectionError):
            return refusal(
                HTTPStatus.BAD_REQUEST, "The body is cut short, or not encoded as its headers say."
            )
        except InputError as error:
            return refusal(HTTPStatus.BAD_REQUEST, str(error))
        self.requests[name].accepted += answer.accepted
        self.requests[name].abstained += answer.abstained
        return web.Response(body=answer.body, content_type="application/json")


async def _read(request: web.Request) -> bytes:
    if (stated := request.content_length or 0) > MOST_BYTES:
        raise web.HTTPRequestEntityTooLarge(MOST_BYTES, stated)
    async with asyncio.timeout(BODY_WAIT):
        return await request.read()
