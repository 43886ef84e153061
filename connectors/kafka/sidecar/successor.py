"""Warms a new monitor on a thread and readers of its own, while the old one goes on deciding."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace

from connectors.codecs.json_events import JsonDecoder
from connectors.kafka.clients.batch import EMPTY, Batch, Offsets
from connectors.kafka.clients.client import Consumer
from connectors.kafka.reading.codec import Parser, decode
from connectors.kafka.reading.feed import Feed
from connectors.kafka.reading.poll_result import PollResult
from connectors.kafka.reading.rewind import Extent
from connectors.kafka.sidecar.checkpoint import AlertCheckpoint
from connectors.kafka.sidecar.columns import ENOUGH_EVENTS, ColumnWatch
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.outcomes import OutcomeFeed
from connectors.kafka.sidecar.session import Session
from connectors.kafka.sidecar.turns import Turns
from connectors.pipeline import Pipeline
from monitor import Monitor, Reference
from monitor.c2st.training import Executor
from monitor.errors import InputError
from monitor.schema.events import Events
from monitor.settings import Settings


@dataclass(frozen=True)
class Replacement:
    """A reference and settings that are to take the place of those in force."""

    reference: Reference
    settings: Settings
    executor: Executor | None
    outcome: Future[None] = field(default_factory=Future)
    """Done once they are in force, or with the error for which they were refused."""


@dataclass(frozen=True)
class Handover:
    """A warm monitor, and the feed that it has learned from."""

    monitor: Monitor
    feed: Feed
    outcomes: OutcomeFeed | None
    unhandled: PollResult
    readers: tuple[Consumer, Consumer]
    opened: ExitStack
    outcome: Future[None]


class Successor:
    """One attempt to warm a replacement, within one generation of the group."""

    def __init__(
        self, replacement: Replacement, session: Session, parse: Parser, note: str, turns: Turns
    ) -> None:
        self.replacement, self._session, self._parse, self._turns = replacement, session, parse, turns
        self.handover: Future[Handover] = Future()
        schema = replacement.reference.schema
        self._decoder = JsonDecoder(schema)
        self._columns = ColumnWatch(schema, replacement.settings.mute, parse)
        self._checkpoint = AlertCheckpoint(note, replacement.reference.id)
        self._seen = self._valid = 0
        self._abandoned = False

    def start(self, job: Job, undecided: Offsets, current: Feed) -> None:
        """Learn the history before `undecided`, and then as far as the `current` feed has been decided."""
        self._job, self._topic, self._current = job, job.input_topic, current
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, undecided), daemon=True).start()

    def abandon(self) -> None:
        self._abandoned = True
        self.handover.add_done_callback(_close)

    def _run(self, undecided: Offsets) -> None:
        try:
            self.handover.set_result(self._warm(undecided))
        except Exception as error:
            self.handover.set_exception(error)

    def _warm(self, undecided: Offsets) -> Handover:
        wanted, settings = self.replacement, self.replacement.settings
        monitor = Monitor(wanted.reference, executor=wanted.executor, **asdict(settings))
        with ExitStack() as opened:
            outcomes = self._read_outcomes(monitor, opened)
            lookup, own, other = (opened.enter_context(self._session.open(self._topic)) for _ in range(3))
            extent = Extent(lookup, self._session.partitions[self._topic])
            feed = Feed(lookup, (own, other), extent, undecided, settings.horizon + settings.window)
            while True:
                polled = feed.poll()
                self._columns.see((polled.history, polled.learned, polled.early), self._session.both_edges)
                if polled.history:
                    with self._turns.take():
                        monitor.observe(self._checkpoint.still_relevant(self._events(polled.history)))
                if self._abandoned or (polled.warm and (not feed.busy or self._needs_decisions(polled))):
                    break
                if polled.learned:
                    with self._turns.take():
                        monitor.observe(self._events(polled.learned))
            require_suited(self._seen, self._valid, self._topic)
            # The old monitor has decided more since this feed began, so it has not caught up yet.
            unhandled = replace(polled, history=EMPTY, caught_up=False)
            return Handover(
                monitor, feed, outcomes, unhandled, (own, other), opened.pop_all(), wanted.outcome
            )

    def _read_outcomes(self, monitor: Monitor, opened: ExitStack) -> OutcomeFeed | None:
        """Here, since reading the past decisions and outcomes again can take seconds."""
        if not self._job.outcomes_topic:
            return None
        outcomes = OutcomeFeed(self._job, Pipeline(monitor, self._topic))
        outcomes.connect(self._session.beside(opened))
        return outcomes

    def _needs_decisions(self, polled: PollResult) -> bool:
        """The current feed's offsets only rise, so a stale read of them can only say yes too soon."""
        batches, undecided_from = (polled.unlearned, polled.learned), self._current.undecided_from
        return any((batch.offsets >= undecided_from[batch.partitions]).any() for batch in batches)

    def _events(self, batch: Batch) -> Events:
        decoded = decode(self._decoder, self._parse, batch)
        events = decoded.events.timed(decoded.spread(batch.seconds))
        self._seen += len(events)
        self._valid += int(events.valid.sum())
        return events


class Succession:
    """Carries a replacement from the thread that wants it to the sidecar's loop, through any rebalances."""

    def __init__(self) -> None:
        self.wanted: Replacement | None = None
        """Any thread may set this, also in place of one that is still warming up."""
        self._successor: Successor | None = None

    def poll(self, start: Callable[[Replacement], Successor]) -> Handover | None:
        """Call between two turns. Gives each replacement once, when it is warm."""
        wanted = self.wanted
        if self._successor and self._successor.replacement is not wanted:
            self.abandon()
        if wanted is None or wanted.outcome.done():
            return None
        self._successor = self._successor or start(wanted)
        if not (warmed := self._successor.handover).done():
            return None
        self._successor = None
        if error := warmed.exception():
            wanted.outcome.set_exception(error)
            return None
        return warmed.result()

    def abandon(self) -> None:
        """Drop the attempt under way. The next `poll` starts another."""
        if self._successor:
            self._successor.abandon()
        self._successor = None


def require_suited(seen: int, valid: int, topic: str) -> None:
    if seen >= ENOUGH_EVENTS and not valid:
        raise InputError(f"None of the latest {seen:,} events of {topic} suits it.")


def _close(handover: Future[Handover]) -> None:
    if not handover.exception():
        handover.result().opened.close()
