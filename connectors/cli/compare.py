"""`demur compare`: the two-sample test between two files."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from connectors.cli import Exit
from connectors.cli.options import (
    DEFAULT_DIALECT,
    DEFAULT_SETTINGS,
    DEFAULT_TYPES,
    ConfigFile,
    DialectOptions,
    FailOnDrift,
    TypeOptions,
)
from monitor.settings import Classifier


def compare(
    table_a: Path,
    table_b: Path,
    /,
    *,
    classifier: Classifier = DEFAULT_SETTINGS.classifier,
    alpha: float = 0.05,
    tolerance: float = DEFAULT_SETTINGS.tolerance,
    seed: int = DEFAULT_SETTINGS.seed,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    fail_on_drift: FailOnDrift = False,
    columns: TypeOptions = DEFAULT_TYPES,
    dialect: DialectOptions = DEFAULT_DIALECT,
    config: ConfigFile = None,
) -> Exit:
    """Test whether two tables come from the same distribution.

    Parameters
    ----------
    table_a
        CSV, TSV, Parquet or JSON Lines: a file, a folder or a pattern. Column types are taken from it.
    table_b
        The table to set against it.
    classifier
        Trees find any kind of difference; logistic regression finds shifts, and has p-value bounds.
    alpha
        The significance level.
    tolerance
        The share of rows that may differ without counting as drift.
    seed
        Seeds the shuffle and the classifier.
    as_json
        Print one JSON object.
    """
    from connectors.cli.comparison_text import describe
    from connectors.files import read_table
    from monitor import comparison

    a, b = (read_table([path], **asdict(dialect)) for path in (table_a, table_b))
    result = comparison.compare(
        a.readable(),
        b.readable(),
        classifier=classifier,
        alpha=alpha,
        tolerance=tolerance,
        seed=seed,
        **asdict(columns),
    )
    result = replace(result, notes=(*a.notes, *b.notes, *result.notes))
    print(json.dumps(asdict(result), allow_nan=False) if as_json else "\n".join(describe(result)))
    return Exit.DRIFT if fail_on_drift and result.drift else Exit.DONE
