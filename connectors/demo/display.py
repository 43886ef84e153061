"""The demo in the terminal: a log of incidents and alerts, above a live panel where there is a screen."""

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from connectors.demo.producer import Act
from connectors.demo.savings import Bill
from connectors.snapshot import Snapshot
from connectors.web.page.words import verdict
from monitor.alerts.wording import percent
from monitor.drift import AlertState

LEVELS = " ▁▂▃▄▅▆▇█"
FULL_LEVEL = 0.4
"""The share that fills a line of the panel: the largest incident's."""
LABEL_COLUMNS = 24
COLOURS = {AlertState.FIRING: "bold red", AlertState.CHANGED: "yellow", AlertState.RESOLVED: "green"}


class Display:
    """Prints each act, alert and bill as it comes."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._announced = -1

    def begin(self, act: Act, index: int) -> None:
        self._log(index, "stream", "cyan", act.description)

    def end(self, bill: Bill, index: int) -> None:
        self._log(index, "cost", "magenta", str(bill))

    def show(self, snapshot: Snapshot) -> None:
        for alert in snapshot.alerts:
            if alert.index > self._announced:
                self._announced = alert.index
                words = "; ".join(alert.changes) or "traffic matches the reference again"
                self._log(alert.index, alert.state, COLOURS[alert.state], words)
        if self._live.console.is_terminal:
            self._live.update(_panel(snapshot, self._live.console.width - LABEL_COLUMNS), refresh=True)

    def _log(self, index: int, label: str, colour: str, words: str) -> None:
        line = Text.assemble((f"event {index:>6,}  ", "dim"), (f"{label:<9}", colour), words)
        self._live.console.print(line, soft_wrap=True)


def _panel(snapshot: Snapshot, width: int) -> Panel:
    status, spans = snapshot.status, snapshot.timeline[-max(width, 1) :]
    # A span of a few events would make the line jump.
    smoothed = [earlier.joined(span) for earlier, span in zip(spans[:1] + spans, spans, strict=False)]
    lines = Table.grid(padding=(0, 1))
    for title, colour, shares in (
        ("magnitude ", "blue", [span.magnitude for span in spans]),
        ("abstention", "yellow", [span.abstained / span.events for span in smoothed]),
    ):
        bars = "".join(LEVELS[1 + round(7 * min(share / FULL_LEVEL, 1))] for share in shares)
        lines.add_row(title, f"{percent(shares[-1] if shares else 0):>5}", Text(bars, colour))
    figures = (
        f"{snapshot.decided:,} decided, {snapshot.abstained:,} abstained, "
        f"d {status.d:.2f}, worst-case cost {status.worst_case_cost:.2f}"
    )
    return Panel(
        Group(Text(verdict(snapshot), "bold"), lines, Text(figures, "dim")),
        border_style="red" if status.drift_active else "green",
    )
