"""What `demur fit` prints: each column's type and why, and what this reference can see."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rich.table import Table

from connectors.cli.terminal import console, printable
from connectors.flags import as_flags
from monitor.alerts.wording import number, percent
from monitor.inference.adequacy import warnings_of
from monitor.reference.reference import Reference
from monitor.risk.cost_model import FEWEST_ERRORS
from monitor.risk.model import Outputs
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
    for line in (*notes, *_insight_lines(reference), *model_lines(reference), *_advice(reference)):
        terminal.print(printable(as_flags(line)))
    features = sum(not feature.output for feature in reference.schema.features)
    terminal.print(
        f"Wrote {printable(str(output))}: reference {reference.id}, {reference.rows:,} rows, "
        f"{features} feature{'' if features == 1 else 's'}.",
        style="bold",
    )
    for warning in warnings_of(reference.findings):
        console(stderr=True).print(printable(warning), style="bold")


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


def model_lines(reference: Reference) -> Iterator[str]:
    """What was learned of the model, if any of its columns were named."""
    names = reference.model
    if names.prediction is None:
        if names.mean_cost:
            yield f"The model's mean cost is {number(names.mean_cost)} an event."
        return
    classes = Outputs(reference.schema, names).classes
    kind = f"one of {len(classes):,} classes ({_listed(classes)})" if classes else "a number"
    positive = f", with {classes[names.positive]} as the positive one" if names.positive is not None else ""
    yield f"The model predicts {kind}{positive}."
    if names.score is not None:
        of = "the predicted class" if names.score_of is None else f"class {classes[names.score_of]}"
        yield f"{names.score} is the probability of {of}."
    if reference.costs is None:
        return
    errors, model = np.count_nonzero(reference.costs), reference.cost_model
    if model is not None and names.mean_cost:
        source = names.cost or ("1 for a wrong class" if classes else "the absolute error")
        yield f"Its mean cost is {number(names.mean_cost)} an event ({source}), the unit of --abstain-cost."
    if model is None or not model.is_reliable:
        yield (
            f"It made {errors} errors in these rows, and a gate needs {FEWEST_ERRORS} to learn from, so the "
            "gate keeps the worst-case rule. Give more rows, which the model was not trained on."
        )
        return
    low, high = map(number, np.quantile(model.sample.cost, [0.01, 0.99]).tolist())
    at_10, at_2 = (percent(float(np.mean(model.sample.cost > k))) for k in (10, 2))
    yield (
        f"Most expected costs lie from {low} to {high} times the mean. At an abstain cost of 10 the gate "
        f"would refuse about {at_10} of such events, and at 2 about {at_2}."
    )
    yield "If the model was trained on these rows, they look cheaper than live events. Use held-out rows."


def _advice(reference: Reference) -> Iterator[str]:
    """What giving more would buy."""
    names = reference.model
    if names.prediction is None:
        yield (
            "The gate will insure against the worst case, which often costs more than it saves. With the "
            f"model's `prediction`{'' if names.label or names.cost else ' and the `label`'}, it refuses only "
            "events that are expected to cost more than an abstention."
        )
    elif reference.costs is None:
        yield "With the `label` or a `cost` too, the gate would estimate costs, and not assume the worst."
    else:
        if names.score is None and Outputs(reference.schema, names).classes:
            yield "With the model's `score` too, the gate would tell its sure answers from its doubtful ones."
        if names.label is None:
            yield "With the `label` too, it would report accuracy or error, and judge suspect values better."
        yield "Late labels or costs would let a drifted region earn or lose trust: see --outcomes-topic."


def _listed(names: Sequence[str]) -> str:
    more = len(names) - LISTED_SEGMENTS
    return ", ".join(names[:LISTED_SEGMENTS]) + (f" and {more:,} more" if more > 0 else "")
