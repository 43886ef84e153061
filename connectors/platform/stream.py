"""One stream: keeps its sidecar running, on the latest options and reference that work."""

import contextvars
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict

from connectors import logs
from connectors.codecs.json_events import JsonDecoder
from connectors.explanation import explain
from connectors.kafka.reading.codec import decode, parser_for
from connectors.kafka.sidecar.columns import SAMPLE, ColumnWatch
from connectors.kafka.sidecar.outcomes import mean_cost_of
from connectors.kafka.sidecar.session import Session
from connectors.kafka.sidecar.sidecar import Sidecar
from connectors.kafka.sidecar.successor import Replacement, require_suited
from connectors.kafka.sidecar.turns import Turns
from connectors.pipeline import Pipeline
from connectors.platform.attempt import Attempt
from connectors.platform.plan import StreamPlan, Wiring
from connectors.platform.watch import LOOK_EVERY, RELOAD_AGAIN_AFTER, FileWatch
from connectors.web.decider import Decider
from connectors.web.views import StreamView
from monitor import Monitor

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 2.0, 30.0
"""Seconds before a failed stream is started again. The wait doubles while it keeps failing."""

_loading = threading.Lock()
"""One reference is loaded at a time, since a calibration takes several times the memory that it keeps."""


class Stream:
    """Supervises one stream from a thread of its own, so that nothing here can hold up another stream."""

    def __init__(self, name: str, plan: StreamPlan, turns: Turns) -> None:
        self.name, self._turns = name, turns
        self.wanted = self._tried = plan
        """The latest options. Any thread may set them."""
        self.pipeline: Pipeline | None = None
        self._wiring, self._watch = plan.wiring, FileWatch(plan.reference_path)
        self._executor = ThreadPoolExecutor(1, "training")
        self._attempt: Attempt | None = None
        self._sidecar: Sidecar | None = None
        self._last_decider: Decider | None = None
        self._error: Exception | None = None
        self._failure: str | None = None
        self._refusal: str | None = None
        self._failures = self._reloads = 0
        self._start_at, self._wait, self._reload_at = 0.0, FIRST_WAIT, float("inf")
        self._stopping, self._variables = threading.Event(), contextvars.copy_context()
        self._variables.run(logs.STREAM.set, name)
        self._thread = threading.Thread(target=self._variables.run, args=(self._supervise,), daemon=True)

    @property
    def error(self) -> Exception | None:
        """Why it failed, until it is ready again."""
        return self._error if self.pipeline is None or self.pipeline.vitals.failure else None

    def view(self) -> StreamView:
        sidecar, pipeline = self._sidecar, self.pipeline
        # The last policy stays in force while a sidecar with other wiring starts.
        decider = (sidecar and sidecar.decider) or self._last_decider
        failure = pipeline.vitals.failure if pipeline else self._failure
        return StreamView(pipeline, decider, failure, self._refusal, self._failures, self._reloads)

    def load(self) -> None:
        """Open the reference now, on the caller's thread. Otherwise the stream does once it has started."""
        self._variables.run(self._reload)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self, timeout: float | None = None) -> bool:
        """Whether all that it decided is delivered and committed, and its threads have ended."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _supervise(self) -> None:
        if self.pipeline is None and self._error is None:
            self._reload()
        while not self._stopping.is_set():
            if self._attempt and not self._attempt.is_alive():
                self._end_attempt()
            if self._watch.changed() or self.wanted != self._tried or time.monotonic() >= self._reload_at:
                self._reload()
            if self.pipeline and not self._attempt:
                self.pipeline.vitals.beat()
                if time.monotonic() >= self._start_at:
                    self._begin_attempt(self.pipeline)
            self._stopping.wait(LOOK_EVERY)
        self._end_attempt()

    def _begin_attempt(self, pipeline: Pipeline) -> None:
        wiring = self._wiring
        try:
            if self._sidecar is None:
                self._sidecar = Sidecar(wiring.connection, wiring.job, pipeline, wiring.encoding, self._turns)
            attempt = Attempt(self._sidecar)
            attempt.start()
        except Exception as error:
            self._fail(error)
        else:
            self._attempt = attempt

    def _end_attempt(self) -> None:
        if attempt := self._attempt:
            attempt.stop()
            attempt.sidecar.succession.wanted = None
            self._attempt = None
            if time.monotonic() - attempt.began > 2 * LONGEST_WAIT:
                self._wait = FIRST_WAIT
            if attempt.error:
                self._fail(attempt.error)

    def _fail(self, error: Exception) -> None:
        self._error, self._failure, self._failures = error, explain(error), self._failures + 1
        log.error("%s", self._failure)
        if self.pipeline:
            self.pipeline.vitals.failure = self._failure
        self._start_at, self._wait = time.monotonic() + self._wait, min(2 * self._wait, LONGEST_WAIT)

    def _reload(self) -> None:
        plan = self._tried = self.wanted
        if self._watch.path != plan.reference_path:
            self._watch = FileWatch(plan.reference_path)
        try:
            with _loading:
                if self._stopping.is_set():
                    return
                monitor = Monitor(plan.open_reference(), executor=self._executor, **asdict(plan.settings))
            if plan.wiring.job.outcomes_topic:
                mean_cost_of(plan.wiring.job, monitor.reference)
            self._put_in_force(plan.wiring, monitor)
        except Exception as error:
            self._reload_at = time.monotonic() + RELOAD_AGAIN_AFTER
            if self.pipeline is None:
                self._fail(error)
            elif (refusal := explain(error)) != self._refusal:
                self._refusal, reference = refusal, self.pipeline.monitor.reference.id
                log.error("Not reloaded: reference %s and its options stay in force. %s", reference, refusal)
        else:
            self._refusal, self._reload_at = None, float("inf")

    def _put_in_force(self, wiring: Wiring, monitor: Monitor) -> None:
        if self.pipeline is None:
            self.pipeline, self._wiring, self._start_at = Pipeline(monitor, self.name), wiring, 0.0
            log.info("Reference %s.", monitor.reference.id)
            return
        current = self.pipeline.monitor
        is_same = (monitor.reference.id, monitor.settings) == (current.reference.id, current.settings)
        is_rewired = wiring != self._wiring
        if is_same and not is_rewired:
            return
        if is_rewired or not (self._attempt and self._hand_over(self._attempt, monitor)):
            if self._stopping.is_set():
                return
            _try(wiring, monitor)
            self._end_attempt()
            if is_rewired:
                self._last_decider, self._sidecar = self.view().decider, None
            self.pipeline.adopt(monitor)
            self._wiring, self._start_at = wiring, 0.0
        self._reloads += 1
        log.info("Reloaded. Reference %s.", monitor.reference.id)

    def _hand_over(self, attempt: Attempt, monitor: Monitor) -> bool:
        """Wait until the sidecar has warmed it up and switched. False if the sidecar has to end first."""
        replacement = Replacement(monitor.reference, monitor.settings, self._executor)
        log.info("Warming up reference %s.", monitor.reference.id)
        attempt.sidecar.succession.wanted = replacement
        while not replacement.outcome.done():
            if (
                self._stopping.wait(LOOK_EVERY)
                or not attempt.is_alive()
                or self.wanted.wiring != self._wiring
            ):
                attempt.sidecar.succession.wanted = None
                return False
        replacement.outcome.result()
        return True


def _try(wiring: Wiring, monitor: Monitor) -> None:
    """Raise what a sidecar would on connecting and on reading its first events, without joining the group."""
    parse = parser_for(wiring.encoding, wiring.job.input_topic)
    with ExitStack() as stack:
        edges = Session(wiring.connection, wiring.job, None, stack).both_edges(SAMPLE)
    latest = edges[len(edges) // 2 :]
    ColumnWatch(monitor.reference.schema, monitor.settings.mute, parse).see([latest], lambda _: edges)
    valid = decode(JsonDecoder(monitor.reference.schema), parse, latest).events.valid
    require_suited(len(valid), int(valid.sum()), wiring.job.input_topic)
