"""All the streams of a process, kept in step with the configuration file."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from connectors.explanation import explain
from connectors.kafka.sidecar.turns import Turns
from connectors.platform.plan import StreamPlan
from connectors.platform.stream import Stream
from connectors.platform.token import read_token
from connectors.platform.watch import LOOK_EVERY, RELOAD_AGAIN_AFTER, FileWatch
from connectors.web.views import PlatformView

log = logging.getLogger(__name__)


class Supervisor:
    """Starts, changes and stops streams as the configuration says. One thread drives it; any may `view`."""

    def __init__(
        self,
        read_plans: Callable[[], Mapping[str, StreamPlan]],
        config: Path | None = None,
        token_file: Path | None = None,
    ) -> None:
        self._read_plans, self._token_file = read_plans, token_file
        self._watches = FileWatch(config), FileWatch(token_file)
        self._token = read_token(token_file)
        self._turns = Turns()
        self._streams = {name: Stream(name, plan, self._turns) for name, plan in read_plans().items()}
        self._count_streams()
        self._leaving: list[Stream] = []
        self._refusal: str | None = None
        self._warm, self._reload_at = False, math.inf
        # Only the first, so that neither the port nor a stream waits for all: each can take seconds.
        for stream in islice(self._streams.values(), 1):
            stream.load()

    def view(self) -> PlatformView:
        streams = {name: stream.view() for name, stream in self._streams.items()}
        # It stays true, or a stream that is added would take every replica out of service at once.
        self._warm = self._warm or PlatformView.have_started(streams.values())
        return PlatformView(streams, self._warm, self._refusal, self._token)

    def run(self, stop: threading.Event) -> Exception | None:
        """Return when `stop` is set, or when every stream has failed: then with the first one's error."""
        with self._running():
            while not stop.wait(LOOK_EVERY) and not self._fatal_error():
                if [
                    watch for watch in self._watches if watch.changed()
                ] or time.monotonic() >= self._reload_at:
                    self._reload()
                self._leaving = [stream for stream in self._leaving if not stream.join(0)]
        return self._fatal_error()

    @contextmanager
    def _running(self) -> Iterator[None]:
        for stream in self._streams.values():
            stream.start()
        try:
            yield
        finally:
            streams = [*self._streams.values(), *self._leaving]
            for stream in streams:
                stream.stop()
            for stream in streams:
                stream.join()

    def _count_streams(self) -> None:
        self._turns.streams = len(self._streams)

    def _fatal_error(self) -> Exception | None:
        streams = self._streams.values()
        if any(stream.wanted.wiring.job.give_up_after == math.inf for stream in streams):
            return None
        errors = [stream.error for stream in streams]
        return errors[0] if errors and all(errors) else None

    def _reload(self) -> None:
        try:
            self._token = read_token(self._token_file)
            plans = self._read_plans()
        except Exception as error:
            if (refusal := explain(error)) != self._refusal:
                log.error("Not reloaded: the configuration stays as it was. %s", refusal)
            self._refusal, self._reload_at = refusal, time.monotonic() + RELOAD_AGAIN_AFTER
            return
        before, self._refusal, self._reload_at = self._streams, None, math.inf
        for name in before.keys() - plans.keys():
            log.info("Stopping stream %s.", name)
            before[name].stop()
            self._leaving.append(before[name])
        # Replaced whole, since other threads read it.
        self._streams = {name: before.get(name) or Stream(name, plans[name], self._turns) for name in plans}
        self._count_streams()
        for name, stream in self._streams.items():
            stream.wanted = plans[name]
            if name not in before:
                log.info("Starting stream %s.", name)
                stream.start()
        log.info("Read the configuration again.")
