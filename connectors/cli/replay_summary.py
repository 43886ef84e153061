"""What a person sees of `demur replay`: a progress bar, then a summary."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table

from connectors.cli.terminal import console, printable
from connectors.files.batch import Batch, empty_rows_note
from connectors.pipeline import Snapshot
from connectors.replay.paging import Paging
from connectors.replay.replay import Replay
from connectors.web.page.costs import cost_sentences
from connectors.web.page.words import moment, verdict
from monitor.alerts.wording import percent
from monitor.drift import Alert
from monitor.feedback.review import Pick
from monitor.results import REASONS
from monitor.tradeoff import TradeoffPoint

SHOWN_ALERTS = 12
SHOWN_CHANGES = 3
DISORDER = 0.25
"""When more events than this step back in time, the file is unsorted rather than slightly late."""


def with_progress(batches: Iterable[Batch]) -> Iterator[Batch]:
    terminal, events = console(stderr=True), 0
    columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
    quiet = not terminal.is_terminal
    with Progress(*columns, console=terminal, transient=True, disable=quiet, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        for batch in batches:
            yield batch
            events += batch.rows
            total = None if batch.progress is None else 1
            bar.update(task, total=total, completed=batch.progress, description=f"{events:,} events")


def print_summary(
    run: Replay,
    snapshot: Snapshot,
    paging: Paging | None,
    written: Sequence[Path],
    trials: Sequence[TradeoffPoint],
    picks: Sequence[Pick] | None,
    *,
    stderr: bool,
) -> None:
    terminal = console(stderr=stderr)
    terminal.print(printable(verdict(snapshot)), style="bold")
    terminal.print("", _counts(snapshot), "")
    if snapshot.alerts:
        terminal.print(_alerts(snapshot.alerts[-SHOWN_ALERTS:]), "")
    picked = [] if picks is None else [f"Picked {len(picks):,} abstained events for review."]
    for line in (*cost_sentences(snapshot, trials), *picked, *_remarks(run, snapshot, paging, written)):
        terminal.print(printable(line))


def _counts(snapshot: Snapshot) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column()
    table.add_column(justify="right")
    table.add_column(justify="right")
    table.add_row("Events", f"{snapshot.decided:,}")
    rows = [("Accepted", snapshot.decisions[0])]
    rows += [("  over capacity", snapshot.over_capacity)] if snapshot.over_capacity else []
    rows += [("Abstained", snapshot.abstained)]
    rows += [(f"  {why}", n) for why, n in zip(REASONS, snapshot.decisions, strict=True) if why and n]
    for name, count in rows:
        table.add_row(name, f"{count:,}", percent(count / snapshot.decided))
    table.add_row("Drift alerts", f"{snapshot.alerts_fired:,}")
    return table


def _alerts(alerts: Sequence[Alert]) -> Table:
    timed = any(alert.time is not None for alert in alerts)
    names = ["Event", *["Time (UTC)"] * timed, "Alert", "Magnitude", "What changed"]
    table = Table(*names, box=None, pad_edge=False)
    table.columns[0].justify = table.columns[-2].justify = "right"
    for alert in alerts:
        changes = [*(alert.changes or alert.features)[:SHOWN_CHANGES]]
        changes += [f"also {', '.join(more)}"] if (more := alert.features[SHOWN_CHANGES:]) else []
        changes += [f"in {', '.join(alert.segments)}"] if alert.segments else []
        table.add_row(
            f"{alert.index:,}",
            *["" if alert.time is None else moment(alert.time)] * timed,
            alert.state,
            percent(alert.magnitude),
            "\n".join(map(printable, changes)),
        )
    return table


def _remarks(
    run: Replay, snapshot: Snapshot, paging: Paging | None, written: Sequence[Path]
) -> Iterator[str]:
    if len(snapshot.alerts) > SHOWN_ALERTS:
        yield f"These are the last {SHOWN_ALERTS} alert records; --alerts writes them all."
    yield from empty_rows_note(run.empty_rows)
    if run.first_invalid:
        yield f"The first invalid event: {run.first_invalid}."
    if run.backward_steps > DISORDER * run.events:
        yield "The events are not in time order and were replayed as they stand. Sort them, or use --split."
    if correlated := snapshot.status.correlated_features:
        yield (
            f"{', '.join(correlated)}: far more correlated from event to event than in the reference, "
            "which seems shuffled. Fit with --time, or on rows in their order."
        )
    if paging:
        yield paging.sentence
    files = f" Wrote {', '.join(map(str, written))}." if written else ""
    yield f"Reference {snapshot.status.reference}.{files}"
