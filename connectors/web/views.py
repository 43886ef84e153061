"""What the HTTP server may know of the streams at one moment."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from connectors.pipeline import Pipeline
from connectors.web.decider import Decider


class StreamView(NamedTuple):
    """One stream, as the pages, the metrics and POST /decide see it."""

    pipeline: Pipeline | None
    """None until its reference has loaded."""
    decider: Decider | None = None
    """None until it has first been warm."""
    failure: str | None = None
    refusal: str | None = None
    """Why its latest reference or options are not in force."""
    failures: int = 0
    reloads: int = 0

    @property
    def ready(self) -> bool:
        return self.pipeline is not None and self.pipeline.vitals.ready

    @property
    def problem(self) -> str | None:
        """Why it is not reading its topic, where that is more than a start or a rebalance."""
        return self.failure or (self.pipeline.vitals.trouble if self.pipeline else None)


class PlatformView(NamedTuple):
    """All the streams of a process."""

    streams: Mapping[str, StreamView]
    warm: bool
    """Whether they have started, once."""
    refusal: str | None = None
    """Why the latest configuration file is not in force."""
    token: str | None = None

    @staticmethod
    def have_started(streams: Collection[StreamView]) -> bool:
        """One stream is ready, and no other is still on its way."""
        return any(each.ready for each in streams) and all(each.ready or each.problem for each in streams)

    @staticmethod
    def of(pipeline: Pipeline) -> "PlatformView":
        return PlatformView({pipeline.snapshot.stream: StreamView(pipeline)}, pipeline.vitals.ready)

    @property
    def pipelines(self) -> list[Pipeline]:
        return [stream.pipeline for stream in self.streams.values() if stream.pipeline]

    @property
    def alive(self) -> bool:
        """One stuck stream is no reason to restart the others."""
        return not self.pipelines or any(pipeline.vitals.alive for pipeline in self.pipelines)

    @property
    def ready(self) -> bool:
        return self.warm and any(stream.ready for stream in self.streams.values())
