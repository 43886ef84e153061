"""One HTTP port for decisions, metrics, probes and pages. A second process serves it, and is kept running."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from connectors.explanation import explain
from connectors.pipeline import Pipeline
from connectors.web.frontend_process import FrontendProcess
from connectors.web.replies import Replies
from connectors.web.views import PlatformView
from monitor.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_PORT = 9464
LOOPBACK = "127.0.0.1"
RETRY_WAIT = 1.0
"""Seconds after a frontend has failed to start."""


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
    stopping = threading.Event()
    start = partial(FrontendProcess, view, Replies(view, show_values=show_values), stopping, host)
    frontend = start(port)

    def keep_running() -> None:
        nonlocal frontend
        failure = None
        while True:
            status = frontend.answer()
            if stopping.is_set():
                return
            if failure is None:
                log.error(
                    "The process that serves port %d ended with status %d. Starting another.", port, status
                )
            try:
                frontend = start(port)
                frontend.wait_until_listening()
                failure = None
            except (InputError, OSError) as error:
                if failure != (failure := explain(error)) and not stopping.is_set():
                    log.error("%s Trying again.", failure)
                stopping.wait(RETRY_WAIT)

    keeper = threading.Thread(target=keep_running, name="http", daemon=True)
    try:
        port = frontend.wait_until_listening()
        keeper.start()
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        stopping.set()
        frontend.end()
        if keeper.is_alive():
            keeper.join()
