"""`demur fit`, and opening a REFERENCE argument for the other commands."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from connectors.cli.kafka_options import NO_TOPIC, EncodingOptions, OptionalConnection, TopicRangeOptions
from connectors.cli.options import (
    DEFAULT_COLUMNS,
    DEFAULT_DIALECT,
    ColumnOptions,
    Columns,
    ConfigFile,
    Dialect,
    DialectOptions,
)
from connectors.codecs.encoding import JSON
from connectors.flags import as_flags

if TYPE_CHECKING:
    from monitor.reference.reference import Reference


def fit(
    *tables: Path,
    output: Annotated[Path, Parameter(alias="-o")],
    reviewed: tuple[Path, ...] = (),
    columns: ColumnOptions = DEFAULT_COLUMNS,
    dialect: DialectOptions = DEFAULT_DIALECT,
    source: TopicRangeOptions = NO_TOPIC,
    connection: OptionalConnection = None,
    encoding: EncodingOptions = JSON,
    config: ConfigFile = None,
) -> None:
    """Turn a table of normal events into a reference file.

    Parameters
    ----------
    tables
        CSV, TSV, Parquet or JSON Lines, also compressed, or a folder or pattern of such parts. Several are
        read as one, in the order given.
    output
        The reference file to write, such as model.demur.
    reviewed
        A table of rows that were picked for review, to spread among the rest. May be repeated.
    """
    from connectors.atomic import refuse_overwriting
    from connectors.files import read_table
    from monitor.errors import InputError

    if source.topic is not None:
        from connectors.kafka.reading.sampling import topic_table

        if tables or reviewed or connection is None:
            raise InputError("--topic needs --bootstrap-servers, and takes the place of a table.")
        rows, time, notes = topic_table(connection, encoding, columns.time, **asdict(source))
        fit_and_save(rows, replace(columns, time=time), output, notes)
        return
    if not tables:
        raise InputError("Name a table to fit: demur fit TABLE -o model.demur")
    refuse_overwriting([*tables, *reviewed], [output])
    table = read_table(tables, **asdict(dialect), reviewed=reviewed)
    spread = f"Spread the {table.appended:,} reviewed rows among the rest."
    notes = [*table.notes, spread] if table.appended else [*table.notes]
    fit_and_save(table.readable(), columns, output, notes, table.appended)


def fit_and_save(
    table: Any, columns: Columns, output: Path, notes: Sequence[str] = (), reviewed: int = 0
) -> None:
    from connectors import reference_file
    from connectors.cli.fit_summary import print_fit

    reference, dropped = _fit(table, columns, reviewed)
    reference_file.save(reference, output)
    print_fit(reference, [*notes, *dropped], output)


def open_reference(path: Path, columns: Columns, dialect: Dialect) -> Reference:
    """A fitted file, or a table that is fitted now."""
    from connectors import reference_file
    from connectors.files import read_table

    if reference_file.is_reference(path):
        reference = reference_file.load(path)
        _check_agreement(reference, columns, path)
        return reference
    table = read_table([path], **asdict(dialect))
    return fit_now(table.readable(), columns, table.notes)


def fit_now(table: Any, columns: Columns, notes: Sequence[str] = ()) -> Reference:
    """Fit without saving, and say on standard error what `fit` would have warned of."""
    from connectors.cli.fit_summary import model_lines
    from connectors.cli.terminal import printable
    from monitor.inference.adequacy import warnings_of

    reference, dropped = _fit(table, columns)
    left_out = [
        f"Left out {found.name}: {found.why}."
        for found in reference.findings
        if found.kind is None and found.name not in (reference.model.label, reference.model.cost)
    ]
    for note in (
        *left_out,
        *notes,
        *dropped,
        *reference.insight.notes,
        *model_lines(reference),
        *warnings_of(reference.findings),
    ):
        print(printable(as_flags(note)), file=sys.stderr)
    return reference


def _fit(table: Any, columns: Columns, reviewed: int = 0) -> tuple[Reference, list[str]]:
    """The reference, and a note if rows had to be left out of it."""
    from monitor.inference.inference import read_times
    from monitor.reference.reference import Reference
    from monitor.schema.columns import columns_of

    table = columns_of(table)
    reference = Reference.fit(table, **asdict(columns), reviewed=reviewed)
    if reference.schema.time and not reference.schema.calendar:
        read_times(
            table, reference.schema.time
        )  # refuses a counter, which only the library takes for a clock
    dropped = len(next(iter(table.values()))) - reference.rows
    note = f"Left out {dropped:,} rows with a value that does not suit its column's type."
    return reference, [note] if dropped else []


def _check_agreement(reference: Reference, columns: Columns, path: Path) -> None:
    """Column options cannot change a fitted file. One that says what it says is harmless."""
    from monitor.errors import InputError
    from monitor.schema.names import loose

    kinds = {loose(feature.name): feature.kind.value for feature in reference.schema.features}
    clashes = [f"--ignore {name}" for name in columns.ignore if loose(name) in kinds]
    for kind, names in (("numeric", columns.numeric), ("categorical", columns.categorical)):
        clashes += [f"--{kind} {name}" for name in names if kinds.get(loose(name)) != kind]
    # A label or a cost names the live events' column, whatever the reference called it.
    named = {"time": reference.schema.time, "segment": reference.segment}
    named |= {"prediction": reference.model.prediction, "score": reference.model.score}
    for option, fitted in named.items():
        if (name := getattr(columns, option)) and loose(name) != loose(fitted):
            clashes.append(f"--{option} {name}")
    if clashes:
        raise InputError(
            f"{path} was not fitted with {clashes[0]}. Give that option to `demur fit`, "
            "or use --mute to set a feature aside without fitting again."
        )
