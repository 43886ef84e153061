"""What `demur fit` prints: each column's type and why, and what this reference can see."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.table import Table

from connectors.cli.terminal import console, printable
from connectors.flags import as_flags
from monitor.reference.reference import Reference
from monitor.views.segments import MIN_ROWS

LISTED_SEGMENTS = 8


def print_fit(reference: Reference, notes: Sequence[str], output: Path) -> None:
    table = Table("Column", "Type", "Why", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for found in reference.findings:
        style = None if found.kind else "dim"
        table.add_row(
            printable(found.name), found.kind or "left out", printable(as_flags(found.why)), style=style
        )
    terminal = console()
    terminal.print(table, "")
    for line in (*notes, *_insight_lines(reference)):
        terminal.print(printable(as_flags(line)))
    features = len(reference.schema.features)
    terminal.print(
        f"Wrote {printable(str(output))}: reference {reference.id}, {reference.rows:,} rows, "
        f"{features} feature{'' if features == 1 else 's'}.",
        style="bold",
    )


def _insight_lines(reference: Reference) -> Iterator[str]:
    insight = reference.insight
    yield (
        f"For a typical feature, these rows are worth {insight.effective_rows:,} independent ones, and a "
        f"lasting shift of {insight.smallest_shift:.2f} standard deviations raises an alert."
    )
    if insight.restless:
        yield f"These wander most in the reference, so need larger changes: {', '.join(insight.restless)}."
    if reference.segment is not None:
        segments = reference.calibration().segments
        yield f"The mix of {reference.segment} may change freely among: {_listed(segments.names)}."
        if segments.thin:
            yield f"Under {MIN_ROWS} rows, so events from these will be refused: {_listed(segments.thin)}."
    yield from insight.notes


def _listed(names: Sequence[str]) -> str:
    more = len(names) - LISTED_SEGMENTS
    return ", ".join(names[:LISTED_SEGMENTS]) + (f" and {more:,} more" if more > 0 else "")
