"""The page of all streams, the worst first."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import quote

from connectors.web.page.templates import template
from connectors.web.page.words import verdict
from connectors.web.state import State, state_of
from connectors.web.views import PlatformView, StreamView


@dataclass(frozen=True)
class _Row:
    name: str
    stream: StreamView
    state: State
    sentence: str
    decided: int = 0
    abstaining: float = 0.0
    magnitude: float = 0.0
    lag: int = 0

    @property
    def link(self) -> str:
        return f"streams/{quote(self.name, safe='')}/"

    @property
    def order(self) -> tuple[object, ...]:
        # Under the tolerance, magnitudes are noise that would shuffle the rows at each refresh.
        shares = round(self.abstaining, 2), round(self.magnitude, 2)
        return self.state.rank, self.stream.refusal is None, -shares[0], -shares[1], self.name


def overview_page(platform: PlatformView, *, show_values: bool) -> str:
    """Without `show_values` it leaves out the words of errors, which name hosts, files and cells."""
    rows = sorted(
        (_row(name, stream) for name, stream in platform.streams.items()), key=lambda row: row.order
    )
    states = Counter(row.state for row in rows)
    return template("overview.html").render(
        rows=rows, states=states, refusal=platform.refusal, explains=show_values
    )


def _row(name: str, stream: StreamView) -> _Row:
    if stream.pipeline is None and stream.failure:
        return _Row(name, stream, State.FAILED, "Its reference cannot be loaded.")
    if stream.pipeline is None:
        return _Row(name, stream, State.STARTING, "Loading its reference.")
    snapshot, vitals = stream.pipeline.snapshot, stream.pipeline.vitals
    magnitude = snapshot.status.magnitude if snapshot.status.drift_active else 0.0
    figures = snapshot.decided, sum(snapshot.recent[1:]) / (sum(snapshot.recent) or 1), magnitude, vitals.lag
    return _Row(name, stream, state_of(snapshot, vitals), verdict(snapshot, vitals), *figures)
