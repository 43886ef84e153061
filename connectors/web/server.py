"""One HTTP port for metrics, probes and the status page."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from connectors.pipeline import Pipeline
from connectors.web.metrics import registry_of
from connectors.web.page import render
from monitor.errors import InputError

DEFAULT_PORT = 9464
LOOPBACK = "127.0.0.1"
PLAIN = "text/plain; charset=utf-8"


@contextmanager
def serve(pipeline: Pipeline, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> Iterator[str]:
    """Serve in the background, and yield the address. Port 0 takes any free one."""
    try:
        server = _Server(pipeline, host, port)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot serve metrics on {host}, port {port}: {error}. Change --metrics-port or --metrics-host."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, pipeline: Pipeline, host: str, port: int) -> None:
        self.pipeline = pipeline
        self.registry = registry_of(pipeline)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10  # A client that never finishes its request must not keep a thread.

    def do_GET(self) -> None:
        status, content_type, body = self._answer(self.path.partition("?")[0])
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    def _answer(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        vitals = self.server.pipeline.vitals
        match path:
            case "/":
                page = render(self.server.pipeline.snapshot)
                return HTTPStatus.OK, "text/html; charset=utf-8", page.encode(errors="replace")
            case "/metrics":
                return HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(self.server.registry)
            case "/healthz" | "/readyz" if not vitals.alive:
                return HTTPStatus.SERVICE_UNAVAILABLE, PLAIN, b"the loop is stuck\n"
            case "/readyz" if not vitals.ready:
                return HTTPStatus.SERVICE_UNAVAILABLE, PLAIN, b"waiting for partitions, or warming up\n"
            case "/healthz" | "/readyz":
                return HTTPStatus.OK, PLAIN, b"ok\n"
        return HTTPStatus.NOT_FOUND, PLAIN, b"try /, /metrics, /healthz or /readyz\n"

    def log_message(self, format: str, *args: object) -> None:
        """Scrapes and probes would drown the log."""
