"""Reading the model's columns of a reference table: what kind of model it is, and what its score means."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from monitor.arrays import Flags, Floats
from monitor.errors import InputError
from monitor.inference.adequacy import Finding
from monitor.inference.column_types import MAX_CODES
from monitor.inference.inference import infer_schema
from monitor.inference.profile import count_categories, example
from monitor.limits import MAX_CATEGORIES
from monitor.risk.model import ModelColumns, Outputs
from monitor.risk.scores import positive_class, score_class
from monitor.schema.coercion import classes_of, numbers_of
from monitor.schema.columns import Column
from monitor.schema.names import ABSENT, loose, match, unwrapped
from monitor.schema.schema import Feature, Kind, Schema
from monitor.schema.values import TRUTHS

ROLES = ("prediction", "score", "label", "cost")
_WHY = {
    "prediction": "the model's answer",
    "score": "the model's score",
    "label": "the right answer; never a feature",
    "cost": "the cost of the answer; never a feature",
}
_WANTED = {
    "prediction": "a class or a finite number",
    "score": "a probability from 0 to 1, or a list of them",
    "label": "a class or a finite number",
    "cost": "a finite number of 0 or more",
}


@dataclass(frozen=True)
class ModelTable:
    """The model's columns of a table, checked. The arrays have one entry for each of its rows."""

    columns: ModelColumns
    features: tuple[Feature, ...]
    """The prediction and the score, which live events carry too."""
    labels: Floats | None = None
    costs: Floats | None = None


def name_columns(table: dict[str, Column], **given: str | None) -> ModelColumns:
    """The table's own spelling of each column that is given."""
    names: dict[str, Any] = {}
    for role, name in given.items():
        if name is None:
            continue
        if (
            found := next((key for key in match([name, unwrapped(name)], table) if key is not ABSENT), None)
        ) is None:
            near = [each for each in table if each.startswith(f"{name}.")][-1:] or get_close_matches(
                name, table, 1
            )
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise InputError(f"The table has no column {name!r}, given as `{role}`.{hint}")
        if twice := [other for other in names if names[other] == found]:
            raise InputError(f"Column {found!r} is given as both `{twice[0]}` and `{role}`. Choose one.")
        names[role] = str(found)
    if "score" in names and "prediction" not in names:
        raise InputError("A score is the probability of an answer, so name that too, with `prediction`.")
    return ModelColumns(**names)


def infer_with_model(
    table: dict[str, Column],
    names: ModelColumns,
    score_of: str | None,
    time: str | None,
    **asked: Collection[str],
) -> tuple[Schema, tuple[Finding, ...], ModelTable]:
    """`infer_schema` for a table with the model's columns, whose outputs become the last features."""
    roles = {name: role for role in ROLES if (name := getattr(names, role)) is not None}
    given = {option: [each] if isinstance(each, str) else list(each) for option, each in asked.items()}
    stated = [
        Kind(kind)
        for kind in ("numeric", "categorical")
        if loose(names.prediction) in map(loose, given[kind])
    ]
    own = set(map(loose, roles))
    given = {option: [name for name in each if loose(name) not in own] for option, each in given.items()}
    given["ignore"] += roles
    schema, findings = infer_schema(table, time=time, **given)
    model = _read_model(table, names, stated[0] if stated else None, score_of)
    kinds = {feature.name: feature.kind for feature in model.features}
    findings = tuple(
        Finding(each.name, kinds.get(each.name), _WHY[roles[each.name]]) if each.name in roles else each
        for each in findings
    )
    return replace(schema, features=(*schema.features, *model.features)), findings, model


def _read_model(
    table: dict[str, Column], names: ModelColumns, kind: Kind | None, score_of: str | None
) -> ModelTable:
    """`kind` is the prediction's, where the user states it."""
    costs = None
    if names.cost is not None:
        costs = _numbers(table[names.cost])
        sound = np.isfinite(costs) & (costs >= 0)
        if names.prediction is None:
            # Then costs only give their mean, so some may be unknown.
            return ModelTable(replace(names, mean_cost=_mean(costs[sound])), ())
        _require(table, names, "cost", sound)
    if names.prediction is None:
        return ModelTable(names, ())
    features = [_prediction(table, names, kind)]
    if names.score is not None:
        if not features[0].categories:
            raise InputError(f"{names.prediction!r} is given as numeric, but only a class has a `score`.")
        features.append(Feature(names.score, Kind.NUMERIC, output=True))
    outputs = Outputs(Schema(tuple(features)), names)
    events = outputs.schema.coerce({feature.name: table[feature.name] for feature in features})
    prediction, labels = outputs.predictions(events), None
    _require(table, names, "prediction", ~np.isnan(prediction))
    if names.label is not None:
        labels = outputs.answers(table[names.label])
        _require(table, names, "label", ~np.isnan(labels))
        if outputs.classes and not np.isin(prediction, labels).any():
            raise InputError(
                f"{names.prediction!r} holds {example(table[names.prediction][0])} and {names.label!r} holds "
                f"{example(table[names.label][0])}: they have no class in common. Spell them alike."
            )
        costs = outputs.losses(prediction, labels) if costs is None else costs
    names = replace(names, mean_cost=_mean(costs), positive=positive_class(outputs.classes))
    if names.score is not None:
        score = outputs.confidences(events, prediction)
        _require(table, names, "score", ~np.isnan(score))
        names = replace(
            names, score_of=score_class(replace(outputs, columns=names), prediction, score, score_of)
        )
    return ModelTable(names, tuple(features), labels, costs)


def _prediction(table: dict[str, Column], names: ModelColumns, kind: Kind | None) -> Feature:
    name = str(names.prediction)
    answers = [classes_of(table[each]) for each in (names.label, name) if each is not None]
    if kind is None:
        numbers = np.concatenate(list(map(_numbers, answers)))
        distinct = np.unique(numbers[np.isfinite(numbers)])
        measured = len(distinct) > MAX_CODES or (distinct != distinct.round()).any()
        numeric = measured and names.score is None and np.isfinite(numbers).mean() > 0.5
        kind = Kind.NUMERIC if numeric else Kind.CATEGORICAL
    if kind is Kind.NUMERIC:
        return Feature(name, kind, output=True)
    counts = count_categories(answers[0])
    classes = sorted({*counts, *count_categories(answers[-1])}, key=lambda each: (-counts[each], each))
    if len(classes) > min(MAX_CATEGORIES, max(len(answers[0]) / 2, MAX_CODES)):
        raise InputError(
            f"{name!r} has {len(classes):,} different answers, too many to be classes. For a model that "
            "predicts numbers, leave out `score`; for free text, give only `cost`."
        )
    _require(table, names, "prediction", np.full(len(answers[0]), bool(classes)))
    if str(answers[-1][0]).strip().lower() in TRUTHS:
        classes = [{"1": "true", "0": "false"}.get(each, each) for each in classes]
    return Feature(name, kind, categories=tuple(classes), output=True)


def _numbers(column: Column) -> Floats:
    """NaN where missing, and infinite where it is no number."""
    readable = np.ones(len(column), np.bool_)
    numbers = numbers_of(column, readable)
    return np.where(readable, numbers, np.inf)


def _mean(costs: Floats | None) -> float | None:
    return float(costs.mean()) if costs is not None and (costs > 0).any() else None


def _require(table: dict[str, Column], names: ModelColumns, role: str, sound: Flags) -> None:
    if not sound.all():
        name, row = getattr(names, role), int(sound.argmin())
        raise InputError(
            f"Column {name!r}, given as `{role}`, must hold {_WANTED[role]} in every row. It does not in "
            f"{np.count_nonzero(~sound):,} of {len(sound):,}: row {row + 1:,} has "
            f"{example(table[name][row])}. Mend those rows, or leave them out."
        )
