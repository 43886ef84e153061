"""The geometry of the page's charts, in a box of 100 by 100 that the browser stretches."""

from collections.abc import Sequence
from dataclasses import dataclass

from connectors.pipeline import Snapshot
from connectors.web.page.words import moment
from monitor.status import FeatureStatus

AXIS_TOPS = (0.05, 0.1, 0.25, 0.5, 1.0)
LISTED_CELLS = 3


@dataclass(frozen=True)
class Trace:
    title: str
    top: float
    points: str


@dataclass(frozen=True)
class TimelineChart:
    traces: tuple[Trace, ...]
    alerts: tuple[tuple[float, float], ...]
    """The left edge and width of each stretch with the alert on."""
    ticks: tuple[tuple[str, str], ...]
    """Two lines of text for the left, middle and right."""


@dataclass(frozen=True)
class Cell:
    label: str
    reference: float
    live: float


@dataclass(frozen=True)
class CellChart:
    cells: tuple[Cell, ...]
    top: float
    most_changed: tuple[Cell, ...]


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
    traces = (
        _trace("Magnitude", [span.magnitude for span in spans], edges),
        _trace("Abstention", [span.abstained / span.events for span in spans], edges),
    )
    ticks = tuple(_tick(snapshot, start + length * share) for share in (0, 0.5, 1))
    return TimelineChart(traces, tuple(alerts), ticks)


def cell_chart(feature: FeatureStatus) -> CellChart:
    every = map(Cell, feature.cells, feature.reference_shares, feature.live_shares)
    cells = tuple(cell for cell in every if cell.reference or cell.live)
    changed = sorted(cells, key=lambda cell: -abs(cell.live - cell.reference))
    top = max((max(cell.reference, cell.live) for cell in cells), default=1.0)
    return CellChart(cells, top, tuple(changed[:LISTED_CELLS]))


def _trace(title: str, shares: Sequence[float], edges: Sequence[tuple[float, float]]) -> Trace:
    top = next((top for top in AXIS_TOPS if top >= max(shares)), 1.0)
    steps = zip(shares, edges, strict=True)
    return Trace(
        title, top, " ".join(f"{x:.2f},{100 - 100 * y / top:.1f}" for y, ends in steps for x in ends)
    )


def _tick(snapshot: Snapshot, position: float) -> tuple[str, str]:
    if snapshot.live:
        day, _, clock = moment(position).partition(" ")
        return f"{clock} UTC", day
    span = next(span for span in snapshot.timeline if span.end >= position)
    if span.first_time is None or span.last_time is None:
        return f"event {position:,.0f}", ""
    within = (position - span.start) / (span.end - span.start)
    return f"event {position:,.0f}", moment(span.first_time + within * (span.last_time - span.first_time))[
        :16
    ]
