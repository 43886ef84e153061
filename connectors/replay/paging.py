"""What the shipped alert rules would have sent to a person, had a replayed stream been live."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from connectors.history import Situation
from connectors.pauses import Pauses
from connectors.pipeline import Pipeline
from connectors.replay.rules import CRITICAL, Firing, Rules
from connectors.replay.stretches import Stretch, merged
from connectors.replay.traffic import INTERVAL, Traffic, TrafficLog
from monitor.arrays import Flags, Floats
from monitor.results import Decisions

GROUP_WAIT = 30.0
"""Seconds for which Alertmanager gathers a new group's alerts into its first notification."""
HOUR, DAY = 3600, 86400


@dataclass(frozen=True, slots=True)
class Page:
    """A notification that opens or escalates."""

    index: int
    """The latest event when it is sent."""
    ended_index: int | None
    severity: str
    features: tuple[str, ...]
    alerts: tuple[str, ...]
    """The names of the rules behind it."""
    time: float | None
    ended_time: float | None


@dataclass(frozen=True, slots=True)
class Paging:
    """A replay's pages. The other figures need event times."""

    pages: tuple[Page, ...] = ()
    days: float | None = None
    peak_abstentions_per_hour: int | None = None

    @property
    def sentence(self) -> str:
        count, critical = len(self.pages), sum(page.severity == "critical" for page in self.pages)
        sent = f"The shipped alert rules would have sent {count:,} page{'s' * (count != 1)}"
        sent += f" ({critical:,} critical)" * bool(count)
        if self.days is None:
            return f"{sent}, if they did not wait: without event times, even a short incident counts."
        length = f"{self.days:,.1f} days" if self.days >= 2 else f"{self.days * 24:.1f} hours"
        weekly = f", or {7 * count / self.days:,.2f} a week" * (self.days >= 1)
        return (
            f"{sent} in {length}{weekly}. Abstentions peaked at {self.peak_abstentions_per_hour:,} an hour."
        )


class PagingLog:
    """Counts a replay's decisions as Prometheus would have scraped them."""

    def __init__(self) -> None:
        self._traffic = TrafficLog()

    def add(self, times: Floats | None, decisions: Decisions, tombstones: Flags) -> None:
        """The rules count a tombstone as an event, but not as an invalid one."""
        self._traffic.add(times, decisions.reason_code * ~tombstones)

    def estimate(self, pipeline: Pipeline) -> Paging:
        if (traffic := self._traffic.traffic()) is None:
            return Paging()
        snapshot, situations = pipeline.snapshot, pipeline.history.situations
        rules = Rules(traffic, situations, snapshot.settings.window, snapshot.usual_high_risk)
        groups = defaultdict(list)
        for firing in rules.fired(Pauses(pipeline.monitor.reference)):
            if firing.stretch[0] <= traffic.moments[-1]:
                groups[firing.group].append(firing)
        pages = [
            _page(stretch, firings, traffic, situations)
            for group in groups.values()
            for stretch, firings in _notifications(group, GROUP_WAIT * traffic.timed)
        ]
        ordered = tuple(sorted(pages, key=lambda page: (page.time or 0, page.index)))
        if not traffic.timed:
            return Paging(ordered)
        peak = int(traffic.within(traffic.moments, HOUR)[1:].sum(axis=0).max())
        return Paging(ordered, float(traffic.moments[-1] - traffic.moments[0] + INTERVAL) / DAY, peak)


def _notifications(group: Sequence[Firing], wait: float) -> Iterator[tuple[Stretch, list[Firing]]]:
    """A warning as the group opens, unless it opens as critical, and a page whenever it turns critical."""
    critical = [firing for firing in group if firing.name in CRITICAL]
    warnings = [firing for firing in group if firing.name not in CRITICAL]
    escalations = merged(firing.stretch for firing in critical)
    for start, end in merged(firing.stretch for firing in group):
        if not any(0 <= at - start <= wait for at, _ in escalations):
            yield (start, end), [firing for firing in warnings if start <= firing.stretch[0] < end]
    for start, end in escalations:
        yield (start, end), [firing for firing in critical if start <= firing.stretch[0] < end]


def _page(stretch: Stretch, behind: list[Firing], traffic: Traffic, situations: list[Situation]) -> Page:
    start, end = stretch
    features, index = [firing.feature for firing in behind if firing.feature], traffic.index_at(start)
    if not features and behind[0].group[0] in ("drift", "cost"):
        place = bisect_right(situations, index, key=lambda situation: situation.event)
        features = [entry.incident.feature for entry in situations[place - 1].entries] if place else []
    is_over = end <= traffic.moments[-1]
    return Page(
        index,
        traffic.index_at(end) if is_over else None,
        "critical" if behind[0].name in CRITICAL else "warning",
        tuple(dict.fromkeys(features)),
        tuple(dict.fromkeys(firing.name for firing in behind)),
        float(start) if traffic.timed else None,
        float(end) if traffic.timed and is_over else None,
    )
