"""The frontend from its start to its end.

It reads the first policies, listens, and sends the port's number or the reason why it cannot. It ends when
its standard input does, which is also how it learns that the main process was killed.
"""

import asyncio
import gc
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from ipaddress import ip_address
from typing import IO, Any

from aiohttp import web

from connectors.web.frontend.backend import Backend, LogRelay
from connectors.web.frontend.messages import FINISH_WITHIN, read
from connectors.web.frontend.routes import application

SWITCH_AFTER = 0.0002
"""Seconds that the thread of a large body keeps the interpreter. A small one waits so long several times."""


def serve(host: str, port: int, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    sys.setswitchinterval(SWITCH_AFTER)
    # Full collections would otherwise walk the libraries too, and stall requests while they do.
    gc.freeze()
    backend = Backend(outgoing)
    logging.basicConfig(handlers=[LogRelay(backend)])
    logging.captureWarnings(True)
    messages = read(incoming)
    if (first := next(messages, None)) is None:
        return
    backend.update(first)
    try:
        listener = _listen(host, port)
    except (OSError, OverflowError) as error:
        backend.send(str(error))
    else:
        asyncio.run(_serve(listener, backend, messages))


def _listen(host: str, port: int) -> socket.socket:
    if ":" in host:
        return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=host == "::")
    return socket.create_server((host, port))


async def _serve(listener: socket.socket, backend: Backend, messages: Iterator[Any]) -> None:
    address, port = listener.getsockname()[:2]
    backend.send(port)
    threading.Thread(target=backend.follow, args=(messages, asyncio.get_running_loop()), daemon=True).start()
    app = application(backend, exposed=not ip_address(address).is_loopback)
    # Scrapes and probes would drown the log. A request whose caller has left is given up.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=FINISH_WITHIN, handler_cancellation=True)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    await backend.gone.wait()
    await runner.cleanup()
