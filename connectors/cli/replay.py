"""`demur replay`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from connectors.cli import Exit
from connectors.cli.fit import fit_now, open_reference
from connectors.cli.options import (
    DEFAULT_COLUMNS,
    DEFAULT_SETTINGS,
    ColumnOptions,
    Columns,
    ConfigFile,
    FailOnDrift,
    MonitorOptions,
)
from connectors.cli.table_options import DEFAULT_DIALECT, Dialect, DialectOptions

if TYPE_CHECKING:
    from monitor.reference import Reference

    from connectors.tables.batch import Batch
    from monitor.arrays import Ints

STANDARD_OUTPUT = Path("-")


def replay(
    reference: Path,
    events: Path | None = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    alerts: Path | None = None,
    report: Path | None = None,
    split: str | None = None,
    id_field: str | None = None,
    fail_on_drift: FailOnDrift = False,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    dialect: DialectOptions = DEFAULT_DIALECT,
    settings: MonitorOptions = DEFAULT_SETTINGS,
    config: ConfigFile = None,
) -> Exit:
    """Decide a file of events, as the sidecar would.

    Parameters
    ----------
    reference
        A file made by `demur fit`, or a table to fit now.
    events
        A table of events in time order: CSV, TSV, Parquet or JSON Lines, also gzipped.
    output
        Write one decision per event here, as JSON Lines; '-' is standard output.
    alerts
        Write the alert records here, as JSON Lines.
    report
        Write a self-contained HTML report here.
    split
        Fit on this share of a single table (0.3), or on what precedes this time, and replay the rest.
    id_field
        The events' own id, to copy into each decision and to seed its draw.
    """
    from connectors.atomic import refuse_overwriting, replacing
    from connectors.cli.replay_summary import print_summary, with_progress
    from connectors.pipeline import Pipeline
    from connectors.replaying import Replay
    from monitor import Monitor

    piped = output == STANDARD_OUTPUT
    paths = [None if piped else output, alerts, report]
    refuse_overwriting([reference, events or reference], paths)
    with ExitStack() as stack:
        decision_file, alert_file, page = (stack.enter_context(replacing(p)) if p else None for p in paths)
        fitted, batches, rows = _open(reference, events, split, columns, dialect)
        run = Replay(
            Pipeline(Monitor(fitted, **asdict(settings)), (events or reference).name, live=False),
            sys.stdout.buffer if piped else decision_file,
            alert_file,
            id_field=id_field,
            rows=rows,
            timeline=report is not None,
        )
        for batch in with_progress(batches):
            run.add(batch)
        snapshot, paging = run.pipeline.publish(), run.paging.estimate()
        if page:
            from connectors.page import render

            page.write(render(snapshot, paging).encode(errors="replace"))
    print_summary(run, snapshot, paging, [path for path in paths if path], stderr=piped)
    return Exit.DRIFT if fail_on_drift and snapshot.alerts_fired else Exit.DONE


def _open(
    reference: Path,
    events: Path | None,
    split: str | None,
    columns: Columns,
    dialect: Dialect,
) -> tuple[Reference, Iterator[Batch], Ints | None]:
    from connectors.reference_file import is_reference
    from connectors.tables import read_batches, read_table
    from connectors.tables.split import batches_of, split_rows
    from monitor.errors import InputError

    if events is not None and split is None:
        events.stat()  # a mistyped name is better reported before a long fit
        return open_reference(reference, columns, dialect), read_batches(events, **asdict(dialect)), None
    if events is not None or split is None or is_reference(reference):
        raise InputError("Give a reference and a table of events, or a single table and --split.")
    table = read_table([reference], **asdict(dialect))
    before, after = split_rows(table, split, columns.time)
    return fit_now(table.take(before), columns, table.notes), batches_of(table, after), after
