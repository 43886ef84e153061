"""`demur replay`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from connectors.cli import Exit
from connectors.cli.fit import fit_now, open_reference
from connectors.cli.options import (
    DEFAULT_COLUMNS,
    DEFAULT_DIALECT,
    DEFAULT_SETTINGS,
    NO_FEEDBACK,
    ColumnOptions,
    Columns,
    ConfigFile,
    Dialect,
    DialectOptions,
    FailOnDrift,
    FeedbackOptions,
    MonitorOptions,
)

if TYPE_CHECKING:
    from connectors.files.batch import Batch
    from monitor.arrays import Ints
    from monitor.reference.reference import Reference

STANDARD_OUTPUT = Path("-")


def replay(
    reference: Path,
    /,
    *events: Path,
    output: Annotated[Path | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    alerts: Path | None = None,
    report: Path | None = None,
    json: bool = False,
    split: str | None = None,
    id_field: str | None = None,
    fail_on_drift: FailOnDrift = False,
    feedback: FeedbackOptions = NO_FEEDBACK,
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
        A table of events in time order: CSV, TSV, Parquet or JSON Lines, also compressed.
        Several files, a folder or a pattern are one table.
    output
        Write one decision per event here, as JSON Lines; '-' is standard output.
    alerts
        Write the alert records here, as JSON Lines.
    report
        Write a self-contained HTML report here.
    json
        Print the summary as one JSON object, with the pages that the shipped alert rules would send.
    split
        Fit on this share of a single table (0.3), or on what precedes this time, and replay the rest.
    id_field
        The events' own id, to copy into each decision and to seed its draw.
    """
    from connectors.atomic import refuse_overwriting, replacing
    from connectors.cli.replay_summary import print_json, print_summary, with_progress
    from connectors.files.review_file import check_name, review_table
    from connectors.pipeline import Pipeline
    from connectors.replay.costing import Delay, OutcomeColumns, costing_for
    from connectors.replay.replay import Replay
    from connectors.replay.summary import summarise
    from connectors.web.page import report_page
    from monitor import InputError, Monitor, Review

    piped = output == STANDARD_OUTPUT
    if piped and json:
        raise InputError("--json and --output - both need standard output. Write the decisions to a file.")
    paths = [None if piped else output, alerts, report, feedback.review]
    if feedback.review:
        check_name(feedback.review)
    delay = None if feedback.outcome_delay is None else Delay.parse(feedback.outcome_delay)
    known = OutcomeColumns(label=columns.label, cost=columns.cost, mean_cost=feedback.mean_cost, delay=delay)
    refuse_overwriting([reference, *events], paths)
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(path)) if path else None for path in paths]
        decision_file, alert_file, page, review_file = files
        fitted, batches, rows = _open(reference, events, split, columns, dialect)
        pipeline = Pipeline(Monitor(fitted, **asdict(settings)), (events or [reference])[0].name, live=False)
        costing = costing_for(pipeline, known, tradeoff=bool(page))
        review = (
            Review(fitted, feedback.review_rows, settings.seed, settings.abstain_cost)
            if review_file
            else None
        )
        run = Replay(
            pipeline,
            sys.stdout.buffer if piped else decision_file,
            alert_file,
            id_field=id_field,
            rows=rows,
            timeline=report is not None,
            costing=costing,
            review=review,
        )
        for batch in with_progress(batches):
            run.add(batch)
        picks = None if review is None else review.take()
        summary = summarise(run, picks)
        if review_file and feedback.review:
            review_file.write(review_table(picks or (), feedback.review, **asdict(dialect)))
        if page:
            page.write(report_page(summary).encode(errors="replace"))
    if json:
        print_json(summary)
    else:
        print_summary(summary, [path for path in paths if path], stderr=piped)
    snapshot = summary.snapshot
    alerted = snapshot.alerts_fired or (snapshot.outcomes and snapshot.outcomes.alerts_fired)
    return Exit.DRIFT if fail_on_drift and alerted else Exit.DONE


def _open(
    reference: Path,
    events: Sequence[Path],
    split: str | None,
    columns: Columns,
    dialect: Dialect,
) -> tuple[Reference, Iterator[Batch], Ints | None]:
    """The reference, the events, and their rows in a split table."""
    from connectors.files import read_batches, read_table
    from connectors.files.parts import parts_of
    from connectors.files.split import batches_of, split_rows
    from connectors.reference_file import is_reference
    from monitor.errors import InputError
    from monitor.schema.names import ABSENT, match

    if bool(events) == (split is not None) or (split is not None and is_reference(reference)):
        raise InputError("Give a reference and a table of events, or a single table and --split.")
    parts_of(events)  # a mistyped name is better reported before a long fit
    if is_reference(reference):
        fitted = open_reference(reference, columns, dialect)
    else:
        table = read_table([reference], **asdict(dialect))
        before, after = (None, None) if split is None else split_rows(table, split, columns.time)
        normal = table.readable() if before is None else table.take(before)
        if columns.cost and not columns.prediction and match([columns.cost], normal) == [ABSENT]:
            columns = replace(columns, cost=None)  # only the live events have it
        fitted = fit_now(normal, columns, table.notes)
        if after is not None:
            return fitted, batches_of(table, after), after
    return fitted, read_batches(events, **asdict(dialect), schema=fitted.schema), None
