"""`python -m connectors.web.frontend HOST PORT`, as `connectors.web.server` starts it.

It reads the first policies, listens, and sends the port's number or the reason why it cannot. It ends when
its standard input does, which is also how it learns that the main process was killed.
"""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any

from aiohttp import web

from connectors.web.frontend.backend import Backend, LogRelay
from connectors.web.frontend.messages import FINISH_WITHIN, read
from connectors.web.frontend.routes import application

SWITCH_AFTER = 0.0002
"""Seconds that the thread of a large body keeps the interpreter. A small one waits so long several times."""


def main(host: str, port: str) -> None:
    # A service manager signals every process, but the port is to answer until the streams have committed.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    sys.setswitchinterval(SWITCH_AFTER)
    # Full collections would otherwise walk the libraries too, and stall requests while they do.
    gc.freeze()
    backend = Backend(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's print must not pass for a message.
    logging.basicConfig(handlers=[LogRelay(backend)])
    logging.captureWarnings(True)
    messages = read(sys.stdin.buffer)
    if (first := next(messages, None)) is None:
        return
    backend.receive(first)
    try:
        listener = _listen(host, int(port))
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
    loop = asyncio.get_running_loop()

    def relay() -> None:
        try:
            for message in messages:
                loop.call_soon_threadsafe(backend.receive, message)
        finally:
            loop.call_soon_threadsafe(backend.close)

    threading.Thread(target=relay, daemon=True).start()
    app = application(backend, exposed=not ip_address(address).is_loopback)
    # Scrapes and probes would drown the log.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=FINISH_WITHIN)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    await backend.gone.wait()
    await runner.cleanup()


if __name__ == "__main__":
    main(*sys.argv[1:])
