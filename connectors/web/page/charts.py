"""The geometry of the page's charts. The timeline is a box of 100 by 100 that the browser stretches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from connectors.snapshot import Snapshot
from connectors.timeline import Span
from connectors.web.page.words import moment
from monitor.status import FeatureStatus

AXIS_TOPS = (0.05, 0.1, 0.2, 0.5, 1.0)
POOLED_EVENTS = 100
"""A share is over at least this many events, so that a single one makes no spike."""
GAP = 3.0
"""Percent of the width. A longer stretch without decisions is left blank."""


@dataclass(frozen=True)
class Trace:
    """One share over time."""

    title: str
    meaning: str
    top: float
    lines: tuple[tuple[str, float, float], ...]
    """Each unbroken line's points, and its left and right ends."""


@dataclass(frozen=True)
class TimelineChart:
    """Traces over one axis of time or events."""

    traces: tuple[Trace, ...]
    alerts: tuple[tuple[float, float], ...]
    """The left edge and width of each stretch with the alert on."""
    ticks: tuple[tuple[str, str], ...]
    """Two lines of text for the left, middle and right."""


@dataclass(frozen=True)
class Cell:
    """A range or a category, and its share of events."""

    label: str
    reference: float
    live: float


@dataclass(frozen=True)
class CellChart:
    """A feature's cells, live beside the reference."""

    feature: FeatureStatus
    cells: tuple[Cell, ...]
    top: float
    moved: float
    """The share of events that would have to change cell for the two to match."""


def timeline_chart(snapshot: Snapshot) -> TimelineChart | None:
    spans = snapshot.timeline
    if not spans:
        return None
    start, length = spans[0].start, (spans[-1].end - spans[0].start) or 1
    edges = [(100 * (span.start - start) / length, 100 * (span.end - start) / length) for span in spans]
    alerts: list[tuple[float, float]] = []
    for before, span, (left, right) in zip((None, *spans), spans, edges, strict=False):
        if span.alerting:
            left = alerts.pop()[0] if before and before.alerting else left
            alerts.append((left, right - left))
    pooled = (
        f"share of events, over at least {min(POOLED_EVENTS, sum(span.events for span in spans))} at a time"
    )
    traces = (
        _trace("Magnitude", "share of traffic that differs", [span.magnitude for span in spans], edges),
        _trace("Refused", pooled, list(pooled_abstention(spans)), edges),
    )
    ticks = tuple(_tick(snapshot, start + length * share) for share in (0, 0.5, 1))
    return TimelineChart(traces, tuple(alerts), ticks)


def pooled_abstention(spans: Sequence[Span]) -> Iterator[float]:
    """For each span, the share over it and enough before it. The first ones borrow from those after."""
    for at in range(len(spans)):
        events = abstained = 0
        for span in (*spans[at::-1], *spans[at + 1 :]):
            events, abstained = events + span.events, abstained + span.abstained
            if events >= POOLED_EVENTS:
                break
        yield abstained / events


def cell_chart(feature: FeatureStatus) -> CellChart:
    every = map(Cell, feature.cells, feature.reference_shares, feature.live_shares)
    cells = tuple(cell for cell in every if cell.reference or cell.live)
    moved = sum(max(cell.live - cell.reference, 0) for cell in cells)
    return CellChart(feature, cells, _top([max(cell.reference, cell.live) for cell in cells]), moved)


def _top(shares: Sequence[float]) -> float:
    return next((top for top in AXIS_TOPS if top >= max(shares, default=0)), 1.0)


def _trace(title: str, meaning: str, shares: Sequence[float], edges: Sequence[tuple[float, float]]) -> Trace:
    top = _top(shares)
    lines: list[tuple[str, float, float]] = []
    for share, (left, right) in zip(shares, edges, strict=True):
        step = " ".join(f"{x:.2f},{100 - 100 * share / top:.1f}" for x in (left, right))
        if lines and left - lines[-1][2] < GAP:
            points, left, _ = lines.pop()
            step = f"{points} {step}"
        lines.append((step, left, right))
    return Trace(title, meaning, top, tuple(lines))


def _tick(snapshot: Snapshot, position: float) -> tuple[str, str]:
    if snapshot.live:
        day, _, clock = moment(position).partition(" ")
        return f"{clock} UTC", day
    span = next(span for span in snapshot.timeline if span.end >= position)
    if span.first_time is None or span.last_time is None:
        return f"event {position:,.0f}", ""
    within = (position - span.start) / (span.end - span.start)
    then = span.first_time + within * (span.last_time - span.first_time)
    return f"event {position:,.0f}", moment(then)[:16]
