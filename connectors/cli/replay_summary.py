"""What a person sees of `demur replay`: a progress bar, then a summary."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table

from connectors.cli.terminal import console, printable
from connectors.files.batch import Batch
from connectors.replay.summary import Summary
from connectors.snapshot import Snapshot
from connectors.web.page.costs import cost_sentences, performance_table
from connectors.web.page.incidents import Line, Places, onsets
from connectors.web.page.words import verdict
from monitor.alerts.wording import percent
from monitor.performance import Harm, ModelStatus
from monitor.results import REASONS

SHOWN_ONSETS = 12
SHOWN_CHANGES = 3
SHOWN_COSTS = 5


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


def print_json(summary: Summary) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(summary.record()) + b"\n")


def print_summary(summary: Summary, written: Sequence[Path], *, stderr: bool) -> None:
    terminal, snapshot = console(stderr=stderr), summary.snapshot
    groups = onsets(snapshot, Places(False, summary.rows))
    terminal.print(printable(verdict(snapshot)), style="bold")
    terminal.print("", _counts(snapshot), "")
    if groups:
        terminal.print(_incidents(groups[:SHOWN_ONSETS][::-1]), "")
    if summary.model:
        terminal.print(_performance(summary.model), "")
    for line in _remarks(summary, len(groups), written):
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
    rows += [(f"  {why}", n) for why, n in zip(REASONS, snapshot.with_inputs, strict=True) if why and n]
    rows += [("  tombstones", snapshot.tombstones)] if snapshot.tombstones else []
    for name, count in rows:
        table.add_row(name, f"{count:,}", percent(count / snapshot.decided))
    table.add_row("Drift alerts", f"{snapshot.alerts_fired:,}")
    return table


def _incidents(groups: Sequence[Sequence[Line]]) -> Table:
    """A row for each onset, from its first start to its last end, with its worst verdict."""
    table = Table("Began", "Ended", "Harm", "Magnitude", "What changed", box=None, pad_edge=False)
    table.columns[-2].justify = "right"
    for lines in groups:
        largest: dict[str, str] = {}
        for line in lines:
            largest.setdefault(line.feature, f"{line.feature}: {line.change}")
        changes, rest = list(largest.values())[:SHOWN_CHANGES], list(largest)[SHOWN_CHANGES:]
        changes += [f"also {', '.join(rest)}"] if rest else []
        first, last = min(lines, key=lambda line: line.events[0]), max(lines, key=lambda line: line.events[1])
        began, ended = (place.replace(", ", "\n") for place in (first.began, last.ended or "open"))
        harm = min((line.harm for line in lines), key=list(Harm).index)
        table.add_row(began, ended, harm, percent(lines[0].magnitude), "\n".join(map(printable, changes)))
    return table


def _performance(model: ModelStatus) -> Table:
    figures = performance_table(model, live=False)
    table = Table("Whole file", *map("\n".join, figures.columns), box=None, pad_edge=False)
    for title, cells in figures.rows:
        table.add_row(title, *(f"{value} ({band})" if band else value for value, band in cells))
    return table


def _remarks(summary: Summary, groups: int, written: Sequence[Path]) -> Iterator[str]:
    snapshot, model = summary.snapshot, summary.model
    if model and model.added_costs:
        dearest = ", ".join(f"{name} {cost:+,.2f}" for name, cost in model.added_costs[:SHOWN_COSTS])
        yield f"Cost per event added by each feature, over the whole file: {dearest}."
    if model and model.fallbacks:
        yield f"Events on the worst-case rule, for want of a prediction or score: {model.fallbacks:,}."
    yield from cost_sentences(snapshot, summary.trials)
    if summary.picked is not None:
        yield f"Picked {summary.picked:,} events for review."
    if groups > SHOWN_ONSETS:
        yield f"These are the last of {len(snapshot.incidents):,} incidents; --report and --json list all."
    if snapshot.status.alert and snapshot.status.alert.segments:
        yield f"At the end, the drift is in {', '.join(snapshot.status.alert.segments)}."
    yield from summary.caveats
    yield summary.paging.sentence
    files = f" Wrote {', '.join(map(str, written))}." if written else ""
    yield f"Reference {snapshot.status.reference}.{files}"
