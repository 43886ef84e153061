"""Both tables' rows as one matrix. Nothing here may depend on which table a row is from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from monitor.arrays import Flags, Floats, Ints
from monitor.comparison.runs import runs_of
from monitor.errors import InputError
from monitor.schema.columns import columns_of
from monitor.schema.events import UNSEEN, Events
from monitor.schema.names import ABSENT, EnvelopeName, match
from monitor.schema.schema import Feature, Kind, Schema
from monitor.views.cells import ROUNDING

MIN_ROWS = 20
"""A table's rows are cut into six parts, and each needs a few."""
MAX_ROWS = 50_000
"""Enough to place the distance within a point. A longer table is sampled."""
TREE_LEVELS = 250
"""The trees have 255 bins. Categories rarer than the first so many share one code."""
LINEAR_CATEGORIES = 32
COMPONENTS = 16
"""An embedding enters as this many principal components and its length."""


@dataclass(frozen=True)
class Design:
    """The pooled rows as a classifier takes them."""

    matrix: Floats
    """(rows, width)."""
    owners: Ints
    """(width,). The feature that each column encodes."""
    categorical: Flags
    """(width,)."""

    @property
    def width(self) -> int:
        return len(self.owners)


@dataclass(frozen=True)
class Pool:
    """Both tables' values, feature by feature."""

    features: tuple[Feature, ...]
    values: tuple[Floats, ...]
    """For each feature, (its columns, rows). Categories are coded by frequency, the commonest as 0."""
    in_b: Flags
    runs: Ints
    """Rows of one run are never parted."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, schema: Schema, a: Any, b: Any, rng: np.random.Generator) -> "Pool":
        notes: list[str] = []
        sides = [_side(schema, table, name, rng, notes) for table, name in ((a, "first"), (b, "second"))]
        if absent := schema.absent_from(b):
            few = len(absent) <= max(1, len(schema.fields) / 2)
            fix = "Leave it out with `ignore`" if few else "The tables must name their columns alike"
            raise InputError(f"The second table has no column {absent[0]!r}. {fix}.")
        names = [name for name in columns_of(b) if not isinstance(name, EnvelopeName)]
        pairs = zip(names, match(names, columns_of(a)), strict=True)
        notes += [
            f"{name} is left out: only the second table has it." for name, known in pairs if known is ABSENT
        ]
        events = Events.join(sides)
        features = tuple(feature for kind in Kind for feature in schema.of_kind(kind))
        values, in_b = tuple(_values(schema, events)), np.arange(len(events)) >= len(sides[0])
        runs = runs_of(np.vstack([columns[0] for columns in values]), in_b)
        if (length := len(runs) // (runs[-1] + 1)) > 1:
            notes.append(
                f"Neighbouring rows are alike, so the p-value and magnitude count runs of {length:,} rows. "
                "The other p-values assume independent rows."
            )
        return cls(features, values, in_b, runs, tuple(notes))

    def design(self, linear: bool) -> Design:
        encode = _for_line if linear else _for_trees
        blocks = [encode(feature, values) for feature, values in zip(self.features, self.values, strict=True)]
        owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        categorical = np.array([feature.kind is Kind.CATEGORICAL for feature in self.features])
        return Design(np.vstack(blocks).T, owners, categorical[owners])


def _side(schema: Schema, table: Any, name: str, rng: np.random.Generator, notes: list[str]) -> Events:
    events = schema.coerce(table)
    if len(events) < MIN_ROWS:
        raise InputError(f"The {name} table has {len(events)} rows; a comparison needs at least {MIN_ROWS}.")
    if unreadable := int((~events.valid).sum()):
        notes.append(f"Unreadable values in {unreadable:,} rows of the {name} table count as missing.")
    if len(events) > MAX_ROWS:
        notes.append(f"The {name} table is sampled: {MAX_ROWS:,} of its {len(events):,} rows.")
        return events[np.sort(rng.choice(len(events), MAX_ROWS, replace=False))]
    return events


def _values(schema: Schema, events: Events) -> Iterator[Floats]:
    yield from (at_one_precision(numbers)[None] for numbers in events.numbers)
    for at, feature in enumerate(schema.of_kind(Kind.CATEGORICAL)):
        texts = np.array([*(f"={category}" for category in feature.categories), "", ""], dtype=object)
        row = texts[events.codes[at]]
        if events.unseen is not None:
            new = events.codes[at] == UNSEEN
            row[new] = [f"={text}" for text in events.unseen[at, new]]
        yield _by_frequency(row.tolist())[None]
    start = 0
    for feature in schema.of_kind(Kind.EMBEDDING):
        yield _components(events.vectors[start : start + feature.width].astype(np.float64))
        start += feature.width


@np.errstate(over="ignore", invalid="ignore")
def at_one_precision(numbers: Floats) -> Floats:
    """Makes equal what the stream's cells take for one value: 4.99 as a float32, a float64 or six digits."""
    single = numbers.astype(np.float32)
    in_range = np.isfinite(single) & (np.abs(single) >= np.finfo(np.float32).tiny)
    distinct, which = np.unique(np.where(in_range, single, numbers), return_inverse=True)
    close = np.pad(np.diff(distinct) < ROUNDING * np.abs(distinct[:-1]), 1)
    # Only a pair that stands apart. A longer row of close values is a fine scale.
    pairs = np.flatnonzero(close[1:-1] & ~close[:-2] & ~close[2:])
    which -= np.isin(which, pairs + 1)
    least = np.full(len(distinct), np.nan)
    np.fmin.at(least, which, numbers)
    return least[which]


def _by_frequency(texts: list[str]) -> Floats:
    # Ties go by spelling: the schema's own order comes from the first table, and would give it away.
    counts = Counter(texts)
    codes = {text: code for code, text in enumerate(sorted(counts, key=lambda text: (-counts[text], text)))}
    return np.array([codes[text] for text in texts], np.float64)


def _components(vectors: Floats) -> Floats:
    present = np.isfinite(vectors).all(axis=0)
    vectors[:, ~present] = 0
    centred = (vectors - vectors.sum(axis=1, keepdims=True) / max(1, present.sum())) * present
    axes = randomized_svd(centred, min(COMPONENTS, *centred.shape), random_state=0)[0]
    return np.where(present, np.vstack([axes.T @ centred, np.linalg.norm(vectors, axis=0)]), np.nan)


def _for_trees(feature: Feature, values: Floats) -> Floats:
    if feature.kind is Kind.CATEGORICAL:
        return np.minimum(values, TREE_LEVELS)
    # Coarse levels keep the trees from fitting noise in short tables.
    return quantile_cells(values, min(TREE_LEVELS, int(values.shape[1] ** 0.5 / 2) + 2))


def quantile_cells(values: Floats, cells: int) -> Floats:
    """Each value's cell among equally full ones, along the last axis; -1 where it is missing."""
    ranks = stats.rankdata(values, axis=-1, nan_policy="omit")
    present = np.sum(~np.isnan(values), axis=-1, keepdims=True)
    return np.where(np.isnan(values), -1, np.floor(ranks * cells / (present + 1)))


def _for_line(feature: Feature, values: Floats) -> Floats:
    if feature.kind is Kind.CATEGORICAL:
        codes = np.minimum(values, LINEAR_CATEGORIES)
        # The commonest value is the intercept's.
        return np.equal(codes, np.arange(1, max(1, codes.max()) + 1)[:, None]).astype(np.float64)
    gaps = [gap for gap in (np.isnan(values[0]), np.isinf(values[0])) if gap.any()]
    return np.vstack([*map(standardised, values), *gaps])


def standardised(values: Floats) -> Floats:
    """Mean 0 and variance 1 over the finite values, and 0 for the rest."""
    finite = np.isfinite(values)
    result = np.zeros(len(values))
    if finite.any() and values[finite].min() < values[finite].max():
        result[finite] = stats.zscore(values[finite] / np.abs(values[finite]).max())
    return result
