"""One HTTP port for decisions, metrics, probes and pages, served from a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address

from aiohttp import web

from connectors.pipeline import Pipeline
from connectors.web.routes import application
from connectors.web.views import PlatformView
from monitor.errors import InputError

DEFAULT_PORT = 9464
LOOPBACK = "127.0.0.1"
FINISH_WITHIN = 2.0
"""Seconds that open requests get at a stop."""


@contextmanager
def serve(
    source: Pipeline | Callable[[], PlatformView],
    host: str = LOOPBACK,
    port: int = DEFAULT_PORT,
    *,
    show_values: bool = False,
) -> Iterator[str]:
    """Serve in the background, and yield the address. Port 0 takes any free one."""
    view = source if callable(source) else partial(PlatformView.of, source)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        app = application(view, exposed=not ip_address(address).is_loopback, show_values=show_values)
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        thread = threading.Thread(target=_run, args=(loop, app, listener, stop), name="http", daemon=True)
        thread.start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        if ":" in host:
            return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=host == "::")
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot serve metrics on {host}, port {port}: {error}. Change --metrics-port or --metrics-host."
        ) from error


def _run(
    loop: asyncio.AbstractEventLoop, app: web.Application, listener: socket.socket, stop: asyncio.Event
) -> None:
    async def until_stopped() -> None:
        # Scrapes and probes would drown the log.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=FINISH_WITHIN)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await stop.wait()
        await runner.cleanup()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(until_stopped())
