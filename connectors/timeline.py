"""A bounded history of a stream, for the status page and the report."""

from dataclasses import dataclass

MAX_SPANS = 240
"""Enough for a chart as wide as a screen; a full timeline halves its resolution."""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of decided events."""

    start: float
    end: float
    """On the timeline's axis: seconds since the epoch when live, else the count of events."""
    events: int
    abstained: int
    magnitude: float
    """The largest seen in it."""
    alerting: bool
    first_time: float | None = None
    last_time: float | None = None
    """From the reference's time column, where it has one."""

    def joined(self, later: "Span") -> "Span":
        return Span(
            self.start,
            later.end,
            self.events + later.events,
            self.abstained + later.abstained,
            max(self.magnitude, later.magnitude),
            self.alerting or later.alerting,
            self.first_time,
            later.last_time,
        )


class Timeline:
    """Spans about `step` wide. The step doubles as they pile up; at `widest`, the oldest are dropped."""

    def __init__(self, step: float, widest: float) -> None:
        self.step = step
        self.spans: list[Span] = []
        self._widest = widest

    def add(self, span: Span) -> None:
        self._append(span)
        while len(self.spans) > MAX_SPANS and self.step < self._widest:
            self.step *= 2
            finer, self.spans = self.spans, []
            for each in finer:
                self._append(each)
        del self.spans[:-MAX_SPANS]

    def _append(self, span: Span) -> None:
        if self.spans and self.spans[-1].start // self.step == span.start // self.step:
            span = self.spans.pop().joined(span)
        self.spans.append(span)
